"""The links that carry messages, through failures, and with passwords and TLS."""

import time

import pytest

from cluster.subscribers import EXPIRED, NOTIFYING, Subscriber, await_expiry, await_figure, figure
from support.resp import encode
from support.waiting import wait_until

NODE_RIGHTS = "+psync +replconf +ping +publish +cluster|myid +cluster|listen".split()


def start_with_a_replica(cluster, *flags):
    """The primary and replica of shard a, and the primary of shard b."""
    cluster.flags += NOTIFYING
    a = cluster.add("a", *flags)
    b = cluster.add("b")
    cluster.assign_slots("a", "b")
    return a, cluster.add("a"), b


def test_links_follow_a_planned_failover(cluster):
    old, new, b = start_with_a_replica(cluster)
    subscribers = [Subscriber(node, "news") for node in (old, new, b)]
    await_figure(b, "message_links_up", 2)
    new("CLUSTER", "FAILOVER")
    wait_until(new.is_primary, "the replica to take over")
    cluster.await_revision()
    cluster.await_joined(old)
    for name, node in {"b": b, "new": new, "old": old}.items():
        node("PUBLISH", "news", name)
    for subscriber in subscribers:
        assert sorted(subscriber.heard(new, b)) == ["b", "new", "old"]
    assert figure(old, "messages_sent") == 0


def test_a_node_that_is_behind_loses_nothing_to_a_planned_failover(cluster):
    old, new, b = start_with_a_replica(cluster)
    subscriber = Subscriber(b, "news")
    await_figure(b, "message_links_up", 2)
    assert subscriber.heard(old) == []
    b.pause()
    payloads = [str(number) for number in range(5000)]
    old.connect().pipeline([["PUBLISH", "news", payload] for payload in payloads])
    new("CLUSTER", "FAILOVER")
    wait_until(new.is_primary, "the replica to take over")
    b.resume()
    assert [subscriber.client.read()[2].decode() for _ in payloads] == payloads


def test_what_expires_at_a_promotion_is_heard_once_though_the_old_primary_returns(cluster):
    old, new, b = start_with_a_replica(cluster)
    subscriber = Subscriber(b, EXPIRED)
    await_figure(b, "message_links_up", 2)
    keys = [f"{{{cluster.key_in('a')}}}{number}" for number in range(30)]
    writer = old.connect()
    writer.pipeline([["SET", key, "open", "PX", 1000] for key in keys])
    assert writer("WAIT", 1, 0) == 1
    old.pause()
    time.sleep(1)
    # It wakes still sure of its lease, and with all those keys overdue.
    cluster.end_lease("a")
    wait_until(new.is_primary, "the replica to take over")
    cluster.await_revision()
    await_expiry(new)
    old.resume()
    wait_until(lambda: not old.is_primary(), "the old primary to step down")
    cluster.await_joined(old)
    assert sorted(subscriber.heard(new, b)) == sorted(keys)


def test_links_reach_a_new_shard_and_a_restarted_node(cluster):
    a = cluster.add("a")
    subscriber = Subscriber(a, "news")
    b = cluster.add("b")
    for text in "new", "restarted":
        cluster.await_revision()
        # Its confirmation is behind that of the earlier subscriptions.
        await_figure(a, "message_links_up", 1)
        subscriber.ask("SUBSCRIBE", text)
        b("PUBLISH", "news", text)
        assert subscriber.heard(a, b) == [text]
        if text == "new":
            b.restart()
            cluster.primary("b")


@pytest.mark.limit("silence on a link")
@pytest.mark.limit("a subscription's wait")
def test_a_stopped_node_holds_a_subscription_up_briefly_and_its_link_is_given_up(cluster):
    a, b, c = cluster.start("a", "b", "c")
    subscriber = Subscriber(a)
    await_figure(a, "message_links_up", 2)
    assert subscriber.heard(b, c) == []
    b.pause()
    asked_at = time.monotonic()
    subscriber.ask("SUBSCRIBE", "news")
    assert time.monotonic() - asked_at >= 1, "the confirmation did not wait for the stopped node"
    assert figure(a, "message_links_lost") == 0
    c("PUBLISH", "news", "meanwhile")
    assert subscriber.heard(c) == ["meanwhile"]

    await_figure(a, "message_links_lost", 1)
    a.await_log("Subscribers may have missed messages")
    b.resume()
    await_figure(a, "message_links_up", 2)
    subscriber.ask("SUBSCRIBE", "later")
    b("PUBLISH", "news", "again")
    assert subscriber.heard(b) == ["again"]


def test_a_first_subscription_waits_for_a_link_that_has_yet_to_be_made(cluster):
    a, b = cluster.start("a", "b")
    b.pause()
    asked_at = time.monotonic()
    Subscriber(a, linked=False)
    assert time.monotonic() - asked_at >= 1, "the confirmation did not wait for the link"


def test_no_node_hears_of_a_change_before_the_log_has_it(cluster, slow_disk):
    flags = ["--appendfsync", "always", "--notify-keyspace-events", "E$"]
    a = cluster.add("a", *flags, env=slow_disk.environment)
    b = cluster.add("b")
    subscriber = Subscriber(b, "__keyevent@0__:set")
    writer = a.connect(3)
    with slow_disk.holding_syncs():
        # Its replies wait both for the log and for the other node.
        writer.send_raw(encode(["SUBSCRIBE", "news"]) + encode(["SET", "k", "v"]))
        await_figure(b, "listening_nodes", 1)
        time.sleep(0.2)
        assert figure(b, "messages_received") == 0 and not writer.has_input()
    assert [writer.read(), writer.read()] == [[b"subscribe", b"news", 1], "OK"]
    assert subscriber.heard(a) == ["k"]


@pytest.mark.limit("messages that wait for")
def test_a_node_that_does_not_read_is_closed_like_a_subscriber_and_comes_back(cluster):
    a, b = cluster.start("a", "b")
    # Not on b, where a link counts as lost only while it has a subscriber.
    a("CONFIG", "SET", "client-output-buffer-limit", "pubsub 1mb 0 0")
    Subscriber(b, "flood")
    b.pause()
    publisher = a.connect()
    for _ in range(1000):
        publisher("PUBLISH", "flood", "x" * 100_000)
        if figure(a, "listening_nodes") == 0:
            break
    assert a.info("stats")["client_output_buffer_limit_disconnections"] == "1"
    b.resume()
    a.await_log(f"name=cluster-node-{b.id}")
    await_figure(b, "message_links_lost", 1)
    await_figure(b, "message_links_up", 1)
    assert Subscriber(b).heard(a) == []


@pytest.mark.parametrize("threads", [1, 2])
def test_a_replica_does_not_confirm_what_its_primary_has_not_published(cluster, threads):
    cluster.flags += ["--io-threads", threads]
    (primary,) = cluster.start("a", replicas=1)
    publisher = cluster.nodes[1].connect()
    assert publisher("PUBLISH", "news", "first") == 0
    primary.pause()
    publisher.send("PUBLISH", "news", "lost")
    await_figure(cluster.nodes[1], "messages_handed_over", 2)
    assert not publisher.has_input()
    primary.kill()
    assert "may not have published" in publisher.read()
    with pytest.raises(EOFError):
        publisher.read()


@pytest.mark.parametrize("threads", [1, 2])
def test_with_passwords_and_tls(cluster, authority, threads):
    cluster.flags += ["--requirepass", "secret", "--masteruser", "node", "--masterauth", "hush"]
    cluster.flags += ["--user", "node", "on", ">hush", "allchannels", *NODE_RIGHTS, *NOTIFYING]
    cluster.flags += ["--tls-cluster", "yes", "--tls-replication", "yes", "--io-threads", threads]
    primaries = cluster.start("a", "b", replicas=1, login=["secret"], tls=authority)
    subscribers = [Subscriber(node, "news", EXPIRED) for node in cluster.nodes]
    keys = [cluster.key_in(node.shard) for node in primaries]
    for node, key in zip(primaries, keys):
        node("SET", key, "open", "PX", 1)
    cluster.nodes[-1]("PUBLISH", "news", "x" * 500_000)
    await_expiry(*primaries)
    for subscriber in subscribers:
        assert sorted(subscriber.heard(*primaries)) == sorted([*keys, "x" * 500_000])
    links = [line for line in primaries[0]("CLIENT", "LIST").split(b"\n") if b"user=node" in line]
    assert len(links) >= 3 and all(b":%d " % primaries[0].tls_port in line for line in links)


def test_the_log_says_why_a_link_cannot_be_made(cluster, authority):
    a = cluster.add("a", "--tls-cluster", "yes", tls=authority)
    b = cluster.add("b", "--requirepass", "secret", login=["secret"])
    subscriber = Subscriber(a, linked=False)
    a.await_log("it has no TLS port")
    assert figure(a, "message_links_down") == 1

    a("CONFIG", "SET", "tls-cluster", "no")
    a.await_log("it refuses masteruser and masterauth: NOAUTH")
    b("ACL", "SETUSER", "node", "on", ">hush", "resetchannels", *NODE_RIGHTS)
    a("CONFIG", "SET", "masteruser", "node", "masterauth", "hush")
    a.await_log("needs permission for all channels")
    b("ACL", "SETUSER", "node", "allchannels")
    await_figure(a, "message_links_up", 1)
    subscriber.ask("SUBSCRIBE", "news")
    assert subscriber.heard(b) == []
    assert "hush" not in a.log()


def test_a_link_is_made_only_to_the_node_that_is_meant(cluster):
    a, b = cluster.start("a", "b")
    cluster.add("c", "--cluster-announce-port", b.port)
    subscriber = Subscriber(a, "news", linked=False)
    a.await_log("another node has its address")
    await_figure(a, "message_links_up", 1)
    b("PUBLISH", "news", "once")
    assert subscriber.heard(b) == ["once"]
    assert figure(b, "listening_nodes") == 1
