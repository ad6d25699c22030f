"""Defining feeds for a whole cluster, and what their partitions record."""

import json
import shutil
import urllib.error
import urllib.parse
import urllib.request

import pytest

from cluster.feeds import events, groups, partition_on, partitions
from cluster.nodes import parse_fields
from cluster.slots import slot_of
from cluster.subscribers import await_links
from support.feeds import feed_info
from support.resp import Error, Null
from support.server import ServerError, free_port
from support.waiting import PATIENCE, wait_until


def refusal(reply):
    assert isinstance(reply, Error), reply
    return str(reply)


def test_any_node_defines_a_feed_that_every_shard_records_at_once(cluster):
    cluster.start("a", "b", replicas=1)
    client = cluster.client()
    keys = {shard: cluster.key_in(shard) for shard in "ab"}
    for number, node in enumerate(cluster.nodes):
        feed = f"feed-{number}"
        assert node("FEED.CREATE", feed, "MATCH", "k*", "GROUP", "g") == "OK"
        for shard, key in keys.items():
            name = partition_on(cluster, shard, feed)
            # The replica has it by the time of the answer.
            reader = cluster.replicas(shard)[0].connect()
            assert reader.pipeline([["READONLY"], ["TYPE", name]]) == ["OK", "stream"]
            client("SET", key, 1)
            assert events(client, name) == [f"set {key}"]
            assert groups(client, name) == ["g"]

    cluster.await_revision()
    listed = [partition_on(cluster, shard, "feed-0") for shard in "ab"]
    for node in cluster.nodes:
        assert node("FEED.LIST") == [b"feed-%d" % number for number in range(4)]
        assert partitions(node, "feed-0") == listed
    info = feed_info(client, "feed-0")
    assert (info["match"], info["partitions"]) == ([b"k*"], [name.encode() for name in listed])
    info = feed_info(client, listed[0])
    assert (info["feed"], info["sealed"], info["length"]) == (b"feed-0", 0, 4)


def test_on_a_single_server_a_feed_is_its_only_partition(client):
    assert refusal(client.call("FEED.PARTITIONS", "f")) == "ERR no such feed"
    client("FEED.CREATE", "f")
    assert partitions(client, "f") == ["f"]


def test_repeating_replacing_and_dropping(cluster):
    a, b = cluster.start("a", "b")
    client, key = cluster.client(), cluster.key_in("b")
    a("FEED.CREATE", "f", "EVENT", "set", "GROUP", "g", "GROUP", "unwanted")
    name = partition_on(cluster, "b", "f")
    client("SET", key, 1)
    assert "exists with another EVENT" in refusal(b.call("FEED.CREATE", "f", "EVENT", "del"))

    for group in "g", "unwanted":
        b("XGROUP", "DESTROY", name, group)
    assert a("FEED.CREATE", "f", "GROUP", "g", "EVENT", "set") == "OK"
    assert groups(client, name) == ["g"]
    assert a("FEED.CREATE", "f", "EVENT", "del", "REPLACE") == "OK"
    client("SET", key, 2)
    client("DEL", key)
    assert events(client, name) == [f"set {key}", f"del {key}"]
    b.restart()
    assert groups(client, name) == ["g"]

    assert [a("FEED.DROP", "f"), a("FEED.DROP", "f")] == [1, 0]
    assert [node("DBSIZE") for node in (a, b)] == [0, 0]
    assert refusal(b.call("FEED.PARTITIONS", "f")) == "ERR no such feed"


def test_many_clients_create_one_feed_at_once(cluster):
    nodes = cluster.start("a", "b")
    clients = [node.connect() for node in nodes * 20]
    for number, client in enumerate(clients):
        client.send("FEED.CREATE", "f", "GROUP", f"g{number:02}")
    assert [client.read() for client in clients] == ["OK"] * 40
    for name in partitions(nodes[0], "f"):
        assert groups(cluster.client(), name) == [f"g{number:02}" for number in range(40)]


def test_what_is_refused(cluster):
    (node,) = cluster.start("a")
    client = node.connect()
    client("FEED.CREATE", "f")
    (name,) = partitions(client, "f")
    for words in ["FEED.CREATE", "g"], ["FEED.DROP", "f"]:
        (reply,) = client.pipeline([["MULTI"], words, ["EXEC"]])[2]
        assert "cannot be in a transaction or script" in refusal(reply)
        reply = client.call("EVAL", "return redis.call(unpack(ARGV))", 0, *words)
        assert "cannot be in a transaction or script" in refusal(reply)
        assert 'Name its feed, "f"' in refusal(client.call(words[0], name))
    assert "did you mean MATCH" in refusal(client.call("FEED.CREATE", "g", "MACH", "*"))
    assert "at most 65536 bytes" in refusal(client.call("FEED.CREATE", "g", "MATCH", "x" * 70000))
    assert "is a feed" in refusal(client.call("DEL", name))
    for words in ["XREAD", "STREAMS", "f", 0], ["XLEN", "f"], ["XADD", "f", "*", "a", 1]:
        assert "FEED.PARTITIONS" in refusal(client.call(*words))
    assert client("XREAD", "STREAMS", "f:{42}", 0) is Null.ARRAY

    client("ACL", "SETUSER", "u", "on", "nopass", "+@all", "~g*", "~order:*")
    client("AUTH", "u", "")
    assert refusal(client.call("FEED.CREATE", "g")).endswith('key that "*" can match')
    assert refusal(client.call("FEED.PARTITIONS", "f")).startswith("NOPERM")
    client("FEED.CREATE", "g", "MATCH", "order:*")
    assert client("XLEN", *partitions(client, "g")) == 0
    assert node("FEED.LIST") == [b"f", b"g"]


@pytest.mark.limit("a cluster's feeds")
def test_the_definitions_have_a_limit_together(cluster):
    (node,) = cluster.start("a")
    replies = [node.call("FEED.CREATE", f"f{n}", "MATCH", "x" * 64000) for n in range(33)]
    assert replies[:32] == ["OK"] * 32
    assert "at most 1000 feeds, whose definitions take at most" in refusal(replies[32])
    assert node("FEED.CREATE", "f0", "MATCH", "x" * 64000) == "OK"
    node("FEED.DROP", "f1")
    assert node("FEED.CREATE", "f32", "MATCH", "x" * 64000) == "OK"


def test_etcd_keeps_only_the_latest_drops(cluster):
    (node,) = cluster.start("a")
    for number in range(110):
        cluster.etcd.put(f"{cluster.prefix}dropped-feeds/{number:016x}", f"old-{number}")
    node("FEED.CREATE", "f")
    assert node("FEED.DROP", "nothing") == 0
    kept = [name for key, name in cluster.records().items() if key.startswith("dropped-feeds/")]
    assert kept == [f"old-{number}" for number in range(10, 110)]


def test_a_partition_is_in_its_shard_whatever_the_name(cluster):
    a, _ = cluster.start("a", "b")
    client, slots = cluster.client(), cluster.slots()
    for feed in b"{shop}:f", b"app:{x}", b"{", b"}", b"a{}b", b"", b"\xff \"\n/":
        a("FEED.CREATE", feed)
        listed = a("FEED.PARTITIONS", feed)
        assert all(slot_of(name) in slots[shard] for name, shard in zip(listed, "ab", strict=True))
        assert all(name.startswith(feed.partition(b"{")[0]) for name in listed)
        assert [feed_info(client, name)["feed"] for name in listed] == [feed, feed]


def test_a_shard_that_cannot_record_says_why(cluster):
    a, b = cluster.start("a", "b")
    a("FEED.CREATE", "f")
    name = partition_on(cluster, "b", "f")
    a("FEED.DROP", "f")

    b("SET", name, "mine")
    cause = refusal(a.call("FEED.CREATE", "f"))
    assert "shard b cannot record" in cause and "it is a string" in cause
    assert b("GETDEL", name) == b"mine"
    assert a("FEED.CREATE", "f") == "OK"
    a("FEED.DROP", "f")

    b("CONFIG", "SET", "appendonly", "no")
    assert "appendonly yes" in refusal(b.call("FEED.CREATE", "f"))
    cause = refusal(a.call("FEED.CREATE", "f"))
    assert "shard b cannot record" in cause and "appendonly yes" in cause
    b("CONFIG", "SET", "appendonly", "yes")
    assert a("FEED.CREATE", "f") == "OK"
    assert b("TYPE", name) == "stream"


def test_no_client_can_put_a_key_in_the_way_of_a_partition(cluster):
    node = cluster.add("a")
    node("FEED.CREATE", "f")
    for write in ["SET", "f:{a.1}", "x"], ["XGROUP", "CREATE", "f:{a.1}", "g", 0, "MKSTREAM"]:
        assert "has no partition" in refusal(node.call(*write))
    assert node("DEL", "f:{a.1}") == 0

    planted = "g" + partition_on(cluster, "a", "f")[1:]
    node("XADD", planted, f"{2**62}-0", "seq", 1, "event", "set")
    assert "far in the future" in refusal(node.call("FEED.CREATE", "g"))


@pytest.mark.limit("a wait of `FEED")
def test_a_shard_that_is_down_is_named_and_catches_up(cluster):
    a, b = cluster.start("a", "b")
    client, key = cluster.client(), cluster.key_in("b")
    for feed in "kept", "remade":
        a("FEED.CREATE", feed, "EVENT", "set", "GROUP", "g")
    client("SET", key, 1)
    b.stop()
    wait_until(lambda: "leaders/b" not in cluster.records())
    assert a("FEED.CREATE", "kept", "EVENT", "set", "GROUP", "g") == "OK"

    waiting = [a.connect() for _ in range(3)]
    waiting[0].send("FEED.DROP", "remade")
    wait_until(lambda: a("FEED.LIST") == [b"kept"])
    for each in waiting[1:]:
        each.send("FEED.CREATE", "remade", "EVENT", "set")
        wait_until(lambda: len(a("FEED.LIST")) == 2)
    for each in waiting:
        cause = refusal(each.read())
        assert cause.startswith("TRYAGAIN shard b has not") and "it has no primary" in cause

    b.start()
    client("SET", key, 2)
    assert events(client, partition_on(cluster, "b", "kept")) == [f"set {key}"] * 2
    assert events(client, partition_on(cluster, "b", "remade")) == [f"set {key}"]
    assert groups(client, partition_on(cluster, "b", "remade")) == []


def test_the_answer_waits_for_a_replica_that_could_take_over(cluster):
    (primary,) = cluster.start("a", replicas=1)
    (replica,) = cluster.replicas("a")
    replica.pause()
    client = primary.connect()
    client.send("FEED.CREATE", "f")
    wait_until(lambda: primary("DBSIZE") == 1)
    assert "feed-reports/a" not in cluster.records() and not client.has_input()
    replica.resume()
    assert client.read() == "OK"


def test_a_repeat_is_answered_although_a_replica_is_silent(cluster):
    (primary,) = cluster.start("a", replicas=1)
    primary("FEED.CREATE", "f", "GROUP", "g")
    cluster.replicas("a")[0].pause()
    assert primary("FEED.CREATE", "f", "GROUP", "g") == "OK"


def test_a_node_that_is_cut_off_from_etcd_lists_no_partitions(cluster):
    (a,) = cluster.start("a")
    a("FEED.CREATE", "f")
    cluster.lease = 2
    node = cluster.add("b", relay=True)
    node.relay.cut()
    wait_until(lambda: str(node.probe("FEED.PARTITIONS", "f")).startswith("CLUSTERDOWN"))
    node.relay.heal()
    wait_until(lambda: node.probe("FEED.PARTITIONS", "f") == a("FEED.PARTITIONS", "f"))


def test_a_message_is_recorded_once_wherever_it_is_published(cluster):
    cluster.start("a", "b", replicas=1)
    cluster.add("slotless")
    cluster.nodes[0]("FEED.CREATE", "f", "CHANNEL", "news*")
    cluster.await_revision()
    listeners = [node.connect() for node in cluster.nodes]
    for listener in listeners:
        listener("SUBSCRIBE", "news")
    await_links(*cluster.nodes)

    for number, node in enumerate(cluster.nodes):
        assert node("PUBLISH", "other", "x") == 0
        reply = node.call("PUBLISH", "news", number)
        assert isinstance(reply, Error) == (number >= 2)
        if isinstance(reply, Error):
            code, slot, address = reply.split()
            assert (code, int(slot)) == ("MOVED", slot_of("news"))
            owner = next(each for each in cluster.nodes if address.endswith(f":{each.port}"))
            owner("PUBLISH", "news", number)
    client = cluster.client()
    recorded = [event for name in partitions(client, "f") for event in events(client, name)]
    assert sorted(recorded) == [f"message {number}" for number in range(5)]
    for listener in listeners:
        assert sorted(int(listener.read()[2]) for _ in range(5)) == list(range(5))


def test_each_partition_fills_and_is_flushed_by_itself(cluster):
    a, b = cluster.start("a", "b")
    a("FEED.CREATE", "f", "VALUES", "NEW", "GROUP", "g", "MAXBYTES", "1kb")
    in_a, in_b = cluster.key_in("a"), cluster.key_in("b")
    first, second = partitions(a, "f")
    a("SET", in_a, "x" * 2000)
    assert refusal(a.call("SET", in_a, 1)).startswith(f'FEEDFULL feed "{first}"')
    assert b.connect().pipeline([["SET", in_b, 1], ["FLUSHALL"]]) == ["OK", "OK"]
    assert events(a, first) == [f"set {in_a}"]
    assert events(b, second) == [f"set {in_b}", "flushdb"]
    b("FEED.CREATE", "f", "VALUES", "NEW", "REPLACE")
    assert a("SET", in_a, 1) == "OK"


def test_info_metrics_and_the_event_stream_show_a_partition(cluster):
    port = free_port()
    node = cluster.add("a", "--http-port", port)
    node("FEED.CREATE", "f")
    node("SET", "k", 1)
    (name,) = partitions(node, "f")
    assert f"name={name.replace(':', '%3A')},length=1," in node.info("feeds")["feed0"]

    def get(path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(f"http://127.0.0.1:{port}{path}", timeout=PATIENCE)

    with get("/metrics") as metrics:
        assert f'feed_records{{db="0",feed="{name}"}} 1\n' in metrics.read().decode()
    with get(f"/feeds/{urllib.parse.quote(name)}/events?after=0") as stream:
        record = next(line for line in stream if line.startswith(b"data:") and b"seq" in line)
    assert json.loads(record[5:])["key"] == "k"
    with pytest.raises(urllib.error.HTTPError) as missing:
        get("/feeds/f/events")
    assert b"FEED.PARTITIONS" in missing.value.read()


@pytest.mark.parametrize("backup", ["before it", "of an older definition", "of an older feed"])
def test_a_feed_outlasts_the_restoring_of_etcd(cluster, backup):
    a, b = cluster.start("a", "b")
    client, key = cluster.client(), cluster.key_in("b")

    def feed_records():
        return {name: text for name, text in cluster.records().items() if "feed" in name}

    if backup != "before it":
        a("FEED.CREATE", "f", "EVENT", "del")
    saved = feed_records()
    if backup == "of an older feed":
        a("FEED.DROP", "f")
    a("FEED.CREATE", "f", "EVENT", "set", "GROUP", "g", "REPLACE")
    current = parse_fields(cluster.records()["feeds/f"])
    client("SET", key, 1)

    for node in a, b:
        node.stop()
    for name in feed_records():
        cluster.etcd.delete(cluster.prefix + name)
    for name, text in saved.items():
        cluster.etcd.put(cluster.prefix + name, text)
    for node in a, b:
        node.start()
    client("SET", key, 2)
    wait_until(lambda: parse_fields(cluster.records().get("feeds/f", "")) == current)
    cluster.await_revision()
    assert events(client, partition_on(cluster, "b", "f")) == [f"set {key}"] * 2


def found_with_data_of(cluster, server):
    server.stop()
    return cluster.add("a", "--dir", server.directory)


def test_a_single_servers_feed_goes_on_in_the_cluster_that_its_data_founds(cluster, server):
    alone = server.connect()
    alone("FEED.CREATE", "f", "EVENT", "set", "EVENT", "expired", "GROUP", "g", "RETAIN", 0)
    alone("SET", "before", 1, "PX", 3_600_000)
    ((_, [(pending, _)]),) = alone("XREADGROUP", "GROUP", "g", "w", "STREAMS", "f", ">")
    node = found_with_data_of(cluster, server)
    node("PEXPIREAT", "before", 1)

    assert node("FEED.CREATE", "f", "EVENT", "set", "EVENT", "expired", "RETAIN", 0) == "OK"
    old, new = partitions(node, "f")
    assert (old, feed_info(node, old)["sealed"]) == ("f", 1)
    assert (events(node, old), events(node, new)) == (["set before"], ["expired before"])
    assert groups(cluster.client(), new) == ["g"]
    assert node("XACK", old, "g", pending) == 1
    wait_until(lambda: partitions(node, "f") == [new])
    assert "FEED.PARTITIONS" in refusal(node.call("XLEN", "f"))
    node.stop()


def test_a_feed_that_is_too_large_for_a_cluster_keeps_its_data_from_founding_one(cluster, server):
    server.connect()("FEED.CREATE", "f", "MATCH", "x" * 70000)
    with pytest.raises(ServerError, match='feed "f" is too large.*Start without cluster-enabled'):
        found_with_data_of(cluster, server)
    (server.directory / "keybell-node.txt").unlink()
    server.start()
    assert server.connect()("FEED.LIST") == [b"f"]


def test_partitions_are_marked_in_files_for_versions_that_do_not_know_them(cluster, start_server):
    (node,) = cluster.start("a")
    node("FEED.CREATE", "f")
    node("SAVE")
    (log,) = node.directory.glob("*/*.incr.aof")
    for path in log, node.directory / "dump.rdb":
        assert b"keybell-requires-partitions partition 0" in path.read_bytes()

    server = start_server()
    server.connect().pipeline([["FEED.CREATE", "f"], ["SAVE"]])
    for path in *server.directory.glob("*/*.aof"), server.directory / "dump.rdb":
        assert b"partition" not in path.read_bytes()

    server.stop()
    shutil.rmtree(server.directory / log.parent.name)
    shutil.copy(node.directory / "dump.rdb", server.directory)
    server.start()
    assert feed_info(server.connect(), partitions(node, "f")[0])["feed"] == b"f"
