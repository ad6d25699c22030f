"""Orders that time out, and workers that account for every record of a feed."""

import itertools
import threading

from support.feeds import feed_info
from support.resp import as_dict

TIMEOUTS = "timeouts"
CHANGES = "changes"
_GROUP = "workers"
_ABANDONED_AFTER_MS = 300


def create_feeds(client):
    common = ["GROUP", _GROUP, "RETAIN", 2, "MAXBYTES", "8mb"]
    expiries = ["EVENT", "expired", "VALUES", "OLD"]
    client("FEED.CREATE", TIMEOUTS, "MATCH", "order:*", *expiries, *common)
    client("FEED.CREATE", CHANGES, "MATCH", "user:*", "CHANNEL", "news", "VALUES", "BOTH", *common)


class Numbers:
    """Takes each number from 1 on once, in any order."""

    def __init__(self):
        self.complete_to = 0
        self._ahead = set()
        self._lock = threading.Lock()

    def add(self, number):
        with self._lock:
            assert number > self.complete_to and number not in self._ahead, f"seq {number} again"
            self._ahead.add(number)
            while self.complete_to + 1 in self._ahead:
                self.complete_to += 1
                self._ahead.remove(self.complete_to)


class Ledger:
    """Each order must end once: by its payment, or by a record of its expiry."""

    def __init__(self):
        self.open_orders = {}  # key: value
        self.expired = self.paid = 0
        self.seqs = {TIMEOUTS: Numbers(), CHANGES: Numbers()}
        self._lock = threading.Lock()

    def pay(self, key):
        assert self.open_orders.pop(key, None), f"{key} expired, and was then paid"
        self.paid += 1

    def take(self, feed, record):
        self.seqs[feed].add(int(record[b"seq"]))
        if feed == TIMEOUTS:
            value = self.open_orders.pop(record[b"key"], None)
            assert value == record[b"old"], f"{record} is for no open order"
            with self._lock:
                self.expired += 1

    def unaccounted(self, client):
        """What has yet to be heard of, as text."""
        gaps = [f"{len(self.open_orders)} orders"] if self.open_orders else []
        for feed, seqs in self.seqs.items():
            if seqs.complete_to != (last := feed_info(client, feed)["last-seq"]):
                gaps.append(f"{feed} after seq {seqs.complete_to} of {last}")
        return ", ".join(gaps)


def shop(client, random, ledger):
    for batch in itertools.count():
        orders = {b"order:%d:%d" % (batch, i): random.randbytes(40) for i in range(20)}
        ledger.open_orders.update(orders)
        replies = client.pipeline(
            ["SET", key, value, "PX", random.choice([2, 50, 1000]) + random.randrange(50)]
            for key, value in orders.items()
        )
        assert set(replies) == {"OK"}, replies
        yield 0.05
        payers = random.sample(list(orders), 5)
        for key, deleted in zip(payers, client.pipeline(["DEL", key] for key in payers)):
            if deleted == 1:
                ledger.pay(key)


def worker(client, random, ledger, feed, name):
    """It sometimes drops what it has read, which is then claimed."""
    while True:
        read = ["XREADGROUP", "GROUP", _GROUP, name, "COUNT", 200, "BLOCK", 100]
        reply = client(*read, "STREAMS", feed, ">")
        records = reply[0][1] if reply and random.random() > 0.02 else []
        _, claimed, gone = client("XAUTOCLAIM", feed, _GROUP, name, _ABANDONED_AFTER_MS, 0)
        assert not gone, f"{feed} has lost the pending records {gone}"
        records += claimed
        # Another worker may have claimed one meanwhile, so the acknowledgement decides.
        firsts = client.pipeline(["XACK", feed, _GROUP, record_id] for record_id, _ in records)
        for (_, fields), first in zip(records, firsts):
            if first == 1:
                ledger.take(feed, as_dict(fields))
        yield 0.1
