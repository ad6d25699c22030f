"""Order time-outs in a cluster: a worker follows every partition, and cancels each order once.

The keys of one show share a hash tag, so that a cancellation is one transaction. The same program
runs on a single server.

After ./dev cluster: python3 examples/cluster_order_timeouts.py [URL of a node] [replicas per shard]
"""

import contextlib
import json
import logging
import random
import sys
import threading
import time
from collections.abc import Iterator

import redis
from redis.cluster import RedisCluster
from redis.exceptions import RedisClusterException

FEED = "timeouts"
GROUP = "workers"

log = logging.getLogger("worker")


class Keybell:
    """Finds a key's primary, since RedisCluster itself has neither WATCH nor WAIT by key."""

    def __init__(self, url: str, replicas: int) -> None:
        # Without a time-out, a primary that hangs would never be left.
        options = {"decode_responses": True, "encoding_errors": "replace", "socket_timeout": 2}
        self.replicas = replicas
        self._server = redis.Redis.from_url(url, **options)
        in_cluster = self._server.info("cluster").get("cluster_enabled")
        self._cluster = RedisCluster.from_url(url, **options) if in_cluster else None
        self._asking = threading.Lock()

    def primary(self, key: str) -> redis.Redis:
        if self._cluster is None:
            return self._server
        return self._cluster.get_redis_connection(self._cluster.get_node_from_key(key))

    @contextlib.contextmanager
    def surviving_errors(self) -> Iterator[None]:
        """MOVED, CLUSTERDOWN and a lost connection all mean: ask who has the slots, and retry."""
        try:
            yield
        except (redis.RedisError, RedisClusterException) as error:
            log.info("%s: %s", type(error).__name__, error)
            time.sleep(0.2)
            if self._cluster is None or not self._asking.acquire(blocking=False):
                return
            with contextlib.suppress(redis.RedisError, RedisClusterException):
                # The first node that answers is believed, and it may be one that is cut off.
                nodes = self._cluster.nodes_manager
                known = list(nodes.startup_nodes.items())
                nodes.startup_nodes = dict(random.sample(known, len(known)))
                nodes.initialize()
            self._asking.release()


def create_feed(keybell: Keybell) -> None:
    keybell.primary(FEED).execute_command(
        "FEED.CREATE", FEED, "MATCH", "order:*", "EVENT", "expired", "VALUES", "OLD", "GROUP", GROUP
    )


def partitions(keybell: Keybell) -> list[str]:
    return list(keybell.primary(FEED).execute_command("FEED.PARTITIONS", FEED))


def cancel(keybell: Keybell, key: str, order: dict[str, object]) -> str:
    """A record can be delivered twice, so the effect goes with a marker, which this returns."""
    show = key.split(":")[1]
    marker = f"cancelled:{key}"

    def unless_done(transaction: redis.client.Pipeline) -> None:
        if transaction.exists(marker):
            return
        transaction.multi()
        transaction.set(marker, "", ex=7 * 86400)
        transaction.incrby(f"tickets:{show}", order["tickets"])
        transaction.rpush(f"outbox:{show}", f"{order['customer']}: {key} was cancelled")

    keybell.primary(marker).transaction(unless_done, marker)
    return marker


def handle(keybell: Keybell, record: dict[str, str]) -> str:
    """Returns the key that shows that it is done."""
    try:
        return cancel(keybell, record["key"], json.loads(record["old"]))
    except (KeyError, TypeError, ValueError):
        # Set aside, or it would stop each worker that takes it over.
        aside = f"unreadable:{record['key']}"
        keybell.primary(aside).set(aside, json.dumps(record))
        return aside


def confirm(keybell: Keybell, keys: list[str]) -> None:
    """Fails unless replicas have these keys. They are looked for on WAIT's own connection."""
    by_primary: dict[redis.Redis, list[str]] = {}
    for key in keys:
        by_primary.setdefault(keybell.primary(key), []).append(key)
    for primary, its_keys in by_primary.items():
        questions = primary.pipeline(transaction=False)
        for key in its_keys:
            questions.exists(key)
        *found, replicas = questions.wait(keybell.replicas, 1000).execute()
        if not all(found) or replicas < keybell.replicas:
            raise redis.TimeoutError("the replicas have not confirmed it")


def work(keybell: Keybell, partition: str, worker: str, abandoned_after_ms: int) -> None:
    """Handles one batch: what a dead worker has left, or else new records."""
    primary = keybell.primary(partition)
    records = primary.xautoclaim(partition, GROUP, worker, abandoned_after_ms, count=100)[1]
    if not records:
        reply = primary.xreadgroup(GROUP, worker, {partition: ">"}, count=100, block=500)
        records = reply[0][1] if reply else []
    # A feed also tells of a flush.
    markers = [handle(keybell, record) for _, record in records if record["event"] == "expired"]
    # An order's slot may have moved since it expired. A failover could then lose the cancellation
    # on one shard, and keep the acknowledgement on another.
    confirm(keybell, markers)
    if records:
        primary.xack(partition, GROUP, *(record_id for record_id, _ in records))


def follow_all(keybell: Keybell, worker: str, abandoned_after_ms: int = 30_000) -> None:
    """Runs for ever, with a thread for each partition, so that no shard holds up another."""
    listed: list[str] = []
    threads: dict[str, threading.Thread] = {}

    def follow(partition: str) -> None:
        while partition in listed:
            with keybell.surviving_errors():
                work(keybell, partition, worker, abandoned_after_ms)

    # A new shard brings a partition. A drained one's stays listed until it is acknowledged.
    while True:
        with keybell.surviving_errors():
            listed = partitions(keybell)
        threads = {name: thread for name, thread in threads.items() if thread.is_alive()}
        for partition in set(listed) - set(threads):
            threads[partition] = threading.Thread(target=follow, args=[partition], daemon=True)
            threads[partition].start()
        time.sleep(1)


def main(url: str = "redis://localhost:7001", replicas: str = "1") -> None:
    keybell = Keybell(url, int(replicas))
    create_feed(keybell)
    threading.Thread(target=follow_all, args=[keybell, "worker-1"], daemon=True).start()

    shows = {"ann": "{opera}", "bob": "{ballet}", "cem": "{circus}"}
    for customer, show in shows.items():
        primary = keybell.primary(show)
        primary.delete(f"outbox:{show}")
        key = f"order:{show}:{primary.incr(f'last-order:{show}')}"
        order = json.dumps({"customer": customer, "tickets": 2})
        primary.pipeline().decrby(f"tickets:{show}", 2).set(key, order, ex=1).execute()

    for show in shows.values():
        while not (sent := keybell.primary(show).lrange(f"outbox:{show}", 0, -1)):
            time.sleep(0.1)
        print(*sent, sep="\n")
    print("partitions:", len(partitions(keybell)))


if __name__ == "__main__":
    main(*sys.argv[1:])
