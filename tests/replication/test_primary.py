"""What a primary promises to its clients and to its replicas."""

import contextlib
import os
import subprocess

import pytest

from replication.links import ask, await_link, catch_up, cut_off, frozen, status, syncs
from support.content import content
from support.paths import redis_cli
from support.resp import Null
from support.waiting import PATIENCE, wait_until


def count_replicas(primary):
    return int(status(primary)["connected_slaves"])


@pytest.mark.parametrize("name", ["keybell", "redis", "valkey"])
def test_wait_counts_the_replicas_that_have_the_write(name, primary, add_replica):
    add_replica(primary)
    slow = add_replica(primary, name=name)
    client = primary.connect()
    with frozen(slow):
        client("SET", "k", 1)
        assert client("WAIT", 1, 0) == 1
        assert client("WAIT", 2, 50) == 1
        client.send("WAIT", 2, 0)
    assert client.read() == 2
    assert ask(slow, "GET", "k") == b"1"


@pytest.mark.parametrize("names", [("keybell", "redis"), ("redis", "keybell")], ids="-".join)
def test_waitaof_counts_replicas_with_a_synced_log(names, start, add_replica):
    primary = start("--appendonly", "yes", name=names[0])
    add_replica(primary, "--appendonly", "no")
    add_replica(primary, "--appendonly", "yes", name=names[1])
    client = primary.connect()
    client("SET", "k", 1)
    assert client("WAITAOF", 1, 1, 0) == [1, 1]
    assert client("WAITAOF", 1, 2, 50) == [1, 1]


@pytest.mark.parametrize("early", [True, False], ids=["before_the_sync", "after_it"])
def test_waitaof_does_not_count_a_replica_without_its_log(early, primary):
    client, replica = primary.connect(), primary.connect()
    client("SET", "k", 1)
    if early:
        client.send("WAITAOF", 0, 1, 0)
        wait_until(lambda: ask(primary, "INFO", "clients").count(b"blocked_clients:1"))
    offset = int(replica("PSYNC", "?", -1).split()[2])
    assert offset > 0
    wait_until(lambda: "online" in status(primary)["slave0"])
    # As Redis and Valkey report while they start their log.
    replica.send("REPLCONF", "ACK", offset, "FACK", 0)
    wait_until(lambda: f"offset={offset}," in status(primary)["slave0"])
    assert ask(primary, "WAITAOF", 0, 1, 20)[1] == 0
    assert not client.has_input()
    replica.send("REPLCONF", "ACK", offset, "FACK", offset)
    assert (client.read() if early else client("WAITAOF", 0, 1, 0))[1] == 1


def test_waitaof_makes_a_replica_sync(primary, add_replica):
    add_replica(primary, "--appendfsync", "no")
    client = primary.connect()
    client("SET", "k", 1)
    assert client("WAITAOF", 1, 1, 0) == [1, 1]


def test_writes_need_enough_replicas_in_touch(start, add_replica):
    primary = start("--min-replicas-to-write", 1, "--min-replicas-max-lag", 1)
    client = primary.connect()
    assert client.call("SET", "k", 1) == "NOREPLICAS Not enough good replicas to write."
    assert client.call("EVAL", "return redis.call('SET', 'k', 1)", 0).startswith("NOREPLICAS")
    assert client("GET", "k") is Null.BULK
    replica = add_replica(primary)
    wait_until(lambda: client.call("SET", "k", 1) == "OK")
    with frozen(replica):
        wait_until(lambda: status(primary)["min_slaves_good_slaves"] == "0")
        assert client.call("SET", "k", 2).startswith("NOREPLICAS")
    wait_until(lambda: client.call("SET", "k", 3) == "OK")


def test_role_and_info_describe_both_ends(primary, add_replica):
    replica = add_replica(primary, "--replica-announce-ip", "r1", "--replica-priority", 7)
    client = primary.connect()
    client("SET", "k", 1)
    catch_up(primary, replica)
    role, offset, [[host, port, _]] = client("ROLE")
    assert (role, host, int(port)) == (b"master", b"r1", replica.port)
    assert ask(replica, "ROLE") == [b"slave", b"127.0.0.1", primary.port, b"connected", offset]
    assert status(primary)["slave0"].startswith(f"ip=r1,port={replica.port},state=online,offset=")
    assert status(replica)["slave_priority"] == "7"
    assert b"replica" in ask(replica, "HELLO")
    assert b"flags=S" in client("CLIENT", "LIST", "TYPE", "replica")
    assert b"flags=M" in ask(replica, "CLIENT", "LIST", "TYPE", "master")


@pytest.mark.limit("the changes that a replica")
def test_slow_replicas_share_one_backlog_and_are_cut_at_the_limit(start, add_replica):
    limit = ["--client-output-buffer-limit", "replica 48mb 0 0", "--repl-backlog-size", "1mb"]
    primary = start("--appendonly", "no", *limit)
    first, second = (add_replica(primary, "--appendonly", "no") for _ in range(2))
    client = primary.connect()
    before = int(client.info("memory")["used_memory"])

    def write(megabytes):
        for n in range(megabytes):
            client("SET", "k", bytes([n]) * 2**20)

    with frozen(first), frozen(second):
        write(40)
        assert count_replicas(primary) == 2
        assert int(client.info("memory")["used_memory"]) - before < 60 * 2**20
        write(60)
        assert count_replicas(primary) == 0
        assert int(client.info("memory")["mem_replication_backlog"]) < 2 * 2**20
    catch_up(primary, first, second)
    assert content(first) == content(second) == content(primary)
    assert syncs(primary) == (4, 0)


@pytest.mark.limit("snapshots on disk")
def test_slow_replicas_keep_only_three_snapshots_on_disk(start):
    primary = start("--appendonly", "no", "--rdbcompression", "no")
    ask(primary, "SET", "k", os.urandom(32 * 2**20))
    slow = [primary.connect() for _ in range(4)]

    def states():
        figures = status(primary)
        count = int(figures["connected_slaves"])
        return [figures[f"slave{n}"].split(",")[2].removeprefix("state=") for n in range(count)]

    for count, client in enumerate(slow[:3], 1):
        client.send("SYNC")
        wait_until(lambda: states() == ["send_bulk"] * count)
    slow[3].send("PSYNC", "?", -1)
    # A sign of life comes in place of the answer.
    assert slow[3].read_raw_until(b"\n") == b"\n"
    assert states() == ["send_bulk"] * 3 + ["wait_bgsave"]
    slow[0].close()
    wait_until(lambda: states() == ["send_bulk"] * 3)


def test_a_silent_end_is_given_up_and_then_goes_on(primary, replica):
    @contextlib.contextmanager
    def impatient(server):
        ask(server, "CONFIG", "SET", "repl-timeout", 1)
        yield
        ask(server, "CONFIG", "SET", "repl-timeout", 60)

    with frozen(replica), impatient(primary):
        wait_until(lambda: count_replicas(primary) == 0)
    wait_until(lambda: syncs(primary) == (1, 1))
    await_link(replica)
    with frozen(primary), impatient(replica):
        await_link(replica, "down")
    await_link(replica)
    assert syncs(primary)[0] == 1


def test_the_backlog_is_freed_some_time_after_the_last_replica(start, add_replica):
    primary = start("--repl-backlog-ttl", 1)
    replica = add_replica(primary)
    with cut_off(primary, replica):
        wait_until(lambda: status(primary)["repl_backlog_active"] == "0")
        ask(primary, "SET", "k", 1)
    assert ask(replica, "GET", "k") == b"1"


def test_a_replica_that_asks_for_a_reply_is_closed(primary):
    client = primary.connect()
    assert client("PSYNC", "?", -1).startswith("FULLRESYNC")
    client.send("ECHO", "reply")
    with pytest.raises(EOFError):
        client.read_raw_until(b"reply")


def test_writes_during_a_full_sync_are_not_lost(primary, start):
    client = primary.connect()
    client.pipeline(["SET", n, b"%d" % n * 50] for n in range(20_000))
    replica = start("--replicaof", *primary.address)
    wait_until(lambda: client("INCR", "n") and status(replica)["master_link_status"] == "up")
    catch_up(primary, replica)
    assert ask(replica, "GET", "n") == client("GET", "n")
    assert ask(replica, "DBSIZE") == 20_001
    assert [path.name for path in primary.directory.glob("temp*")] == []


@pytest.mark.parametrize("option, keys", [("--rdb", 1), ("--functions-rdb", 0)])
def test_redis_cli_fetches_a_snapshot(option, keys, primary, start, tmp_path):
    ask(primary, "SET", "k", "v")
    ask(primary, "FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('f', function() end)")
    cli = redis_cli()
    words = [cli, "-p", str(primary.port), option, tmp_path / "dump.rdb"]
    subprocess.run(words, check=True, capture_output=True, timeout=PATIENCE)
    reader = start("--dir", tmp_path, name="redis")
    assert (ask(reader, "DBSIZE"), len(ask(reader, "FUNCTION", "LIST"))) == (keys, 1)
    assert status(primary)["repl_backlog_active"] == "0"


def test_a_published_message_reaches_replicas_but_not_the_log(primary, replica):
    listener = replica.connect()
    listener("SUBSCRIBE", "news")
    listener("SSUBSCRIBE", "shard")
    client = primary.connect()
    steps = [["SET", "a", 1], ["PUBLISH", "news", "one"], ["DEL", "a"]]
    client.pipeline([["MULTI"], *steps, ["EXEC"]])
    client("SPUBLISH", "shard", "two")
    assert [listener.read()[-1] for _ in range(2)] == [b"one", b"two"]
    for server in (primary, replica):
        logs = b"".join(path.read_bytes() for path in server.directory.glob("*/*.aof"))
        assert b"SET" in logs and b"PUBLISH" not in logs


@pytest.mark.parametrize("how", ["transaction", "script", "busy script"])
def test_a_message_does_not_overtake_the_writes_that_it_comes_with(how, start):
    primary = start("--busy-reply-threshold", 1)
    client, replica = primary.connect(), primary.connect()
    replica.send("SYNC")
    wait_until(lambda: "online" in status(primary).get("slave0", ""))
    if how == "transaction":
        client.pipeline([["MULTI"], ["PUBLISH", "news", "k"], ["ROLE"], ["SET", "k", 1], ["EXEC"]])
    else:
        delay = "for _ = 1, 20000 do redis.call('PING') end" if how == "busy script" else ""
        client("EVAL", f"redis.call('PUBLISH', 'news', 'k') {delay} redis.call('SET', 'k', 1)", 0)
    client.pipeline([["MULTI"], ["PUBLISH", "news", "alone"], ["EXEC"], ["DEL", "k"]])
    stream = replica.read_raw_until(b"DEL\r\n$1\r\nk\r\n")
    assert stream.index(b"SET") < stream.index(b"PUBLISH") < stream.index(b"alone")


@pytest.mark.parametrize("name", ["redis", "valkey"])
def test_a_flush_that_spares_a_feed_makes_peers_sync_in_full(name, primary, add_replica):
    client = primary.connect()
    client("FEED.CREATE", "feed")
    middle = add_replica(primary)
    direct, away = (add_replica(primary, name=name) for _ in range(2))
    below = add_replica(middle, name=name)
    client("SET", "k", 1)
    with cut_off(primary, away):
        client("FLUSHALL")
    catch_up(primary, middle, direct, below)
    assert client("XLEN", "feed") == 2
    for server in (middle, direct, away, below):
        assert content(server) == content(primary)
    assert (syncs(primary), syncs(middle)) == ((5, 0), (2, 0))


def test_an_unblocked_waitaof_gives_its_counts(start):
    server = start("--appendonly", "no")
    waiter, other = server.connect(), server.connect()
    waiter_id = waiter("CLIENT", "ID")
    waiter.send("WAITAOF", 0, 1, 0)
    wait_until(lambda: other("CLIENT", "UNBLOCK", waiter_id) == 1)
    assert waiter.read() == [0, 0]


def test_a_replica_cannot_write_to_its_primary(primary):
    client = primary.connect()
    client("CLIENT", "PAUSE", 100000, "WRITE")
    primary.connect().send_raw(b"PSYNC ? -1\r\nSET k v\r\n")
    wait_until(lambda: "errorstat_ERR" in client.info("errorstats"))
    assert client("DBSIZE") == 0
