"""Order time-outs: every order that is not paid in time is cancelled, once.

An order is a key with a deadline, and paying deletes it. If the deadline comes first, the feed
keeps a record with the order's content until a worker has acknowledged it, whatever crashes.

Start a server with ./dev run, then: python3 examples/order_timeouts.py [redis://localhost:6379]
"""

import json
import sys

import redis

FEED = "timeouts"
GROUP = "workers"
STOCK = "shop:tickets"
OUTBOX = "shop:outbox"


def create_feed(keybell: redis.Redis) -> None:
    keybell.execute_command(
        "FEED.CREATE", FEED, "MATCH", "order:*", "EVENT", "expired", "VALUES", "OLD", "GROUP", GROUP
    )


def cancel(keybell: redis.Redis, key: str, order: dict[str, object]) -> None:
    """A record can be delivered twice, so the effect is committed together with a marker."""
    marker = f"cancelled:{key}"

    def unless_done(transaction: redis.client.Pipeline) -> None:
        if transaction.exists(marker):
            return
        transaction.multi()
        transaction.set(marker, "", ex=7 * 86400)
        transaction.incrby(STOCK, order["tickets"])
        transaction.rpush(OUTBOX, f"{order['customer']}: {key} was cancelled")

    keybell.transaction(unless_done, marker)


def handle(keybell: redis.Redis, record: dict[str, str]) -> None:
    if record["event"] != "expired":  # a feed also tells of a flush
        return
    try:
        cancel(keybell, record["key"], json.loads(record["old"]))
    except (KeyError, TypeError, ValueError):
        # Set aside, or it would stop each worker that takes it over.
        keybell.set(f"unreadable:{record['key']}", json.dumps(record))


def work(keybell: redis.Redis, worker: str, abandoned_after_ms: int = 30_000) -> None:
    """Handles one batch: what a dead worker has left, or else new records. Call it in a loop."""
    records = keybell.xautoclaim(FEED, GROUP, worker, abandoned_after_ms, count=100)[1]
    if not records:
        reply = keybell.xreadgroup(GROUP, worker, {FEED: ">"}, count=100, block=500)
        records = reply[0][1] if reply else []
    for _, record in records:
        handle(keybell, record)
    if records:
        keybell.xack(FEED, GROUP, *(record_id for record_id, _ in records))


def main(url: str = "redis://localhost:6379") -> None:
    keybell = redis.Redis.from_url(url, decode_responses=True, encoding_errors="replace")
    create_feed(keybell)
    keybell.set(STOCK, 100)
    keybell.delete(OUTBOX)

    def place(customer: str, tickets: int, seconds: int) -> str:
        key = f"order:{keybell.incr('shop:last-order')}"
        order = json.dumps({"customer": customer, "tickets": tickets})
        keybell.pipeline().decrby(STOCK, tickets).set(key, order, ex=seconds).execute()
        return key

    place("ann", 2, seconds=1)
    bobs = place("bob", 3, seconds=900)
    place("cem", 4, seconds=2)
    # DEL settles the race with the deadline: after a 1, no record will come.
    print("bob paid in time" if keybell.delete(bobs) else "bob paid too late")

    while keybell.llen(OUTBOX) < 2:
        work(keybell, "worker-1")
    print(*keybell.lrange(OUTBOX, 0, -1), f"{keybell.get(STOCK)} tickets left", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
