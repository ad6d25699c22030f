"""Payloads of every type and encoding move both ways between Keybell and its peers."""

import random

import pytest

from support.client import ReplyError
from support.resp import as_dict

LATER = 2**42
NOISE = random.Random(1).randbytes
INTEGERS = [sign * 2**bits + step for bits in range(63) for sign in (1, -1) for step in (-1, 0)]
# In a listpack, these lie on both sides of each size at which a prefix or a trailer widens.
SIZES = [0, 63, 64, 125, 126, 4095, 4096, *range(16376, 16381), *range(2097144, 2097149)]


def pairs(count, first, second):
    return [word.format(number) for number in range(count) for word in (first, second)]


def stream(records):
    return [
        *(["XADD", "k", f"{n // 3 + 1}-{n % 3}", f"f{n % 7 // 6}", n] for n in range(records)),
        ["XGROUP", "CREATE", "k", "idle", "$"],
        ["XGROUP", "CREATE", "k", "busy", 0],
        ["XGROUP", "CREATECONSUMER", "k", "busy", "new"],
        ["XREADGROUP", "GROUP", "busy", "ann", "COUNT", 2, "STREAMS", "k", ">"],
        ["XREADGROUP", "GROUP", "busy", "bob", "COUNT", records // 2, "STREAMS", "k", ">"],
        ["XDEL", "k", "1-0", "2-1"],
    ]


def timed_hash(count):
    return [
        ["HSET", "k", *pairs(count, "f{}", "v{}")],
        ["HPEXPIREAT", "k", LATER + 9, "FIELDS", 1, "f0"],
        ["HPEXPIREAT", "k", LATER, "FIELDS", 2, "f2", "f3"],
    ]


VALUES = {
    "empty string": [["SET", "k", ""]],
    "integer": [["SET", "k", -70000]],
    "compressible string": [["SET", "k", "abc" * 9000]],
    "huge string": [["SET", "k", NOISE(600_000)]],
    "short list": [["RPUSH", "k", "a", "", "007", 5]],
    "long list": [["RPUSH", "k", *INTEGERS, *(NOISE(size) for size in SIZES)]],
    "integer set": [["SADD", "k", *INTEGERS]],
    "narrow integer set": [["SADD", "k", *range(-256, 256)]],
    "list of many blocks": [["RPUSH", "k", *pairs(3000, "", "e{}"), *pairs(9, "{}", "x" * 70)]],
    "list of long elements": [["RPUSH", "k", *(NOISE(size) for size in range(100, 20_000, 500))]],
    "fullest packed set": [["SADD", "k", *pairs(64, "m{}", "{}")]],
    "short set": [["SADD", "k", "x", 3, 1, "y"], ["SREM", "k", "x"]],
    "large set": [["SADD", "k", *pairs(1500, "{}", "m{}")]],
    "short sorted set": [["ZADD", "k", 1, "b", 1, "a", "-inf", "c", 0.1, 7, 1e30, "e"]],
    "large sorted set": [["ZADD", "k", *pairs(1500, "{}.5", "m{}"), "inf", "z", 0.5, "a"]],
    "short hash": [["HSET", "k", "z", 1, "a", "", 5, "x"]],
    "large hash": [["HSET", "k", *pairs(1500, "f{}", "{}")]],
    "fullest packed hash": [["HSET", "k", *pairs(512, "f{}", "v{}")]],
    "widest packed hash": [["HSET", "k", *pairs(512, "f{:063}", "v{:063}")]],
    "short timed hash": timed_hash(5),
    "packed timed hash": timed_hash(100),
    "large timed hash": timed_hash(1500),
    "short stream": stream(8),
    "long stream": stream(700),
    "empty stream": [["XGROUP", "CREATE", "k", "g", "5-5", "MKSTREAM"]],
    "stream of every width": [
        *(["XADD", "k", f"1-{n}", "f", NOISE(size)] for n, size in enumerate(SIZES)),
        *(["XADD", "k", f"2-{n}", number, number] for n, number in enumerate(INTEGERS)),
        ["XADD", "k", f"{2**64 - 1}-{2**64 - 1}", "f", "v"],
    ],
}


def stream_contents(client):
    info = as_dict(client("XINFO", "STREAM", "k", "FULL", "COUNT", 0))
    groups = [as_dict(group) for group in info[b"groups"]]
    for group in groups:
        group.pop(b"nacked-count", None)  # Valkey has none
    names = [b"last-generated-id", b"max-deleted-entry-id", b"entries-added", b"entries"]
    return [info[name] for name in names], groups


def contents(client, ordered):
    arrange = list if ordered else sorted
    match client("TYPE", "k"):
        case "string":
            return client("GET", "k")
        case "list":
            return client("LRANGE", "k", 0, -1)
        case "set":
            return arrange(client("SMEMBERS", "k"))
        case "zset":
            members = client("ZRANGE", "k", 0, -1)
            return members, [float(score) for score in client("ZMSCORE", "k", *members)]
        case "hash":
            names = arrange(client("HKEYS", "k"))
            deadlines = client("HPEXPIRETIME", "k", "FIELDS", len(names), *names)
            return names, client("HMGET", "k", *names), deadlines
    return stream_contents(client)


@pytest.fixture
def connect(reused_server):
    def emptied(name):
        client = reused_server(name).connect()
        client("FLUSHALL")
        return client

    return emptied


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize(
    "route", ["keybell>redis", "redis>keybell", "keybell>valkey", "valkey>keybell"]
)
def test_a_value_arrives_whole(connect, route, value):
    source, target = map(connect, route.split(">"))
    for command in VALUES[value]:
        source(*command)
    if route == "keybell>valkey" and "timed" in value:
        with pytest.raises(ReplyError, match="version"):
            target("RESTORE", "k", 0, source("DUMP", "k"))
        return
    target("RESTORE", "k", 0, source("DUMP", "k"))
    ordered = value in ("integer set", "short set", "short hash") or "fullest" in value
    assert contents(target, ordered) == contents(source, ordered)


@pytest.fixture
def released(connect):
    """A Keybell with a stream from Redis in which two entries are released, and its contents."""
    redis, keybell = connect("redis"), connect("keybell")
    for command in stream(8):
        redis(*command)
    redis("XNACK", "k", "busy", "FAIL", "IDS", 2, "2-0", "1-1")
    keybell("RESTORE", "k", 0, redis("DUMP", "k"))
    return keybell, stream_contents(redis)


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_released_entries_survive_a_stay_with_a_peer(connect, released, peer):
    keybell, expected = released
    host = connect(peer)
    host("RESTORE", "k", 0, keybell("DUMP", "k"))
    keybell("RESTORE", "k", 0, host("DUMP", "k"), "REPLACE")
    assert stream_contents(keybell) == expected


def test_released_entries_keep_their_order(released):
    keybell, _ = released
    keybell("RESTORE", "k", 0, keybell("DUMP", "k"), "REPLACE")
    claim = ["GROUP", "busy", "cy", "COUNT", 2, "CLAIM", 10**6, "STREAMS", "k", ">"]
    assert [record[0] for record in keybell("XREADGROUP", *claim)[0][1]] == [b"2-0", b"1-1"]


def test_the_log_keeps_a_restored_key_and_its_deadline(connect, server):
    valkey = connect("valkey")
    valkey("RPUSH", "k", "a", "b")
    client = server.connect()
    client("RESTORE", "k", 10**6, valkey("DUMP", "k"))
    client("SET", "gone", "v")
    client("RESTORE", "gone", 1, valkey("DUMP", "k"), "REPLACE", "ABSTTL")
    deadline = client("PEXPIRETIME", "k")
    server.stop()
    server.start()

    client = server.connect()
    assert client("KEYS", "*") == [b"k"]
    assert client("LRANGE", "k", 0, -1) == [b"a", b"b"]
    assert client("PEXPIRETIME", "k") == deadline


@pytest.mark.parametrize(
    "command, cause",
    [
        (["ARSET", "k", 0, "x"], "an array"),
        (["XADD", "k", "IDMP", "producer", "message", "*", "f", "v"], "idempotent producers"),
    ],
)
def test_what_keybell_cannot_hold_is_named(connect, command, cause):
    redis, keybell = connect("redis"), connect("keybell")
    redis(*command)
    keybell("SET", "k", "old")
    with pytest.raises(ReplyError, match=cause):
        keybell("RESTORE", "k", 0, redis("DUMP", "k"), "REPLACE")
    assert keybell("GET", "k") == b"old"


def test_the_log_keeps_a_field_whose_deadline_only_valkey_would_take(connect, server):
    valkey = connect("valkey")
    valkey("HSET", "k", "n", 1)
    valkey("HPEXPIREAT", "k", 9 * 10**15, "FIELDS", 1, "n")
    client = server.connect()
    client("RESTORE", "k", 0, valkey("DUMP", "k"))
    client("HINCRBY", "k", "n", 1)
    server.stop()
    server.start()

    client = server.connect()
    assert client("HGET", "k", "n") == b"2"
    assert client("HPEXPIRETIME", "k", "FIELDS", 1, "n") == [2**48 - 1]
