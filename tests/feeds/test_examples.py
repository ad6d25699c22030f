import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import sys

import pytest

from persistence.folders import run_all
from support.feeds import feed_info, is_drained
from support.paths import ROOT, require
from support.waiting import PATIENCE, wait_until


def python_example(name, server, *arguments):
    url = f"redis://127.0.0.1:{server.port}"
    return [sys.executable, ROOT / "examples" / name, *arguments, url]


def lines_printed_by(words):
    return subprocess.check_output(words, text=True, timeout=3 * PATIENCE).splitlines()


@contextlib.contextmanager
def running(words, **options):
    """Ends with kill -9."""
    with subprocess.Popen(words, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_order_timeouts_cancels_the_unpaid(server, client):
    for first in (1, 4):
        assert lines_printed_by(python_example("order_timeouts.py", server)) == [
            "bob paid in time",
            f"ann: order:{first} was cancelled",
            f"cem: order:{first + 2} was cancelled",
            "97 tickets left",
        ]
        assert is_drained(client, "timeouts")


@pytest.mark.parametrize("name", ["order_timeouts.py", "cluster_order_timeouts.py"])
def test_no_record_stops_the_workers(server, client, name):
    words = python_example(name, server) + (["0"] if name.startswith("cluster") else [])
    lines_printed_by(words)
    client("FLUSHDB")
    odd = {"order:text": "2 tickets", "order:bytes": b"\xff", "order:list": "[]"}
    run_all(client, [["SET", key, value, "PXAT", 1] for key, value in odd.items()])
    assert any("was cancelled" in line for line in lines_printed_by(words))
    assert sorted(client("KEYS", "unreadable:*")) == sorted(f"unreadable:{k}".encode() for k in odd)


def test_durable_pubsub_delivers_to_each_service_and_again_after_a_crash(server, client):
    lines = lines_printed_by(python_example("durable_pubsub.py", server))
    names = ["ann", "bob", "cem"]
    assert lines[:4] == ["mail crashed with ann", *(f"billing got {name}" for name in names)]
    assert sorted(lines[4:]) == [f"mail got {name}" for name in names]
    assert is_drained(client, "signups")


def test_write_behind_stores_each_change_once(server, client, tmp_path):
    words = python_example("write_behind.py", server, tmp_path / "bank.db")
    feed = "balance-changes"
    deposits = [["INCRBY", f"balance:{n % 3}", 1] for n in range(1200)]
    with running(words):
        wait_until(lambda: client("FEED.LIST"))
        run_all(client, [["SET", "balance:flushed", 1], ["FLUSHDB"], *deposits])
        wait_until(lambda: is_drained(client, feed))
        run_all(client, deposits)
    run_all(client, [["SET", "balance:0", 7], ["DEL", "balance:1"], ["SET", "other", 1]])

    # As if it had acknowledged nothing: all is delivered again, whether stored or not.
    wait_until(lambda: client.info("clients")["connected_clients"] == "1")
    client("XGROUP", "SETID", feed, "sqlite", 0)
    client("XREADGROUP", "GROUP", "sqlite", "writer", "STREAMS", feed, ">")
    with running(words):
        client("INCRBY", "balance:2", 5)
        wait_until(lambda: is_drained(client, feed))

    with contextlib.closing(sqlite3.connect(tmp_path / "bank.db")) as database:
        balances = dict(database.execute("SELECT * FROM balances"))
        ledger = database.execute("SELECT count(*) FROM ledger").fetchone()
    assert balances == {"balance:0": 7, "balance:2": 805}
    assert ledger == (2405,)


def test_write_behind_follows_every_kind_of_change_and_a_new_feed(server, client, tmp_path):
    feed = "balance-changes"
    first = [["SET", f"balance:{name}", 5] for name in "abcde"]
    second = [
        ["INCRBYFLOAT", "balance:a", 2.5],
        ["EXPIRE", "balance:a", 1000],
        ["RENAME", "balance:b", "balance:f"],
        ["MOVE", "balance:c", 1],
        ["PEXPIREAT", "balance:d", 1],
    ]
    for changes in first, second:
        with running(python_example("write_behind.py", server, tmp_path / "bank.db")):
            wait_until(lambda: client("FEED.LIST"))
            run_all(client, changes)
            wait_until(lambda: is_drained(client, feed))
        client("FEED.DROP", feed)
    with contextlib.closing(sqlite3.connect(tmp_path / "bank.db")) as database:
        balances = dict(database.execute("SELECT * FROM balances"))
    assert balances == {"balance:a": 7.5, "balance:e": 5, "balance:f": 5}


class Cache:
    def __init__(self, process, output):
        self._process = process
        self._output = output
        self._lines_read = 0

    def next_line(self):
        def unread():
            return self._output.read_text().split("\n")[self._lines_read : -1]

        line = wait_until(unread, "the cache to print a line")[0]
        self._lines_read += 1
        return line

    def get(self, key):
        print(key, file=self._process.stdin, flush=True)
        return self.next_line()

    @contextlib.contextmanager
    def disconnected(self, server):
        """Gives a client of the restarted server, while the cache cannot reconnect."""
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)
        server.kill()
        server.start()
        yield server.connect()
        self._process.send_signal(signal.SIGCONT)


@pytest.fixture
def server_and_cache(start_server, socket_path, tmp_path):
    """The cache holds user:1 and user:2."""
    require(shutil.which("node"), "needs Node.js")
    require((ROOT / "node_modules/redis").exists(), "needs npm ci")
    server = start_server("--unixsocket", socket_path)
    server.connect()("MSET", "user:1", "Ada", "user:2", "Bob")
    words = ["node", ROOT / "examples/cache_invalidation.js", f"unix://{socket_path}"]
    with (tmp_path / "output").open("w") as output:
        with running(words, stdin=subprocess.PIPE, stdout=output, text=True) as process:
            cache = Cache(process, tmp_path / "output")
            assert cache.get("user:1") == "user:1 is Ada (server)"
            assert cache.get("user:2") == "user:2 is Bob (server)"
            yield server, cache


def test_the_cache_forgets_what_changes_and_all_at_a_flush(server_and_cache):
    server, cache = server_and_cache
    client = server.connect()
    client("SET", "user:1", "Eve")
    assert cache.next_line() == "forgot user:1"
    assert cache.get("user:1") == "user:1 is Eve (server)"
    assert cache.get("user:2") == "user:2 is Bob (cache)"
    client("FLUSHDB")
    assert cache.next_line() == "forgot everything: flush"
    assert cache.get("user:2") == "user:2 is null (server)"


def test_the_cache_resumes_after_a_disconnect(server_and_cache):
    server, cache = server_and_cache
    with cache.disconnected(server) as client:
        client("SET", "user:1", "Eve")
    assert cache.next_line() == "forgot user:1"
    assert cache.get("user:1") == "user:1 is Eve (server)"
    assert cache.get("user:2") == "user:2 is Bob (cache)"


def test_the_cache_starts_afresh_after_a_gap(server_and_cache):
    server, cache = server_and_cache
    with cache.disconnected(server) as client:
        client("FEED.CREATE", "user-changes", "MATCH", "user:*", "MAXBYTES", "4kb", "REPLACE")
        run_all(client, [["SET", "user:1", "Eve"], *[["INCR", "user:visits"]] * 1000])
        wait_until(lambda: feed_info(client, "user-changes")["first-seq"] > 2)
    assert cache.next_line() == "forgot everything: gap"
    assert cache.get("user:1") == "user:1 is Eve (server)"
    client("SET", "user:1", "Fay")
    assert cache.next_line() == "forgot user:1"


def test_the_cache_makes_its_feed_again_if_that_has_gone(server_and_cache):
    server, cache = server_and_cache
    client = server.connect()
    run_all(client, [["FEED.DROP", "user-changes"], ["SET", "user:1", "Eve"]])
    assert cache.next_line() == "forgot everything: no feed"
    assert cache.get("user:1") == "user:1 is Eve (server)"
    client("SET", "user:1", "Fay")
    assert cache.next_line() == "forgot user:1"
