"""Servers that replicate each other."""

import contextlib

import pytest

from replication.links import FakePrimary, follow


@pytest.fixture
def start(start_server):
    """As `start_server`, with peers that start a full sync at once."""

    def start_node(*flags, name="keybell", **options):
        quick = ["--repl-diskless-sync-delay", 0, "--shutdown-timeout", 0]
        return start_server(*quick, *flags, name=name, **options)

    return start_node


@pytest.fixture
def primary(start):
    """Its offset moves only when a test moves it: a PING can turn a partial sync into a full."""
    return start("--repl-ping-replica-period", 3600)


@pytest.fixture
def add_replica(start):
    def add(primary, *flags, **options):
        replica = start(*flags, **options)
        follow(replica, primary)
        return replica

    return add


@pytest.fixture
def replica(primary, add_replica):
    return add_replica(primary)


@pytest.fixture
def fake_primary():
    with contextlib.closing(FakePrimary()) as fake:
        yield fake
