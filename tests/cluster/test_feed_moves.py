"""Feeds while slots move."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster.feeds import events, groups, partition_on, partitions
from persistence.folders import await_saving
from support.feeds import feed_info, records
from support.resp import Error
from support.waiting import wait_until

FAR_AHEAD = int(time.time() + 30 * 86400) * 1000


def time_of(record_id):
    return int(record_id.split(b"-")[0])


def test_a_new_shard_records_with_the_groups_that_the_others_have(cluster):
    (a,) = cluster.start("a")
    a("FEED.CREATE", "f", "GROUP", "asked", "GROUP", "destroyed")
    (first,) = partitions(a, "f")
    a("XGROUP", "DESTROY", first, "destroyed")
    a("XGROUP", "CREATE", first, "added", "$")
    a.connect().pipeline([["SET", f"k{number}", 1] for number in range(100)])
    cluster.add("b")
    assert partitions(a, "f") == [first]
    cluster.rebalance()

    client, key = cluster.client(), cluster.key_in("b")
    client("SET", key, 1)
    second = partition_on(cluster, "b", "f")
    assert len(events(client, first)) == 100
    assert events(client, second) == [f"set {key}"]
    assert groups(client, second) == ["added", "asked"]


def test_slots_do_not_go_to_a_shard_that_could_not_record(cluster):
    (a,) = cluster.start("a")
    a("FEED.CREATE", "f")
    b = cluster.add("b", "--appendonly", "no")
    a("CLUSTER", "REBALANCE")
    wait_until(lambda: "appendonly yes" in str(cluster.rebalance_status()))
    assert list(cluster.slots()) == ["a"]
    b("CONFIG", "SET", "appendonly", "yes")
    cluster.await_rebalanced()
    assert b("TYPE", partition_on(cluster, "b", "f")) == "stream"


def test_feeds_that_are_defined_during_a_rebalance_miss_nothing(cluster):
    (a,) = cluster.start("a")
    client = cluster.client()
    keys = [f"k{number}" for number in range(8)]
    for shard in "bc":
        cluster.add(shard)
    a("CLUSTER", "REBALANCE")
    for count in itertools.count(1):
        is_last = cluster.rebalance_status()["state"] == b"idle" or count == 100
        a("FEED.CREATE", f"f{count}", "MATCH", f"*:{count}")
        for key in keys:
            client("SET", f"{key}:{count}", 1)
        if is_last:
            break
    cluster.await_rebalanced()
    for number in range(1, count + 1):
        found = [event for name in partitions(a, f"f{number}") for event in events(client, name)]
        assert sorted(found) == [f"set {key}:{number}" for key in keys]


@pytest.mark.parametrize("then", ["nothing", "a restart", "a rewrite", "a failover", "a move"])
def test_ids_go_on_above_the_sources_whatever_the_clocks_say(cluster, then):
    (a,) = cluster.start("a")
    a("FEED.CREATE", "f")
    (first,) = partitions(a, "f")
    a("FEED.DROP", "f")
    a("XADD", first, f"{FAR_AHEAD}-5", "seq", 1, "event", "set")
    a("FEED.CREATE", "f")
    b = cluster.add("b")
    if then == "a failover":
        cluster.add("b")
    cluster.rebalance("DRAIN", "a")

    owner = "b"
    if then == "a rewrite":
        b("BGREWRITEAOF")
        await_saving(b)
    if then in ("a restart", "a rewrite"):
        b.kill()
        b.start()
    elif then == "a failover":
        b.stop()
    elif then == "a move":
        owner = cluster.add("c").shard
        cluster.rebalance("DRAIN", "b")
    client = cluster.client()
    client("SET", "k", 1)
    ((record_id, _),) = records(client, partition_on(cluster, owner, "f"))
    assert time_of(record_id) > FAR_AHEAD


def test_a_drained_shards_partition_is_sealed_and_stays_until_it_is_acknowledged(cluster):
    a, b = cluster.start("a", "b", replicas=1)
    client, key = cluster.client(), cluster.key_in("a")
    a("FEED.CREATE", "f", "GROUP", "g", "RETAIN", 0, "MATCH", "*", "CHANNEL", "news")
    sealed, second = partitions(a, "f")
    a.connect().pipeline([["SET", key, number] for number in range(5)])
    read = a("XREADGROUP", "GROUP", "g", "w", "COUNT", 4, "STREAMS", sealed, ">")[0][1]
    ids = [record_id for record_id, _ in read]
    a("XACK", sealed, "g", *ids[:2])
    wait_until(lambda: a("XLEN", sealed) == 3)
    kept = records(a, sealed)
    cluster.rebalance("DRAIN", "a")

    b("SET", key, 5)
    b("PUBLISH", "news", "x")
    b("FLUSHALL")
    a("FEED.CREATE", "later")
    assert partitions(a, "later") == [partition_on(cluster, "b", "later")]
    assert a.call("PUBLISH", "news", "y").startswith("MOVED")
    wait_until(lambda: all(node.info("feeds")["feeds"] == "0" for node in cluster.live_nodes("a")))
    assert b("WAIT", 1, 0) == 1
    b.stop()

    assert partitions(cluster.primary("b"), "f") == [sealed, second]
    assert records(client, sealed) == kept
    info = feed_info(client, sealed)
    assert (info["sealed"], info["last-seq"], info["last-trimmed-id"]) == (1, 5, ids[1])
    assert client("XPENDING", sealed, "g")[:3] == [2, *ids[2:]]
    gap = client.call("XREAD", "STREAMS", sealed, ids[0], key=sealed)
    assert gap.startswith("FEEDGAP") and gap.endswith(ids[1].decode())
    assert "is a feed" in client.call("DEL", sealed)
    assert [fields[b"event"] for _, fields in records(client, second)] == [
        b"set",
        b"message",
        b"flushdb",
    ]

    client("XREADGROUP", "GROUP", "g", "w", "STREAMS", sealed, ">", key=sealed)
    client("XACK", sealed, "g", *(record_id for record_id, _ in kept))
    wait_until(lambda: partitions(a, "f") == [second])
    assert "has no partition" in client.call("XREAD", "STREAMS", sealed, ids[3], key=sealed)
    wait_until(lambda: "sealed-homes" not in cluster.records()["slots"])


def test_without_groups_a_sealed_partition_stays_for_retain(cluster):
    a, b = cluster.start("a", "b")
    for feed in "f", "dropped":
        a("FEED.CREATE", feed)
    key = cluster.key_in("a")
    a("SET", key, 1)
    sealed, second = partitions(a, "f")
    cluster.rebalance("DRAIN", "a")
    a("FEED.DROP", "dropped")
    assert sorted(b("KEYS", "*:*")) == [sealed.encode(), second.encode()]
    assert (partitions(b, "f"), events(b, sealed)) == ([sealed, second], [f"set {key}"])

    cluster.rebalance("INCLUDE", "a")
    client = cluster.client()
    assert len(partitions(client, "f")) == 3 and events(client, sealed) == [f"set {key}"]
    a("FEED.CREATE", "f", "RETAIN", 0, "REPLACE")
    wait_until(lambda: sealed not in partitions(a, "f"))
    assert client("EXISTS", sealed) == 0


def test_no_record_is_lost_or_reordered_while_a_shard_is_drained_under_load(cluster):
    a, _ = cluster.start("a", "b")
    a("FEED.CREATE", "f", "MATCH", "k*", "CHANNEL", "news", "VALUES", "NEW", "GROUP", "g")
    home = partitions(a, "f")[0].partition(":")[2]
    keys = [f"k{home}", *(f"k{number}" for number in range(7))]
    stop, published, rounds = threading.Event(), [], []

    def publish():
        publisher = a.connect()
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            if not isinstance(publisher.call("PUBLISH", "news", number), Error):
                published.append(number)

    def count():
        counter = cluster.client()
        while not stop.is_set():
            rounds.append([counter("INCR", key) for key in keys])

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(publish), pool.submit(count)]
        try:
            wait_until(lambda: published and rounds)
            cluster.rebalance("DRAIN", "a")
            so_far = len(rounds)
            wait_until(lambda: len(rounds) > so_far + 1)
        finally:
            stop.set()
            for writer in writers:
                writer.result()

    client = cluster.client()
    found = [record for name in partitions(client, "f") for record in records(client, name)]
    found.sort(key=lambda record: [int(part) for part in record[0].split(b"-")])
    assert [int(each[b"message"]) for _, each in found if b"message" in each] == published
    for key in keys:
        values = [int(each[b"value"]) for _, each in found if each.get(b"key") == key.encode()]
        assert values == list(range(1, len(rounds) + 1))
