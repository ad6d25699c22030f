"""What the tests of rebalancing share."""

from cluster.slots import SLOT_COUNT, name_in, slot_of
from support.content import content
from support.waiting import wait_until

FAR = 4_000_000_000_000
# The slots that a founder gives first.
HIGH = range(SLOT_COUNT - 1000, SLOT_COUNT)
TAG = "{" + name_in(HIGH) + "}"


def shares(cluster):
    return {shard: len(slots) for shard, slots in cluster.slots().items()}


def stored(node):
    """The number of its keys, also in slots that are not its own."""
    return int(node.info("keyspace").get("db0", "keys=0").partition(",")[0].removeprefix("keys="))


def cluster_content(cluster):
    cluster.await_revision()
    found = {}
    for shard in cluster.slots():
        found |= content(cluster.primary(shard))
    return found


def fill(node, count=2000):
    with node.connect() as client:
        client.pipeline(["SET", f"key:{n}", n, "PXAT", FAR + n] for n in range(count))
    return content(node)


def assert_holds_once(cluster, expected):
    assert cluster_content(cluster) == expected
    for shard in {node.shard for node in cluster.nodes}:
        own = cluster.slots().get(shard, ())
        count = sum(slot_of(key) in own for _, key in expected)
        for node in cluster.live_nodes(shard):
            wait_until(lambda: stored(node) == count, f"{node} to have only its {count} keys")


def await_error(cluster, text, via=None):
    def error():
        return text in (cluster.rebalance_status(via)["last-error"] or b"").decode()

    wait_until(error, f"the status to say {text!r}")


def stall(cluster):
    """Starts a move from a to b, which gets as far as it can while b's replica stands still."""
    [replica] = cluster.replicas("b")
    replica.pause()
    cluster.primary("a")("CLUSTER", "REBALANCE")
    await_error(cluster, "the target waits for its replicas")
    return replica
