"""Tests that go past the rows of docs/limits.md.

Those here run on a server whose memory and CPU time are capped, so a refusal that comes late kills
it. A new row needs an entry in REFUSED or ELSEWHERE, under the words that the row starts with.
"""

import contextlib
import json
import re
import resource
import struct
from typing import NamedTuple

import pytest

from http_port.web import Web
from replication.links import FakePrimary
from support.paths import ROOT, program
from support.resp import Error, encode
from support.server import free_port, run_keybell
from support.waiting import wait_until

KB = 1 << 10
MB = 1 << 20
MEMORY = 400 * MB
CPU_SECONDS = 20


class Past(NamedTuple):
    """The last request is refused with `cause`. One in bytes is sent as it is."""

    requests: list
    cause: str
    flags: tuple = ()


def error(cause, *requests, flags=()):
    return Past(list(requests), cause, flags)


def script(cause, code, flags=()):
    return error(cause, ["EVAL", code, 0], flags=flags)


def repeat(count, call):
    """Many commands as one request, which gives the first error."""
    return ["EVAL", f"for i = 1, {count} do redis.call({call}) end", 0]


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
    "nesting in a script": [
        script("too complex", "return ('a'):rep(2000):find(('a?'):rep(2000))"),
        script("stack overflow", "local function f() return 1 + f() end return f()"),
        script("stack overflow", "local function f() return ('a'):gsub('a', f) end return f()"),
    ],
    "the values of one `unpack`": [script("too many results", "return unpack({}, 1, 8001)")],
    "a library": [
        error("timeout", ["FUNCTION", "LOAD", "#!lua name=l\nwhile true do end"]),
    ],
}

# Files past their limit, as the text of the file and the flags that name it.
STOPPED = {
    "`databases`": [("between 1 and 16384", "databases 16385", ["file"])],
    "an ACL file": [("longer than", "", ["--aclfile", "/dev/zero"])],
    "URLs in": [("at most 16 URLs", "cluster-etcd" + " http://127.0.0.1:1" * 17, ["file"])],
    "a config file": [
        ("longer than", "include /dev/zero", ["file"]),
        ("16 deep", "include file", ["file"]),
        ("1000 files", "include /dev/null\n" * 1001, ["file"]),
    ],
}

# A file under tests/, and the name of a test in it.
ELSEWHERE = {
    "uncollected replies before": "test_acl.py a_client_holds_little_before_it_logs_in",
    "`ACL LOG`": "unit/acl_test.cc TheLogGroupsForAMinuteAndCutsLongNames",
    "one client's uncollected": "test_connections.py leaves_large_replies_uncollected_is_paused",
    "clients": "test_connections.py a_client_over_maxclients_is_told",
    "TLS handshakes": "test_tls.py stalled_handshakes_give_way_and_time_out",
    "an HTTP request's": "http_port/test_protocol.py a_bad_request_gets_one_answer",
    "HTTP connections": "http_port/test_protocol.py connections_past_the_limit_are_refused",
    "event streams": "http_port/test_protocol.py maxclients_limits_streams",
    "an HTTP client": "http_port/test_protocol.py silent_and_stalled_clients_are_closed",
    "unread HTTP output": "http_port/test_events.py a_slow_reader_costs_no_memory",
    "feeds and groups in `/metrics`": "http_port/test_metrics.py the_feeds_in_a_scrape_are_bounded",
    "feeds and groups in the console": "test_limits.py the_console_lists_only_some_feeds",
    "the buffers of all": "test_connections.py past_the_limit_for_all_clients",
    "keys tracked": "unit/tracking_test.cc TheTableKeepsToItsLimit",
    "a log line": "unit/log_test.cc LimitsEachCallSiteAndCountsWhatItLeftOut",
    "codes in": "unit/statistics_test.cc ErrorCodesAreBounded",
    "`SLOWLOG`": "test_administration.py slowlog_shortens_and_forgets",
    "spikes of": "unit/statistics_test.cc LatencyKeepsTheWorstSpikeOfEachSecond",
    "nesting in `cmsgpack.pack`": "test_limits.py what_is_past_these_limits_is_cut",
    "a Bloom filter's error rate": "test_limits.py what_is_past_these_limits_is_cut",
    "records that one stream trim": "test_limits.py what_is_past_these_limits_is_cut",
    "the text of an error": "test_limits.py what_is_past_these_limits_is_cut",
    "a snapshot's unwritten": "unit/snapshot_test.cc ASlowDiskPausesTheWalkAndThenTheWriters",
    "keys in a row": "test_limits.py a_search_for_a_key_to_evict_gives_up_and_goes_on",
    "the changes that a replica": "replication/test_primary.py are_cut_at_the_limit",
    "a command or transaction from": "replication/test_replica.py too_large_a_transaction",
    "snapshots on disk": "replication/test_primary.py keep_only_three_snapshots_on_disk",
    "a line of a primary's": "test_limits.py an_endless_line_from_a_primary_ends_the_link",
    "a log's manifest": "test_limits.py too_large_a_manifest_stops_start_up",
    "a string in a snapshot": "test_limits.py a_payload_cannot_claim_what_it_does_not_bring",
    "a value that expands": "test_limits.py a_payload_cannot_claim_what_it_does_not_bring",
    "a field's deadline in either": "test_limits.py a_restored_deadline_is_lowered",
    "cached scripts": "unit/script_test.cc ThatOnlyEvalBroughtLeaveTheCacheFirst",
    "etcd's silence": "cluster/test_etcd.py a_member_that_hangs_is_left",
    "an answer of etcd": "unit/etcd_test.cc AreRefusedIfTheyAreNotHttpOrTooLarge",
    "transactions that wait": "unit/etcd_test.cc FailsWhatFindsNoRoomOrWaitsTooLong",
    "a cluster's feeds": "cluster/test_feeds.py the_definitions_have_a_limit_together",
    "the keys that a rebalance": "cluster/test_rebalance_faults.py a_full_target_refuses",
    "messages that wait for": "cluster/test_message_links.py a_node_that_does_not_read_is_closed",
    "silence on a link": "cluster/test_message_links.py its_link_is_given_up",
}

# No test goes past these.
UNTESTED = [
    "`DEBUG SLEEP`",
    "one batch of a rebalance",
    "a move that waits",
    "messages that a replica has yet",
]


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


@pytest.fixture(scope="module")
def capped():
    """Options for a process."""
    if re.search(rb"__[at]san_init", program("keybell").read_bytes()):
        pytest.skip("a sanitizer needs more address space than the cap")
    return {"preexec_fn": cap}


@pytest.fixture
def start(start_server, capped):
    """Its servers are killed in the end, since a stop may need more than the cap has left."""
    quiet = ["--save", "", "--appendfsync", "no", "--auto-aof-rewrite-percentage", 0]
    with contextlib.ExitStack() as kills:

        def start_capped(*flags):
            server = start_server(*quiet, *flags, **capped)
            kills.callback(server.kill)
            return server

        yield start_capped


def cases(table):
    return [
        pytest.param(case, id=f"{row} {number}")
        for row, each in table.items()
        for number, case in enumerate(each, 1)
    ]


def test_each_row_is_accounted_for():
    rows = re.findall(r"^\| (?!what \||---)(.+?) \|", (ROOT / "docs/limits.md").read_text(), re.M)
    known = sorted([*REFUSED, *STOPPED, *ELSEWHERE, *UNTESTED], key=len, reverse=True)
    # A row belongs to the longest entry that it starts with, and no two rows share one.
    owners = [next(filter(row.startswith, known), row) for row in rows]
    assert sorted(owners) == sorted(known)
    for file, name in map(str.split, ELSEWHERE.values()):
        assert re.search(rf"^(def test_|TEST).*{name}", (ROOT / "tests" / file).read_text(), re.M)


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


@pytest.mark.parametrize("case", cases(STOPPED))
def test_a_file_past_a_limit_stops_start_up(tmp_path, capped, case):
    cause, text, words = case
    (tmp_path / "file").write_text(text)
    outcome = run_keybell(*words, "--port", 0, "--unixsocket", "socket", cwd=tmp_path, **capped)
    assert outcome.returncode == 1 and cause in outcome.stdout + outcome.stderr


def test_too_large_a_manifest_stops_start_up(tmp_path, capped):
    (tmp_path / "appendonlydir").mkdir()
    with (tmp_path / "appendonlydir/appendonly.aof.manifest").open("wb") as manifest:
        manifest.truncate(2 * MEMORY)
    outcome = run_keybell("--port", 0, "--unixsocket", "socket", cwd=tmp_path, **capped)
    assert outcome.returncode == 1 and "too large for a manifest" in outcome.stdout + outcome.stderr


def test_what_is_past_these_limits_is_cut(start):
    client = start().connect()
    nested = "local t = {} for i = 1, 99 do t = {t} end return cmsgpack.pack(t)"
    assert client("EVAL", nested, 0) == b"\x91" * 16 + b"\xc0"

    assert MB < len(client.call("EVAL", "error(('x'):rep(2^25))", 0)) < MB + KB

    client.pipeline([["BF.RESERVE", "asked", 0.9, 1000], ["BF.RESERVE", "most", 0.25, 1000]])
    assert client("DUMP", "asked") == client("DUMP", "most")

    client(*repeat(12_000, "'XADD', 's', '*', 'f', i"))
    assert [client("XTRIM", "s", "MAXLEN", "~", 0) for _ in range(2)] == [10_000, 2000]


def length(number):
    return b"\x81" + struct.pack(">Q", number)


def payload(body, version=11):
    """A checksum of zero is none."""
    return body + struct.pack("<HQ", version, 0)


def test_a_payload_cannot_claim_what_it_does_not_bring(start):
    client = start().connect()
    assert "Bad data" in client.call("RESTORE", "k", 0, payload(b"\0" + length(2**32)))

    # In LZF: one byte, and then a million times the 264 before.
    packed = b"\0x" + b"\xe0\xff\0" * MB
    expanding = b"\0\xc3" + length(len(packed)) + length(1 + 264 * MB) + packed
    assert "expands beyond" in client.call("RESTORE", "k", 0, payload(expanding))


def test_a_restored_deadline_is_lowered(start):
    client = start().connect()
    valkeys_hash = b"\x16\x01\x01f\x01v" + struct.pack("<q", 2**60)
    client("RESTORE", "k", 0, payload(valkeys_hash, version=80))
    assert client("HPEXPIRETIME", "k", "FIELDS", 1, "f") == [2**48 - 1]


def test_a_search_for_a_key_to_evict_gives_up_and_goes_on(start):
    client = start("--maxmemory-policy", "allkeys-random").connect()
    client("FEED.CREATE", "f", "MATCH", "order:*", "EVENT", "expired")
    client(*repeat(20_000, "'SET', 'order:' .. i, 1, 'EX', 1000"))
    client("SET", "cached", 1)
    client("CONFIG", "SET", "maxmemory", 1)

    def is_found():
        assert client.call("SET", "k", 1).startswith("OOM")
        return client("EXISTS", "cached") == 0

    wait_until(is_found)
    assert client.info()["evicted_keys"] == "1"


def test_a_set_that_is_named_many_times_takes_its_memory_once(start):
    client = start().connect()
    client("SADD", "s", b"a" * MB, b"b" * MB)
    client("SADD", "larger", *range(10))
    keys = ["s"] * 250
    assert client("ZUNIONSTORE", "d", len(keys), *keys) == 2
    assert client("ZCOUNT", "d", 250, 250) == 2
    assert client("ZDIFFSTORE", "d", 1 + len(keys), "larger", *keys) == 10


def test_an_endless_line_from_a_primary_ends_the_link(start):
    with contextlib.closing(FakePrimary()) as primary:
        client = start("--replicaof", *primary.address).connect()
        primary.accept()
        primary.send_raw(b"+" * 4 * KB)
        wait_until(lambda: "does not speak" in client.info().get("master_link_error", ""))
        primary.accept()


def test_the_console_lists_only_some_feeds(start):
    port = free_port()
    web = Web(start("--http-port", port), port)
    groups = [word for i in range(21) for word in ("GROUP", i)]
    web.client.pipeline(["FEED.CREATE", i, "MATCH", f"k{i}", *groups] for i in range(101))
    with web.opened:
        figures = json.loads(web.get("/console/figures").text)
    assert (figures["feedCount"], len(figures["feeds"])) == (101, 100)
    assert {(feed["groupCount"], len(feed["groups"])) for feed in figures["feeds"]} == {(21, 20)}
