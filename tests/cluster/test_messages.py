"""Messages and key notifications reach subscribers on any node, once."""

import pytest

from cluster.nodes import Cluster
from cluster.subscribers import EXPIRED, NOTIFYING, Subscriber, await_expiry, figure
from support.resp import Error, encode
from support.waiting import wait_until


@pytest.fixture(scope="module")
def shared(etcd):
    with Cluster(etcd, flags=NOTIFYING) as cluster:
        cluster.start("a", "b", "c", replicas=1)
        yield cluster


@pytest.fixture(scope="module")
def primaries(shared):
    return shared.nodes[:3]


@pytest.fixture(scope="module")
def replicas(shared):
    return shared.nodes[3:]


@pytest.fixture
def subscribe(resources):
    def make(*words, **options):
        subscriber = Subscriber(*words, **options)
        resources.callback(subscriber.client.hang_up)
        return subscriber

    return make


def sent_for(node, *words):
    """How many messages the command makes the node send to others."""
    before = figure(node, "messages_sent")
    node(*words)
    return figure(node, "messages_sent") - before


def test_a_subscriber_on_any_node_hears_all_30_expiries_once(shared, primaries, subscribe):
    subscribers = [subscribe(node, EXPIRED) for node in shared.nodes]
    keys = [f"order:{number}" for number in range(30)]
    client = shared.client()
    before = [int(node.info("stats")["expired_keys"]) for node in primaries]
    for key in keys:
        client("SET", key, "open", "PX", 20)
    await_expiry(*primaries)
    assert all(int(n.info("stats")["expired_keys"]) > was for n, was in zip(primaries, before))
    for subscriber in subscribers:
        assert sorted(subscriber.heard(*primaries)) == sorted(keys)


def test_what_any_node_publishes_reaches_every_node_once_and_in_order(
    shared, primaries, subscribe, protocol
):
    subscribers = [subscribe(node, "news", protocol=protocol) for node in shared.nodes]
    for index, node in enumerate(shared.nodes):
        commands = [["PUBLISH", "news", f"{index}:{number}"] for number in range(100)]
        assert node.connect().pipeline(commands) == [1] * 100
    for subscriber in subscribers:
        by_publisher = sorted(subscriber.heard(*primaries), key=lambda text: text[0])
        assert by_publisher == [f"{index}:{number}" for index in range(6) for number in range(100)]


def test_a_message_crosses_once_and_only_to_a_node_that_wants_it(primaries, replicas, subscribe):
    a, b, c = primaries
    first = subscribe(b, "quake", patterns=["qu*", "*ke"])
    second = subscribe(b, "quake")
    subscribe(c, "flood")
    received = [figure(node, "messages_received") for node in (b, c)]
    assert sent_for(a, "PUBLISH", "storm", "unwanted") == 0
    assert sent_for(a, "PUBLISH", "quake", "wanted") == 1
    assert [first.client.read()[-1] for _ in range(3)] == [b"wanted"] * 3
    assert second.client.read() == [b"message", b"quake", b"wanted"]
    received[0] += 1
    assert [figure(node, "messages_received") for node in (b, c)] == received
    assert [figure(node, "messages_sent") for node in replicas] == [0, 0, 0]

    first.ask("UNSUBSCRIBE", "quake")
    first.ask("PUNSUBSCRIBE", "qu*", "*ke")
    first.ask("SUBSCRIBE", "confirmed-after-those")
    assert sent_for(a, "PUBLISH", "quake", "for the second") == 1
    second.client.hang_up()
    wait_until(lambda: sent_for(a, "PUBLISH", "quake", "for nobody") == 0, "the traffic to stop")


def test_a_confirmed_subscription_gets_the_very_next_message(primaries, replicas, subscribe):
    publisher = primaries[0].connect()
    subscriber = subscribe(replicas[1])
    for number in range(200):
        subscriber.ask("SUBSCRIBE", f"fresh:{number}")
        publisher("PUBLISH", f"fresh:{number}", number)
        assert subscriber.client.read()[2] == b"%d" % number


def test_replies_keep_their_order_around_a_subscription(primaries):
    client = primaries[0].connect(3)
    commands = [["ECHO", 1], ["SUBSCRIBE", "x"], ["ECHO", 2], ["MULTI"], ["PSUBSCRIBE", "y*"]]
    assert client.pipeline([*commands, ["EXEC"], ["ECHO", 3]]) == [
        *(b"1", [b"subscribe", b"x", 1], b"2", "OK", "QUEUED"),
        *([[b"psubscribe", b"y*", 2]], b"3"),
    ]
    primaries[1]("PUBLISH", "yes", "heard")
    assert client.read() == [b"pmessage", b"y*", b"yes", b"heard"]
    client.hang_up()


def test_transactions_and_scripts_publish_on_a_replica(primaries, replicas, subscribe):
    subscribers = [subscribe(node, "log") for node in (replicas[0], primaries[0], primaries[1])]
    script = "return redis.call('PUBLISH', 'log', 'script')"
    commands = [["MULTI"], ["PUBLISH", "log", "exec"], ["EXEC"], ["EVAL", script, 0]]
    assert replicas[0].connect().pipeline(commands) == ["OK", "QUEUED", [1], 1]
    for subscriber in subscribers:
        assert subscriber.heard(*primaries) == ["exec", "script"]


def test_large_and_binary_messages_arrive_whole(primaries, replicas, subscribe):
    subscriber = subscribe(primaries[1], patterns=["blob*"])
    payloads = [b"", bytes(range(256)) * 20_000, b"\r\n", b"x" * 3_000_000, b"last"]
    commands = [["PUBLISH", b"blob\r\n\0", payload] for payload in payloads]
    assert replicas[0].connect().pipeline(commands) == [0] * len(payloads)
    for payload in payloads:
        assert subscriber.client.read()[2:] == [b"blob\r\n\0", payload]


def test_counts_are_of_a_nodes_own_clients(primaries, subscribe):
    a, b, _ = primaries
    subscribe(b, "counted", patterns=["count*"])
    assert figure(a, "listening_nodes") > 0
    assert a("PUBLISH", "counted", "x") == 0
    assert a("PUBSUB", "NUMSUB", "counted") == [b"counted", 0]
    assert (a("PUBSUB", "NUMPAT"), a("PUBSUB", "CHANNELS")) == (0, [])
    info = a.info()
    assert [info[f"pubsub_{name}"] for name in ("clients", "channels", "patterns")] == ["0"] * 3
    assert b("PUBLISH", "counted", "x") == 2


def test_shard_channels_and_invalidations_do_not_cross(shared, primaries, subscribe):
    a, b, _ = primaries
    channel = shared.key_in("a")
    subscriber = subscribe(b, channel, "__redis__:invalidate")
    assert sent_for(a, "SPUBLISH", channel, "in the shard") == 0
    assert sent_for(a, "PUBLISH", "__redis__:invalidate", "local") == 0
    assert subscriber.heard(*primaries) == []


def test_a_hundred_thousand_subscriptions_are_mirrored(cluster):
    a, b = cluster.start("a", "b")
    client = b.connect()
    batches = (range(first, first + 1000) for first in range(0, 100_000, 1000))
    client.send_raw(b"".join(encode(["SUBSCRIBE", *batch]) for batch in batches))
    client.read_raw_until(b":100000\r\n")
    for channel in (99_999, 50_000, 0):
        a("PUBLISH", channel, "x")
        assert client.read() == [b"message", b"%d" % channel, b"x"]
    client.hang_up()
    wait_until(lambda: sent_for(a, "PUBLISH", 99_999, "x") == 0, "the traffic to stop")


def test_bad_words_between_nodes_are_refused(primaries):
    client = primaries[0].connect()
    assert "must come first" in client.call("CLUSTER", "LISTEN", "SUBSCRIBE", "x")
    assert "no node's ID" in client.call("CLUSTER", "LISTEN", "AS", "two words")
    assert client("CLUSTER", "LISTEN", "AS", "f" * 40) == "OK"
    assert "stars" in client.call("CLUSTER", "LISTEN", "PSUBSCRIBE", "*a" * 100)
    assert isinstance(client.call("CLUSTER", "LISTEN", "SHOUT", "x"), Error)
    assert client("CLUSTER", "LISTEN", "SUBSCRIBE", "x") == "OK"
    assert client("RESET") == "RESET"
    assert client("PUBLISH", "x", "to nobody") == 0
    assert client("PING") == "PONG"
