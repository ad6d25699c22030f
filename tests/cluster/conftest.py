"""Clusters of real nodes, on a real etcd."""

import contextlib

import pytest

from cluster.etcd import Etcd, require_etcd
from cluster.nodes import Cluster


@pytest.fixture(scope="session")
def etcd():
    """The one that tests share. A test that harms or locks its etcd uses `start_etcd`."""
    require_etcd()
    with Etcd() as shared:
        shared.start()
        yield shared


@pytest.fixture
def cluster(etcd):
    """With no node yet: `cluster.start("a", "b", replicas=1)`, or `cluster.add("a")`."""
    with Cluster(etcd) as made:
        yield made


@pytest.fixture
def resources():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def start_etcd(resources):
    """A function with the arguments of `Etcd` and a count of `members`. It returns the first."""
    require_etcd()

    def start(*flags, members=1, **options):
        started = [resources.enter_context(Etcd(*flags, **options)) for _ in range(members)]
        for member in started:
            member.members = started
            member.spawn()
        for member in started:
            member.await_ready()
        return started[0]

    return start


@pytest.fixture
def make_cluster(resources):
    """A function with the arguments of `Cluster`."""
    return lambda *words, **options: resources.enter_context(Cluster(*words, **options))
