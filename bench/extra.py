"""Rows without a target, for finding gaps on inputs that nothing was tuned to."""

from bench.feeds import WITHOUT_LOG
from bench.workload import Cost, Fill, Round, Row

COUNT = 200_000
ANY = "{random:0-199999}"
EACH = "{next:0-199999}"
VALUE = "{bytes:64}"
# A thousand small collections. The two counts share no factor, so each gets all 21 members.
SMALL = "small:{random:0-999}"
EACH_SMALL = "small:{next:0-999}"
MEMBER = "{next:10-30}"
SMALL_MEMBERS = 21_000
POINT = "13.{random:0-99999} 52.{random:0-99999}"

STRINGS = Fill(f"SET key:{EACH} {VALUE}", COUNT)
SMALL_HASHES = Fill(f"HSET {EACH_SMALL} field{MEMBER} {{bytes:16}}", SMALL_MEMBERS)
LARGE_HASH = Fill(f"HSET large field{EACH} {VALUE}", COUNT)
SMALL_LISTS = Fill(f"RPUSH {EACH_SMALL} {{bytes:16}}", SMALL_MEMBERS)
LARGE_LIST = Fill(f"RPUSH large {VALUE}", COUNT)
SMALL_SETS = Fill(f"SADD {EACH_SMALL} member{MEMBER}", SMALL_MEMBERS)
SMALL_SORTED_SETS = Fill(f"ZADD {EACH_SMALL} {{random:0-999}}.5 member{MEMBER}", SMALL_MEMBERS)
LARGE_SORTED_SET = Fill(f"ZADD large {EACH} member{{same}}", COUNT)
STREAM = Fill(f"XADD stream 1{EACH}-0 key key:{{same}} value {VALUE}", COUNT)


def row(name: str, title: str, commands: Round, *fills: Fill) -> Row:
    return Row(name, title, Cost(commands), fills)


def heavy(name: str, title: str, commands: Round, *fills: Fill) -> Row:
    """For long commands, of which fewer in flight keep the server busy."""
    return Row(name, title, Cost(commands, connections=4, pipeline=16), fills)


def get_and_set(size: int, keys: int) -> tuple[Round, Fill]:
    key, value = f"key:{{random:0-{keys - 1}}}", f"{{bytes:{size}}}"
    fill = Fill(f"SET key:{{next:0-{keys - 1}}} {value}", keys)
    return Round(f"GET {key} -> ${size}", f"SET {key} {value} -> +OK"), fill


GET_AND_SET, _ = get_and_set(64, COUNT)
SET = Round(f"SET key:{ANY} {VALUE} -> +OK")

EXTRA = (
    row("mget", "MGET of 10 keys", Round("MGET" + f" key:{ANY}" * 10 + " -> *10"), STRINGS),
    row("mset", "MSET of 10 keys", Round("MSET" + f" key:{ANY} {VALUE}" * 10 + " -> +OK"), STRINGS),
    row("value-16", "GET and SET, 16 B", *get_and_set(16, COUNT)),
    row("value-4k", "GET and SET, 4 kB", *get_and_set(4096, 20_000)),
    heavy("value-1m", "GET and SET, 1 MB", *get_and_set(1 << 20, 100)),
    row(
        "zipf",
        "GET and SET, Zipf keys",
        Round("GET key:{zipf:0-199999} -> $64", f"SET key:{{zipf:0-199999}} {VALUE} -> +OK"),
        STRINGS,
    ),
    Row("resp3", "GET and SET, RESP3", Cost(GET_AND_SET, resp3=True), (STRINGS,)),
    Row("unix", "GET and SET, Unix socket", Cost(GET_AND_SET, unix_socket=True), (STRINGS,)),
    Row("one-client", "GET and SET, one connection", Cost(GET_AND_SET, 1, 2), (STRINGS,)),
    row("miss", "GET of absent keys", Round(f"GET absent:{ANY} -> $-1"), STRINGS),
    Row(
        "insert",
        "SET of new keys",
        Cost(Round(f"SET key:{{next:0-999999}} {VALUE} -> +OK"), requests=1_000_000),
    ),
    Row(
        "append",
        "APPEND to 1,000 strings",
        Cost(Round(f"APPEND {SMALL} {{bytes:16}} -> :"), requests=500_000),
    ),
    row("del", "SET and DEL", Round(f"SET key:{ANY} {VALUE} -> +OK", f"DEL key:{ANY} -> :0|:1")),
    row(
        "expire",
        "EXPIRE at random times and TTL",
        Round(f"EXPIRE key:{ANY} {{random:1000-9999}} -> :1", f"TTL key:{ANY} -> :"),
        STRINGS,
    ),
    heavy("scan", "SCAN, COUNT 100", Round("SCAN {random:10000-99999} COUNT 100 -> *2"), STRINGS),
    row("hgetall", "HGETALL, 21 fields", Round(f"HGETALL {SMALL} -> *42"), SMALL_HASHES),
    row(
        "hash-large",
        "HSET and HGET, 200,000 fields",
        Round(f"HSET large field{ANY} {VALUE} -> :0", f"HGET large field{ANY} -> $64"),
        LARGE_HASH,
    ),
    row("lrange", "LRANGE, all of 21", Round(f"LRANGE {SMALL} 0 -1 -> *21"), SMALL_LISTS),
    heavy(
        "lrange-large",
        "LRANGE, 100 from the middle of 200,000",
        Round("LRANGE large {random:1000-1999}00 {same}99 -> *100"),
        LARGE_LIST,
    ),
    row("smembers", "SMEMBERS, 21 members", Round(f"SMEMBERS {SMALL} -> *21"), SMALL_SETS),
    row("sinter", "SINTER, 21 members each", Round(f"SINTER {SMALL} {SMALL} -> *21"), SMALL_SETS),
    heavy(
        "sinter-large",
        "SINTER, 10,000 members each",
        Round("SINTER left right -> *1000"),
        Fill("SADD left member{next:10000-19999}", 10_000),
        Fill("SADD right member{next:19000-28999}", 10_000),
    ),
    row(
        "zrange",
        "ZRANGE WITHSCORES, all of 21",
        Round(f"ZRANGE {SMALL} 0 -1 WITHSCORES -> *42"),
        SMALL_SORTED_SETS,
    ),
    row(
        "zincrby",
        "ZINCRBY, 21 members",
        Round(f"ZINCRBY {SMALL} 1.5 member{{random:10-30}} -> $"),
        SMALL_SORTED_SETS,
    ),
    heavy(
        "zrange-large",
        "ZRANGE BYSCORE, 100 of 200,000",
        Round("ZRANGE large {random:0-1999}00 {same}99 BYSCORE -> *100"),
        LARGE_SORTED_SET,
    ),
    row(
        "zpopmin",
        "ZADD and ZPOPMIN, 200,000 members",
        Round("ZADD large {next:200000-99999999} job{same} -> :1", "ZPOPMIN large -> *2"),
        LARGE_SORTED_SET,
    ),
    row(
        "xrange",
        "XRANGE, 10 of 200,000",
        Round("XRANGE stream 1{random:0-199000} + COUNT 10 -> *10"),
        STREAM,
    ),
    row(
        "xreadgroup",
        "XADD and XREADGROUP NOACK",
        Round(
            f"XADD stream MAXLEN ~ 100000 * value {VALUE} -> $",
            "XREADGROUP GROUP workers worker COUNT 1 NOACK STREAMS stream > -> *1",
        ),
        Fill("XGROUP CREATE stream workers $ MKSTREAM"),
    ),
    Row(
        "feeds-1000",
        "SET beside 1,000 feeds, none matching (peers: SET)",
        Cost(SET),
        (STRINGS, Fill("FEED.CREATE feed{next:0-999} MATCH tenant{same}:* VALUES NEW", 1000)),
        WITHOUT_LOG,
        for_peers=row("set", "SET", SET, STRINGS),
    ),
    row("pfadd", "PFADD, dense", Round("PFADD visitors {random:0-99999999} -> :0|:1")),
    row("pfadd-sparse", "PFADD, sparse", Round(f"PFADD {SMALL} {{random:0-99}} -> :0|:1")),
    row(
        "setbit",
        "SETBIT and GETBIT, 12 MB",
        Round(
            "SETBIT bits {random:10000000-99999999} 1 -> :0|:1",
            "GETBIT bits {random:10000000-99999999} -> :0|:1",
        ),
        Fill("SETBIT bits 99999999 1"),
    ),
    heavy(
        "bitcount",
        "BITCOUNT, 1 MB",
        Round("BITCOUNT bits -> :4000000"),
        Fill("SET bits {bytes:1000000}"),
    ),
    row(
        "geosearch",
        "GEOSEARCH, 21 places",
        Round(f"GEOSEARCH {SMALL} FROMLONLAT {POINT} BYRADIUS 200 km ASC -> *21"),
        Fill(f"GEOADD {EACH_SMALL} {POINT} place{MEMBER}", SMALL_MEMBERS),
    ),
    heavy(
        "geosearch-large",
        "GEOSEARCH within 1 km, 200,000 places",
        Round(f"GEOSEARCH large FROMLONLAT {POINT} BYRADIUS 1 km ASC COUNT 10 -> *"),
        Fill(f"GEOADD large {POINT} place{EACH}", COUNT),
    ),
)
