"""No single request empties a cache or exhausts the machine."""

import pytest

from support.resp import Error
from support.waiting import wait_until

KEYS = 500
MB = 1_000_000


@pytest.fixture
def start_cache(start_server):
    def start(policy="allkeys-lru"):
        flags = ["--maxmemory", "20mb", "--maxmemory-policy", policy]
        server = start_server("--appendonly", "no", "--save", "", *flags)
        client = server.connect()
        client.pipeline(["SET", f"k{i}", b"v" * 10_000, "EX", 1000] for i in range(KEYS))
        return server, client

    return start


@pytest.fixture
def cache(start_cache):
    return start_cache()[1]


def evicted(client):
    client("PING")  # a turn of the loop, in which any excess goes
    return int(client.info()["evicted_keys"])


def refused(reply, cause="OOM"):
    return isinstance(reply, Error) and cause in str(reply)


@pytest.mark.parametrize("copies", [190, 600, 1000])
def test_a_sort_result_above_the_limit_is_refused(cache, copies):
    cache("SET", "big", b"x" * 100_000)
    cache("RPUSH", "l", *["big"] * copies)
    cache("SET", "d", "old")
    sort = ["SORT", "l", "BY", "nosort", "GET", "*", "STORE", "d"]
    assert refused(cache.call(*sort))
    assert cache("GET", "d") == b"old"
    assert cache(*sort, "LIMIT", 0, 50) == 50
    assert evicted(cache) == 0


def test_a_payload_that_expands_past_the_limit_is_refused(cache, client):
    client("RPUSH", "l", *[b"x" * 100_000] * 300)
    assert refused(cache.call("RESTORE", "l", 0, client("DUMP", "l")))
    assert evicted(cache) == 0


def test_a_filter_counts_as_the_allocator_rounds_it(cache):
    assert refused(cache.call("BF.RESERVE", "b", 0.01, 13_000_000), "Insufficient memory")
    cache("BF.RESERVE", "b", 0.01, 5_000_000)
    assert evicted(cache) == 0


@pytest.mark.parametrize(
    ("add", "pick"),
    [
        (lambda text: ["SADD", "k", text], ["SRANDMEMBER"]),
        (lambda text: ["ZADD", "k", 1, text], ["ZRANDMEMBER"]),
        (lambda text: ["HSET", "k", text, "v"], ["HRANDFIELD"]),
        (lambda text: ["HSET", "k", text[:3], text], ["HRANDFIELD", "WITHVALUES"]),
    ],
)
def test_repeated_picks_are_held_to_the_longest_string(client, add, pick):
    name, *options = pick
    client("CONFIG", "SET", "proto-max-bulk-len", "4mb")
    client.pipeline(add(str(i)) for i in range(99))
    client(*add("x" * 100_000))
    assert refused(client.call(name, "k", -100_000, *options), "proto-max-bulk-len")
    assert len(client(name, "k", -500, *options)) == 500 * len(pick)


@pytest.mark.parametrize(
    "command",
    [
        lambda key: ["SETRANGE", key, 8 * MB, "x"],
        lambda key: ["BF.RESERVE", key, 0.01, 6 * MB],
    ],
)
def test_a_transaction_adds_no_more_than_the_limit(cache, command):
    replies = cache.pipeline([["MULTI"], *(command(f"a{i}") for i in range(8)), ["EXEC"]])[-1]
    assert [isinstance(reply, Error) for reply in replies] == [False] * 2 + [True] * 6
    assert evicted(cache) < KEYS
    assert cache("EXISTS", "a0", "a1") == 2


@pytest.mark.parametrize(
    "command",
    [
        lambda key: ["SETRANGE", key, 200_000, "x"],
        lambda key: ["COPY", "s", key],
        lambda key: ["BITOP", "NOT", key, "s"],
        lambda key: ["SUNIONSTORE", key, "set"],
        lambda key: ["ZUNIONSTORE", key, 1, "zset"],
        lambda key: ["ZRANGESTORE", key, "zset", 0, -1],
    ],
)
def test_small_results_add_up_in_a_transaction(cache, command):
    text = b"x" * 200_000
    cache.pipeline([["SET", "s", text], ["SADD", "set", text], ["ZADD", "zset", 1, text]])
    replies = cache.pipeline([["MULTI"], *(command(f"a{i}") for i in range(120)), ["EXEC"]])[-1]
    assert not any(refused(reply) for reply in replies[:60])
    assert all(refused(reply) for reply in replies[105:])


def test_volatile_keys_stay_if_they_cannot_make_room(start_cache):
    _, cache = start_cache("volatile-lru")
    cache("SETRANGE", "kept", 12 * MB, "x")
    assert refused(cache.call("SET", "b", b"x" * 10 * MB))
    assert refused(cache.call("SETRANGE", "b", 10 * MB, "x"))
    assert evicted(cache) == 0
    cache("SET", "b", b"x" * 4 * MB)
    assert 0 < evicted(cache) < KEYS


def test_volatile_keys_are_found_among_field_deadlines(start_cache):
    _, cache = start_cache("volatile-lru")
    cache.pipeline(["HSETEX", f"h{i}", "EX", 500, "FIELDS", 1, "f", "v"] for i in range(5000))
    cache("CONFIG", "SET", "maxmemory", 1)
    wait_until(lambda: evicted(cache) == KEYS)
    assert cache("DBSIZE") == 5000


def test_names_that_are_watched_or_awaited_evict_nothing(start_cache):
    server, cache = start_cache()
    watcher, waiter = server.connect(), server.connect()
    watcher("WATCH", b"x" * 25 * MB)
    waiter.send("BLPOP", *(f"{i:01000}" for i in range(20_000)), 0)
    wait_until(lambda: cache.info()["blocked_clients"] == "1")
    assert evicted(cache) == 0


def test_watched_names_are_held_to_the_query_buffer_limit(server, client):
    client("CONFIG", "SET", "client-query-buffer-limit", "1mb")
    for letter in "abc":
        client("UNWATCH")
        client("WATCH", letter * 400_000, letter * 400_000)
    client("WATCH", "d" * 400_000)
    with pytest.raises(EOFError):
        client("WATCH", "e" * 400_000)
    wait_until(lambda: server.connect().info()["total_watched_keys"] == "0")
