"""Runs a primary and a replica under mixed load, and checks what must hold after any time."""

import argparse
import contextlib
import os
import statistics
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from random import Random

from soak import load, records
from support.server import Server
from support.waiting import wait_until

MB = 1 << 20
_MAXMEMORY = 32 * MB
# In a shorter run, the warm-up is not over before the end.
_SHORTEST_FOR_MEMORY = 60
_RESTARTS = 4


class Activities(contextlib.AbstractContextManager):
    """Runs each generator on a thread of its own. The first failure is raised here."""

    def __init__(self, *generators):
        self._ending = threading.Event()
        self._threads = ThreadPoolExecutor(len(generators))
        self._outcomes = [self._threads.submit(self._follow, each) for each in generators]

    def check(self):
        for outcome in self._outcomes:
            if outcome.done():
                outcome.result()

    def __exit__(self, *_):
        self._ending.set()
        self._threads.shutdown()
        self.check()

    def _follow(self, generator):
        with contextlib.closing(generator):
            while not self._ending.wait(next(generator)):
                pass


def check_flat(name, sizes):
    """The first quarter is the warm-up. Medians pass over snapshots and syncs."""
    quarter = len(sizes) // 4
    early, late = statistics.median(sizes[quarter:][:quarter]), statistics.median(sizes[-quarter:])
    figures = f"{name}: {early / MB:.1f} MB resident after the warm-up, {late / MB:.1f} at the end"
    assert late <= early * 1.05, figures
    print(figures)


def _resident(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        with open(f"/proc/{pid}/statm") as figures:
            return int(figures.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


def _descriptors(server):
    return len(os.listdir(f"/proc/{server.process.pid}/fd"))


def _data_memory(client):
    info = client.info()
    return int(info["used_memory"]) - int(info["mem_not_counted_for_evict"])


def _check_nothing_is_left(client, at_start):
    """Eviction hides a leak that counts as data: the size stays, and ever fewer keys fit."""
    client.pipeline([["FEED.DROP", records.TIMEOUTS], ["FEED.DROP", records.CHANGES]])
    client.pipeline([["FLUSHALL", "SYNC"], ["SCRIPT", "FLUSH", "SYNC"]])
    with contextlib.suppress(TimeoutError):
        wait_until(lambda: _data_memory(client) <= at_start + MB)
    left = _data_memory(client) - at_start
    figure = f"primary: {left / MB:.2f} MB more in use than at the start, once emptied"
    assert left <= MB, figure
    print(figure)


def _await_sync(primary, replica):
    """With writes, expiry and trimming paused, the two must come to hold the same."""
    with primary.connect() as leader, replica.connect() as follower:
        leader("CLIENT", "PAUSE", 600_000, "WRITE")

        def is_level():
            return (
                follower.info()["master_link_status"] == "up"
                and follower.info()["master_repl_offset"] == leader.info()["master_repl_offset"]
            )

        wait_until(is_level, "the replica to catch up")
        for question in (["DBSIZE"], ["FUNCTION", "LIST", "WITHCODE"]):
            assert follower(*question) == leader(*question), f"the replica differs in {question}"
        # A digest leaves out overdue keys, and one may fall due between the two.
        wait_until(lambda: follower("DEBUG", "DIGEST") == leader("DEBUG", "DIGEST"), "equal data")
        leader("CLIENT", "UNPAUSE")


def _apply_load(primary, replica, seconds):
    """Gives the resident sizes of each process, and the ledger."""
    ledger = records.Ledger()
    sizes = defaultdict(list)
    with contextlib.ExitStack() as clients:

        def connect():
            return clients.enter_context(primary.connect())

        workers = Activities(
            *(
                records.worker(connect(), Random(feed + name), ledger, feed, name)
                for feed in ledger.seqs
                for name in ("ann", "bob")
            )
        )
        with workers:
            with Activities(
                records.shop(connect(), Random(1), ledger),
                load.cache(connect(), Random(2)),
                load.scripts(connect(), Random(3)),
                load.subscriber(primary),
                load.visitors(primary, Random(4)),
                load.upkeep(connect(), min(seconds / 4, 10)),
                load.mishaps(primary, replica, max(seconds / 16, 1), _RESTARTS),
            ) as others:
                end = time.monotonic() + seconds
                while time.monotonic() < end:
                    workers.check()
                    others.check()
                    for server in (primary, replica):
                        sizes[server.process.pid].append(_resident(server.process.pid))
                    time.sleep(0.25)
            client = connect()
            wait_until(lambda: not client("KEYS", "user:*"), "the last change to a user")
            with contextlib.suppress(TimeoutError):
                wait_until(lambda: workers.check() or not ledger.unaccounted(client))
            assert not (lost := ledger.unaccounted(client)), f"lost: {lost}"
    return sizes, ledger


def soak(start_server, seconds, flags=()):
    flags = ["--enable-debug-command", "yes", "--repl-diskless-sync-delay", 0, *flags]
    primary = start_server(
        *["--maxmemory", _MAXMEMORY, "--maxmemory-policy", "allkeys-lru"],
        *["--notify-keyspace-events", "KEA", "--repl-backlog-size", "2mb", *flags],
    )
    replica = start_server("--replicaof", *primary.address, "--repl-backlog-size", "2mb", *flags)
    client = primary.connect()
    records.create_feeds(client)
    _await_sync(primary, replica)
    at_rest = {server: _descriptors(server) for server in (primary, replica)}
    at_start = _data_memory(client)
    load.fill(client, _MAXMEMORY)

    sizes, ledger = _apply_load(primary, replica, seconds)
    _await_sync(primary, replica)
    for name, server in (("primary", primary), ("replica", replica)):
        wait_until(lambda: _descriptors(server) <= at_rest[server], f"the {name}'s files to close")
        if seconds >= _SHORTEST_FOR_MEMORY:
            check_flat(name, sizes[server.process.pid])

    info = client.info()
    counts = {"expired orders": ledger.expired, "paid orders": ledger.paid}
    counts["records of changes"] = ledger.seqs[records.CHANGES].complete_to
    for field in ("evicted_keys", "aof_rewrites", "sync_full", "total_connections_received"):
        counts[field] = int(info[field])
    print(", ".join(f"{name} {count:,}" for name, count in counts.items()))
    assert all(counts.values()), "a part of the load has not happened"
    assert info["aof_last_bgrewrite_status"] == info["rdb_last_bgsave_status"] == "ok"
    _check_nothing_is_left(client, at_start)


def _is_flag(word):
    return word.startswith("--") and word != "--help"


def main():
    usage = "./dev soak [minutes] [flags for both servers]"
    parser = argparse.ArgumentParser(usage=usage, description=__doc__)
    parser.add_argument("minutes", type=float, nargs="?", default=20)
    first_flag = next((i for i, word in enumerate(sys.argv) if _is_flag(word)), len(sys.argv))
    minutes = parser.parse_args(sys.argv[1:first_flag]).minutes
    with contextlib.ExitStack() as servers:

        def start_server(*flags):
            return servers.enter_context(Server(*flags))

        soak(start_server, minutes * 60, sys.argv[first_flag:])
    print("No record was lost, and the replica is equal.")


if __name__ == "__main__":
    main()
