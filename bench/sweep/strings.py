"""Strings, bitmaps, sketches and the commands that take a key of any type."""

from bench.sweep.table import COUNTS, KB, ONE, VALUES, Size, Table
from bench.workload import Fill

STRINGS = ("SET <key> <value>",)
REFILL = "SET <key> <value> -> +OK"
IN_2100, IN_2100_MS = 4_102_444_800, 4_102_444_800_000

# For keys of every type.
READ_WHOLE = ("DUMP <key> -> $",)
WRITE_WHOLE = (
    "COPY <key> <spare> -> :1; DEL <spare> -> :1",
    "RESTORE out 0 <payload> REPLACE -> +OK",
)

TABLES = (
    Table(
        "string",
        VALUES,
        STRINGS,
        "STRLEN <key>",
        reads=(
            "GET <key> -> $<size>",
            "GETRANGE <key> 4 -5 -> $",
            "STRLEN <key> -> :<size>",
            "DIGEST <key> -> $16",
            "ECHO <value> -> $<size>",
            "BITCOUNT <key> -> :",
            *READ_WHOLE,
        ),
        writes=(
            REFILL,
            f"GET <key> -> $<size>; {REFILL}",
            "GETSET <key> <value> -> $<size>",
            "SET <key> <value> IFEQ <value> -> +OK",
            f"GETDEL <key> -> $<size>; {REFILL}",
            "DEL <key> -> :1; APPEND <key> <value> -> :<size>",
            "SETRANGE <key> 0 <value> -> :<size>",
            *WRITE_WHOLE,
        ),
        main=("get", "set"),
    ),
    Table(
        "key",
        VALUES[:1],
        STRINGS,
        "STRLEN <key>",
        reads=(
            "get-absent: GET absent:<key> -> $-1",
            "mget-1: MGET <key> -> *1",
            f"mget-10: MGET {'<anykey> ' * 10}-> *10",
            f"mget-100: MGET {'<anykey> ' * 100}-> *100",
            "SUBSTR <key> 4 11 -> $8",
            "EXISTS <key> -> :1",
            "TOUCH <key> -> :1",
            "TYPE <key> -> +string",
            "OBJECT ENCODING <key> -> $",
            "MEMORY USAGE <key> -> :",
            "RANDOMKEY -> $12",
            "DBSIZE -> :",
            "SCAN {random:10000-99999} COUNT 100 -> *2",
            "WATCH <key> -> +OK; UNWATCH -> +OK",
        ),
        writes=(
            "mset-1: MSET <key> <value> -> +OK",
            f"mset-10: MSET {'<anykey> <value> ' * 10}-> +OK",
            f"mset-100: MSET {'<anykey> <value> ' * 100}-> +OK",
            "SET <key> <value> XX GET -> $16",
            "SETNX <spare> <value> -> :1; UNLINK <spare> -> :1",
            "MSETNX <spare> <value> <other> <value> -> :1; DEL <spare> <other> -> :2",
            f"DELEX <key> IFEQ <value> -> :1; {REFILL}",
            "RENAME <key> <spare> -> +OK; RENAME <spare> <key> -> +OK",
            "RENAMENX <key> <spare> -> :1; RENAMENX <spare> <key> -> :1",
            "MOVE <key> 1 -> :1; SELECT 1 -> +OK; MOVE <key> 0 -> :1; SELECT 0 -> +OK",
            "SWAPDB 1 2 -> +OK",
        ),
        main=("mget-10", "mset-10"),
    ),
    Table(
        "growing",
        ONE,
        writes=(f"append+del: {'APPEND <spare> <value> -> :; ' * 31}DEL <spare> -> :1",),
    ),
    Table(
        "beside-1000-feeds",
        VALUES[:1],
        STRINGS,
        writes=(REFILL,),
        feeds=(Fill("FEED.CREATE feed{next:0-999} MATCH tenant{same}:* VALUES NEW", 1000),),
    ),
    Table(
        "counter",
        VALUES[:1],
        ("SET <key> 1000",),
        writes=(
            "INCR <key> -> :",
            "DECR <key> -> :",
            "INCRBY <key> 25 -> :",
            "DECRBY <key> 25 -> :",
            "INCREX <key> BYINT 2 UBOUND 1000000 EX 3600 -> *2",
        ),
        main=("incr",),
    ),
    Table("float", VALUES[:1], ("SET <key> 10.5",), writes=("INCRBYFLOAT <key> 0.25 -> $",)),
    Table(
        "deadline",
        VALUES[:1],
        ("SET <key> <value> EX 3600",),
        "STRLEN <key>",
        reads=[f"{name} <key> -> :" for name in ("TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME")],
        writes=(
            "SET <key> <value> EX 3600 -> +OK",
            "SETEX <key> 3600 <value> -> +OK",
            "PSETEX <key> 3600000 <value> -> +OK",
            "MSETEX 2 <anykey> <value> <anykey> <value> EX 3600 -> :1",
            "GETEX <key> EX 3600 -> $16",
            "EXPIRE <key> {random:1000-9999} -> :1",
            "PEXPIRE <key> {random:1000000-9999999} -> :1",
            f"EXPIREAT <key> {IN_2100} -> :1",
            f"PEXPIREAT <key> {IN_2100_MS} -> :1",
            "PERSIST <key> -> :1; EXPIRE <key> 3600 -> :1",
        ),
        main=("set-ex",),
    ),
    Table(
        "keyspace",
        [Size(size.elements, 1) for size in COUNTS],
        ("SET <element> <value>",),
        whole_reads=(
            "KEYS * -> *<n>",
            "keys-pattern: KEYS *:<last> -> *1",
            "SCAN 0 MATCH *:<last> COUNT <2n> -> *2",
        ),
    ),
    Table(
        "empty",
        ONE,
        writes=(f"{REFILL}; FLUSHDB -> +OK", f"{REFILL}; FLUSHALL -> +OK"),
    ),
    Table(
        "bitmap",
        VALUES,
        ("SETBIT <key> <lastbit> 1", "SET <other> <value>"),
        "STRLEN <key>",
        reads=(
            "GETBIT <other> <bit> -> :0|:1",
            "BITPOS <key> 1 -> :<lastbit>",
            "BITCOUNT <other> 3 -3 BIT -> :",
            "BITFIELD_RO <other> GET u8 <bit> -> *1",
        ),
        writes=(
            "SETBIT <other> <bit> {random:0-1} -> :0|:1",
            "BITFIELD <other> INCRBY u8 <bit> 1 -> *1",
            "BITOP AND out <key> <other> -> :<size>",
            "BITOP XOR out <key> <other> <anykey> -> :<size>",
            "BITOP NOT out <other> -> :<size>",
            "BITOP ONE out <key> <other> <anykey> -> :<size>",
        ),
    ),
    Table(
        "two-strings",
        (Size(1, 1000), Size(1, 100, 100)),
        (*STRINGS, "SET <other> <unlike>"),
        reads=("LCS <key> <other> -> $", "LCS <key> <other> LEN -> :"),
    ),
    Table(
        "two-strings",
        (Size(1, 100, KB),),
        (*STRINGS, "SET <other> <unlike>"),
        whole_reads=("LCS <key> <other> IDX -> *4", "LCS <key> <other> LEN -> :"),
    ),
    Table(
        "hyperloglog",
        COUNTS,
        ("PFADD <key> <element>", "PFADD <other> <shifted>"),
        "PFCOUNT <key>",
        reads=("PFCOUNT <key> -> :", "pfcount-two: PFCOUNT <key> <other> -> :"),
        writes=(
            "PFADD <key> <element> -> :0",
            "PFMERGE <spare> <key> <other> -> +OK; DEL <spare> -> :1",
            "pfadd+pfcount: COPY <key> <spare> -> :1; PFADD <spare> <new> -> :0|:1; "
            "PFCOUNT <spare> -> :; DEL <spare> -> :1",
        ),
    ),
    Table(
        "bloom",
        COUNTS,
        ("BF.ADD <key> <element>",),
        "BF.CARD <key>",
        reads=(
            "BF.EXISTS <key> <element> -> :1",
            f"BF.MEXISTS <key> {'<anyelement> ' * 10}-> *10",
            "BF.CARD <key> -> :",
            "BF.INFO <key> -> *10",
        ),
        writes=(
            "BF.ADD <key> <element> -> :0",
            f"BF.MADD <key> {'<anyelement> ' * 10}-> *10",
            "BF.INSERT <key> ITEMS <element> -> *1",
            "BF.RESERVE <spare> 0.01 <n> -> +OK; DEL <spare> -> :1",
        ),
    ),
)
