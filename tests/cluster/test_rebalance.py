"""CLUSTER REBALANCE, on real nodes."""

import concurrent.futures
import itertools
import random
import threading
import time

from cluster.moving import FAR, TAG, assert_holds_once, fill, shares, stored
from cluster.slots import SLOT_COUNT, slot_of
from persistence.folders import await_saving
from support.content import content
from support.waiting import PATIENCE, wait_until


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


def while_rebalancing(cluster):
    """Yields at least once, and without the pauses of `wait_until`, in which a move would pass."""
    deadline = time.monotonic() + 3 * PATIENCE
    yield
    while (status := cluster.rebalance_status())["state"] != b"idle":
        assert time.monotonic() < deadline, f"the rebalance does not end: {status}"
        yield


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
        for _ in while_rebalancing(cluster):
            commands = [["MULTI"]]
            for n in range(count, count := count + 100):
                commands.append(["SET", f"{TAG}{n}", "v", "PX", 1 + n % 100])
                commands.append(["HSETEX", f"{TAG}h{n}", "PX", 1 + n % 100, "FIELDS", 1, "f", "v"])
            client.pipeline(commands + [["EXEC"]], TAG)
    wait_until(lambda: sum(map(stored, nodes)) == 0)
    assert total("expired_keys") == total("expired_subkeys") == count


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


def test_snapshots_during_a_move_miss_nothing(cluster):
    source, target = cluster.add("a"), cluster.add("b")
    with source.connect() as client:
        client.pipeline(every_type(TAG, 8000))
    expected = fill(source)
    source("CLUSTER", "REBALANCE")
    for _ in while_rebalancing(cluster):
        for node in source, target:
            node.call("BGREWRITEAOF")
    for node in source, target:
        await_saving(node)
        node.restart()
    cluster.await_joined(source, target)
    assert_holds_once(cluster, expected)
