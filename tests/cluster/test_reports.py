"""What a node says of its cluster, and how it says to reach it."""

import re
import shlex

import pytest

from http_port.web import Web
from support.resp import as_dict
from support.server import free_port
from support.waiting import wait_until

LINES = r"""
CLUSTER SLOTS
CLUSTER SHARDS
CLUSTER NODES
CLUSTER LINKS
CLUSTER KEYSLOT {}a{b}
CLUSTER REPLICAS nobody
CLUSTER COUNT-FAILURE-REPORTS nobody
RPUSH b 1
CLUSTER COUNTKEYSINSLOT 3300
CLUSTER COUNTKEYSINSLOT 16384
CLUSTER COUNTKEYSINSLOT x
CLUSTER GETKEYSINSLOT 3300 5
CLUSTER GETKEYSINSLOT 3300 0
CLUSTER GETKEYSINSLOT 3300 -1
CLUSTER SLOT-STATS SLOTSRANGE 3299 3301
CLUSTER SLOT-STATS SLOTSRANGE 2 1
CLUSTER SLOT-STATS SLOTSRANGE 0 16384
CLUSTER SLOT-STATS ORDERBY KEY-COUNT LIMIT 2
CLUSTER SLOT-STATS ORDERBY KEY-COUNT LIMIT 2 ASC
CLUSTER SLOT-STATS ORDERBY KEY-COUNT LIMIT 0
CLUSTER SLOT-STATS ORDERBY CPU-USEC
CLUSTER SLOT-STATS x y
CLUSTER SAVECONFIG
ASKING
READONLY
READWRITE
SELECT 1
SELECT x
MOVE b 0
SWAPDB 0 0
COPY b {b}2 DB 1
CONFIG GET databases
SORT b BY x*
SORT b GET x
SORT b BY {b}* GET # GET {b}*->f
MGET a b
SSUBSCRIBE a b
MULTI
SPUBLISH b m
GET c
EXEC
EVAL "return redis.call('mget', 'b', 'c')" 0
EVAL "return 1" 5 a
EVAL "#!lua flags=no-cluster\nreturn 1" 0
EVAL "#!lua\nreturn redis.call('get', 'c')" 1 b
CONFIG SET cluster-preferred-endpoint-type hostname
CLUSTER SLOTS
CONFIG SET cluster-preferred-endpoint-type unknown-endpoint
CLUSTER SLOTS
CLUSTER SHARDS
"""


def transcript(node, protocol):
    client = node.connect(protocol)
    node_id = client("CLUSTER", "MYID").decode()
    replies = {}
    for number, line in enumerate(LINES.strip().splitlines()):
        reply = client.call(*(word.replace("\\n", "\n") for word in shlex.split(line)))
        text = f"{type(reply).__name__} {reply!r}"
        text = re.sub(rf"\b{node.port}\b(@\d+)?", "port", text.replace(node_id, "id"))
        replies[number, line] = re.sub(r"(?<=offset', )\d+|\d+(?= connected)", "n", text)
    return replies


def test_one_node_answers_as_redis_does(cluster, start_server, protocol):
    names = ["--cluster-announce-ip", "127.0.0.1", "--cluster-announce-hostname", "localhost"]
    flags = ["--cluster-enabled", "yes", "--cluster-port", free_port(), *names]
    peer = start_server(*flags, name="redis")
    client = peer.connect()
    client("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    node = cluster.add("a", *names)
    wait_until(lambda: b"cluster_state:ok" in client("CLUSTER", "INFO"), "Redis to serve")
    assert transcript(node, protocol) == transcript(peer, protocol)
    assert as_dict(node("HELLO"))[b"mode"] == b"cluster"
    assert (node.info()["redis_mode"], node.info()["cluster_enabled"]) == ("cluster", "1")


def test_changes_by_hand_are_refused_with_advice(cluster):
    node = cluster.add("a")
    assert "cluster-etcd" in node.call("CLUSTER", "MEET", "127.0.0.1", node.port)
    assert "cluster-shard" in node.call("CLUSTER", "REPLICATE", node.id)
    assert "CLUSTER REBALANCE" in node.call("CLUSTER", "SETSLOT", 0, "STABLE")
    assert "KEYSLOT name" in node("CLUSTER", "HELP")


def test_a_single_server_refuses_every_subcommand(client):
    ((*_, subcommands),) = client("COMMAND", "INFO", "cluster")
    assert len(subcommands) > 20
    for name, arity, *_ in subcommands:
        reply = client.call(*name.split(b"|"), *["0"] * (abs(arity) - 2))
        assert reply == "ERR This instance has cluster support disabled", name


@pytest.mark.parametrize("uses_tls", [False, True])
def test_a_client_is_given_ports_of_its_own_kind(cluster, authority, uses_tls):
    both, other = cluster.start("a", "b", tls=authority)
    plain = cluster.add("c")
    cluster.assign_slots("a", "b", "c")
    client = both.connect_tls(authority.context()) if uses_tls else both.connect()
    ports = [(node.tls_address if uses_tls else node.address)[1] for node in (both, other)]
    assert [served[2][1] for served in client("CLUSTER", "SLOTS")] == [*ports, plain.port]
    assert client.call("GET", "c") == f"MOVED 7365 127.0.0.1:{ports[1]}"
    assert f" 127.0.0.1:{ports[1]}@" in client("CLUSTER", "NODES").decode()


def test_the_http_port_shows_a_node_whatever_slots_it_has(cluster):
    cluster.add("a")
    port = free_port()
    node = cluster.add("b", "--http-port", port)
    cluster.assign_slots("a", "b")
    node("SET", cluster.key_in("b"), "v")
    web = Web(node, port)
    assert web.get("/healthz").status == 200
    assert web.metrics()['keys{db="0"}'] == 1
    assert web.get("/console/figures").status == 200
