"""Fixtures for tests that run real servers."""

import contextlib
import signal

import pytest

from support.cap import can_be_capped, capped
from support.certificates import Authority
from support.paths import require_peer
from support.server import Server
from support.slow_disk import SlowDisk
from support.waiting import PATIENCE


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the scenarios in tests/libraries")
    parser.addoption("--io-threads", type=int, metavar="N", help="start every Keybell with so many")


def pytest_configure(config):
    if threads := config.getoption("--io-threads"):
        Server.keybell_flags = ["--io-threads", threads]


@pytest.fixture(autouse=True)
def cap_tests_of_limits(request):
    """Each Keybell that a test marked `limit` starts runs under the cap, if its build can."""
    if (mark := request.node.get_closest_marker("limit")) and can_be_capped():
        patch = request.getfixturevalue("monkeypatch")
        patch.setattr(Server, "keybell_wrapper", capped(**mark.kwargs))


@pytest.fixture(autouse=True)
def end_hangs():
    """Fails a test that waits for ever, and again if its clean-up does."""
    limit = 30 * PATIENCE
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"still running after {limit} s"))
    signal.setitimer(signal.ITIMER_REAL, limit, 3 * PATIENCE)
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)


@pytest.fixture
def with_all(request):
    if not request.config.getoption("--all"):
        pytest.skip("real libraries and tools run with ./dev test --all")


@pytest.fixture
def start_server():
    """A function with the arguments of `Server`. Its servers stop when the test ends."""
    with contextlib.ExitStack() as servers:

        def start(*flags, name="keybell", **options):
            if name != "keybell":
                require_peer(name)
            server = servers.enter_context(Server(*flags, name=name, **options))
            # pytest shows what was printed only if the test fails.
            servers.callback(lambda: print(f"Log of {name}:\n{server.log()[-4000:]}"))
            return server

        yield start


@pytest.fixture
def server(start_server):
    """A fresh Keybell with default settings."""
    return start_server()


@pytest.fixture
def client(server):
    return server.connect()


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    """For `start_server(tls=authority)` and `server.connect_tls(authority.context())`."""
    return Authority(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def slow_disk(tmp_path_factory):
    return SlowDisk(tmp_path_factory.mktemp("slow-disk"))


@pytest.fixture(params=[2, 3], ids=["resp2", "resp3"])
def protocol(request):
    return request.param


@pytest.fixture(scope="session")
def reused_server():
    """A function from a server's name to one instance that all tests share.

    For tests that empty the server first and leave its settings as they found them.
    """
    with contextlib.ExitStack() as stack:
        servers = {}

        def get(name):
            if name != "keybell":
                require_peer(name)
            if name not in servers:
                servers[name] = stack.enter_context(Server(name=name))
            elif not servers[name].running():
                # A crash fails the test that caused it, not all that follow.
                servers[name].start()
            return servers[name]

        yield get
