"""Keybell serves all that it finds in a folder of Redis or Valkey, or says why it cannot."""

import json
import shutil

import pytest

from persistence.folders import NO_LOG, await_saving, fill, increment_in, run_all
from support.content import content
from support.paths import SHARED_DATA, shared_data
from support.resp import encode

PEERS = ["redis", "valkey"]
LOG = ("--appendonly", "yes")
PLAIN_LOG = (*LOG, "--aof-use-rdb-preamble", "no")
SAMPLES = sorted(str(path.relative_to(SHARED_DATA)) for path in SHARED_DATA.glob("rdb/*/*.rdb"))


def assert_moves_in(start, held):
    """Also after a kill, and with a write that follows what the peer left."""
    server = start()
    assert content(server) == held
    server.connect()("SET", "ours", "v")
    server.kill()
    assert content(start()) == held | {(0, b"ours"): ("string", -1, b"v")}


def leave_a_log(writer):
    """One with data in both its base and its increment. Returns what it holds."""
    fill(writer, "base:", field_deadlines=True)
    client = writer.connect()
    client("BGREWRITEAOF")
    await_saving(client)
    fill(writer, "increment:", field_deadlines=True)
    held = content(writer)
    writer.stop()
    return held


def join_into_one_file(folder):
    """Redis 6 kept the base and what followed in one file."""
    (base,) = folder.glob("appendonlydir/*.base.*")
    (folder / "appendonly.aof").write_bytes(base.read_bytes() + increment_in(folder).read_bytes())
    shutil.rmtree(base.parent)


@pytest.mark.parametrize("peer", PEERS)
def test_a_snapshot_alone(start, peer):
    writer = start(name=peer)
    fill(writer, field_deadlines=True)
    held = content(writer)
    assert len(held) == 20
    writer.connect()("SAVE")
    writer.stop()
    assert_moves_in(start, held)


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize(
    "flags, one_file",
    [
        pytest.param(LOG, False, id="snapshot as base"),
        pytest.param(PLAIN_LOG, False, id="commands as base"),
        pytest.param((*PLAIN_LOG, "--aof-timestamp-enabled", "yes"), False, id="timestamps"),
        pytest.param((*LOG, "--save", "3600 1"), False, id="beside a snapshot"),
        pytest.param(LOG, True, id="one file with a preamble"),
        pytest.param(PLAIN_LOG, True, id="one file of commands"),
    ],
)
def test_a_log(start, folder, peer, flags, one_file):
    held = leave_a_log(start(*flags, name=peer))
    if one_file:
        join_into_one_file(folder)
    assert_moves_in(start, held)


@pytest.mark.parametrize("peer", PEERS)
def test_a_log_that_is_newer_than_the_snapshot_even_with_the_log_off(start, peer):
    writer = start(*LOG, name=peer)
    writer.connect().pipeline([["SET", "k", "old"], ["SAVE"], ["SET", "k", "new"]])
    writer.stop()
    assert start(*NO_LOG).connect()("GET", "k") == b"new"


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize("one_file", [False, True], ids=["parts", "one file"])
@pytest.mark.parametrize(
    "lost, zeros",
    [(len(encode(["EXEC"])), 0), (20, 0), (20, 5000)],
    ids=["before EXEC", "inside a command", "zero-filled"],
)
def test_a_torn_log_loses_its_open_transaction_whole(start, folder, peer, one_file, lost, zeros):
    writer = start(*LOG, name=peer)
    client = writer.connect()
    client("SET", "a", 1)
    held = content(writer)
    client.pipeline([["MULTI"], ["INCR", "a"], ["INCR", "b"], ["EXEC"]])
    writer.stop()
    increment = increment_in(folder)
    increment.write_bytes(increment.read_bytes()[:-lost] + bytes(zeros))
    if one_file:
        join_into_one_file(folder)
    assert_moves_in(start, held)
    (cut,) = folder.rglob("*.cut-at-*")
    assert cut.read_bytes().startswith(encode(["MULTI"]))


@pytest.mark.parametrize("sample", SAMPLES or ["rdb"])
def test_a_snapshot_of_an_older_redis(start, folder, sample):
    shutil.copyfile(shared_data(sample), folder / "dump.rdb")
    redis = start(name="redis")
    held = content(redis)
    redis.stop()
    assert held or "keys_with_expiry" in sample or "function" in sample
    assert_moves_in(start, held)


def test_filters_of_redisbloom(start, folder):
    shutil.copyfile(shared_data("bloom/filters.rdb"), folder / "dump.rdb")
    filters = json.loads(shared_data("bloom/filters.json").read_text())
    items = [f"item:{number}" for number in range(6000)]
    # The second start reads the filters as the first one wrote them.
    for _ in range(2):
        server = start()
        client = server.connect()
        assert client("DBSIZE") == len(filters) == 2
        for name, recorded in filters.items():
            found = [item for item, hit in zip(items, client("BF.MEXISTS", name, *items)) if hit]
            assert found == items[:1000] + recorded["false_positives"]
            assert client("BF.CARD", name) == recorded["info"][7]
        server.stop()


@pytest.mark.parametrize("place", ["snapshot", "base", "increment"])
@pytest.mark.parametrize(
    "command, kind",
    [
        (["ARSET", "culprit", 0, "x"], "array"),
        (["VADD", "culprit", "VALUES", 2, 0.5, 1, "x"], "vector"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_keybell_cannot_hold_stops_start_up(start, refusal, place, command, kind):
    writer = start(*(NO_LOG if place == "snapshot" else LOG), name="redis")
    client = writer.connect()
    client("SET", "k", "v")
    client(*command)
    if place != "increment":
        client("BGSAVE" if place == "snapshot" else "BGREWRITEAOF")
        await_saving(client)
    writer.stop()
    message = refusal()
    assert (command[0] if place == "increment" else kind) in message
    assert ("BGREWRITEAOF" in message) == (place == "increment")
    assert "culprit" in message


def test_a_database_beyond_the_setting_stops_start_up(start, refusal):
    writer = start("--databases", 32, name="redis")
    writer.connect().pipeline([["SELECT", 20], ["SET", "k", "v"], ["SAVE"]])
    writer.stop()
    assert "database 20" in refusal()
    assert content(start("--databases", 21)) == {(20, b"k"): ("string", -1, b"v")}


def test_a_key_that_migrate_has_brought_is_restored(start):
    writer = start(*LOG, name="redis")
    client = writer.connect()
    client("SET", "k", "v")
    client("RESTORE-ASKING", "moved", 0, client("DUMP", "k"))
    writer.stop()
    assert start().connect()("GET", "moved") == b"v"


def test_commands_that_change_nothing_we_hold_are_skipped(start, folder):
    writer = start(*LOG, name="redis")
    commands = [
        ["XADD", "s", "IDMP", "producer", "one", "*", "idmp", 1],
        ["XADD", "s", "MAXLEN", "~", 9, "IDMPAUTO", "producer", "*", "n", 2],
        ["XADD", "s", "IDMP", "producer", "one", "MAXLEN", 1, "*", "retried", 1],
        ["XADD", "s", "IDMPAUTO", "producer", "*", "n", 2],
        ["XADD", "s", "IDMP", "producer", "two", "MAXLEN", "=", 9, "*", "n", 3],
        ["XCFGSET", "s", "IDMP-DURATION", 50],
        ["PFADD", "visitors", "ann"],
    ]
    run_all(writer.connect(), commands)
    records = writer.connect()("XRANGE", "s", "-", "+")
    writer.stop()
    others = [["SCRIPT", "FLUSH"], ["PFDEBUG", "TODENSE", "visitors"]]
    with increment_in(folder).open("ab") as increment:
        increment.writelines(map(encode, [*others, ["XIDMPRECORD", "s", "p", "i", records[0][0]]]))
    client = start().connect()
    assert client("XRANGE", "s", "-", "+") == records
    assert client("PFCOUNT", "visitors") == 1
