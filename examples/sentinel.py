"""One primary, two replicas and three sentinels on this machine, for trying out a failover.

After ./dev build and ./dev peers: python3 examples/sentinel.py [--port FIRST]
"""

import argparse
import contextlib
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import redis
from redis.sentinel import MasterNotFoundError, Sentinel

ROOT = Path(__file__).resolve().parents[1]
HOST = "127.0.0.1"
SERVICE = "shop"

THINGS_TO_TRY = """
Place an order, see that both replicas have it, and kill the primary before it times out:

    redis-cli -p {sentinel} SENTINEL GET-MASTER-ADDR-BY-NAME {service}
    redis-cli -p {primary} FEED.CREATE timeouts MATCH 'order:*' EVENT expired VALUES OLD
    redis-cli -p {primary} SET order:17 '2 tickets' EX 5
    redis-cli -p {primary} WAIT 2 0
    kill -9 {pid}

Ctrl-C stops everything and removes the files.
"""


class Node:
    """A process with a folder, and a configuration file in which Sentinel's decisions are kept."""

    def __init__(self, program: str, parent: Path, port: int, *settings: str) -> None:
        self.port = port
        self.client = redis.Redis(HOST, port, decode_responses=True)
        self._program = program
        self._folder = parent / str(port)
        self._folder.mkdir()
        lines = [f"bind {HOST}", f"port {port}", *settings]
        (self._folder / "node.conf").write_text("\n".join(lines) + "\n")
        self.start()

    def start(self) -> None:
        with (self._folder / "log").open("a") as log:
            # In a session of its own, so that Ctrl-C reaches only this program.
            self.process = subprocess.Popen(
                [self._program, "node.conf"],
                cwd=self._folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def wait_for(self, condition: Callable[["Node"], bool]) -> None:
        while self.process.poll() is None:
            with contextlib.suppress(redis.ConnectionError):
                if condition(self):
                    return
            time.sleep(0.1)
        sys.exit(f"The process on port {self.port} ended:\n{(self._folder / 'log').read_text()}")


def is_linked(server: Node) -> bool:
    return bool(server.client.info("replication").get("master_link_status") == "up")


def knows_everybody(sentinel: Node) -> bool:
    view = sentinel.client.sentinel_master(SERVICE)
    return bool(view["num-slaves"] == view["num-other-sentinels"] == 2)


@contextlib.contextmanager
def reserved_ports(first: int | None) -> Iterator[list[int]]:
    """A server can listen on each, but the system gives none away while its server is down."""
    wanted = range(first, first + 6) if first else [0] * 6
    with contextlib.ExitStack() as stack:
        holders = [stack.enter_context(socket.socket()) for _ in wanted]
        try:
            for holder, port in zip(holders, wanted):
                holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                holder.bind((HOST, port))
        except (OSError, OverflowError) as error:
            sys.exit(f"Cannot use the six ports from {first}: {error}")
        yield [holder.getsockname()[1] for holder in holders]


def supervise(servers: list[Node], sentinels: list[Node]) -> None:
    """Reports failovers, and starts a dead server again once it is not the primary."""
    # This is how an application finds the primary; master_for() gives it a client that follows.
    discovery = Sentinel([(HOST, sentinel.port) for sentinel in sentinels])
    primary = servers[0].port
    restarted: list[Node] = []
    while True:
        time.sleep(0.2)
        with contextlib.suppress(MasterNotFoundError, redis.ConnectionError):
            if (port := discovery.discover_master(SERVICE)[1]) != primary:
                primary = port
                pid = next(server.process.pid for server in servers if server.port == port)
                print(f"{port} is the primary now, as process {pid}. It records the time-out:")
                print(f"  redis-cli -p {port} XRANGE timeouts - +")
            for server in servers:
                if server.port != primary and server.process.poll() is not None:
                    print(f"Starting {server.port} again, which can take Sentinel 20 s to notice")
                    server.start()
                    server.wait_for(lambda node: bool(node.client.ping()))
                    restarted.append(server)
            for server in list(filter(is_linked, restarted)):
                print(f"{server.port} is a replica again")
                restarted.remove(server)


def run(keybell: str, redis_sentinel: str, ports: list[int]) -> None:
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="keybell-")))

        def start(program: str, port: int, *settings: str) -> Node:
            node = Node(program, folder, port, *settings)
            cleanup.callback(node.kill)
            return node

        primary = start(keybell, ports[0])
        primary.wait_for(lambda node: bool(node.client.ping()))
        replicas = [start(keybell, port, f"replicaof {HOST} {primary.port}") for port in ports[1:3]]
        for replica in replicas:
            replica.wait_for(is_linked)
        watching = [
            f"sentinel monitor {SERVICE} {HOST} {primary.port} 2",
            f"sentinel down-after-milliseconds {SERVICE} 3000",
            f"sentinel failover-timeout {SERVICE} 10000",
        ]
        sentinels = [start(redis_sentinel, port, *watching) for port in ports[3:]]
        for sentinel in sentinels:
            sentinel.wait_for(knows_everybody)

        print("Servers:  ", *ports[:3])
        print("Sentinels:", *ports[3:])
        print("Files:    ", folder)
        names = {"service": SERVICE, "primary": primary.port, "sentinel": ports[3]}
        print(THINGS_TO_TRY.format(pid=primary.process.pid, **names))
        supervise([primary, *replicas], sentinels)


def executable(name: str) -> str:
    if not (path := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"{name} is not an executable file")
    # Not resolved: redis-sentinel is a link to redis-server, which goes by its name.
    return str(Path(path).absolute())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, help="the first of six in a row; default: free ones")
    for option, default in [
        ("--server", "build/release/keybell-server"),
        ("--sentinel", ".peers/redis/bin/redis-sentinel"),
    ]:
        parser.add_argument(
            option, type=executable, default=str(ROOT / default), help=f"default: {default}"
        )
    options = parser.parse_args()
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit())
    with reserved_ports(options.port) as ports:
        run(options.server, options.sentinel, ports)


if __name__ == "__main__":
    main()
