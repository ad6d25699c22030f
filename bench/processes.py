"""The processes of one run: a server on one core, the load generator on another, and perf."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

START_SECONDS = 10


class RunFailed(Exception):
    """The run dropped work or could not start, so it gives no result."""


@dataclass(frozen=True)
class Program:
    name: str
    binary: Path
    flags: tuple[str, ...] = ()
    # A command to send before its memory is read.
    purge: str | None = None


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    unix_socket: Path

    def resident_bytes(self) -> int:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE")


def _on_core(index: int, *command: object) -> list[str]:
    core = sorted(os.sched_getaffinity(0))[index]
    return [str(word) for word in ("taskset", "--cpu-list", core, *command)]


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serve(program: Program, flags: Sequence[str], unix_socket: bool) -> Iterator[Server]:
    """Runs an empty server with persistence off."""
    with tempfile.TemporaryDirectory(prefix="keybell-bench-") as folder:
        port, path, log = _free_port(), Path(folder, "socket"), Path(folder, "log")
        command = _on_core(-1, program.binary, "--port", port, "--bind", "127.0.0.1")
        command += ["--dir", folder, "--save", "", "--appendonly", "no", *program.flags, *flags]
        if unix_socket:
            command += ["--unixsocket", str(path)]
        with log.open("w") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            give_up_at = time.monotonic() + START_SECONDS
            while not _is_listening(port):
                if process.poll() is not None or time.monotonic() > give_up_at:
                    raise RunFailed(f"the server did not start: {log.read_text().strip()}")
                time.sleep(0.005)
            yield Server(process.pid, port, path)
        finally:
            process.kill()
            process.wait()


def generate(binary: Path, mode: str, *flags: object) -> dict[str, float]:
    """Runs keybell-load. A figure that it gave up waiting for is infinite."""
    done = subprocess.run(_on_core(-2, binary, mode, *flags), capture_output=True, text=True)
    if done.returncode != 0:
        raise RunFailed(done.stderr.strip())
    figures = json.loads(done.stdout)
    return {name: float("inf") if value is None else value for name, value in figures.items()}


@contextmanager
def profile(server: Server, output: Path | None) -> Iterator[None]:
    """Records the server with perf, if there is an output file."""
    if output is None:
        yield
        return
    command = _on_core(-2, "perf", "record", "--quiet", "--pid", server.pid, "--output", output)
    with subprocess.Popen(command) as perf:
        try:
            time.sleep(0.5)  # for perf to attach
            if perf.poll() is not None:
                raise RunFailed("perf could not record the server")
            yield
        finally:
            perf.send_signal(signal.SIGINT)
