"""Durable pub/sub: messages wait for subscribers that are away, and return if one fails.

Publishers use plain PUBLISH. Each service is a group, which gets every message and shares them
among its consumers. What a consumer does not acknowledge in time goes to another.

Start a server with ./dev run, then: python3 examples/durable_pubsub.py [redis://localhost:6379]
"""

import sys
from collections.abc import Callable

import redis

FEED = "signups"
REDELIVER_AFTER_MS = 500


def receive(
    keybell: redis.Redis, service: str, consumer: str, handle: Callable[[str], None]
) -> int:
    """Handles the next message, if one comes soon. Returns how many it acknowledged."""
    records = keybell.xautoclaim(FEED, service, consumer, REDELIVER_AFTER_MS, count=1)[1]
    if not records:
        reply = keybell.xreadgroup(service, consumer, {FEED: ">"}, count=1, block=100)
        records = reply[0][1] if reply else []
    for record_id, record in records:
        if record["event"] == "message":  # a feed also tells of a flush
            handle(record["message"])
        keybell.xack(FEED, service, record_id)
    return len(records)


def crash(message: str) -> None:
    raise RuntimeError(f"crashed with {message}")


def main(url: str = "redis://localhost:6379") -> None:
    keybell = redis.Redis.from_url(url, decode_responses=True)
    keybell.execute_command(
        "FEED.CREATE", FEED, "CHANNEL", "signup:*", "GROUP", "mail", "GROUP", "billing"
    )

    names = ["ann", "bob", "cem"]
    for name in names:
        keybell.publish("signup:web", name)  # nobody is listening yet

    try:
        receive(keybell, "mail", "first", crash)
    except RuntimeError as error:
        print("mail", error)

    for service in ("billing", "mail"):
        left = len(names)
        while left:
            left -= receive(keybell, service, "second", lambda name: print(service, "got", name))


if __name__ == "__main__":
    main(*sys.argv[1:])
