"""Scripts, pub/sub, and the commands that ask about the server."""

import hashlib

from bench.sweep.table import ONE, VALUES, Table

# Every server has these before it is filled.
SCRIPTS = {
    "call": "return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))",
    "constant": "return 1",
    "loop": "local sum = 0 for i = 1, 1000 do sum = sum + i % 7 end return sum",
    "table": "local t = {} for i = 1, 100 do t[i] = 'item' .. i end table.sort(t) return t",
    "text": "local s = string.format('%s:%d', ARGV[1], 42):upper():gsub('[AEIOU]', '_') "
    "return #s + (s:find(':', 1, true))",
    "json": "local t = cjson.decode(cjson.encode({id = 17, name = ARGV[1], tags = {'a', 'b'}, "
    "price = 9.95})) return t.name",
    "msgpack": "return cmsgpack.unpack(cmsgpack.pack({id = 17, name = ARGV[1], 1, 2.5})).name",
    "calls": "for i = 1, 100 do redis.call('GET', KEYS[1]) end return 1",
}
LIBRARY = """#!lua name=sweep
redis.register_function('put', function(keys, args) return redis.call('SET', keys[1], args[1]) end)
redis.register_function{function_name = 'fetch', flags = {'no-writes'},
  callback = function(keys) return redis.call('GET', keys[1]) end}
"""
SHA = {name: hashlib.sha1(script.encode()).hexdigest() for name, script in SCRIPTS.items()}
# Spaces part a template's arguments.
GET_SCRIPT = "return\tredis.call('GET',KEYS[1])"

TABLES = (
    Table(
        "script",
        VALUES,
        ("SET <key> <value>",),
        "STRLEN <key>",
        reads=("FCALL_RO fetch 1 <key> -> $<size>", f"EVAL {GET_SCRIPT} 1 <key> -> $<size>"),
        writes=("FCALL put 1 <key> <value> -> +OK",),
    ),
    Table(
        "script",
        ONE,
        ("SET <key> <value>",),
        reads=(
            f"EVAL_RO {GET_SCRIPT} 1 <key> -> $16",
            f"EVALSHA_RO {SHA['call']} 1 <key> get -> $16",
            f"SCRIPT EXISTS {SHA['call']} -> *1",
            "FUNCTION LIST -> *1",
            *(
                f"evalsha-{name}: EVALSHA {SHA[name]} 1 <key> <value> -> :|$16|*100"
                for name in SCRIPTS
                if name != "call"
            ),
        ),
    ),
    Table(
        "server",
        ONE,
        ("ACL SETUSER worker on >secret ~* &* +@all",),
        reads=(
            "PING -> +PONG",
            "TIME -> *2",
            "SELECT 0 -> +OK",
            "HELLO 2 -> *",
            "auth-nopass: AUTH default anything -> +OK",
            "auth: AUTH worker secret -> +OK",
            "RESET -> +RESET",
            "MULTI -> +OK; EXEC -> *0",
            "MULTI -> +OK; DISCARD -> +OK",
            "PUBLISH <key> <value> -> :0",
            "SPUBLISH <key> <value> -> :0",
            "PUBSUB NUMSUB <key> -> *2",
            "SUBSCRIBE <key> -> *3; UNSUBSCRIBE <key> -> *3",
            "PSUBSCRIBE <key>* -> *3; PUNSUBSCRIBE <key>* -> *3",
            "SSUBSCRIBE <key> -> *3; SUNSUBSCRIBE <key> -> *3",
            "CLIENT SETNAME <key> -> +OK",
            "CLIENT INFO -> $",
            "CONFIG GET maxmemory -> *2",
            "COMMAND INFO get -> *1",
            "ACL WHOAMI -> $7",
            "ROLE -> *3",
            "LASTSAVE -> :",
            "WAIT 0 0 -> :0",
            "WAITAOF 0 0 0 -> *2",
            "SLOWLOG LEN -> :",
            "LATENCY LATEST -> *0",
            "INFO -> $",
        ),
    ),
)

# The commands that no row runs, and why.
EXCLUDED = {
    "they end the connection or the server, or take the connection over": "quit shutdown monitor",
    "the part `storage` measures what they start": "save bgsave bgrewriteaof",
    "the part `replication` measures what they start": "replicaof slaveof sync psync replconf "
    "failover",
    "they need a cluster": "cluster asking readonly readwrite",
    "no peer has them, and they only manage things": "feed.create feed.drop feed.info feed.list "
    "feed.partitions bf.scandump bf.loadchunk",
    "they do other work on each server": "debug lolwut module xcfgset xidmprecord",
}
