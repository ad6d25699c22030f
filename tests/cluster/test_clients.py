"""Stock cluster clients on three shards with replicas."""

import contextlib
import subprocess

import pytest
import redis

from cluster.nodes import Cluster
from cluster.slots import slot_of
from support.client import Client
from support.compatibility import cases_for, check_case
from support.paths import ROOT, redis_cli
from support.resp import Error
from support.waiting import PATIENCE, wait_until

KEYS = [f"item:{number}" for number in range(200)]


@pytest.fixture(scope="module")
def shards(etcd):
    with Cluster(etcd) as cluster:
        primaries = cluster.start("a", "b", "c", replicas=1)
        cluster.await_revision()
        yield primaries


@pytest.fixture
def primaries(shards):
    for primary in shards:
        primary("FLUSHALL")
    return shards


@pytest.fixture
def cli():
    def run(*words, **options):
        words = [redis_cli(), *map(str, words)]
        return subprocess.check_output(words, text=True, timeout=PATIENCE, **options)

    return run


@pytest.mark.parametrize("case", cases_for("cluster"))
def test_resp_compatibility(case, primaries):
    """Each command starts where the last one ran, and follows a redirection."""
    with contextlib.ExitStack() as stack:
        clients = {node.port: stack.enter_context(Client(node.address)) for node in primaries}
        current = clients[primaries[0].port]

        def run(*words):
            nonlocal current
            reply = current.call(*words)
            if isinstance(reply, Error) and reply.startswith("MOVED "):
                current = clients[int(reply.rpartition(":")[2])]
                reply = current(*words)
            return reply

        check_case(case, run)
        for client in clients.values():
            client.hang_up()


def test_redis_py(primaries):
    with redis.RedisCluster(*primaries[1].address, decode_responses=True) as client:
        assert (len(client.get_primaries()), len(client.get_replicas())) == (3, 3)
        pipeline = client.pipeline()
        for key in KEYS:
            pipeline.set(key, key)
        assert all(pipeline.execute())
        assert client.mget_nonatomic(KEYS) == KEYS
        assert sorted(client.scan_iter(count=7)) == sorted(KEYS)
        assert client.dbsize(target_nodes=client.PRIMARIES) == len(KEYS)
        assert client.eval("return redis.call('get', KEYS[1])", 1, KEYS[0]) == KEYS[0]

        slot = client.cluster_keyslot(KEYS[0])
        assert slot == slot_of(KEYS[0])
        assert client.cluster_countkeysinslot(slot) == 1
        assert client.cluster_get_keys_in_slot(slot, 10) == [KEYS[0]]
        assert len(client.cluster_nodes()) == 6
        assert client.cluster_info()["cluster_state"] == "ok"


def test_redis_py_reads_from_replicas(primaries):
    with redis.RedisCluster(*primaries[0].address, read_from_replicas=True) as client:
        replica = client.get_node_from_key("k", replica=True).redis_connection
        client.set("k", "v")
        wait_until(lambda: replica.dbsize() == 1, "the replica to have the key")
        hits = replica.info()["keyspace_hits"]
        assert [client.get("k") for _ in range(4)] == [b"v"] * 4
        assert replica.info()["keyspace_hits"] > hits


def test_redis_cli(primaries, cli):
    port = primaries[0].port
    cli("-c", "-p", port, input="".join(f"SET {key} {key}\n" for key in KEYS))
    assert cli("-c", "-p", port, "GET", KEYS[1]) == f"{KEYS[1]}\n"
    assert all(primary("DBSIZE") > 0 for primary in primaries)

    seed = f"127.0.0.1:{port}"
    report = cli("--cluster", "check", seed)
    assert "[OK] All nodes agree about slots configuration." in report
    assert "[OK] All 16384 slots covered." in report
    assert report.count("1 additional replica(s)") == 3
    assert f"[OK] {len(KEYS)} keys in 3 masters." in cli("--cluster", "info", seed)
    assert cli("--cluster", "call", seed, "PING").count("PONG") == 6


@pytest.mark.parametrize("name", ["ioredis_cluster", "node_redis_cluster", "bullmq"])
def test_node_library(with_all, name, primaries):
    scenario = ROOT / "tests" / "libraries" / "node" / f"{name}.js"
    words = ["node", scenario, str(primaries[0].port), "cluster"]
    subprocess.run(words, check=True, timeout=3 * PATIENCE)
