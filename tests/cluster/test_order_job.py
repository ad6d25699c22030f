"""The order job on a cluster, whose workers run examples/cluster_order_timeouts.py."""

import functools
import itertools
import logging
import multiprocessing
import subprocess
import sys
import threading
import time

import redis

from cluster.nodes import Node, parse_fields
from support.order_job import (
    ABANDONED_AFTER_MS,
    ConfirmingShop,
    OrderJob,
    despite_outages,
    load_example,
)
from support.paths import ROOT
from support.waiting import PATIENCE, wait_until

example = load_example("cluster_order_timeouts")

ORDERS_PER_SHOW = 25
# It never reads, so a sealed partition stays until its records have been checked.
AUDIT = "audit"


def connect(url):
    logging.getLogger("redis").setLevel(logging.CRITICAL)
    try:
        return example.Keybell(url, replicas=1)
    except redis.exceptions.RedisClusterException as error:
        raise redis.ConnectionError("redis-py cannot start while a primary is dead") from error


def work(connect, name):
    arguments = [despite_outages(connect), name, ABANDONED_AFTER_MS]
    threading.Thread(target=example.follow_all, args=arguments, daemon=True).start()
    multiprocessing.parent_process().join()


def show_of(key):
    return key.split(":")[1]


def persist(keybell, action):
    def attempt():
        with keybell.surviving_errors():
            return action()
        raise redis.TimeoutError()

    return despite_outages(attempt)


class ClusterShop(ConfirmingShop):
    """Takes each step show by show, at the primary of that show's slot."""

    def __init__(self, cluster, seed):
        super().__init__(None, seed, replicas=1)
        self._cluster = cluster

    def _key(self, number):
        return f"order:{{show-{number // ORDERS_PER_SHOW}}}:{number}"

    def _place(self, keys):
        self._for_each_show(super()._place, keys)

    def _pay(self, keys):
        self._for_each_show(super()._pay, keys)

    def _for_each_show(self, step, keys):
        def attempt(its_keys):
            self._keybell = self._cluster.primary(its_keys[0])
            step(its_keys)

        for _, group in itertools.groupby(sorted(keys), show_of):
            persist(self._cluster, functools.partial(attempt, list(group)))


class ClusterOrderJob(OrderJob):
    _work = staticmethod(work)

    def __init__(self, connect, seed):
        super().__init__(connect, seed)
        self._shop = ClusterShop(connect(), seed)

    def partitions(self):
        return persist(self._keybell, lambda: example.partitions(self._keybell))

    def ask(self, key, question):
        return persist(self._keybell, lambda: question(self._keybell.primary(key), key))

    def check(self):
        outbox, stock = [], 0
        for show, keys in itertools.groupby(self._shop.orders, show_of):
            keys = list(keys)
            assert self.ask(show, lambda primary, _: primary.exists(*keys)) == 0
            outbox += self.ask(f"outbox:{show}", lambda primary, key: primary.lrange(key, 0, -1))
            stock += int(self.ask(f"tickets:{show}", redis.Redis.get) or 0)
        streams = [self.ask(name, redis.Redis.xrange) for name in self.partitions()]
        assert all(streams)
        self._check_outcome(streams, outbox, stock)

    def _create_feed(self, keybell):
        persist(keybell, lambda: example.create_feed(keybell))
        for name in self.partitions():
            self.ask(name, lambda primary, key: primary.xgroup_create(key, AUDIT, 0))

    def _is_done(self):
        self._check_workers()
        length, groups = 0, []
        for name in self.partitions():
            length += self.ask(name, redis.Redis.xlen)
            groups += self.ask(name, redis.Redis.xinfo_groups)
        backlog = sum(g["lag"] + g["pending"] for g in groups if g["name"] == example.GROUP)
        return length >= len(self._shop.orders) - len(self._shop.paid) and backlog == 0


def test_no_confirmed_order_is_missed_and_none_is_cancelled_twice(cluster):
    cluster.lease = 3
    cluster.start("a", "b", "c", replicas=1, relay=True)

    def standing(shard):
        fields = parse_fields(cluster.records()[f"shards/{shard}"])
        return fields["epoch"], fields.get("followers")

    def replace_primary(shard, harm, mend):
        cluster.await_joined(*cluster.live_nodes(shard))
        old, (epoch, _) = cluster.primary(shard), standing(shard)
        harm(old)
        # On a busy machine the replica can have lost its right to take over.
        wait_until(
            lambda: (now := standing(shard))[0] != epoch or not now[1], f"an election in {shard}"
        )
        mend(old)

    def kill_with_changes_of_its_own(old):
        """Workers may have read records, and cancelled orders, that no replica will get."""
        (replica,) = set(cluster.live_nodes(old.shard)) - {old}
        replica.pause()
        old.probe("CLIENT", "KILL", "TYPE", "replica")
        time.sleep(0.5)
        old.kill()
        replica.resume()

    def rebalance(*words):
        """It is refused while any shard is in an election."""
        request = ["CLUSTER", "REBALANCE", *words]
        wait_until(lambda: cluster.primary("d").probe(*request) == "OK", "the rebalance to start")

    def add_a_shard():
        cluster.add("d")
        cluster.add("d")
        cluster.await_joined(*cluster.nodes)
        rebalance()

    def await_rebalanced(*shards):
        cluster.await_rebalanced()
        assert tuple(cluster.slots()) == shards

    url = f"redis://127.0.0.1:{cluster.replicas('c')[0].port}"
    with ClusterOrderJob(functools.partial(connect, url), seed=1) as job:
        mishaps = [
            lambda: replace_primary("a", kill_with_changes_of_its_own, Node.start),
            job.kill_a_worker,
            lambda: replace_primary("b", Node.pause, Node.resume),
            job.kill_a_worker,
            lambda: replace_primary("c", lambda old: old.relay.cut(), lambda old: old.relay.heal()),
            add_a_shard,
            job.kill_a_worker,
            lambda: await_rebalanced("a", "b", "c", "d"),
            lambda: rebalance("DRAIN", "a"),
            job.kill_a_worker,
            lambda: await_rebalanced("b", "c", "d"),
        ]
        job.run(mishaps, in_order=True)
        job.check()

        sealed, *recording = job.partitions()
        assert sealed.startswith("timeouts:{a.") and len(recording) == 3
        job.ask(sealed, lambda primary, key: primary.xgroup_destroy(key, AUDIT))
        wait_until(lambda: job.partitions() == recording, "the sealed partition to go")


def run_example(port, replicas):
    program = ROOT / "examples/cluster_order_timeouts.py"
    words = [sys.executable, program, f"redis://127.0.0.1:{port}", str(replicas)]
    return subprocess.check_output(words, text=True, timeout=3 * PATIENCE).splitlines()


CANCELLED = [
    "ann: order:{opera}:1 was cancelled",
    "bob: order:{ballet}:1 was cancelled",
    "cem: order:{circus}:1 was cancelled",
]


def test_the_example_runs_on_a_cluster(cluster):
    first, *_ = cluster.start("a", "b", "c")
    assert run_example(first.port, 0) == [*CANCELLED, "partitions: 3"]


def test_the_example_runs_on_a_single_server(server):
    assert run_example(server.port, 0) == [*CANCELLED, "partitions: 1"]
