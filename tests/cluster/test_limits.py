"""Rows of docs/limits.md that only a cluster can go past."""

import contextlib
import http.server
import itertools
import json
import re
import resource
import threading

import pytest

from cluster.moving import HIGH, TAG, stall, stored
from cluster.slots import name_in, parse_slots
from cluster.subscribers import await_figure, figure
from support.cap import KB, MB
from support.waiting import wait_until

FILL = "for i = 1, ARGV[1] do redis.call('SET', KEYS[1] .. i, ('v'):rep(ARGV[2])) end"


@pytest.mark.limit("one batch of a rebalance")
@pytest.mark.parametrize("keys, size", [(100_001, 1), (17, MB)], ids=["keys", "bytes"])
def test_a_batch_ends_with_the_slot_that_fills_it(cluster, keys, size):
    cluster.flags += ["--appendonly", "no", "--save", ""]
    source, target = cluster.add("a"), cluster.add("b")
    slots = HIGH[-2:]
    for slot in slots:
        source("EVAL", FILL, 1, "{" + name_in([slot]) + "}", keys, size)
    cluster.rebalance()
    assert stored(target) == 2 * keys

    def batches():
        moved = map(parse_slots, re.findall(r"Moved slots (\S+) to shard b", source.log()))
        return [count for batch in moved if (count := len(batch & set(slots)))]

    wait_until(lambda: sum(batches()) == 2, "the log to name both slots")
    assert batches() == [1, 1]


@pytest.mark.limit("a move that waits")
def test_a_move_that_waits_is_given_up_once_too_many_keys_have_changed(cluster):
    cluster.flags += ["--appendonly", "no", "--save", ""]
    source, target, _ = [cluster.add(name) for name in "abb"]
    source("SET", TAG, "v")
    replica = stall(cluster)
    come_and_go = "for i = ARGV[1], ARGV[2] do local key = KEYS[1] .. i"
    come_and_go += " redis.call('SET', key, 1) redis.call('DEL', key) end"
    for first in range(0, 500_000, 50_000):
        source("EVAL", come_and_go, 1, TAG, first + 1, first + 50_000)
    assert "gave up" not in source.log()
    source("SET", TAG, "one more")
    source.await_log("gave up")
    replica.resume()
    cluster.await_rebalanced()
    assert target("GET", TAG) == b"one more" and stored(target) == 1


def replica_of_a_stopped_primary(cluster):
    (primary,) = cluster.start("a", replicas=1)
    (replica,) = cluster.replicas("a")
    replica("PUBLISH", "news", "the link is up")
    primary.pause()
    return primary, replica


@pytest.mark.limit("messages that a replica has yet")
def test_publishers_pause_while_a_replica_cannot_hand_messages_over(cluster):
    primary, replica = replica_of_a_stopped_primary(cluster)
    first, second = replica.connect(), replica.connect()
    # More than the sockets take.
    first.send("PUBLISH", "news", bytes(32 * MB))
    await_figure(replica, "messages_handed_over", 2)
    second_id = second("CLIENT", "ID")
    second.send("PUBLISH", "news", "waits")
    wait_until(lambda: b"flags=b" in replica("CLIENT", "LIST", "ID", second_id))
    assert figure(replica, "messages_handed_over") == 2
    primary.resume()
    assert [first.read(), second.read()] == [0, 0]
    assert figure(replica, "messages_handed_over") == 3


# With less memory, the limit on what a script adds to it comes first.
@pytest.mark.limit("messages that a replica has yet", memory=2048 * MB)
def test_a_script_on_a_replica_cannot_publish_without_end(cluster):
    primary, replica = replica_of_a_stopped_primary(cluster)
    script = "local text = ('x'):rep(2^20) while true do"
    script += " local reply = redis.pcall('PUBLISH', 'news', text)"
    script += " if reply ~= 0 then return redis.log(redis.LOG_WARNING, reply.err) end end"
    # Its reply waits for the primary.
    replica.connect().send("EVAL", script, 0)
    replica.await_log("TRYAGAIN More than 256 MB of messages")
    assert figure(replica, "messages_handed_over") == 1 + 256
    primary.kill()


@pytest.mark.limit("a cluster's feeds")
def test_a_definition_has_a_limit_of_its_own(cluster):
    reply = cluster.add("a").call("FEED.CREATE", "f", "MATCH", "x" * 64 * KB)
    assert "take at most 65536 bytes" in reply


@pytest.mark.needs_release_build  # or the first requests time out before the last have run
@pytest.mark.limit("transactions that wait")
def test_requests_that_need_a_silent_etcd_fail(cluster, resources):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    resources.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
    node = cluster.add("a", relay=True)
    clients = []
    for _ in range(4200):
        clients.append(node.connect())
        clients[-1]("PING")
    node.relay.cut()
    # So that they arrive together, however slowly they are sent.
    node.pause()
    for client in clients:
        client.send("CLUSTER", "REBALANCE")
    node.resume()
    # The first has been sent, and waits longer.
    causes = [client.read() for client in clients[1:]]
    assert 0 < sum("too many requests wait" in cause for cause in causes) <= 4200 - 4096
    assert any("has not answered in time" in cause for cause in causes)
    node.relay.heal()


@pytest.fixture
def start_fake_etcd(resources):
    """A function from a function that gives the pieces of each answer, to a URL."""

    def start(pieces):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                with contextlib.suppress(ConnectionError):
                    self.wfile.writelines(pieces())

        server = resources.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        resources.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    return start


OK = b"HTTP/1.0 200 OK\r\n"
LONG_TOKEN = json.dumps({"header": {}, "token": "t" * (8 * KB + 1)}).encode()


@pytest.mark.limit("an answer of etcd")
@pytest.mark.parametrize(
    "head, megabytes, cause",
    [
        (OK + b"\r\n", 2000, "larger than 64 MB"),
        (OK + b"Field: ", 2000, "header"),
        (OK + b"\r\n" + LONG_TOKEN, 0, "not one of etcd's"),
    ],
    ids=["body", "header", "token"],
)
def test_too_large_an_answer_sends_a_node_to_the_next_url(
    start_fake_etcd, cluster, head, megabytes, cause
):
    url = start_fake_etcd(lambda: itertools.chain([head], itertools.repeat(b"x" * MB, megabytes)))
    node = cluster.add("a", urls=[url, cluster.etcd.url])
    wait_until(lambda: re.search(f"Cannot use etcd at {url}: .*{cause}", node.log()))
