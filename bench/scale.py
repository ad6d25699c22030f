"""Keybell alone at ten times the usual size: its costs, and what its jobs make a client wait."""

from dataclasses import replace

from bench.feeds import FEED_OF_WRITES, WITHOUT_LOG
from bench.targets import (
    ALL_EVENTS,
    EXPIRY_EVENTS,
    FAR_OFF,
    GET,
    MILLION,
    SET,
    STRINGS,
    VALUE,
    tenant_patterns,
)
from bench.workload import (
    Cost,
    Drain,
    Fill,
    MassExpiry,
    Measure,
    Memory,
    RecordedWrites,
    Round,
    Row,
    Subscribers,
    Upkeep,
)

MANY = 10 * MILLION
KEY = "key:{random:0-09999999}"
EACH_KEY = "key:{next:0-09999999}"
KEYS = Fill(f"SET {EACH_KEY} {VALUE} {FAR_OFF}", MANY)
ROOMY_FEED = replace(FEED_OF_WRITES, template=f"{FEED_OF_WRITES.template} MAXBYTES 4gb")
RECORDS = (ROOMY_FEED, Fill(f"SET key:{{next:0-00999999}} {VALUE}", MANY))
CROWD = ("--maxclients", "11000")
BYSTANDER = Cost(Round(f"SET {KEY} {VALUE} {FAR_OFF} -> +OK"), connections=1, pipeline=1)
READER = replace(BYSTANDER, round=Round(f"GET {KEY} -> $"))


def cost(name: str, title: str, measure: Measure, *fills: Fill, flags: tuple[str, ...] = ()) -> Row:
    return Row(f"scale-{name}", title, measure, fills, flags, keybell_only=True)


def wait(name: str, title: str, measure: Measure, *fills: Fill, flags: tuple[str, ...] = ()) -> Row:
    return replace(cost(name, title, measure, *fills, flags=flags), longest_ms=10)


SCALE = (
    cost("get", "GET, 10 million keys", Cost(Round(f"GET {KEY} -> $64")), KEYS),
    cost("set-ex", "SET EX, 10 million deadlines", Cost(BYSTANDER.round), KEYS),
    cost(
        "memory",
        "memory per key with a deadline, 10 million",
        Memory(Fill(f"SET {EACH_KEY} {{bytes:16}} {FAR_OFF}", MANY)),
    ),
    cost(
        "connections",
        "GET, no pipeline, 10,000 connections",
        Cost(GET, connections=10_000, pipeline=1, requests=MILLION // 2),
        *STRINGS,
        flags=CROWD,
    ),
    cost(
        "patterns",
        "SET with KEA, 100,000 patterns, none matching",
        Cost(SET, subscribers=tenant_patterns(100_000)),
        *STRINGS,
        flags=ALL_EVENTS,
    ),
    cost(
        "channels",
        "PUBLISH to one of 100,000 channels",
        Cost(
            Round(f"PUBLISH news:{{random:0-99999}} {VALUE} -> :1"),
            connections=4,
            subscribers=Subscribers("SUBSCRIBE news:{next:0-99999}", 1, subscriptions=100_000),
        ),
    ),
    replace(
        cost(
            "feed-write",
            "SET into a feed that grows to 10 million records, log on, everysec",
            RecordedWrites(Cost(SET, requests=MANY)),
            *STRINGS,
            ROOMY_FEED,
            flags=WITHOUT_LOG,
        ),
        log="everysec",
    ),
    cost("feed-drain", "draining 10 million records", Drain(MANY), *RECORDS, flags=WITHOUT_LOG),
    wait(
        "growth",
        "SET of 10 million new keys with deadlines, one connection",
        Cost(Round(f"{KEYS.template} -> +OK"), connections=1, requests=MANY),
    ),
    wait("expiry", "10 million keys due at once", MassExpiry(MANY), flags=EXPIRY_EVENTS),
    wait(
        "snapshot",
        "BGSAVE of 10 million keys",
        Upkeep(BYSTANDER, "BGSAVE", "rdb_bgsave_in_progress", 0),
        KEYS,
    ),
    wait(
        "rewrite",
        "starting a log with 10 million records",
        Upkeep(BYSTANDER, "CONFIG SET appendonly yes", "aof_rewrite_in_progress", 0),
        *RECORDS,
        flags=WITHOUT_LOG,
    ),
    wait(
        "eviction",
        "evicting half of 10 million keys",
        Upkeep(BYSTANDER, "CONFIG SET maxmemory 560000000", "used_memory", 561_000_000),
        KEYS,
        flags=("--maxmemory-policy", "allkeys-lru"),
    ),
    wait(
        "flush",
        "FLUSHALL ASYNC of 10 million keys",
        Upkeep(READER, "FLUSHALL ASYNC", "lazyfree_pending_objects", 0),
        KEYS,
    ),
    wait(
        "trim",
        "trimming 10 million records that a dropped group held",
        Upkeep(
            replace(BYSTANDER, round=SET), "XGROUP DESTROY feed workers", "used_memory", 200_000_000
        ),
        replace(ROOMY_FEED, template=f"{ROOMY_FEED.template} RETAIN 1"),
        RECORDS[1],
        flags=WITHOUT_LOG,
    ),
)
