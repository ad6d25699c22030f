"""The memory limit as the kernel and a cache's user see it. `pytest -rP` shows the figures."""

import re
import subprocess
from pathlib import Path

import pytest

from support.paths import LOAD
from support.resp import encode
from support.waiting import wait_until

MB = 1 << 20
LIMIT = 128 * MB


def load(server, requests, *commands, connections=4, pipeline=64):
    flags = ["--port", server.port, "--connections", connections]
    flags += ["--requests", requests * len(commands), "--pipeline", pipeline * len(commands)]
    for command in commands:
        flags += ["--command", command]
    done = subprocess.run([LOAD, "traffic", *map(str, flags)], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr


def kernel_figure(server, name):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(rf"{name}:\s*(\d+) kB", status)[1]) * 1024


@pytest.fixture
def start_measured(start_server):
    def start(*flags):
        server = start_server("--appendonly", "no", "--save", "", *flags)
        if not server.connect().info()["mem_allocator"].startswith("jemalloc"):
            pytest.skip("a sanitizer's allocator holds on to memory")
        return server

    return start


def strings(size):
    return size + 32, f"SET s{size}:{{random:0-99999999}} {{bytes:{size}}}"


def elements(command, size):
    """About 20 elements to a key, at first. They arrive in turn, so that keys share pages."""
    keys = LIMIT // (size + 32) // 20
    key = f"{command.split()[0]}{size}:{{random:0-{keys}}}"
    return size + 32, command.format(key=key, element=f"{{random:0-99999999}}{{bytes:{size}}}")


def shifting(command):
    return [elements(command, size) for size in (100, 300, 900, 150)]


CHURN = {
    "strings": [strings(size) for size in (60, 250, 1000, 3000, 17_000, 300_000, 120)],
    "hashes": shifting("HSET {key} {element} v"),
    "sets": shifting("SADD {key} {element}"),
    "sorted sets": shifting("ZADD {key} 1 {element}"),
    "lists": shifting("RPUSH {key} {element}"),
    "streams": shifting("XADD {key} * f {element}"),
}


@pytest.mark.parametrize("kind", CHURN)
@pytest.mark.needs_release_build
def test_resident_memory_stays_near_the_limit_as_sizes_shift(start_measured, kind):
    # Random eviction is the worst case: it leaves a few blocks in every page.
    server = start_measured("--maxmemory", LIMIT, "--maxmemory-policy", "allkeys-random")
    for size, command in CHURN[kind]:
        load(server, LIMIT * 5 // 4 // size, command, pipeline=min(64, MB // size))
    info = server.connect().info()
    peak = kernel_figure(server, "VmHWM")
    print(f"peak of {peak / MB:.0f} MB, {peak / LIMIT:.2f} times the limit")
    assert int(info["evicted_keys"]) > 0
    assert int(info["used_memory"]) > 0.95 * LIMIT
    assert peak <= 1.25 * LIMIT + 32 * MB


@pytest.mark.parametrize("activedefrag", ["yes", "no"])
@pytest.mark.needs_release_build
def test_an_idle_server_gives_back_what_deletions_leave(start_measured, activedefrag):
    server = start_measured("--activedefrag", activedefrag)
    client = server.connect()
    load(server, 200_000, "SET {next:0-199999} {bytes:500}", connections=1)
    full = kernel_figure(server, "VmRSS")
    load(server, 400_000, "DEL {random:0-199999}", connections=1)
    if activedefrag == "yes":
        wait_until(lambda: kernel_figure(server, "VmRSS") < full / 3, "memory to be given back")
    else:
        assert client.info()["active_defrag_hits"] == "0"
        client("FLUSHALL", "ASYNC")
        wait_until(lambda: kernel_figure(server, "VmRSS") < full / 4, "memory to be given back")


@pytest.mark.parametrize("policy", ["allkeys-lru", "allkeys-lfu"])
@pytest.mark.needs_release_build
def test_the_hit_rate_is_at_least_that_of_redis(start_server, policy):
    def hit_rate(name):
        flags = ["--maxmemory", "16mb", "--maxmemory-policy", policy, "--appendonly", "no"]
        server = start_server(*flags, name=name)
        read_through = ["GET key:{zipf:1-1000000}", "SET key:{same} {bytes:200} NX"]
        load(server, 1_000_000, *read_through, connections=1)
        info = server.connect().info("stats")
        assert int(info["evicted_keys"]) > 100_000
        return 1 - int(info["keyspace_misses"]) / 1_000_000

    ours, theirs = hit_rate("keybell"), hit_rate("redis")
    print(f"hit rate of {ours:.4f}; Redis has {theirs:.4f}")
    assert ours >= theirs


@pytest.fixture
def nearly_full(start_server):
    """A server whose keys leave 1 MB of its limit. None of them may have gone in the end."""
    server = start_server("--maxmemory-policy", "allkeys-lru")
    client = server.connect()
    client.pipeline(["SET", key, "v" * 1000] for key in range(2000))
    client("CONFIG", "SET", "maxmemory", int(client.info()["used_memory"]) + MB)
    yield server
    assert client("SET", "one more", "v") == "OK"
    assert (client("DBSIZE"), client.info()["evicted_keys"]) == (2001, "0")


def test_output_for_a_subscriber_evicts_nothing(nearly_full):
    subscriber, client = nearly_full.connect(), nearly_full.connect()
    subscriber("SUBSCRIBE", "news")
    for _ in range(400):
        assert client("PUBLISH", "news", "m" * 100_000) == 1
    assert int(client.info()["mem_not_counted_for_evict"]) > 20 * MB


@pytest.mark.parametrize(
    "words", [["SET", "k", "v" * 20 * MB], ["DEL", *["k"] * 3 * MB]], ids=["long", "many words"]
)
def test_an_unfinished_request_evicts_nothing(nearly_full, words):
    sender, client = nearly_full.connect(), nearly_full.connect()
    request = encode(words)
    received = int(client.info()["total_net_input_bytes"])
    sender.send_raw(request[:-1])
    wait_until(lambda: int(client.info()["total_net_input_bytes"]) > received + len(request))
    sender.send_raw(request[-1:])
    reply = sender.read()
    assert reply.startswith("OOM") if words[0] == "SET" else reply == 0


@pytest.mark.parametrize("size", [1000, 300_000])
@pytest.mark.needs_release_build
def test_a_snapshot_does_not_empty_the_cache(start_server, size):
    server = start_server("--maxmemory", "32mb", "--maxmemory-policy", "allkeys-lru")
    load(server, 40 * MB // size, f"SET {{next:0-99999}} {{bytes:{size}}}", pipeline=4)
    client = server.connect()
    keys = client("DBSIZE")
    writes = [["SET", f"new{i}", "v" * size] for i in range(10)]
    *_, left = client.pipeline([["BGSAVE"], *writes, ["DBSIZE"]])
    assert left > 0.95 * keys


def test_keys_flushed_during_a_snapshot_cause_no_refusal(start_server):
    client = start_server("--maxmemory", "8mb").connect()
    assert client.pipeline(["SET", i, "v" * 1000] for i in range(9000))[-1].startswith("OOM")
    assert client.pipeline([["BGSAVE"], ["FLUSHDB"], ["SET", "k", "v" * 2000]])[-1] == "OK"


@pytest.mark.needs_release_build
def test_lowering_the_limit_evicts_while_clients_are_served(start_server):
    server = start_server("--maxmemory-policy", "allkeys-lru", "--appendonly", "no")
    load(server, 500_000, "SET {next:0-499999} {bytes:100}", connections=1)
    client = server.connect()
    # BLPOP lets the eviction begin, and the commands behind it need no round trip.
    start = [["CONFIG", "SET", "maxmemory", "8mb"], ["BLPOP", "nothing", 0.002]]
    *_, written, left = client.pipeline([*start, ["SET", "k", "v"], ["DBSIZE"]])
    assert written == "OK" and left > 8 * MB / 128
    wait_until(lambda: client("DBSIZE") < 8 * MB / 128)


def test_a_write_does_not_evict_for_the_buckets_of_a_table_that_shrinks(start_measured):
    server = start_measured("--maxmemory-policy", "allkeys-random")
    client = server.connect()
    # The table shrinks at 131,072 keys, into 2 MB of new buckets: as much as 50,000 keys take.
    load(server, 270_000, "SET {next:0-269999} v", connections=1)
    load(server, 138_800, "DEL {next:0-269999}", connections=1)
    client("CONFIG", "SET", "maxmemory", client.info("memory")["used_memory"])
    value = "v" * 1000
    rounds = [words for n in range(2000) for words in (["SET", f"k{n}", value], ["DBSIZE"])]
    sizes = client.pipeline(rounds)[1::2]
    assert sizes[-1] < 131_072
    assert max(before - after for before, after in zip(sizes, sizes[1:])) < 10_000
