"""What a replica does with its primary's stream, and with its own clients."""

import time

import pytest

from persistence.folders import files_in
from replication.links import (
    STREAM_ID,
    ask,
    await_link,
    busy,
    catch_up,
    cut_off,
    follow,
    frozen,
    snapshot_of,
    status,
    syncs,
)
from support.certificates import Authority
from support.content import content
from support.resp import Null, encode
from support.waiting import wait_until

READ_ONLY = "READONLY You can't write against a read only replica."


def link_error(replica):
    return wait_until(lambda: status(replica).get("master_link_error"), "the link to fail")


@pytest.fixture
def fed(start, fake_primary):
    """A replica that has had a snapshot with one key from the fake primary."""
    replica = start()
    ask(replica, "SET", "k", "text")
    snapshot = snapshot_of(replica)
    ask(replica, "REPLICAOF", *fake_primary.address)
    fake_primary.accept()
    fake_primary.send_snapshot(snapshot)
    await_link(replica)
    return replica


def test_it_refuses_writes_and_ends_blocked_ones(primary, start):
    replica = start()
    blocked, client = replica.connect(), replica.connect()
    blocked.send("BLPOP", "list", 0)
    wait_until(lambda: client.info("clients")["blocked_clients"] == "1")
    client("MULTI")
    client("SET", "k", 1)
    follow(replica, primary)
    assert blocked.read().startswith("UNBLOCKED")
    assert client.call("EXEC").endswith(READ_ONLY)
    assert client.call("SET", "k", 1) == READ_ONLY
    assert client.call("EVAL", "return redis.call('SET', 'k', 1)", 0).startswith("READONLY")
    assert client.call("WAIT", 0, 0).startswith("ERR WAIT cannot be used with replica")
    assert client("REPLICAOF", *primary.address) == "OK Already connected to specified master"


def test_it_can_refuse_stale_reads(primary, add_replica):
    replica = add_replica(primary, "--replica-serve-stale-data", "no")
    client = replica.connect()
    with cut_off(primary, replica):
        assert client.call("GET", "k").startswith("MASTERDOWN")
        assert int(status(replica)["master_link_down_since_seconds"]) >= 0
    assert client("GET", "k") is Null.BULK


def test_it_hides_overdue_keys_and_leaves_them_to_the_primary(fed, fake_primary):
    client = fed.connect()
    fake_primary.send("SET late 1 PXAT 1")
    fake_primary.send("SET revived 1 PXAT 1", "INCR revived", "PERSIST revived")
    wait_until(lambda: client("GET", "revived") == b"2")
    assert (client("GET", "late"), client("DBSIZE")) == (Null.BULK, 3)
    client("REPLICAOF", "NO", "ONE")
    wait_until(lambda: client("DBSIZE") == 2)


def test_subscribers_hear_why_a_key_went(primary, add_replica):
    replica = add_replica(primary, "--notify-keyspace-events", "Egxeh")
    client, listener = primary.connect(), replica.connect()
    client("MSET", "deleted", 1, "evicted", b"x" * 3_000_000)
    catch_up(primary, replica)
    listener("PSUBSCRIBE", "__keyevent@0__:*")

    def heard(count):
        messages = (listener.read() for _ in range(count))
        return [(channel.split(b":")[1], key) for _, _, channel, key in messages]

    # One transaction finds a key overdue, and deletes another.
    client("SET", "expired", 1, "PX", 30)
    assert heard(1) == [(b"expire", b"expired")]
    client("CLIENT", "PAUSE", 60, "WRITE")
    client("DEL", "expired", "deleted")
    assert heard(2) == [(b"expired", b"expired"), (b"del", b"deleted")]

    client("HSETEX", "h", "PX", 1, "FIELDS", 1, "f", "v")
    assert heard(4)[2:] == [(b"hexpired", b"h"), (b"del", b"h")]
    client("CONFIG", "SET", "maxmemory", 1, "maxmemory-policy", "allkeys-random")
    assert heard(1) == [(b"evicted", b"evicted")]
    replica.kill()
    replica.start()
    assert content(replica) == {}


def test_clients_learn_of_the_stream_and_of_a_full_sync(primary, start):
    replica = start()
    watcher, reader, cache = replica.connect(), replica.connect(), replica.connect(protocol=3)
    with frozen(primary):
        ask(replica, "REPLICAOF", *primary.address)
    await_link(replica)
    with cut_off(primary, replica):
        watcher("WATCH", "stream")
        reader.send("XREAD", "BLOCK", 0, "STREAMS", "stream", 0)
        cache("CLIENT", "TRACKING", "ON")
        cache("GET", "k")
        ask(primary, "CONFIG", "SET", "repl-backlog-size", 1)
        ask(primary, "XADD", "stream", 1, "f", b"x" * 200_000)
    assert syncs(primary) == (2, 0)
    assert watcher.pipeline([["MULTI"], ["EXEC"]])[1] is Null.ARRAY
    assert reader.read()[0][0] == b"stream"
    assert cache.read() == [b"invalidate", Null.RESP3]

    cache = replica.connect(protocol=3)
    cache("CLIENT", "TRACKING", "ON")
    cache("GET", "k")
    reader.send("XREAD", "BLOCK", 0, "STREAMS", "stream", 1)
    primary.connect().pipeline([["SET", "k", 1], ["XADD", "stream", 2, "f", "v"]])
    assert cache.read() == [b"invalidate", [b"k"]]
    assert reader.read() == [[b"stream", [[b"2-0", [b"f", b"v"]]]]]


def test_a_writable_replica_keeps_its_writes_to_itself(primary, add_replica):
    replica = add_replica(primary, "--replica-read-only", "no")
    sibling, below = add_replica(primary), add_replica(replica)
    client = replica.connect()
    client("SET", "own", 1)
    client("SET", "brief", 1, "PX", 1)
    ask(primary, "SET", "shared", 1)
    catch_up(primary, replica, sibling, below)
    wait_until(lambda: client("DBSIZE") == 2)
    assert ask(below, "KEYS", "*") == [b"shared"]

    # Its data is no longer the stream's, so nobody may go on from an offset.
    client("REPLICAOF", "NO", "ONE")
    follow(sibling, replica)
    assert content(sibling) == content(replica)


@pytest.mark.parametrize("name", ["keybell", "redis"])
def test_a_copy_of_a_written_replica_cannot_go_on_elsewhere(name, primary, add_replica, start):
    middle = add_replica(primary, "--replica-read-only", "no")
    ask(middle, "SET", "own", 1)
    below = start("--replicaof", *middle.address, name=name)
    await_link(below)
    ask(primary, "SET", "shared", 1)
    wait_until(lambda: ask(below, "EXISTS", "own", "shared") == 2)
    follow(below, primary)
    assert syncs(primary) == (2, 0)
    assert content(below) == content(primary)


def test_it_evicts_only_when_told_to(primary, add_replica):
    replica = add_replica(primary, "--maxmemory", "8mb", "--maxmemory-policy", "allkeys-random")
    primary.connect().pipeline(["SET", n, bytes(2**20)] for n in range(12))
    catch_up(primary, replica)
    assert ask(replica, "DBSIZE") == 12
    ask(replica, "CONFIG", "SET", "replica-ignore-maxmemory", "no")
    wait_until(lambda: ask(replica, "DBSIZE") < 8)
    assert ask(primary, "DBSIZE") == 12


def test_a_write_on_a_replica_replaces_an_overdue_key(fed, fake_primary):
    client = fed.connect()
    client("CONFIG", "SET", "replica-read-only", "no")
    fake_primary.send("SET late 5 PXAT 1")
    wait_until(lambda: client("DBSIZE") == 2)
    assert (client("INCR", "late"), client("DBSIZE")) == (1, 2)


def test_half_a_transaction_counts_for_nothing(fed, fake_primary):
    offset = fake_primary.send("SET a 1")
    fake_primary.send("MULTI", "SET a 2", "SET b 2")
    wait_until(lambda: int(status(fed)["slave_read_repl_offset"]) > offset)
    assert fake_primary.accept() == [STREAM_ID.encode(), b"%d" % (offset + 1)]
    assert ask(fed, "MGET", "a", "b") == [b"1", Null.BULK]
    fake_primary.send_raw(b"+CONTINUE\r\n")
    for command in ("MULTI", "SET a 2", "SET b 2", "EXEC"):
        fake_primary.send(command)
        time.sleep(0.01)
    wait_until(lambda: ask(fed, "MGET", "a", "b") == [b"2", b"2"])


@pytest.mark.limit("a command or transaction from")
def test_too_large_a_transaction_is_replaced_by_a_full_sync(fed, fake_primary):
    ask(fed, "CONFIG", "SET", "client-query-buffer-limit", "1mb")
    write = encode(["SET", "big", bytes(2**16)])
    fake_primary.send_raw(write * 32 + encode(["MULTI"]) + write * 15 + encode(["EXEC"]))
    fake_primary.send("SET within 1")
    wait_until(lambda: ask(fed, "EXISTS", "within"))
    fake_primary.send_raw(encode(["MULTI"]) + write * 16)
    assert "client-query-buffer-limit" in link_error(fed)
    assert fake_primary.accept() == [b"?", b"-1"]


@pytest.mark.parametrize("how", ["TODENSE", "GETREG"])
def test_a_hyperloglog_takes_the_form_that_pfdebug_gave_it(how, start, add_replica):
    primary = start(name="redis")
    replica = add_replica(primary)
    for words in (["PFADD", "h", "a", "b"], ["PFCOUNT", "h"], ["PFDEBUG", how, "h"]):
        ask(primary, *words)
    assert ask(primary, "WAIT", 1, 0) == 1
    catch_up(primary, replica)
    assert ask(replica, "GET", "h") == ask(primary, "GET", "h")
    ask(replica, "REPLICAOF", "NO", "ONE")
    replica.kill()
    replica.start()
    assert ask(replica, "GET", "h") == ask(primary, "GET", "h")


@pytest.mark.parametrize(
    "commands, cause",
    [
        (["VADD v VALUES 1 1 e"], "no such command"),
        (["MULTI", "SET b 1", "JSON.SET j $ 1", "EXEC"], "no such command"),
        (["CONFIG SET maxmemory 1"], "no place"),
        (["LPUSH k 1"], "WRONGTYPE"),
        (["MULTI", "SET b 1", "LPUSH k 1", "EXEC"], "WRONGTYPE"),
        (["PING keybell-requires-time-travel"], "later version"),
    ],
)
def test_a_command_that_cannot_be_applied_stops_the_link(commands, cause, fed, fake_primary):
    offset = fake_primary.send("SET a 1")
    fake_primary.send(*commands, "SET c 1")
    assert cause in link_error(fed)
    client = fed.connect()
    wait_until(lambda: client.call("MGET", "a", "b", "c") == [b"1", Null.BULK, Null.BULK])
    stopped = status(fed)
    assert (stopped["master_link_stopped"], stopped["slave_repl_offset"]) == ("1", str(offset))
    fed.await_log("Replication has STOPPED")

    client("REPLICAOF", *fake_primary.address)
    assert fake_primary.accept() == [b"?", b"-1"]
    fed.kill()
    fed.start()
    assert ask(fed, "MGET", "a", "b", "c") == [b"1", Null.BULK, Null.BULK]


@pytest.mark.parametrize("fault", ["cut", "damaged", "databases", "junk"])
def test_a_failed_full_sync_changes_nothing(fault, start, fake_primary, tmp_path):
    other = start("--databases", 64)
    other.connect().pipeline([["SELECT", 40 if fault == "databases" else 0], ["SET", "new", "abc"]])
    snapshot = snapshot_of(other)
    replica = start("--dir", tmp_path)
    replica.connect().pipeline([["SET", "saved", 1], ["SAVE"], ["SET", "logged", 1]])
    held, files = content(replica), files_in(tmp_path)

    ask(replica, "REPLICAOF", *fake_primary.address)
    fake_primary.accept()
    spoiled = {"cut": snapshot[:-9], "damaged": snapshot.replace(b"abc", b"abd")}
    spoiled["junk"] = bytes(len(snapshot))
    fake_primary.send_snapshot(spoiled.get(fault, snapshot), len(snapshot))
    if fault == "cut":
        fake_primary.hang_up()
    causes = {"cut": "closed", "damaged": "checksum", "databases": "database 40", "junk": "RDB"}
    assert causes[fault] in link_error(replica)
    assert (content(replica), files_in(tmp_path)) == (held, files)
    assert fake_primary.accept() == [b"?", b"-1"]


@pytest.mark.parametrize("held", ["key", "library"])
def test_a_library_that_does_not_load_leaves_the_old_data(held, start, fake_primary):
    code = "#!lua name=l\nredis.register_function('f', function() end)"
    other = start("--rdbcompression", "no")
    ask(other, "FUNCTION", "LOAD", code)
    # A checksum of zero is not checked.
    snapshot = snapshot_of(other).replace(b"register", b"rejister")[:-8] + bytes(8)
    replica = start("--appendonly", "no")
    ask(replica, *(["SET", "k", 1] if held == "key" else ["FUNCTION", "LOAD", code]))
    before = content(replica), ask(replica, "FUNCTION", "LIST")
    ask(replica, "REPLICAOF", *fake_primary.address)
    fake_primary.accept()
    fake_primary.send_snapshot(snapshot)
    assert "does not load" in link_error(replica)
    assert (content(replica), ask(replica, "FUNCTION", "LIST")) == before


def test_a_replica_that_a_failed_sync_has_emptied_claims_no_offset(start, fake_primary):
    replica = start("--appendonly", "no")
    snapshot = snapshot_of(replica)
    ask(replica, "REPLICAOF", *fake_primary.address)
    fake_primary.accept()
    fake_primary.send_snapshot(snapshot)
    offset = fake_primary.send("SET k 1", "DEL k")
    wait_until(lambda: status(replica)["slave_repl_offset"] == str(offset))
    fake_primary.accept()
    fake_primary.send_snapshot(bytes(len(snapshot)))
    wait_until(lambda: "RDB" in link_error(replica))
    assert status(replica)["slave_repl_offset"] == "0"


def test_a_full_sync_outlasts_a_busy_script_at_either_end(primary, start, fake_primary):
    ask(primary, "SET", "k", 1)
    replica = start()
    with busy(primary):
        ask(replica, "REPLICAOF", *primary.address)
        assert "BUSY" in link_error(replica)
    await_link(replica)
    catch_up(primary, replica)

    ask(primary, "SET", "k", 2)
    snapshot = snapshot_of(primary)
    ask(replica, "REPLICAOF", *fake_primary.address)
    fake_primary.accept()
    with busy(replica):
        fake_primary.send_snapshot(snapshot)
        fake_primary.send("INCR k")
    client = replica.connect()
    wait_until(lambda: client.call("GET", "k") == b"3")


@pytest.mark.parametrize("when", ["snapshot", "snapshot over data", "stream"])
def test_feeds_need_the_log_on_a_replica_too(when, primary, start):
    replica = start("--appendonly", "no")
    if when == "stream":
        follow(replica, primary)
    if when == "snapshot over data":
        ask(replica, "SET", "old", 1)
    ask(primary, "FEED.CREATE", "feed")
    ask(replica, "REPLICAOF", *primary.address)
    assert "feeds-without-log" in link_error(replica)
    assert ask(replica, "EXISTS", "old") == (when == "snapshot over data")
    ask(replica, "CONFIG", "SET", "feeds-without-log", "yes")
    follow(replica, primary)
    assert ask(replica, "FEED.LIST") == [b"feed"]


@pytest.mark.parametrize("flags", [[], ["--appendonly", "no"]], ids=["log", "dump"])
def test_only_a_clean_stop_is_followed_by_a_partial_sync(flags, primary, start):
    replica = start("--replicaof", *primary.address, *flags)
    await_link(replica)
    client = primary.connect()
    client("SELECT", 3)
    for end, expected in ((replica.stop, (1, 1)), (replica.stop, (1, 2))):
        client("INCR", "n")
        catch_up(primary, replica)
        end()
        client("INCR", "n")
        replica.start()
        catch_up(primary, replica)
        assert syncs(primary) == expected
    replica.kill()
    replica.start()
    catch_up(primary, replica)
    # The dump is still that of the last stop, and says so. The log has gone on.
    assert syncs(primary) == ((1, 3) if flags else (2, 2))
    assert content(replica) == content(primary)


@pytest.mark.parametrize("clean", [True, False], ids=["stopped", "killed"])
def test_a_restarted_primary_goes_on_only_after_a_clean_stop(clean, primary, replica):
    ask(primary, "SET", "k", 1)
    catch_up(primary, replica)
    primary.stop() if clean else primary.kill()
    primary.start()
    ask(primary, "INCR", "k")
    follow(replica, primary)
    assert syncs(primary) == ((0, 1) if clean else (1, 0))
    assert ask(replica, "GET", "k") == b"2"


@pytest.mark.parametrize("name", ["keybell", "redis"])
def test_it_logs_in(name, start):
    rights = ["on", ">secret", "+psync", "+replconf", "+ping"]
    primary = start("--requirepass", "other", name=name)
    client = primary.connect()
    client("AUTH", "other")
    client("ACL", "SETUSER", "copier", *rights)
    client("SET", "k", 1)
    replica = start("--replicaof", *primary.address)
    assert "NOAUTH" in link_error(replica)
    ask(replica, "CONFIG", "SET", "masteruser", "copier", "masterauth", "mistaken")
    wait_until(lambda: "WRONGPASS" in link_error(replica))
    ask(replica, "CONFIG", "SET", "masterauth", "secret")
    await_link(replica)
    assert ask(replica, "GET", "k") == b"1"
    assert "mistaken" not in replica.log() and "secret" not in replica.log()


@pytest.mark.parametrize("names", [("keybell",) * 2, ("redis", "keybell"), ("keybell", "redis")])
def test_the_link_can_use_tls(names, start, tmp_path):
    authority = Authority(tmp_path)
    primary = start(name=names[0], tls=authority)
    ask(primary, "SET", "before", b"x" * 3_000_000)
    flags = ["--tls-replication", "yes", "--replicaof", *primary.tls_address]
    replica = start(*flags, name=names[1], tls=authority)
    await_link(replica)
    ask(primary, "SET", "after", b"y" * 3_000_000)
    catch_up(primary, replica)
    assert content(replica) == content(primary)
    assert f"port={replica.tls_port}," in status(primary)["slave0"]


def test_a_primary_with_an_unknown_certificate_is_refused(start, tmp_path):
    primary = start(tls=Authority(tmp_path, "stranger"))
    flags = ["--tls-replication", "yes", "--replicaof", *primary.tls_address]
    assert "certificate" in link_error(start(*flags, tls=Authority(tmp_path)))


def test_a_blocked_reader_gets_a_record_that_the_next_command_removes(primary, replica):
    reader = replica.connect()
    reader.send("XREAD", "BLOCK", 0, "STREAMS", "s", "$")
    wait_until(lambda: replica.connect().info("clients")["blocked_clients"] == "1")
    primary.connect().pipeline([["XADD", "s", "1-1", "f", "v"], ["DEL", "s"]])
    assert reader.read() == [[b"s", [[b"1-1", [b"f", b"v"]]]]]
