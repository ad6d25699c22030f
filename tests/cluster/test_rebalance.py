"""CLUSTER REBALANCE, on real nodes."""

import concurrent.futures
import itertools
import random
import select
import threading

import pytest

from cluster.etcd import encoded
from cluster.slots import SLOT_COUNT, name_in, slot_of
from support.content import content
from support.resp import Error, as_dict
from support.waiting import wait_until

FAR = 4_000_000_000_000
# The slots that a founder gives first.
HIGH = range(SLOT_COUNT - 1000, SLOT_COUNT)
TAG = "{" + name_in(HIGH) + "}"


def shares(cluster):
    return {shard: len(slots) for shard, slots in cluster.slots().items()}


def stored(node):
    """The number of its keys, also in slots that are not its own."""
    return int(node.info("keyspace").get("db0", "keys=0").partition(",")[0].removeprefix("keys="))


def cluster_content(cluster):
    cluster.await_revision()
    found = {}
    for shard in cluster.slots():
        found |= content(cluster.primary(shard))
    return found


def fill(node, count=2000):
    with node.connect() as client:
        client.pipeline(["SET", f"key:{n}", n, "PXAT", FAR + n] for n in range(count))
    return content(node)


def assert_holds_once(cluster, expected):
    assert cluster_content(cluster) == expected
    for shard in {node.shard for node in cluster.nodes}:
        own = cluster.slots().get(shard, ())
        count = sum(slot_of(key) in own for _, key in expected)
        for node in cluster.live_nodes(shard):
            wait_until(lambda: stored(node) == count, f"{node} to have only its {count} keys")


def await_error(cluster, text, via=None):
    def error():
        return text in (cluster.rebalance_status(via)["last-error"] or b"").decode()

    wait_until(error, f"the status to say {text!r}")


def stall(cluster):
    """Starts a move from a to b, which gets as far as it can while b's replica stands still."""
    [replica] = cluster.replicas("b")
    replica.pause()
    cluster.primary("a")("CLUSTER", "REBALANCE")
    await_error(cluster, "the target waits for its replicas")
    return replica


def end_lease(cluster, shard):
    key = encoded(f"{cluster.prefix}leaders/{shard}")
    cluster.etcd.call("lease/revoke", ID=cluster.etcd.call("kv/range", key=key)["kvs"][0]["lease"])


def every_type(tag, size):
    items = [f"item:{n:032}" for n in range(size)]
    yield ["SET", tag + "string", "s" * 50 * size]
    yield ["RPUSH", tag + "list", *items]
    yield ["SADD", tag + "set", *items]
    yield ["ZADD", tag + "zset", *(word for n in range(size) for word in (n / 7, items[n]))]
    yield ["HSET", tag + "hash", *(word for item in items for word in (item, item))]
    yield ["HPEXPIREAT", tag + "hash", FAR, "FIELDS", 2, *items[:2]]
    yield ["BF.RESERVE", tag + "bloom", 0.001, 30 * size]
    yield ["BF.MADD", tag + "bloom", *items[:3]]
    for n in range(1, 4 + size // 10):
        yield ["XADD", tag + "stream", f"{n}-1", "f", "v" * 400]
    yield ["XGROUP", "CREATE", tag + "stream", "g", "2-1"]
    yield ["XCLAIM", tag + "stream", "g", "c", 0, "1-1", "2-1", "TIME", 5000, "FORCE"]
    yield ["XDEL", tag + "stream", "1-1"]
    for kind in "string", "list", "set", "zset", "hash", "bloom", "stream":
        yield ["PEXPIREAT", tag + kind, FAR + size]


def edits(tags):
    draw = random.Random(1)
    for n in itertools.count(1000):
        tag = draw.choice(tags)
        own, other = (f"{tag}{draw.randrange(4)}" for _ in range(2))
        yield draw.choice(
            [
                ["SET", own, n, "PXAT", FAR + n],
                ["DEL", own],
                ["RENAME", own, other],
                ["APPEND", tag + "string", n],
                ["RPUSH", tag + "list", n],
                ["SADD", tag + "set", n],
                ["ZINCRBY", tag + "zset", n, "m"],
                ["HSETEX", tag + "hash", "PXAT", FAR + n, "FIELDS", 1, n % 5, n],
                ["BF.ADD", tag + "bloom", n],
                ["XADD", tag + "stream", f"{n}-1", "f", n],
                ["XACK", tag + "stream", "g", "2-1"],
            ]
        )


def test_adding_and_draining_under_writes_keeps_every_value(cluster, start_server):
    for shard in "a", "b", "c":
        cluster.add(shard)
    model_server = start_server()
    model, client = model_server.connect(), cluster.client()
    tags = [f"{{{n}}}" for n in range(24)]
    for n, tag in enumerate(tags):
        commands = list(every_type(tag, 2000 if n < 3 else 3))
        assert client.pipeline(commands, tag) == model.pipeline(commands)
    done = threading.Event()

    def write():
        for words in edits(tags):
            assert client.call(*words) == model.call(*words)
            if done.is_set():
                return

    with concurrent.futures.ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            assert cluster.rebalance()["slots-moved"] == 10922
            assert shares(cluster) == {"a": 5462, "b": 5461, "c": 5461}
            assert cluster.rebalance("DRAIN", "a", via=cluster.nodes[2])["slots-moved"] == 5462
        finally:
            done.set()
    writer.result()
    assert shares(cluster) == {"b": 8192, "c": 8192}
    assert_holds_once(cluster, content(model_server))


def test_a_drained_shard_stays_empty_until_it_is_included(cluster):
    cluster.start("a", "b")
    cluster.rebalance("DRAIN", "b")
    assert cluster.rebalance()["drained"] == [b"b"]
    assert shares(cluster) == {"a": SLOT_COUNT}
    assert cluster.rebalance("INCLUDE", "b")["drained"] == []
    assert shares(cluster) == {"a": 8192, "b": 8192}


def test_requests_that_cannot_be_met_say_why(cluster, start_server):
    a, b = cluster.start("a", "b")
    assert 'no shard is named "z"' in a.call("CLUSTER", "REBALANCE", "DRAIN", "z")
    assert "left to hold the slots" in a.call("CLUSTER", "REBALANCE", "DRAIN", "a", "b")
    assert "syntax" in a.call("CLUSTER", "REBALANCE", "DRAIN")
    assert "no such move" in a.call("CLUSTER", "IMPORT", 1, "DATA", 0, "x")
    b.stop()
    assert '"b" has slots but no primary' in a.call("CLUSTER", "REBALANCE")
    assert "cluster support disabled" in start_server().connect().call("CLUSTER", "REBALANCE")


def test_no_node_announces_a_move_and_the_logs_keep_it(cluster):
    cluster.flags += ["--notify-keyspace-events", "KEAnoc", "--enable-debug-command", "local"]
    source = cluster.add("a")
    for shard in "a", "b", "b":
        cluster.add(shard)
    with source.connect() as client:
        client.pipeline(every_type(TAG, 2000))
    expected = fill(source)
    assert_holds_once(cluster, expected)
    listeners = [node.connect() for node in cluster.nodes]
    for listener in listeners:
        listener("PSUBSCRIBE", "__key*")

    cluster.rebalance()
    assert_holds_once(cluster, expected)
    for listener in listeners:
        assert listener("PING") == [b"pong", b""]

    assert cluster.replicas("b")[0]("DEBUG", "DIGEST") == cluster.primary("b")("DEBUG", "DIGEST")
    for node in reversed(cluster.nodes):
        node.stop()
    for node in cluster.nodes:
        node.start()
    cluster.await_joined(*cluster.nodes)
    assert_holds_once(cluster, expected)


def test_what_falls_due_while_slots_move_expires_once(cluster):
    nodes = [cluster.add("a"), cluster.add("b")]
    client, count = cluster.client(), 0

    def total(field):
        return sum(int(node.info("stats")[field]) for node in nodes)

    for words in [], ["DRAIN", "b"], ["INCLUDE", "b"]:
        nodes[0]("CLUSTER", "REBALANCE", *words)
        while True:
            commands = [["MULTI"]]
            for n in range(count, count := count + 100):
                commands.append(["SET", f"{TAG}{n}", "v", "PX", 1 + n % 100])
                commands.append(["HSETEX", f"{TAG}h{n}", "PX", 1 + n % 100, "FIELDS", 1, "f", "v"])
            client.pipeline(commands + [["EXEC"]], TAG)
            if cluster.rebalance_status()["state"] == b"idle":
                break
    wait_until(lambda: sum(map(stored, nodes)) == 0)
    assert total("expired_keys") == total("expired_subkeys") == count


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
    end_lease(cluster, shard)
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


def test_blocked_clients_and_functions_follow_their_keys(cluster):
    source, target = cluster.add("a"), cluster.add("b")
    library = "#!lua name={0}\nredis.register_function('{0}', function() return '{1}' end)"
    for node, name in (source, "copied"), (source, "kept"), (target, "kept"):
        node("FUNCTION", "LOAD", library.format(name, node.shard))
    blocked = source.connect()
    blocked.send("BLPOP", TAG, 0)
    wait_until(lambda: source.info("clients")["blocked_clients"] == "1")
    cluster.rebalance()
    assert blocked.read() == f"MOVED {slot_of(TAG)} 127.0.0.1:{target.port}"
    cluster.await_revision()
    assert [target("FCALL", name, 1, TAG) for name in ("copied", "kept")] == [b"a", b"b"]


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


def test_snapshots_during_a_move_miss_nothing(cluster):
    source, target = cluster.add("a"), cluster.add("b")
    with source.connect() as client:
        client.pipeline(every_type(TAG, 8000))
    expected = fill(source)
    source("CLUSTER", "REBALANCE")
    while cluster.rebalance_status()["state"] != b"idle":
        for node in source, target:
            node.call("BGREWRITEAOF")
    for node in source, target:
        wait_until(lambda: node.info("persistence")["aof_rewrite_in_progress"] == "0")
        node.restart()
    cluster.await_joined(source, target)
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
