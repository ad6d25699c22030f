"""Hashes, lists and sets."""

from bench.sweep.strings import IN_2100, IN_2100_MS, READ_WHOLE, WRITE_WHOLE
from bench.sweep.table import COUNTS, LARGE_ELEMENTS, Table

HASH = ("HSET <key> <element> <value>",)
FIELD = "FIELDS 1 <element>"
NEW_FIELD = "HSET <key> <element> <value> -> :1"
HGET, HSET = "HGET <key> <element> -> $<size>", "HSET <key> <element> <value> -> :0"
HGETALL = "HGETALL <key> -> *<2n>|%<n>"

PUSH = "LPUSH <key> <value> -> :"
QUEUE = f"{PUSH}; RPOP <key> -> $<size>"
LRANGE = "lrange-all: LRANGE <key> 0 -1 -> *<n>"
MIDDLE = "element:<middle>"

SET = ("SADD <key> <element>",)
SMEMBERS = "SMEMBERS <key> -> *<n>|~<n>"
SET_READS = (
    "SINTER <key> <other> -> *<shared>",
    "SUNION <key> <other> -> *<union>",
    "SDIFF <key> <other> -> *<half>",
    "SINTERCARD 2 <key> <other> -> :<shared>",
)
SET_WRITES = (
    "SINTERSTORE out <key> <other> -> :<shared>",
    "SUNIONSTORE out <key> <other> -> :<union>",
    "SDIFFSTORE out <key> <other> -> :<half>",
)

TABLES = (
    Table(
        "hash",
        COUNTS,
        HASH,
        "HLEN <key>",
        reads=(
            HGET,
            f"HMGET <key> {'<anyelement> ' * 10}-> *10",
            "HEXISTS <key> <element> -> :1",
            "HSTRLEN <key> <element> -> :16",
            "HLEN <key> -> :<n>",
            "HRANDFIELD <key> -> $16",
            "HRANDFIELD <key> 10 WITHVALUES -> *<twenty>",
            "HSCAN <key> 0 COUNT 100 -> *2",
        ),
        writes=(
            HSET,
            f"HMSET <key> {'<anyelement> <value> ' * 10}-> +OK",
            f"HDEL <key> <element> -> :1; {NEW_FIELD}",
            f"HGETDEL <key> {FIELD} -> *1; HSETNX <key> <element> <value> -> :1",
        ),
        whole_reads=(HGETALL, "HKEYS <key> -> *<n>", "HVALS <key> -> *<n>", *READ_WHOLE),
        whole_writes=WRITE_WHOLE,
        main=("hget", "hset", "hgetall"),
    ),
    Table("hash", LARGE_ELEMENTS, HASH, "HLEN <key>", (HGET,), (HSET,), (HGETALL, *READ_WHOLE)),
    Table(
        "hash-of-numbers",
        COUNTS,
        ("HSET <key> <element> 1000", "HSET <other> <element> 10.5"),
        "HLEN <key>",
        writes=("HINCRBY <key> <element> 3 -> :", "HINCRBYFLOAT <other> <element> 0.25 -> $"),
    ),
    Table(
        "timed-hash",
        COUNTS,
        (f"HSETEX <key> EX {{random:1000-9999}} {FIELD} <value>",),
        "HLEN <key>",
        reads=(
            HGET,
            *(
                f"{name} <key> {FIELD} -> *1"
                for name in ("HTTL", "HPTTL", "HEXPIRETIME", "HPEXPIRETIME")
            ),
        ),
        writes=(
            f"HSETEX <key> EX 3600 {FIELD} <value> -> :1",
            f"HGETEX <key> EX 3600 {FIELD} -> *1",
            f"HEXPIRE <key> {{random:1000-9999}} {FIELD} -> *1",
            f"HPEXPIRE <key> 3600000 {FIELD} -> *1",
            f"HEXPIREAT <key> {IN_2100} {FIELD} -> *1",
            f"HPEXPIREAT <key> {IN_2100_MS} {FIELD} -> *1",
            f"HPERSIST <key> {FIELD} -> *1; HEXPIRE <key> 3600 {FIELD} -> *1",
        ),
        whole_reads=(HGETALL, *READ_WHOLE),
        whole_writes=WRITE_WHOLE,
    ),
    Table(
        "queue",
        COUNTS,
        ("RPUSH <key> <element>",),
        "LLEN <key>",
        writes=(
            QUEUE,
            "RPUSH <key> <value> -> :; LPOP <key> -> $16",
            f"lpush+rpop-10: LPUSH <key> {'<value> ' * 10}-> :; RPOP <key> 10 -> *10",
            "LPUSHX <key> <value> -> :; BRPOP <key> 0 -> *2",
            "RPUSHX <key> <value> -> :; BLPOP <key> 0 -> *2",
            f"{PUSH}; LMPOP 1 <key> RIGHT -> *2",
            f"{PUSH}; BLMPOP 0 1 <key> RIGHT -> *2",
            f"{PUSH}; LTRIM <key> 0 -2 -> +OK",
            "LMOVE <key> <spare> LEFT RIGHT -> $16; BLMOVE <spare> <key> LEFT RIGHT 0 -> $16",
            "RPOPLPUSH <key> <key> -> $16",
            "BRPOPLPUSH <key> <key> 0 -> $16",
            "LSET <key> <index> <value> -> +OK",
        ),
        main=("lpush+rpop",),
    ),
    Table(
        "list",
        COUNTS,
        ("RPUSH <key> <element>", "RPUSH <other> 1{random:0-99999999}"),
        "LLEN <key>",
        reads=(
            "LLEN <key> -> :<n>",
            "LINDEX <key> <index> -> $16",
            "lrange-10: LRANGE <key> 0 9 -> *<ten>",
            "lrange-middle: LRANGE <key> <half> <half> -> *1",
        ),
        whole_reads=(
            LRANGE,
            f"LPOS <key> {MIDDLE} -> :<half>",
            f"LPOS <key> {MIDDLE} RANK -1 COUNT 0 -> *1",
            "SORT_RO <other> -> *<n>",
            "SORT <other> ALPHA DESC LIMIT 0 10 -> *<ten>",
            "SORT <other> BY absent:* GET # -> *<n>",
            *READ_WHOLE,
        ),
        whole_writes=(
            f"LINSERT <key> BEFORE {MIDDLE} <new> -> :; LREM <key> 1 <new> -> :1",
            "lpush+lrem-all: LPUSH <key> <new> -> :; LREM <key> 0 <new> -> :1",
            "SORT <other> STORE out -> :<n>",
            *WRITE_WHOLE,
        ),
        main=("lrange-all",),
    ),
    Table(
        "list",
        LARGE_ELEMENTS,
        ("RPUSH <key> <value>",),
        "LLEN <key>",
        reads=("LINDEX <key> <index> -> $<size>",),
        writes=(QUEUE, "RPOPLPUSH <key> <key> -> $<size>"),
        whole_reads=(LRANGE, *READ_WHOLE),
    ),
    Table(
        "set",
        COUNTS,
        (*SET, "SADD <other> <shifted>"),
        "SCARD <key>",
        reads=(
            "SISMEMBER <key> <element> -> :1",
            f"SMISMEMBER <key> {'<anyelement> ' * 10}-> *10",
            "SCARD <key> -> :<n>",
            "SRANDMEMBER <key> -> $16",
            "srandmember-10: SRANDMEMBER <key> 10 -> *<ten>",
            "SSCAN <key> 0 COUNT 100 -> *2",
        ),
        writes=(
            "SADD <key> <new> -> :1; SREM <key> <new> -> :1",
            "SMOVE <key> <spare> <element> -> :1; SMOVE <spare> <key> <element> -> :1",
        ),
        whole_reads=(
            SMEMBERS,
            "srandmember-half: SRANDMEMBER <key> <half> -> *<half>",
            "SORT <key> ALPHA -> *<n>",
            *SET_READS,
            *READ_WHOLE,
        ),
        whole_writes=(*SET_WRITES, *WRITE_WHOLE),
        main=("sismember", "sadd+srem"),
    ),
    Table(
        "pool",
        COUNTS,
        SET,
        "SCARD <key>",
        writes=(
            "SADD <key> <new> -> :1; SPOP <key> -> $16",
            "sadd+spop-3: SADD <key> a<new> b<new> c<new> -> :3; SPOP <key> 3 -> *3",
        ),
    ),
    Table(
        "set-of-integers",
        COUNTS,
        ("SADD <key> <number>", "SADD <other> <shiftednumber>"),
        "SCARD <key>",
        reads=("SISMEMBER <key> <number> -> :1",),
        writes=("SREM <key> <number> -> :1; SADD <key> <number> -> :1",),
        whole_reads=(SMEMBERS, *SET_READS, *READ_WHOLE),
        whole_writes=(*SET_WRITES, *WRITE_WHOLE),
    ),
)
