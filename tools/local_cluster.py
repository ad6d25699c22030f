"""Runs etcd and three shards, each with a replica, on loopback until Ctrl-C."""

import argparse
import contextlib
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import redis

HOST = "127.0.0.1"
SHARDS = ("a", "b", "c")
ETCD_PORT_OFFSET = 100
PATIENCE_SECONDS = 120
STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


class Failure(Exception):
    pass


class Stopped(Exception):
    pass


class Program:
    """A child with a folder of its own. Ctrl-C does not reach it, so it can be stopped in order."""

    def __init__(self, folder: Path, *words: object) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.log = folder / "output.log"
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [str(word) for word in words],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def running(self) -> bool:
        return self.process.poll() is None

    def stop(self) -> None:
        self.process.terminate()
        self.process.send_signal(signal.SIGCONT)
        try:
            self.process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


@dataclass
class Node:
    shard: str
    port: int
    program: Program

    def ask(self, *words: str) -> Any:
        with redis.Redis(HOST, self.port, socket_timeout=10, decode_responses=True) as client:
            return client.execute_command(*words)

    def role(self) -> str:
        """Empty unless it is a primary, or a replica that is linked to one."""
        with contextlib.suppress(redis.RedisError):
            role = self.ask("ROLE")
            return "primary" if role[0] == "master" else "replica" if role[3] == "connected" else ""
        return ""

    def is_rebalancing(self) -> bool:
        status = self.ask("CLUSTER", "REBALANCE", "STATUS")
        return bool(status[status.index("state") + 1] != "idle")


class LocalCluster:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.etcd_port: int = options.port + ETCD_PORT_OFFSET
        self.programs: list[Program] = []
        self.nodes: list[Node] = []
        self.stopping = False

    def run(self) -> None:
        ports = range(self.options.port, self.options.port + 2 * len(SHARDS))
        for port in (*ports, self.etcd_port, self.etcd_port + 1):
            require_free(port)
        self.start_etcd()
        for shard, port in zip(2 * SHARDS, ports):
            self.start_node(shard, port)
        self.wait_until(lambda: all(node.role() for node in self.nodes), "the nodes to join")
        first = self.nodes[0]
        if first.ask("CLUSTER INFO")["cluster_size"] == "1":
            first.ask("CLUSTER", "REBALANCE")
            self.wait_until(lambda: not first.is_rebalancing(), "the rebalance")
        self.describe()
        self.report_exits()

    def stop(self) -> None:
        # Replicas go first, so that none is elected on the way out, and etcd last.
        for node in sorted(self.nodes, key=lambda node: node.role() == "primary"):
            node.program.stop()
        for program in self.programs:
            program.stop()

    def start_etcd(self) -> None:
        clients, peers = (f"http://{HOST}:{self.etcd_port + offset}" for offset in (0, 1))
        words = ["--data-dir", "data", "--auto-compaction-retention", "1h"]
        words += ["--listen-client-urls", clients, "--advertise-client-urls", clients]
        words += ["--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers]
        words += ["--initial-cluster", f"default={peers}"]
        folder = self.options.dir / "etcd"
        self.programs.append(Program(folder, self.options.etcd.resolve(), *words))

    def start_node(self, shard: str, port: int) -> None:
        words = ["--port", port, "--bind", HOST, "--notify-keyspace-events", "KEA"]
        words += ["--cluster-enabled", "yes", "--cluster-name", "dev", "--cluster-shard", shard]
        words += ["--cluster-etcd", f"http://{HOST}:{self.etcd_port}"]
        words += ["--cluster-lease", self.options.lease]
        folder = self.options.dir / f"{shard}{len(self.nodes) // len(SHARDS) + 1}"
        self.programs.append(Program(folder, self.options.server.resolve(), *words))
        self.nodes.append(Node(shard, port, self.programs[-1]))

    def pause(self) -> None:
        time.sleep(0.1)
        if self.stopping:
            raise Stopped

    def wait_until(self, condition: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            self.pause()
            for program in self.programs:
                if not program.running():
                    last_line = program.log.read_text(errors="replace").strip().rpartition("\n")[2]
                    raise Failure(f"a process has exited; {program.log} ends with:\n{last_line}")
            if time.monotonic() > deadline:
                raise Failure(f"gave up waiting for {what}; the logs are in {self.options.dir}")

    def describe(self) -> None:
        print(f"\netcd is at http://{HOST}:{self.etcd_port}; data and logs in {self.options.dir}\n")
        for node in sorted(self.nodes, key=lambda node: node.shard):
            pid = node.program.process.pid
            print(f"  shard {node.shard}  port {node.port}  {node.role()}  process {pid}")
        port = self.options.port
        print(
            "\nTry these in other terminals, and kill -9 a primary to see a failover:\n"
            f"  redis-cli -p {port} PSUBSCRIBE '__key*'\n"
            f"  redis-cli -c -p {port + 1} SET order:17 '2 tickets' EX 3\n"
            f"  redis-cli -p {port} CLUSTER NODES\n\n"
            "Ctrl-C stops the cluster, and starting it again resumes it."
        )

    def report_exits(self) -> None:
        running = list(self.programs)
        while running:
            self.pause()
            for program in [program for program in running if not program.running()]:
                running.remove(program)
                print(f"Process {program.process.pid} has exited; its log is {program.log}")


def require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise Failure(f"cannot use port {port}; --port chooses others ({error})") from None


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev cluster", description=__doc__)
    parser.add_argument("--port", type=int, default=7001, help="the first of six; etcd's is +100")
    parser.add_argument("--dir", type=Path, default="data/cluster", help="for data and logs")
    parser.add_argument("--lease", type=int, default=3, help="each node's cluster-lease")
    parser.add_argument("--server", type=Path, default="build/release/keybell-server")
    parser.add_argument("--etcd", type=Path, default="build/etcd/usr/bin/etcd")
    cluster = LocalCluster(parser.parse_args())
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: setattr(cluster, "stopping", True))
    try:
        cluster.run()
    except Stopped:
        pass
    except (Failure, OSError, redis.RedisError) as error:
        sys.exit(f"./dev cluster: {error}")
    finally:
        cluster.stop()


if __name__ == "__main__":
    main()
