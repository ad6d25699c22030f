"""Sorted sets, places and streams."""

from bench.sweep.strings import READ_WHOLE, WRITE_WHOLE
from bench.sweep.table import COUNTS, LARGE_ELEMENTS, Once, Table

ADD_BACK = "ZADD <key> <number> <element> -> :1"
ADD_LOWEST, ADD_HIGHEST = "ZADD <key> 1 <new> -> :1", "ZADD <key> 2000000000 <new> -> :1"

POINT = "13.{random:0-99999} 52.{random:0-99999}"
EVERYWHERE = f"FROMLONLAT {POINT} BYRADIUS 200 km"

STREAM = ("XADD <key> <number>-0 name <element> value <value>",)
STREAM_AND_WORKER = (
    *STREAM,
    Once("XGROUP CREATE <key> workers $"),
    Once("XGROUP CREATECONSUMER <key> workers worker"),
)
ENTRY = "name <new> value <value>"
ADD_ENTRY = f"XADD <key> <serial>-0 {ENTRY} -> $"
ADD_AND_TRIM = f"XADD <key> MAXLEN <n> * {ENTRY} -> $"
XRANGE = "xrange-all: XRANGE <key> - + -> *<n>"
READ_NEW = "XREADGROUP GROUP workers worker COUNT 1"
CLAIM = "XCLAIM <key> workers worker 0 <number>-0"

TABLES = (
    Table(
        "sorted-set",
        COUNTS,
        ("ZADD <key> <number> <element>", "ZADD <other> {random:0-99999}.25 <shifted>"),
        "ZCARD <key>",
        reads=(
            "ZSCORE <key> <element> -> $9|,",
            f"ZMSCORE <key> {'<anyelement> ' * 10}-> *10",
            "ZRANK <key> <element> -> :",
            "ZREVRANK <key> <element> WITHSCORE -> *2",
            "ZCARD <key> -> :<n>",
            "ZCOUNT <key> <number> +inf -> :",
            "zrange-10: ZRANGE <key> 0 9 WITHSCORES -> *<twenty>|*<ten>",
            "zrevrange-10: ZREVRANGE <key> 0 9 -> *<ten>",
            "ZRANGE <key> <number> +inf BYSCORE LIMIT 0 10 -> *",
            "ZRANGEBYSCORE <key> <number> +inf LIMIT 0 10 -> *",
            "ZREVRANGEBYSCORE <key> <number> -inf LIMIT 0 10 -> *",
            "ZRANDMEMBER <key> -> $16",
            "ZRANDMEMBER <key> 10 WITHSCORES -> *<twenty>",
            "ZSCAN <key> 0 COUNT 100 -> *2",
        ),
        writes=(
            f"ZREM <key> <element> -> :1; {ADD_BACK}",
            f"ZREMRANGEBYSCORE <key> <number> <number> -> :1; {ADD_BACK}",
            f"{ADD_LOWEST}; ZREMRANGEBYRANK <key> 0 0 -> :1",
            f"{ADD_LOWEST}; ZPOPMIN <key> -> *2",
            f"{ADD_HIGHEST}; ZPOPMAX <key> -> *2",
            f"{ADD_LOWEST}; BZPOPMIN <key> 0 -> *3",
            f"{ADD_HIGHEST}; BZPOPMAX <key> 0 -> *3",
            f"{ADD_LOWEST}; ZMPOP 1 <key> MIN -> *2",
            f"{ADD_HIGHEST}; BZMPOP 0 1 <key> MAX -> *2",
        ),
        whole_reads=(
            "zrange-all: ZRANGE <key> 0 -1 -> *<n>",
            "zrange-all-withscores: ZRANGE <other> 0 -1 WITHSCORES -> *<2n>",
            "ZINTER 2 <key> <other> -> *<shared>",
            "ZUNION 2 <key> <other> -> *<union>",
            "ZDIFF 2 <key> <other> -> *<half>",
            "ZINTERCARD 2 <key> <other> -> :<shared>",
            *READ_WHOLE,
        ),
        whole_writes=(
            "ZRANGESTORE out <key> 0 -1 -> :<n>",
            "ZINTERSTORE out 2 <key> <other> -> :<shared>",
            "ZUNIONSTORE out 2 <key> <other> WEIGHTS 2 3 -> :<union>",
            "ZDIFFSTORE out 2 <key> <other> -> :<half>",
            *WRITE_WHOLE,
        ),
        main=("zscore", "zrange-10"),
    ),
    Table(
        "leaderboard",
        COUNTS,
        ("ZADD <key> {random:100000-999999} <element>",),
        "ZCARD <key>",
        writes=(
            "ZADD <key> {random:100000-999999} <element> -> :0",
            "ZINCRBY <key> 1.5 <element> -> $",
        ),
        main=("zadd",),
    ),
    Table(
        "index",
        COUNTS,
        ("ZADD <key> 0 <element>",),
        "ZCARD <key>",
        reads=(
            "ZLEXCOUNT <key> [<element> + -> :",
            "ZRANGEBYLEX <key> [<element> + LIMIT 0 10 -> *",
            "ZREVRANGEBYLEX <key> [<element> - LIMIT 0 10 -> *",
        ),
        writes=("ZREMRANGEBYLEX <key> [<element> [<element> -> :1; ZADD <key> 0 <element> -> :1",),
    ),
    Table(
        "places",
        COUNTS,
        (f"GEOADD <key> {POINT} <element>",),
        "ZCARD <key>",
        reads=(
            "GEOPOS <key> <element> -> *1",
            "GEOHASH <key> <element> -> *1",
            "GEODIST <key> <anyelement> <anyelement> km -> $",
            f"GEOSEARCH <key> FROMLONLAT {POINT} BYRADIUS 1 km ASC COUNT 10 -> *",
            "GEOSEARCH <key> FROMMEMBER <element> BYBOX 1 1 km WITHCOORD WITHDIST -> *",
            f"GEORADIUS <key> {POINT} 1 km -> *",
            f"GEORADIUS_RO <key> {POINT} 1 km WITHDIST -> *",
            "GEORADIUSBYMEMBER <key> <element> 1 km -> *",
            "GEORADIUSBYMEMBER_RO <key> <element> 1 km WITHHASH -> *",
        ),
        writes=(f"GEOADD <key> {POINT} <element> -> :0",),
        whole_reads=(f"geosearch-all: GEOSEARCH <key> {EVERYWHERE} ASC -> *<n>",),
        whole_writes=(f"GEOSEARCHSTORE out <key> {EVERYWHERE} -> :<n>",),
    ),
    Table(
        "stream",
        COUNTS,
        (
            *STREAM,
            Once("XGROUP CREATE <key> workers 0"),
            Once("XREADGROUP GROUP workers worker STREAMS <key> >"),
        ),
        "XLEN <key>",
        reads=(
            "XLEN <key> -> :<n>",
            "XRANGE <key> <number> + COUNT 10 -> *",
            "XREVRANGE <key> + - COUNT 10 -> *<ten>",
            "XREAD COUNT 10 STREAMS <key> 0 -> *1|%1",
            "XINFO STREAM <key> -> *",
            "XINFO GROUPS <key> -> *1",
            "XINFO CONSUMERS <key> workers -> *1",
            "XPENDING <key> workers -> *4",
            "xpending-10: XPENDING <key> workers <number> + 10 -> *",
        ),
        writes=(
            "xreadgroup-history: XREADGROUP GROUP workers worker COUNT 10 STREAMS <key> 0 -> *1",
            f"{CLAIM} -> *1",
            "XAUTOCLAIM <key> workers worker 0 <number> COUNT 10 -> *3",
            f"XACK <key> workers <number>-0 -> :1; {CLAIM} FORCE JUSTID -> *1",
            f"XNACK <key> workers FAIL IDS 1 <number>-0 -> :1; {CLAIM} JUSTID -> *1",
            "XGROUP CREATE <key> <new> $ -> +OK; XGROUP DESTROY <key> <new> -> :1",
            "XSETID <key> 2000000000-0 -> +OK",
        ),
        whole_reads=(XRANGE, *READ_WHOLE),
        whole_writes=WRITE_WHOLE,
        main=("xread-count-streams",),
    ),
    Table(
        "log",
        COUNTS,
        STREAM,
        "XLEN <key>",
        writes=(ADD_AND_TRIM, f"XADD <key> * {ENTRY} -> $; XTRIM <key> MAXLEN <n> -> :1"),
        main=("xadd-maxlen",),
    ),
    Table(
        "jobs",
        COUNTS,
        STREAM_AND_WORKER,
        "XLEN <key>",
        writes=(
            f"{ADD_ENTRY}; XDEL <key> <serial>-0 -> :1",
            f"{ADD_ENTRY}; XDELEX <key> IDS 1 <serial>-0 -> *1",
            f"xadd+xreadgroup+xackdel: {ADD_ENTRY}; {READ_NEW} STREAMS <key> > -> *1; "
            "XACKDEL <key> workers IDS 1 <serial>-0 -> *1",
        ),
    ),
    Table(
        "tailed",
        COUNTS,
        STREAM_AND_WORKER,
        "XLEN <key>",
        writes=(f"xadd+xreadgroup: {ADD_AND_TRIM}; {READ_NEW} NOACK STREAMS <key> > -> *1",),
    ),
    Table("log", LARGE_ELEMENTS, STREAM, "XLEN <key>", (), (ADD_AND_TRIM,), (XRANGE,)),
)
