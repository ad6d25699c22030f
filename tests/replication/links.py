"""Making, watching and breaking the links between servers."""

import contextlib
import socket

from support.resp import encode, read_value
from support.waiting import PATIENCE, wait_until

STREAM_ID = "ab" * 20


def status(server):
    with server.connect() as client:
        return client.info("replication", "stats")


def ask(server, *words):
    with server.connect() as client:
        return client(*words)


def await_link(replica, state="up"):
    wait_until(lambda: status(replica)["master_link_status"] == state, f"the link to be {state}")


def catch_up(primary, *replicas):
    """Returns once the replicas have all that the primary has now."""
    goal = status(primary)

    def has_all(replica):
        own = status(replica)
        return (
            own["master_link_status"] == "up"
            and own["master_replid"] == goal["master_replid"]
            and int(own["slave_repl_offset"]) >= int(goal["master_repl_offset"])
        )

    for replica in replicas:
        wait_until(lambda: has_all(replica), f"{replica.name} to catch up")


def follow(replica, primary):
    ask(replica, "REPLICAOF", *primary.address)
    await_link(replica)
    catch_up(primary, replica)


def syncs(primary):
    """How many were full, and how many partial."""
    figures = status(primary)
    return int(figures["sync_full"]), int(figures["sync_partial_ok"])


@contextlib.contextmanager
def cut_off(primary, *replicas):
    """Keeps replicas away from their primary, which they then follow again."""
    with socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        for replica in replicas:
            ask(replica, "REPLICAOF", *nowhere.getsockname())
        yield
    for replica in replicas:
        follow(replica, primary)


@contextlib.contextmanager
def frozen(server):
    server.pause()
    try:
        yield
    finally:
        server.resume()


@contextlib.contextmanager
def busy(server):
    """Keeps a server in a script that has not written."""
    with server.connect() as runner, server.connect() as other:
        other("CONFIG", "SET", "busy-reply-threshold", 1)
        runner.send("EVAL", "while true do end", 0)
        wait_until(lambda: other.call("PING").startswith("BUSY"), "the script to run")
        yield
        other("SCRIPT", "KILL")
        runner.read()


def snapshot_of(server):
    ask(server, "SAVE")
    return (server.directory / "dump.rdb").read_bytes()


class FakePrimary:
    """Lets a test say what a replica is sent."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(PATIENCE)
        self.address = self._listener.getsockname()
        self._peer = self._input = None

    def accept(self):
        """Answers a replica's greetings, and returns the arguments of its PSYNC."""
        self.hang_up()
        self._peer, _ = self._listener.accept()
        self._peer.settimeout(PATIENCE)
        self._input = self._peer.makefile("rb")
        while (command := self.read())[0] != b"PSYNC":
            self.send_raw(b"+OK\r\n")
        return command[1:]

    def read(self):
        while self._input.peek(1)[:1] == b"\n":
            self._input.read(1)
        return read_value(self._input)

    def send_raw(self, data):
        self._peer.sendall(data)

    def send(self, *commands):
        """Returns by how much that moves the offset."""
        data = b"".join(encode(command.split()) for command in commands)
        self.send_raw(data)
        return len(data)

    def send_snapshot(self, data, size=None):
        self.send_raw(f"+FULLRESYNC {STREAM_ID} 0\r\n${size or len(data)}\r\n".encode() + data)

    def hang_up(self):
        if self._peer:
            self._input.close()
            self._peer.close()
            self._peer = None

    def close(self):
        self.hang_up()
        self._listener.close()
