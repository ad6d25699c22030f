"""What ./dev cluster runs."""

import contextlib
import re
import signal
import socket
import subprocess
import sys

import pytest

from cluster import etcd
from cluster.routing_client import RoutingClient
from support.client import Client
from support.paths import ROOT, program
from support.server import free_port
from support.waiting import PATIENCE, wait_until

OFFSETS = [*range(6), 100, 101]


def are_free(first_port):
    try:
        for offset in OFFSETS:
            socket.create_server(("127.0.0.1", first_port + offset)).close()
    except OSError:
        return False
    return True


@pytest.fixture
def port():
    return next(filter(are_free, iter(free_port, None)))


@pytest.fixture
def command(port, tmp_path):
    etcd.require_etcd()
    words = [sys.executable, "-u", ROOT / "tools/local_cluster.py", "--port", port]
    words += ["--dir", tmp_path, "--server", program("keybell"), "--etcd", etcd.PROGRAM]
    # So that a stall causes no election.
    words += ["--lease", 30]
    return [str(word) for word in words]


@contextlib.contextmanager
def running(command, output):
    """Gives what it has printed once the cluster is up, and ends it with Ctrl-C."""
    with output.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as tool:
        try:
            wait_until(
                lambda: tool.poll() is not None or "Ctrl-C" in output.read_text(),
                "the cluster",
                6 * PATIENCE,
            )
            assert tool.poll() is None, output.read_text()
            yield output.read_text()
        finally:
            tool.send_signal(signal.SIGINT)
    assert tool.returncode == 0, output.read_text()


def test_it_starts_three_shards_stops_them_and_resumes(command, port, tmp_path, resources):
    client = RoutingClient(lambda: [("127.0.0.1", port)])
    resources.callback(client.close)
    keys = [f"key{number}" for number in range(20)]

    with running(command, tmp_path / "first") as printed:
        assert sorted(re.findall(r"shard (\w) .* (primary|replica) ", printed)) == [
            (shard, role) for shard in "abc" for role in ("primary", "replica")
        ]
        for key in keys:
            client("SET", key, key)
        with Client(("127.0.0.1", port)) as first:
            assert b"cluster_size:3" in first("CLUSTER", "INFO")
    assert are_free(port)

    with running(command, tmp_path / "second"):
        assert [client("GET", key).decode() for key in keys] == keys
    assert are_free(port)


def test_it_starts_nothing_if_a_port_is_taken(command, port, tmp_path):
    with socket.create_server(("127.0.0.1", port + 3)):
        outcome = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert outcome.returncode == 1
    assert f"cannot use port {port + 3}" in outcome.stderr
    assert list(tmp_path.iterdir()) == []
