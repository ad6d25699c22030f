"""A log gives back what its writer held, whichever of Keybell, Redis and Valkey reads it."""

import shutil

import pytest

from differential.generators import GROUPS
from persistence.folders import await_saving
from support.content import content
from support.resp import Error
from support.workload import run_workload

PEERS = ["redis", "valkey"]
WORKLOADS = [
    pytest.param(GROUPS, 40, id="all"),
    pytest.param(["strings", "keys", "bitmaps", "hyperloglog"], 20, id="strings"),
    pytest.param(["hashes"], 20, id="hashes"),
    pytest.param(["lists", "sets", "sort", "sorted_sets", "geo"], 30, id="collections"),
    pytest.param(["streams"], 40, id="streams"),
]
HOLDER = b"keybell:released"
# The peers log these as they came, though the result is not defined: ties in SORT, ANY, and ranges
# of names among unequal scores. Valkey also lets a group have read more than was ever added.
UNDEFINED = {"redis": ["missing:*", "ANY", "[b"]}
UNDEFINED["valkey"] = [*UNDEFINED["redis"], b"ENTRIESREAD", b"ENTRIESADDED"]


@pytest.fixture
def start_on_log_of(start_server, tmp_path):
    """Starts a server on a copy of the log of one that is not running."""

    def start(writer, name):
        shutil.copytree(writer.directory / "appendonlydir", tmp_path / name / "appendonlydir")
        return start_server("--dir", tmp_path / name, "--appendonly", "yes", name=name)

    return start


def assert_same(found, expected):
    """Shows one key, since all of them are too many to read."""
    for key in sorted(found.keys() | expected.keys()):
        assert found.get(key) == expected.get(key), key


def as_peers_can_hold_it(held):
    """Without what docs/file-formats.md says that Redis and Valkey make of our streams."""
    for kind, _, stream in held.values():
        if kind != "stream":
            continue
        if stream["deleted"] == b"0-1":
            stream["deleted"] = b"0-0"
        records = {record_id for record_id, _ in stream["records"]}
        for group in stream["groups"].values():
            group["consumers"] = [name for name in group["consumers"] if HOLDER not in name]
            group["pending"] = [
                (record_id, None if released else owner, time, deliveries)
                for record_id, owner, time, deliveries in group["pending"]
                if not (released := time == 0 and (not owner or HOLDER in owner))
                or record_id in records
            ]
    return held


def rewrite_log(peer, held):
    client = peer.connect()
    # Valkey can be left with a hash without fields, on which its rewrite crashes.
    for db in range(16):
        client("SELECT", db)
        client.pipeline(["DEL", key] for key in client("KEYS", "*") if (db, key) not in held)
    client("BGREWRITEAOF")
    assert await_saving(client)["aof_last_bgrewrite_status"] == "ok"


def restart(server):
    server.kill()
    server.start()
    return server.connect()


@pytest.mark.parametrize("groups, rounds", WORKLOADS)
def test_a_killed_server_comes_back_the_same(groups, rounds, server):
    run_workload(server, groups, 1, rounds)
    held = content(server)
    assert len(held) > rounds
    restart(server)
    assert_same(content(server), held)


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize("groups, rounds", WORKLOADS)
def test_peers_replay_our_log(groups, rounds, peer, server, start_on_log_of):
    run_workload(server, groups, 2, rounds)
    held = content(server)
    server.kill()
    reader = start_on_log_of(server, peer)
    assert_same(as_peers_can_hold_it(content(reader)), as_peers_can_hold_it(held))
    assert reader.connect().info("errorstats").keys() <= {"errorstat_LOADING"}


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize("rewritten", [False, True], ids=["appended", "rewritten"])
@pytest.mark.parametrize("groups, rounds", WORKLOADS)
def test_we_replay_a_peers_log(groups, rounds, rewritten, peer, start_server, start_on_log_of):
    writer = start_server("--appendonly", "yes", "--aof-use-rdb-preamble", "no", name=peer)
    run_workload(writer, groups, 3, rounds, UNDEFINED[peer])
    held = content(writer)
    if rewritten:
        rewrite_log(writer, held)
    writer.stop()
    found = content(start_on_log_of(writer, "keybell"))
    # A peer's log lacks some of what it held, such as repeated deliveries. There we must find what
    # the peer itself finds.
    writer.start()
    reloaded = content(writer)
    for key in found.keys() | held.keys():
        if found.get(key) != held.get(key):
            assert found.get(key) == reloaded.get(key), key


def test_released_entries_keep_their_order_and_outlive_their_records(server, client):
    for n in range(1, 5):
        client("XADD", "s", n, "n", n)
    client("XGROUP", "CREATE", "s", "g", 0)
    client("XREADGROUP", "GROUP", "g", HOLDER, "STREAMS", "s", ">")
    client("XDEL", "s", 2)
    client("XNACK", "s", "g", "FAIL", "IDS", 3, 3, 2, 1)
    held = content(server)
    client = restart(server)
    assert content(server) == held
    [[_, claimed]] = client("XREADGROUP", "GROUP", "g", "c", "CLAIM", 10**9, "STREAMS", "s", ">")
    assert [record[0] for record in claimed] == [b"3-0", b"1-0"]


def test_a_trim_around_a_pending_record_deletes_nothing(server, client):
    for n in range(1, 5):
        client("XADD", "s", n, "n", n)
    client("XGROUP", "CREATE", "s", "g", "$")
    client("XCLAIM", "s", "g", "c", 0, 2, "FORCE")
    assert client("XTRIM", "s", "ACKED", "MAXLEN", 0) == 3
    held = content(server)
    assert held[0, b"s"][2]["deleted"] == b"0-0"
    restart(server)
    assert content(server) == held


def test_replay_does_not_depend_on_settings(start_server):
    server = start_server("--proto-max-bulk-len", "1mb")
    client = server.connect()
    client("CONFIG", "SET", "proto-max-bulk-len", "2mb", "bf-error-rate", 0.2)
    client("CONFIG", "SET", "bf-initial-size", 3, "bf-expansion-factor", 5)
    client("SETRANGE", "long", 1_500_000, "x")
    client("BF.ADD", "added", "a")
    client("BF.MADD", "grown", *range(30))
    client("BF.INSERT", "inserted", "NONSCALING", "ITEMS", "a")
    client("BF.RESERVE", "reserved", 0.01, 10)
    held = content(server)
    restart(server)
    assert content(server) == held


def test_a_command_that_fails_halfway_keeps_what_it_did(server, client):
    answers = client("BF.INSERT", "f", "CAPACITY", 2, "NONSCALING", "ITEMS", *"abcd")
    assert isinstance(answers[-1], Error)
    # A sparse HyperLogLog whose runs end halfway through its registers, where "c" lies.
    client("PFADD", "h")
    client("SETRANGE", "h", 16, b"\x5f\xff")
    cut = client("GET", "h")
    assert client.call("PFADD", "h", "d", "c").startswith("INVALIDOBJ")
    assert client("GET", "h") != cut
    held = content(server)
    restart(server)
    assert content(server) == held
