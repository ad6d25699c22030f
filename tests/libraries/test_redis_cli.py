"""The modes of redis-cli that parse what the server says."""

import os
import pty
import re
import select
import subprocess

import pytest

from support.paths import redis_cli
from support.resp import encode
from support.waiting import PATIENCE


@pytest.fixture
def cli(server):
    """The command line for a server whose keys came by --pipe."""
    words = [redis_cli(), "-p", str(server.port)]
    commands = [("SET", f"item:{i}", i) for i in range(5000)] + [
        ("SET", "page", "x" * 100_000),
        ("RPUSH", "jobs", *range(300)),
        ("HSET", "user", *range(400)),
        ("SADD", "tags", *range(50)),
        ("ZADD", "board", *range(80)),
        ("XADD", "events", "*", "f", "v"),
    ]
    report = output_of(*words, "--pipe", input=b"".join(map(encode, commands)))
    assert "errors: 0, replies: 5006" in report
    return words


def output_of(*words, **options):
    done = subprocess.run(words, capture_output=True, check=True, timeout=PATIENCE, **options)
    return done.stdout.decode()


def biggest(report):
    found = re.findall(r'^Biggest +(\w+) found "(\w+)" has (\d+) ', report, re.MULTILINE)
    return {kind: (key, int(size)) for kind, key, size in found}


def test_scan(cli):
    found = output_of(*cli, "--scan", "--pattern", "item:*7").split()
    assert set(found) == {f"item:{i}" for i in range(7, 5000, 10)}


def test_bigkeys(cli):
    assert biggest(output_of(*cli, "--bigkeys")) == {
        "string": ("page", 100_000),
        "list": ("jobs", 300),
        "hash": ("user", 200),
        "set": ("tags", 50),
        "zset": ("board", 40),
        "stream": ("events", 1),
    }


def test_memkeys(cli):
    found = biggest(output_of(*cli, "--memkeys"))
    assert {key for key, _ in found.values()} == {"page", "jobs", "user", "tags", "board", "events"}
    assert 100_000 <= found["string"][1] < 150_000


def test_stat(cli, start_program):
    # It holds its output back unless that goes to a terminal.
    terminal, far_end = pty.openpty()
    with open(terminal, "rb", buffering=0) as screen:
        start_program(*cli, "--stat", "-i", 0.05, stdout=far_end)
        os.close(far_end)
        rows = []
        while len(rows) < 4:
            assert select.select([screen], [], [], PATIENCE)[0], rows
            rows.append(screen.readline().decode().split())
    keys, memory, clients, blocked, requests, growth, _ = rows[3]
    assert (keys, clients, blocked) == ("5006", "1", "0")
    assert re.fullmatch(r"[\d.]+[KM]", memory)
    assert int(requests) > 5006 and int(requests) - int(rows[2][4]) == int(growth.strip("()")) > 0
