"""Requests that are refused. Under the cap, a refusal that comes late kills the server."""

from typing import NamedTuple

import pytest

from limits.cases import cases, repeat
from support.cap import CPU_SECONDS, KB, MB
from support.resp import Error, encode


class Past(NamedTuple):
    """The last request is refused with `cause`. One in bytes is sent as it is."""

    requests: list
    cause: str
    flags: tuple = ()


def error(cause, *requests, flags=()):
    return Past(list(requests), cause, flags)


def script(cause, code, flags=()):
    return error(cause, ["EVAL", code, 0], flags=flags)


def copies(setup, make):
    """Copies of a value, until they would fill the memory."""
    return error("OOM", *setup, *(make(f"copy{i}") for i in range(30)))


LARGE = ["SETRANGE", "large", 40 * MB, "x"]
LARGE_SET = [["ZADD", "z", i, b"%d" % i * MB] for i in range(10, 20)]
LOCKED = ("--requirepass", "secret")
SMALL_STRINGS = ("--proto-max-bulk-len", "1mb")
SMALL_REQUESTS = ("--client-query-buffer-limit", "1mb")
SMALL_LUA = ("--lua-memory-limit", "8mb")
MANY = "local s, t = ('x'):rep(2^20), {} for i = 1, 7000 do t[i] = s end "
CLOSED = "the connection was closed"

REFUSED = {
    "a key, an argument": [
        error("invalid bulk length", b"*1\r\n$536870913\r\n"),
        error("maximum allowed size", ["SETRANGE", "k", 512 * MB, "x"]),
    ],
    "words in a request": [error("invalid multibulk length", b"*134217729\r\n")],
    "an inline command": [error("too big inline", b"x" * (64 * KB + 1))],
    "a request before `AUTH`": [
        error("unauthenticated multibulk", b"*11\r\n", flags=LOCKED),
        error("unauthenticated bulk", b"*1\r\n$16385\r\n", flags=LOCKED),
    ],
    "a user's passwords": [
        error("10000", ["ACL", "SETUSER", "u", *(rule % i for i in range(10_001))])
        for rule in (">%d", "(~%d)", "+select|%d", "~%d", "&%d")
    ],
    "users that": [error("100000 users", *(["ACL", "SETUSER", i] for i in range(100_000)))],
    "a password from": [error("4096", ["ACL", "GENPASS", 4097])],
    "one client's requests": [
        error(CLOSED, ["ECHO", b"x" * 2 * MB], flags=SMALL_REQUESTS),
        error(CLOSED, ["WATCH", *range(6000)], flags=SMALL_REQUESTS),
    ],
    "one client's waiting output": [
        error(CLOSED, ["SET", "k", "x" * 10_000], ["MGET", *["k"] * 100_000]),
        *(
            error(CLOSED, *requests, flags=("--client-output-buffer-limit", "normal 1mb 0 0"))
            for requests in (
                [["RPUSH", "l", *range(100_000)], ["SORT", "l", *["GET", "#"] * 50_000]],
                [
                    repeat(20_000, "'XADD', 's', '*', 'f', i"),
                    ["XREAD", "STREAMS", *["s"] * 50_000, *[0] * 50_000],
                ],
                [
                    repeat(20_000, "'XADD', 's', '*', 'f', i"),
                    ["XGROUP", "CREATE", "s", "g", 0],
                    ["XREADGROUP", "GROUP", "g", "c", "STREAMS", *["s"] * 50_000, ">"]
                    + [0] * 49_999,
                ],
            )
        ),
    ],
    "a client's name": [
        error("1024", ["CLIENT", *words, "x" * (KB + 1)])
        for words in (["SETNAME"], ["SETINFO", "lib-name"], ["SETINFO", "lib-ver"])
    ],
    "a pattern": [
        error("131072 bytes", ["KEYS", "*" + "x" * 128 * KB]),
        error("1024 characters", ["KEYS", f"*{'?' * 1025}*"]),
    ],
    "stars in": [error("64 stars", ["PSUBSCRIBE", "a*" * 65])],
    "one client's subscriptions": [
        error("subscriptions would pass", ["SUBSCRIBE", *range(5000)], flags=SMALL_REQUESTS),
        error("subscriptions would pass", ["PSUBSCRIBE", *["?" * 100_000] * 110]),
        error(
            "subscriptions would pass",
            *(["PSUBSCRIBE", f"{i}{'?' * 1000}"] for i in range(11)),
            flags=SMALL_REQUESTS,
        ),
    ],
    "one client's `BCAST`": [
        error(
            "client-query-buffer-limit",
            ["CLIENT", "TRACKING", "ON", "BCAST"]
            + [word for i in range(5000) for word in ("PREFIX", f"{i}:")],
            flags=SMALL_REQUESTS,
        )
    ],
    "a negative count": [
        error("out of range", ["SADD", "k", "a"], ["SRANDMEMBER", "k", -10_000_001]),
        error("proto-max-bulk-len", ["HSET", "k", "f" * MB, 1], ["HRANDFIELD", "k", -(10**7)]),
    ],
    "the strings of `LCS`": [
        error("proto-max-bulk-len", ["SET", "k", "x" * 11_600], ["LCS", "k", "k"])
    ],
    "`latency-tracking-info": [
        error("at most 100", ["CONFIG", "SET", "latency-tracking-info-percentiles", "1 " * 101])
    ],
    "`maxmemory-samples`": [error("1 and 64", ["CONFIG", "SET", "maxmemory-samples", 65])],
    "the text of `CLIENT LIST`": [
        error("proto-max", ["CLIENT", "LIST", "ID", *[1, 2, 3] * 9999], flags=SMALL_STRINGS)
    ],
    "nesting in `cjson`": [
        script("nested", "return cjson.decode(('['):rep(1001))"),
        script("nested", "cjson.decode_max_depth(1e9) return cjson.decode(('['):rep(1e6))"),
        script("stack overflow", "return cmsgpack.unpack(('\\145'):rep(1e6))"),
    ],
    "the result of `SORT": [
        error(
            "OOM",
            ["SET", "k", "x" * MB],
            ["RPUSH", "l", *["k"] * 10_000],
            ["SORT", "l", "BY", "nosort", "GET", "*", "STORE", "d"],
        )
    ],
    "the result of `COPY`": [
        copies([LARGE], lambda key: ["COPY", "large", key]),
        copies([LARGE], lambda key: ["BITOP", "NOT", key, "large"]),
        copies(LARGE_SET, lambda key: ["ZUNIONSTORE", key, 1, "z"]),
    ],
    "the value of a `DUMP`": [error("OOM", ["SETRANGE", "k", 150 * MB, "x"], ["DUMP", "k"])],
    "the text of a fraction": [
        error("not a valid float", ["INCRBYFLOAT", "k", "1." + "0" * 5 * KB]),
        error("Invalid stream ID", ["XADD", "s", "1-" + "0" * 126, "f", "v"]),
    ],
    "a bit's offset": [error("bit offset", ["SETBIT", "k", 8 * 512 * MB, 1])],
    "a new Bloom filter": [
        error("capacity", ["BF.RESERVE", "k", 0.01, 2**30 + 1]),
        error("expansion", ["BF.RESERVE", "k", 0.01, 10, "EXPANSION", 32_769]),
    ],
    "a Bloom filter, or": [error("Insufficient memory", ["BF.RESERVE", "k", 0.01, 2**28])],
    "a hash field's deadline": [
        error("expire time", ["HSET", "k", "f", 1], ["HPEXPIREAT", "k", 2**46, "FIELDS", 1, "f"])
    ],
    "feeds": [
        error("10000 feeds", *(["FEED.CREATE", i, "MATCH", f"k{i}"] for i in range(10_001))),
        error("1024 bytes", ["FEED.CREATE", "f" * (KB + 1)]),
        *(
            error("1000", ["FEED.CREATE", "f", *(word for i in range(1001) for word in (name, i))])
            for name in ("MATCH", "GROUP")
        ),
    ],
    "a stream that becomes": [
        error("too high", ["XADD", "f", f"{2**62 + 1}-0", "seq", 1], ["FEED.CREATE", "f"]),
        error(
            "too high",
            ["XADD", "f", "1-0", "seq", 1],
            ["XSETID", "f", "1-0", "ENTRIESADDED", 2**62 + 1],
            ["FEED.CREATE", "f"],
        ),
    ],
    "a feed's `RETAIN`": [error("whole seconds", ["FEED.CREATE", "f", "RETAIN", 2**32])],
    "a feed's records": [
        error(
            "FEEDFULL",
            ["FEED.CREATE", "f", "GROUP", "g", "VALUES", "NEW", "MAXBYTES", "1mb"],
            *[["SET", "k", "x" * 100_000]] * 15,
        )
    ],
    "the values in one record": [error("MAXVALUE", ["FEED.CREATE", "f", "MAXVALUE", "513mb"])],
    "the host of": [
        error("host", ["REPLICAOF", "h" * 256, 1]),
        error("ip-address", ["REPLCONF", "ip-address", "h" * 256]),
    ],
    "a value, or the writes": [
        error("OOM", ["SETRANGE", "k", 500 * MB, "x"]),
        error("OOM", ["SET", "k", "x" * 11 * MB], flags=("--maxmemory", "10mb")),
    ],
    "Lua's memory": [
        script("not enough memory", "local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(1e5 + i) end"),
        script("memory", "local t = {} for i = 1, 40 do t = {t, t} end return t", SMALL_LUA),
        script("not enough memory", MANY + "return t", SMALL_LUA),
    ],
    "the arguments of one of a script's": [
        script("lua-memory-limit", MANY + "return redis.call('RPUSH', 'l', unpack(t))"),
        script("OOM", MANY + "return redis.call('RPUSH', 'l', unpack(t, 1, 900))"),
        script("OOM", MANY + "for i = 1, 1e9 do redis.call('SET', 'k', s) end"),
    ],
    "captures in": [
        script("too many captures", "return ('a'):find(('()'):rep(33))"),
        script("32", "return struct.pack('i33', 1)"),
    ],
    "a directive of": [
        script("too long", "return ('%100d'):format(1)"),
        script("too long", "return ('%.100f'):format(1)"),
        script("repeated flags", "return ('%------d'):format(1)"),
    ],
    "nesting in a script": [
        script("stack limit", "local t = {} for i = 1, 1001 do t = {t} end return t"),
        script("too complex", "return ('a'):rep(2000):find(('a?'):rep(2000))"),
        script("stack overflow", "local function f() return 1 + f() end return f()"),
        script("stack overflow", "local function f() return ('a'):gsub('a', f) end return f()"),
    ],
    "the values of one `unpack`": [script("too many results", "return unpack({}, 1, 8001)")],
    "a library": [
        error("timeout", ["FUNCTION", "LOAD", "#!lua name=l\nwhile true do end"]),
    ],
}


@pytest.mark.parametrize("past", cases(REFUSED))
def test_a_request_past_a_limit_is_refused(start, past):
    server = start(*past.flags)
    client = server.connect(timeout=6 * CPU_SECONDS)
    *before, last = past.requests
    for first in range(0, len(before), 1000):
        client.pipeline(before[first:][:1000])
    try:
        client.send_raw(last if isinstance(last, bytes) else encode(last))
        reply = client.read()
    except (EOFError, ConnectionError):
        reply = Error(CLOSED)
    assert isinstance(reply, Error) and past.cause in reply, str(reply)[:300]
    assert server.connect().call("PING") in ("PONG", "NOAUTH Authentication required.")


@pytest.mark.limit("the result of `COPY`")
def test_a_set_that_is_named_many_times_takes_its_memory_once(start):
    client = start().connect()
    client("SADD", "s", b"a" * MB, b"b" * MB)
    client("SADD", "larger", *range(10))
    keys = ["s"] * 250
    assert client("ZUNIONSTORE", "d", len(keys), *keys) == 2
    assert client("ZCOUNT", "d", 250, 250) == 2
    assert client("ZDIFFSTORE", "d", 1 + len(keys), "larger", *keys) == 10


@pytest.mark.limit("the result of `COPY`")
def test_every_copy_that_was_allowed_can_be_edited(start):
    client = start().connect()
    client("SETRANGE", "large", 20 * MB, "x")
    made = client.pipeline(["COPY", "large", i] for i in range(60)).count(1)
    assert 0 < made < 60
    assert client.pipeline(["SETBIT", i, 0, 1] for i in range(made)) == [0] * made
