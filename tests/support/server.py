"""Runs Keybell or a peer on a free loopback port, in a folder of its own."""

import os
import random
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from support.client import Client
from support.paths import program
from support.waiting import PATIENCE, wait_until

# No snapshots, and an expiry cycle quick enough for tests to wait on.
_PEER_FLAGS = ["--bind", "127.0.0.1", "--save", "", "--hz", "100"]
# Below those that the kernel gives out, which it could do before a server has bound its own.
# Above the numbers of a cluster's slots, so that a report's text cannot confuse the two.
_PORTS = iter(random.SystemRandom().sample(range(17000, 32000), 15000))


def free_port():
    """A free loopback port, which this process is never given again."""
    for port in _PORTS:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise OSError("no port is free")


def run_keybell(*words, **options):
    """Runs a Keybell that is expected to return by itself. `options` go to subprocess.run."""
    command = [str(word) for word in (*Server.keybell_wrapper, program("keybell"), *words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)


class ServerError(Exception):
    pass


class Server:
    """A server that is ready for commands. `name` is "keybell", "redis" or "valkey".

    `config` is the path of a configuration file, and `popen` goes to subprocess.Popen. With
    `await_data=False`, a server that is still loading counts as ready. With an Authority as `tls`,
    it also listens on `tls_port`. With `port`, it keeps that one through restarts.
    """

    # For every Keybell: the words before its program, and the flags before a test's own.
    keybell_wrapper = []
    keybell_flags = []

    def __init__(
        self, *flags, name="keybell", config=None, await_data=True, tls=None, port=None, **popen
    ):
        self.name = name
        self._fixed_port = port
        self._scratch = tempfile.TemporaryDirectory(prefix=f"{name}-")
        self.directory = Path(self._scratch.name)
        self._log_path = self.directory / "output.log"
        self._config = [config] if config else []
        self._flags = (self.keybell_flags if name == "keybell" else _PEER_FLAGS) + list(flags)
        self._await_data = await_data
        self._popen = popen
        self._tls = tls
        self._clients = []
        self.start()

    @property
    def address(self):
        return ("127.0.0.1", self.port)

    @property
    def tls_address(self):
        return ("127.0.0.1", self.tls_port)

    def connect(self, protocol=2, **options):
        """A new client, which is closed when the server stops."""
        self._clients.append(Client(self.address, protocol, **options))
        return self._clients[-1]

    def connect_tls(self, context, protocol=2, **options):
        """The same on the TLS port, of a server that was started with `tls`."""
        self._clients.append(Client(self.tls_address, protocol, tls=context, **options))
        return self._clients[-1]

    def log(self):
        """All that the server has written to its standard output and error."""
        return self._log_path.read_text(errors="replace")

    def await_log(self, text):
        """Keybell's log has a thread of its own, so a line can come later than a reply."""
        wait_until(lambda: text in self.log(), f"the log to say {text!r}")

    def running(self):
        return self.process.poll() is None

    def pause(self):
        """Returns once all its threads stand still, which is some time after the signal."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def start(self):
        """Starts the process, or starts it again after `stop` or `kill`, on a new port."""
        # Another program can take the port between our probe and the server's bind.
        for _ in range(3):
            self._spawn()
            try:
                wait_until(lambda: not self.running() or self._answers(), f"{self.name} to start")
            except TimeoutError:
                self.kill()
                raise
            if self.running():
                return
            if "already in use" not in self.log():
                break
        raise ServerError(f"{self.name} did not start:\n{self.log()}")

    def stop(self):
        """Sends SIGTERM. Raises ServerError unless Keybell exits with status 0."""
        self.process.terminate()
        try:
            self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            raise ServerError(f"{self.name} ignored SIGTERM:\n{self.log()}") from None
        finally:
            self.kill()
        if self.name == "keybell" and self.process.returncode != 0:
            raise ServerError(f"keybell exited with {self.process.returncode}:\n{self.log()}")

    def kill(self):
        self.process.kill()
        self.process.wait()
        while self._clients:
            self._clients.pop().close()
        self._ended = True

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._scratch:
            if not self._ended:
                self.stop()
            # A server that was killed has no status to show it by.
            if "WARNING: ThreadSanitizer" in self.log():
                raise ServerError(f"ThreadSanitizer has a report:\n{self.log()}")

    def _spawn(self):
        self.port = self._fixed_port or free_port()
        self._ended = False
        wrapper = self.keybell_wrapper if self.name == "keybell" else []
        words = [*wrapper, program(self.name), *self._config, "--port", self.port]
        if self._tls:
            self.tls_port = free_port()
            words += ["--tls-port", self.tls_port, *self._tls.flags()]
        with self._log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [str(word) for word in words + self._flags],
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._popen,
            )

    def _answers(self):
        try:
            with Client(self.address) as client:
                loading = str(client.call("PING")).startswith("LOADING")
                client.hang_up()
                return not (loading and self._await_data)
        except (ConnectionError, EOFError):
            return False
