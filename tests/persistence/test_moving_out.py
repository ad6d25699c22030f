"""Redis and Valkey load what Keybell leaves."""

import pytest

from persistence.folders import NO_LOG, NO_SNAPSHOTS, await_saving, every_type, fill, run_all
from support.content import content
from support.server import ServerError

PEERS = ["redis", "valkey"]


@pytest.mark.parametrize("compression", ["yes", "no"])
@pytest.mark.parametrize(
    "peer, field_deadlines", [("redis", False), ("redis", True), ("valkey", False)]
)
def test_a_snapshot(start, peer, field_deadlines, compression):
    server = start("--rdbcompression", compression)
    fill(server, field_deadlines=field_deadlines)
    held = content(server)
    assert len(held) == 20
    server.stop()
    assert content(start(name=peer)) == held


def test_valkey_refuses_a_snapshot_with_field_deadlines(start):
    server = start()
    fill(server, field_deadlines=True)
    server.stop()
    with pytest.raises(ServerError, match="RDB format version 12"):
        start(name="valkey")


@pytest.mark.parametrize("peer", PEERS)
def test_a_log_with_a_base_and_an_increment(start, peer):
    server = start(*NO_SNAPSHOTS)
    fill(server, "base:")
    client = server.connect()
    client("BGREWRITEAOF")
    await_saving(client)
    fill(server, "increment:")
    held = content(server)
    server.stop()
    assert content(start("--appendonly", "yes", name=peer)) == held


@pytest.mark.parametrize("peer", PEERS)
def test_a_snapshot_taken_under_writes_holds_the_data_of_its_start(start, peer):
    server = start(*NO_LOG, *NO_SNAPSHOTS)
    fill(server)
    client = server.connect()
    run_all(client, every_type(5000))
    client("MSET", *(word for number in range(2000) for word in (f"key:{number}", number)))
    held = content(server)

    # In one pipeline with BGSAVE, the first of these run before any key is saved.
    writes = [
        ["BGSAVE"],
        ["INCR", "4:integer"],
        ["RENAME", "4:list", "4:set"],
        ["DEL", "5000:integers"],
        ["SWAPDB", 5, 6],
        *(["APPEND", f"key:{number}", "!"] for number in range(0, 3000, 3)),
        ["HSET", "5000:hash", "f0", "new"],
        ["LTRIM", "5000:list", 0, 0],
        ["XTRIM", "5000:stream", "MAXLEN", 1],
        ["ZPOPMIN", "5000:scores", 9],
        ["FLUSHALL"],
    ]
    run_all(client, writes)
    assert await_saving(client)["rdb_last_bgsave_status"] == "ok"
    server.stop()
    assert content(start(name=peer)) == held
