"""The rows that Keybell is held to."""

import hashlib

from bench.workload import (
    Cost,
    CostWithRewrite,
    Fill,
    Lateness,
    MassExpiry,
    Memory,
    Rate,
    Round,
    Row,
    SnapshotMemory,
    StandIn,
    StartUp,
    Subscribers,
)

MILLION = 1_000_000
ANY_OF_MILLION = "{random:0-00999999}"
KEY = f"key:{ANY_OF_MILLION}"
EACH_KEY = "key:{next:0-00999999}"
VALUE = "{bytes:64}"
FAR_OFF = "EX 3600"

STRINGS = (Fill(f"SET {EACH_KEY} {VALUE}", MILLION),)
STRINGS_WITH_DEADLINES = (Fill(f"SET {EACH_KEY} {VALUE} {FAR_OFF}", MILLION),)
COUNTERS = (Fill(f"SET {EACH_KEY} 0", MILLION),)

GET = Round(f"GET {KEY} -> $64")
SET = Round(f"SET {KEY} {VALUE} -> +OK")

ALL_EVENTS = ("--notify-keyspace-events", "KEA")
EXPIRY_EVENTS = ("--notify-keyspace-events", "Ex")


def tenant_patterns(count: int) -> Subscribers:
    pattern = f"__keyspace@*__:tenant{{next:0-{count - 1}}}:*"
    return Subscribers(f"PSUBSCRIBE {pattern}", messages_per_round=0, subscriptions=count)


GET_ROW = Row("get", "GET", Cost(GET), STRINGS, ratio=2)

CORE = (
    GET_ROW,
    Row("incr", "INCR", Cost(Round(f"INCR {KEY} -> :")), COUNTERS, ratio=2),
    Row("set", "SET", Cost(SET), STRINGS, ratio=2.3),
    Row(
        "set-ex",
        "SET EX over keys that have deadlines",
        Cost(Round(f"SET {KEY} {VALUE} {FAR_OFF} -> +OK")),
        STRINGS_WITH_DEADLINES,
        ratio=2.6,
    ),
    Row("get-unpipelined", "GET, no pipeline", Cost(GET, pipeline=1), STRINGS, ratio=1.1),
    Row(
        "notify",
        "SET with KEA, one __key* subscriber, 8 connections",
        Cost(SET, connections=8, subscribers=Subscribers("PSUBSCRIBE __key*", 2)),
        STRINGS,
        ALL_EVENTS,
        ratio=3.5,
    ),
    Row(
        "patterns-100",
        "SET with KEA, 100 patterns, none matching",
        Cost(SET, subscribers=tenant_patterns(100)),
        STRINGS,
        ALL_EVENTS,
        ratio=20,
    ),
    Row(
        "patterns-10000",
        "SET with KEA, 10,000 patterns, none matching",
        Cost(SET, subscribers=tenant_patterns(10_000)),
        STRINGS,
        ALL_EVENTS,
        ratio=2000,
    ),
    Row(
        "publish",
        "PUBLISH to 100 subscribers, 4 connections",
        Cost(
            Round(f"PUBLISH news {VALUE} -> :100"),
            connections=4,
            subscribers=Subscribers("SUBSCRIBE news", 1, connections=100),
        ),
        ratio=2,
    ),
    Row(
        "lateness",
        "lateness of 2,000 keys beside a million far-off deadlines",
        Lateness(keys=2000, spread_ms=2000),
        STRINGS_WITH_DEADLINES,
        EXPIRY_EVENTS,
        p99_ms=2,
    ),
    Row(
        "mass-expiry",
        "a million keys due at once, to the last event",
        MassExpiry(MILLION),
        flags=EXPIRY_EVENTS,
        ratio=8,
        p99_ms=3,
    ),
    Row(
        "memory-key",
        "memory per key, 16-byte value",
        Memory(Fill(f"SET {EACH_KEY} {{bytes:16}}", MILLION)),
        ratio=1.05,
    ),
    Row(
        "memory-deadline",
        "memory per key with a deadline",
        Memory(Fill(f"SET {EACH_KEY} {{bytes:16}} {FAR_OFF}", MILLION)),
        ratio=1.2,
    ),
)

ANY_OF_300_000 = "{random:0-00299999}"
LIST = "list:{random:0-0000999}"
SCORE = "{random:100000-999999}"
TWO_FIELDS = "name {bytes:16} city {bytes:16}"

TYPES = (
    Row(
        "hash",
        "HSET of two 16-byte fields and HGET, 300,000 hashes",
        Cost(
            Round(
                f"HSET key:{ANY_OF_300_000} {TWO_FIELDS} -> :0",
                f"HGET key:{ANY_OF_300_000} name -> $16",
            )
        ),
        (Fill(f"HSET key:{{next:0-00299999}} {TWO_FIELDS}", 300_000),),
        ratio=2.2,
    ),
    Row(
        "list",
        "LPUSH and RPOP, 1,000 lists that start empty",
        Cost(
            Round(f"LPUSH {LIST} {VALUE} -> :", f"RPOP {LIST} -> $64|$-1"),
            requests=2 * MILLION,
        ),
        ratio=2.2,
    ),
    Row(
        "set-members",
        "SADD and SISMEMBER, one set growing towards a million",
        Cost(
            Round(
                f"SADD set mem:{ANY_OF_MILLION} -> :0|:1",
                f"SISMEMBER set mem:{ANY_OF_MILLION} -> :0|:1",
            ),
            requests=3 * MILLION,
        ),
        ratio=2,
    ),
    Row(
        "sorted-set",
        "ZADD and ZRANK, one sorted set growing towards 300,000",
        Cost(
            Round(
                f"ZADD board {SCORE} mem:{ANY_OF_300_000} -> :0|:1",
                f"ZRANK board mem:{ANY_OF_300_000} -> :|$-1",
            ),
            requests=MILLION,
        ),
        ratio=2,
    ),
    Row(
        "stream",
        "XADD with MAXLEN ~ 100000, a key and a value as fields",
        Cost(Round(f"XADD stream MAXLEN ~ 100000 * key {KEY} value {VALUE} -> $")),
        ratio=3,
    ),
    Row(
        "transaction",
        "MULTI, INCR, EXPIRE, EXEC, as four commands",
        Cost(
            Round(
                "MULTI -> +OK",
                f"INCR {KEY} -> +QUEUED",
                "EXPIRE key:{same} 3600 -> +QUEUED",
                "EXEC -> *2",
            )
        ),
        (Fill(f"SET {EACH_KEY} 0 {FAR_OFF}", MILLION),),
        ratio=2,
    ),
    Row(
        "bloom",
        "BF.ADD and BF.EXISTS, capacity 10 million (Redis: 1.2 x GET)",
        Cost(
            Round(
                "BF.ADD filter key:{random:0-09999999} -> :0|:1",
                "BF.EXISTS filter key:{random:0-09999999} -> :0|:1",
            ),
            requests=3 * MILLION,
        ),
        (Fill("BF.RESERVE filter 0.01 10000000"),),
        ratio=1.6,
        stand_in=StandIn(GET_ROW, 1.2),
    ),
    Row(
        "memory-hash",
        "memory per three-field hash",
        Memory(Fill(f"HSET {EACH_KEY} {TWO_FIELDS} visits {{random:1000-9999}}", MILLION)),
        ratio=1.2,
    ),
    Row(
        "memory-sorted-set",
        "memory per member of one sorted set",
        Memory(Fill(f"ZADD board {SCORE} mem:{{next:0-00999999}}", MILLION)),
        ratio=1.3,
    ),
)

EACH_OF_3_MILLION = "key:{next:0-02999999}"

STORAGE = (
    Row(
        "log-everysec",
        "SET with the log on, everysec, one rewrite per million",
        CostWithRewrite(Cost(SET, requests=MILLION)),
        STRINGS,
        log="everysec",
        ratio=2.2,
    ),
    Row(
        "log-always",
        "SET with the log on, always, no pipeline",
        Rate(Cost(SET, pipeline=1)),
        STRINGS,
        log="always",
        ratio=1,
    ),
    Row(
        "snapshot-memory",
        "extra memory during BGSAVE of 3 million 200-byte values under overwrites",
        SnapshotMemory(Cost(Round("SET key:{random:0-02999999} {bytes:200} -> +OK"))),
        (Fill(f"SET {EACH_OF_3_MILLION} {{bytes:200}}", 3 * MILLION),),
        ratio=8,
        longest_ms=10,
    ),
    Row(
        "start-up",
        "start-up from a snapshot of 3 million keys",
        StartUp(Fill(f"SET {EACH_OF_3_MILLION} {VALUE}", 3 * MILLION)),
        ratio=2,
    ),
)

# A sliding window. Its spaces become tabs, since spaces part a template's arguments.
RATE_LIMITER = """
local key, window, limit = KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', key, 0, now - window)
local used = redis.call('ZCARD', key)
if used >= limit then return -1 end
redis.call('ZADD', key, now, ARGV[3])
redis.call('PEXPIRE', key, window)
return limit - used - 1
""".replace(" ", "\t")
LIMIT_RATE = f"EVALSHA {hashlib.sha1(RATE_LIMITER.encode()).hexdigest()} 1"
PER_TEN_MINUTES = "600000 100 request:{random:0-999999999}"

CLIENTS = (
    Row(
        "rate-limiter",
        "EVALSHA of a five-call rate limiter",
        Cost(Round(f"{LIMIT_RATE} {KEY} {PER_TEN_MINUTES} -> :"), requests=MILLION // 4),
        (
            Fill(f"SCRIPT LOAD {RATE_LIMITER}"),
            Fill(f"{LIMIT_RATE} {EACH_KEY} {PER_TEN_MINUTES}", MILLION),
        ),
        ratio=2,
    ),
)
