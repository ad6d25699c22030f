"""Libraries are stored with the keys, and scripts as their effects, in the peers' formats."""

import shutil

import pytest

from persistence.folders import NO_LOG, NO_SNAPSHOTS, await_saving, increment_in, run_all
from support.content import content
from support.paths import shared_data
from support.resp import as_dict, encode

LOG = ("--appendonly", "yes", *NO_SNAPSHOTS)
PAIRS = [("keybell", "keybell")] + [
    pair for peer in ("redis", "valkey") for pair in [("keybell", peer), (peer, "keybell")]
]


def library(name, result):
    return f"#!lua name={name}\nredis.register_function('{name}', function() return {result} end)"


def results(client):
    names = [as_dict(listed)[b"library_name"] for listed in client("FUNCTION", "LIST")]
    return {name.decode(): client("FCALL", name, 0) for name in names}


def test_a_library_may_use_valkeys_name_for_the_api(start):
    valkey = start(*LOG, name="valkey")
    code = library("a", "server.call('ECHO', 'hi')").replace("redis.", "server.")
    valkey.connect()("FUNCTION", "LOAD", code)
    valkey.stop()
    client = start().connect()
    assert results(client) == {"a": b"hi"}
    assert client("EVAL", "return server == redis", 0) == 1


@pytest.mark.parametrize("place", ["snapshot", "base", "increment"])
@pytest.mark.parametrize("writer, reader", PAIRS)
def test_libraries_are_stored(start, writer, reader, place):
    flags = NO_LOG if place == "snapshot" else LOG
    server = start(*flags, name=writer)
    client = server.connect()
    client("FUNCTION", "LOAD", library("restored", 1))
    payload = client("FUNCTION", "DUMP")
    changes = [
        ["LOAD", library("flushed", 2)],
        ["FLUSH"],
        ["LOAD", library("deleted", 3)],
        ["LOAD", library("replaced", 4)],
        ["LOAD", "REPLACE", library("replaced", 5)],
        ["RESTORE", payload],
        ["DELETE", "deleted"],
    ]
    run_all(client, [["FUNCTION", *words] for words in changes])
    if place != "increment":
        client("BGSAVE" if place == "snapshot" else "BGREWRITEAOF")
        await_saving(client)
    server.stop()
    assert results(start(*flags, name=reader).connect()) == {"restored": 1, "replaced": 5}


@pytest.mark.parametrize("writer, reader", PAIRS)
def test_payloads_are_interchanged(start_server, writer, reader):
    source, target = start_server(name=writer).connect(), start_server(name=reader).connect()
    run_all(source, [["FUNCTION", "LOAD", library(name, len(name))] for name in ("a", "b" * 99)])
    target("FUNCTION", "RESTORE", source("FUNCTION", "DUMP"))
    assert results(target) == {"a": 1, "b" * 99: 99}


def test_a_sample_with_a_library_loads(start, folder):
    shutil.copyfile(shared_data("rdb/hdt3213-rdb/function.rdb"), folder / "dump.rdb")
    assert start().connect()("FCALL", "myfunc", 0) == b"hello"


def test_a_stored_library_that_does_not_load_stops_start_up(start, folder, refusal):
    server = start(*NO_LOG)
    server.connect()("FUNCTION", "LOAD", library("culprit", 1))
    server.stop()
    dump = folder / "dump.rdb"
    dump.write_bytes(dump.read_bytes().replace(b"return", b"reborn")[:-8] + bytes(8))
    assert 'library "#!lua name=culprit" does not load' in refusal(*NO_LOG)


def test_a_log_cannot_run_a_script(start, folder, refusal):
    start(*LOG).stop()
    with increment_in(folder).open("ab") as increment:
        increment.write(encode(["EVAL_RO", "while true do end", 0]))
    assert "no place in a log" in refusal(*LOG)


@pytest.mark.parametrize("reader", ["keybell", "redis", "valkey"])
def test_a_script_is_logged_as_one_transaction_of_its_effects(start, folder, reader):
    server = start(*LOG)
    script = """
        redis.call('sadd', 's', 1, 2, 3, 4, 5)
        redis.call('set', 'picked', redis.call('spop', 's') + math.random(), 'ex', 1000)
        redis.call('select', 2)
        redis.call('xadd', 'x', '*', 'time', redis.call('time')[2])
        error('what came before stays')
    """
    server.connect().call("EVAL", script, 0)
    held = content(server)
    assert len(held) == 3
    server.kill()
    log = increment_in(folder).read_bytes()
    assert b"EVAL" not in log
    assert log.index(b"MULTI") < log.index(b"sadd") and log.endswith(encode(["EXEC"]))
    assert (log.count(b"MULTI"), log.count(b"EXEC")) == (1, 1)
    assert content(start(*LOG, name=reader)) == held
