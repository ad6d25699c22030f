"""Limits past which something is cut, dropped or left for later."""

import re
import subprocess
from pathlib import Path

import pytest

from limits.cases import repeat
from support.cap import KB, MB
from support.preload import preloading
from support.resp import as_dict
from support.waiting import wait_until

DEBUG = ("--enable-debug-command", "yes")


@pytest.fixture
def client(start):
    return start().connect()


@pytest.mark.limit("nesting in `cmsgpack.pack`")
def test_deeper_tables_are_packed_as_nil(client):
    nested = "local t = {} for i = 1, 99 do t = {t} end return cmsgpack.pack(t)"
    assert client("EVAL", nested, 0) == b"\x91" * 16 + b"\xc0"


@pytest.mark.limit("the text of an error")
def test_a_scripts_error_is_cut(client):
    assert MB < len(client.call("EVAL", "error(('x'):rep(2^25))", 0)) < MB + KB


@pytest.mark.limit("what an error repeats")
def test_an_error_repeats_little_of_an_unknown_command(client):
    assert "'" + "x" * 128 + "'" in client.call("x" * MB)
    assert client.call("bogus", *["z" * MB] * 3).count("z") == 128


@pytest.mark.limit("cached scripts")
def test_the_oldest_script_leaves_the_cache(client):
    first = client("EVAL", "return redis.sha1hex('return 0')", 0)
    client.pipeline(["EVAL", f"return {i}", 0] for i in range(501))
    assert client.call("EVALSHA", first, 0).startswith("NOSCRIPT")
    assert client.info("memory")["number_of_cached_scripts"] == "500"


@pytest.mark.limit("a Bloom filter's error rate")
def test_an_error_rate_is_lowered(client):
    client.pipeline([["BF.RESERVE", "asked", 0.9, 1000], ["BF.RESERVE", "most", 0.25, 1000]])
    assert client("DUMP", "asked") == client("DUMP", "most")


@pytest.mark.limit("a chunk of")
def test_a_large_filter_is_dumped_in_chunks(client):
    client("BF.RESERVE", "f", 0.01, 20_000_000)
    cursor, _ = client("BF.SCANDUMP", "f", 0)
    cursor, chunk = client("BF.SCANDUMP", "f", cursor)
    assert len(chunk) == 16 * MB and client("BF.SCANDUMP", "f", cursor)[1]


@pytest.mark.limit("records that one stream trim")
def test_a_trim_leaves_the_rest_to_the_next(client):
    client(*repeat(12_000, "'XADD', 's', '*', 'f', i"))
    assert [client("XTRIM", "s", "MAXLEN", "~", 0) for _ in range(2)] == [10_000, 2000]


@pytest.mark.limit("`ACL LOG`")
def test_the_acl_log_keeps_the_latest_entries_and_cuts_names(client):
    client.pipeline(["AUTH", f"{i:03}" + "n" * 2 * KB, "x"] for i in range(200))
    names = [as_dict(entry)[b"username"] for entry in client("ACL", "LOG", 1000)]
    assert names == [(b"%03d" % i).ljust(KB, b"n") for i in reversed(range(72, 200))]


@pytest.mark.limit("codes in")
def test_further_error_codes_are_counted_together(client):
    client("CONFIG", "RESETSTAT")  # of LOADING errors
    codes = ["L" * 33, *(f"E{i}" for i in range(200))]
    client.pipeline(["EVAL", "return {err = ARGV[1] .. ' x'}", 0, code] for code in codes)
    counts = client.info("errorstats")
    assert (counts["errorstat_ERR"], counts["errorstat_OTHER"]) == ("count=1", "count=73")


@pytest.mark.limit("keys tracked")
def test_tracked_keys_take_only_a_share_of_the_memory(start):
    server = start()
    listener, reader = server.connect(), server.connect()
    reader("CLIENT", "TRACKING", "ON", "REDIRECT", listener("CLIENT", "ID"))
    for i in range(100):
        reader("GET", b"%03d" % i + bytes(MB))
    assert 0 < int(reader.info("stats")["tracking_total_keys"]) < 50


@pytest.mark.limit("a log line")
def test_log_lines_are_cut_and_counted(start):
    server = start(*DEBUG)
    server.connect().pipeline([["DEBUG", "LOG", "x" * 2 * KB]] * 100)
    server.stop()
    lines = re.findall(r"# (DEBUG LOG: x+)\.\.\.$", server.log(), re.M)
    assert [len(line) for line in lines] == [KB] * 50
    assert "Log lines left out: 50" in server.log()


@pytest.mark.limit("`DEBUG SLEEP`")
def test_a_sleep_ends_after_a_day(start, tmp_path):
    server = start(*DEBUG, env=preloading(Path(__file__).with_name("long_sleep.c"), tmp_path))
    for seconds in 86_399, 86_401, 1e300:
        server.connect()("DEBUG", "SLEEP", seconds)
    assert re.findall(r"Slept for (\d+) s", server.log()) == ["86399", "86400", "86400"]


@pytest.mark.limit("`tcp-keepalive`")
def test_keepalive_is_lowered_to_what_the_kernel_takes(start):
    server = start("--tcp-keepalive", 100_000)
    server.connect()("PING")
    words = ["ss", "-Htno", "state", "established", "sport", f":{server.port}"]
    # Until its reply is acknowledged, the socket shows another timer.
    wait_until(lambda: re.search(rb"keepalive,54\dmin", subprocess.check_output(words)))


@pytest.mark.limit("keys in a row")
def test_a_search_for_a_key_to_evict_gives_up_and_goes_on(start):
    client = start("--maxmemory-policy", "allkeys-random").connect()
    client("FEED.CREATE", "f", "MATCH", "order:*", "EVENT", "expired")
    client(*repeat(20_000, "'SET', 'order:' .. i, 1, 'EX', 1000"))
    client("SET", "cached", 1)
    client("CONFIG", "SET", "maxmemory", 1)

    def is_found():
        assert client.call("SET", "k", 1).startswith("OOM")
        return client("EXISTS", "cached") == 0

    wait_until(is_found)
    assert client.info()["evicted_keys"] == "1"


@pytest.mark.limit("the buffers of all clients, within")
def test_one_command_cannot_fill_the_memory_with_messages(start):
    server = start()
    for _ in range(200):
        server.connect()("SUBSCRIBE", "news")
    client = server.connect()
    client(*repeat(2000, "'PUBLISH', 'news', string.rep('x', 10000)"))
    assert int(client.info("stats")["client_output_buffer_limit_disconnections"]) > 0


@pytest.mark.limit("one client's waiting output")
def test_nor_with_messages_to_its_own_client(start):
    server = start()
    client = server.connect(protocol=3)
    client.send("PSUBSCRIBE", *(f"[c{n}]" for n in range(1000)))
    client.send("PUBLISH", "c", "x" * 2_000_000)
    server.await_log("hard limit")
    assert server.connect()("PING") == "PONG"


@pytest.mark.limit("the buffers of all clients, within", memory=800 * MB)
def test_the_backlog_does_not_count_as_clients_buffers(start):
    server = start("--appendonly", "no", "--repl-backlog-size", "630mb")
    with server.connect() as replica:
        replica.send("PSYNC", "?", -1)
        wait_until(lambda: server.connect().info("replication")["repl_backlog_active"] == "1")
    client = server.connect()
    for _ in range(630):
        client("SET", "k", bytes(MB))
    client("SET", "k", bytes(10 * KB))
    assert len(client("MGET", *["k"] * 100)) == 100
