"""Reading a cluster's feeds."""

from cluster.slots import slot_of
from support.feeds import whole_feed


def partitions(client, feed):
    return [name.decode() for name in client("FEED.PARTITIONS", feed)]


def partition_on(cluster, shard, feed):
    """The one that records."""
    slots = cluster.slots()[shard]
    listed = partitions(cluster.primary(shard), feed)
    return next(name for name in listed if f"{{{shard}." in name and slot_of(name) in slots)


def events(client, partition):
    """Each record as "event key", or with its message."""
    return [
        b" ".join(filter(None, map(fields.get, [b"event", b"key", b"message"]))).decode()
        for fields in whole_feed(client, partition)
    ]


def groups(client, partition):
    return [group[1].decode() for group in client("XINFO", "GROUPS", partition, key=partition)]
