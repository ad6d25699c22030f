"""Moves of slots that something delays, interrupts or refuses."""

import select

import pytest

from cluster.moving import TAG, assert_holds_once, await_error, fill, shares, stall, stored
from cluster.slots import SLOT_COUNT
from support.content import content
from support.resp import Error, as_dict
from support.waiting import wait_until


def test_a_stopped_replica_of_the_target_delays_the_change_of_owner(cluster):
    source, target, _ = cluster.add("a"), cluster.add("b"), cluster.add("b")
    fill(source)
    replica = stall(cluster)
    status = cluster.rebalance_status(target)
    assert (status["state"], status["slots-left"]) == (b"running", 8192)
    assert as_dict(status["move"]) == {b"source": b"a", b"target": b"b", b"slots": b"8192-16383"}
    assert stored(target) > 0 and target("DBSIZE") == 0
    source("SET", TAG, "still served")
    assert target("CLUSTER", "REBALANCE") == "OK"
    assert "another goal" in target.call("CLUSTER", "REBALANCE", "DRAIN", "a")

    expected = content(source)
    replica.resume()
    cluster.await_rebalanced()
    assert_holds_once(cluster, expected)


def test_stop_leaves_the_slots_where_they_are(cluster):
    source, target, _ = cluster.add("a"), cluster.add("b"), cluster.add("b")
    expected = fill(source)
    replica = stall(cluster)
    target("CLUSTER", "REBALANCE", "STOP")
    replica.resume()
    assert cluster.await_rebalanced()["slots-moved"] == 0
    assert shares(cluster) == {"a": SLOT_COUNT}
    assert_holds_once(cluster, expected)


@pytest.mark.parametrize("shard", ["a", "b"])
def test_a_move_survives_the_loss_of_either_primary(cluster, shard):
    source, *_ = [cluster.add(name) for name in "aabb"]
    expected = fill(source)
    assert_holds_once(cluster, expected)
    replica = stall(cluster)
    source("DEL", expected.popitem()[0][1])
    wait_until(lambda: stored(cluster.replicas("a")[0]) == len(expected))
    victim = cluster.primary(shard)
    victim.kill()
    cluster.end_lease(shard)
    replica.resume()
    victim.start()
    cluster.await_rebalanced(via=replica)
    assert shares(cluster) == {"a": 8192, "b": 8192}
    assert_holds_once(cluster, expected)


def test_a_move_survives_a_restart_of_etcd(start_etcd, make_cluster):
    cluster = make_cluster(start_etcd())
    source, *_ = [cluster.add(name) for name in "abb"]
    expected = fill(source)
    replica = stall(cluster)
    cluster.etcd.kill()
    replica.resume()
    cluster.etcd.start()
    cluster.await_rebalanced()
    assert shares(cluster) == {"a": 8192, "b": 8192}
    assert_holds_once(cluster, expected)


def test_slots_stay_held_while_the_outcome_is_unknown(cluster):
    source, target, _ = cluster.add("a", relay=True), cluster.add("b"), cluster.add("b")
    client = source.connect()
    counted = client("INCR", TAG)
    replica = stall(cluster)
    source.relay.cut()
    replica.resume()

    def is_held():
        nonlocal counted
        client.send("INCR", TAG)
        # Longer than a hold may last while it can still be given up.
        if not select.select([client.socket], [], [], 1.5)[0]:
            return True
        counted = client.read()

    wait_until(is_held)
    source.relay.heal()
    last = client.read()
    cluster.await_rebalanced(via=target)
    assert cluster.client()("GET", TAG) == b"%d" % (counted if isinstance(last, Error) else last)


def test_a_replica_that_lacks_the_new_map_does_not_deny_moved_keys(cluster):
    source, replica = cluster.add("a"), cluster.add("a", relay=True)
    cluster.add("b")
    source("SET", TAG, "v")
    reader = replica.connect()
    reader("READONLY")
    wait_until(lambda: reader("GET", TAG) == b"v")
    replica.relay.cut()
    cluster.rebalance()
    wait_until(lambda: stored(replica) == 0, "the replica to let go of the key")
    assert reader.call("GET", TAG).startswith("TRYAGAIN")
    replica.relay.heal()
    wait_until(lambda: reader.call("GET", TAG).startswith("MOVED"))


@pytest.mark.parametrize("shard", ["a", "b"])
def test_a_flush_of_either_side_starts_the_move_again(cluster, shard):
    source, *_ = [cluster.add(name) for name in "abb"]
    fill(source)
    replica = stall(cluster)
    cluster.primary(shard)("FLUSHALL")
    source("SET", TAG, "later")
    expected = content(source)
    replica.resume()
    cluster.await_rebalanced()
    assert_holds_once(cluster, expected)


@pytest.mark.limit("the keys that a rebalance")
def test_a_full_target_refuses_and_evicts_nothing(cluster):
    source, target = cluster.add("a"), cluster.add("b")
    limits = ["proto-max-bulk-len", "1mb", "client-query-buffer-limit", "1mb"]
    target("CONFIG", "SET", *limits, "maxmemory-policy", "allkeys-lru")
    target("CONFIG", "SET", "maxmemory", int(target.info("memory")["used_memory"]) + 2_000_000)
    source("SET", TAG + "string", "s" * 5_000_000)
    source("HSET", TAG + "hash", "field", "v" * 2_000_000)
    expected = fill(source)
    source("CLUSTER", "REBALANCE")
    await_error(cluster, "do not fit within its maxmemory", via=target)
    assert target.info("stats")["evicted_keys"] == "0"
    target("CONFIG", "SET", "maxmemory", 0)
    cluster.await_rebalanced()
    assert_holds_once(cluster, expected)


def test_a_pause_keeps_the_data_as_it_is(cluster):
    source, target = cluster.add("a"), cluster.add("b")
    expected = fill(source)
    for node, cause in (source, "the source has paused"), (target, "the target does not answer"):
        node("CLIENT", "PAUSE", 60_000, "WRITE")
        source("CLUSTER", "REBALANCE")
        if node is target:
            source("CLIENT", "UNPAUSE")
        await_error(cluster, cause)
        assert (stored(source), stored(target)) == (len(expected), 0)
    target("CLIENT", "UNPAUSE")
    cluster.await_rebalanced()
    assert_holds_once(cluster, expected)


def test_keys_that_no_move_brought_are_deleted_only_on_request(cluster):
    a, b = cluster.start("a", "b")
    b("SET", TAG, "the only copy")
    # As if etcd had been restored from a backup.
    cluster.assign_slots("a")
    a("CLUSTER", "REBALANCE")
    await_error(cluster, "CLUSTER REBALANCE PURGE b")
    assert stored(b) == 1
    cluster.rebalance("PURGE", "b")
    assert stored(b) == 0
    assert shares(cluster) == {"a": 8192, "b": 8192}


def test_without_a_log_moved_keys_are_in_the_right_snapshots(cluster):
    cluster.flags = ["--appendonly", "no", "--save", "3600 1"]
    nodes = [cluster.add("a"), cluster.add("b")]
    expected = fill(nodes[0])
    nodes[0]("SAVE")
    cluster.rebalance()
    for node in nodes:
        node.kill()
        node.start()
    cluster.await_joined(*nodes)
    assert_holds_once(cluster, expected)


def test_so_is_a_large_value_that_keeps_changing(cluster):
    cluster.flags = ["--appendonly", "no", "--save", "3600 1"]
    source, target = cluster.add("a"), cluster.add("b")
    source("EVAL", "for i = 1, 1e5 do redis.call('HSET', KEYS[1], i, KEYS[1]) end", 1, TAG)
    source("SAVE")
    source("CLUSTER", "REBALANCE")
    with source.connect() as writer:
        changes = 0
        while not isinstance(writer.call("HINCRBY", TAG, "changes", 1), Error):
            changes += 1
    cluster.await_rebalanced()
    target.kill()
    target.start()
    cluster.await_joined(source, target)
    assert target("HLEN", TAG) == 100_001
    assert int(target("HGET", TAG, "changes")) == changes


def test_a_target_that_cannot_save_takes_no_slots_and_holds_none_up(cluster):
    cluster.flags = ["--appendonly", "no", "--save", "3600 1"]
    source, target = cluster.add("a"), cluster.add("b", "--stop-writes-on-bgsave-error", "no")
    fill(source)
    (obstacle := target.directory / "dump.rdb").mkdir()
    source("CLUSTER", "REBALANCE")
    await_error(cluster, "cannot save a snapshot")
    source("SET", TAG, "still served")
    expected = content(source)
    obstacle.rmdir()
    cluster.await_rebalanced()
    assert_holds_once(cluster, expected)
