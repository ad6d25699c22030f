"""The processes of one run: a server on one core, the load generator on another, and perf."""

import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

START_SECONDS = 10
REPLY_SECONDS = 120
# Fields of /proc/PID/stat, numbered as in proc(5).
PARENT, CHILDREN_USER_TICKS, CHILDREN_KERNEL_TICKS = 4, 16, 17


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
    folder: Path
    started_at: float
    tls_port: int = 0
    http_port: int = 0

    @property
    def unix_socket(self) -> Path:
        return self.folder / "socket"

    def ask(self, command: str, tolerated: str | None = None) -> str:
        return self.ask_for_bytes(command, tolerated).decode()

    def ask_for_bytes(self, command: str, tolerated: str | None = None) -> bytes:
        """The text of a reply that is no aggregate. An error fails the run, unless tolerated."""
        try:
            with socket.create_connection(("127.0.0.1", self.port), REPLY_SECONDS) as connection:
                connection.sendall(f"{command}\r\n".encode())
                with connection.makefile("rb") as stream:
                    line = stream.readline().decode().rstrip()
                    text = stream.read(int(line[1:])) if line[:1] == "$" else line[1:].encode()
        except OSError as error:
            raise RunFailed(f"{command}: {error}") from None
        if not line or (line[0] == "-" and line[1:].split()[0] != tolerated):
            raise RunFailed(f"{command} got {line[1:] or 'no reply'}")
        return text

    def info(self, section: str = "") -> dict[str, str]:
        lines = self.ask(f"INFO {section}").splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def children(self) -> list[int]:
        found = []
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(FileNotFoundError, ProcessLookupError):
                if _stat(pid, PARENT) == self.pid:
                    found.append(pid)
        return found

    def cpu_seconds(self) -> float:
        """Of all its threads, and of its children that have ended."""
        clock = ~self.pid << 3 | 2  # what clock_getcpuclockid gives, which Python lacks
        ticks = _stat(self.pid, CHILDREN_USER_TICKS) + _stat(self.pid, CHILDREN_KERNEL_TICKS)
        return time.clock_gettime(clock) + ticks / os.sysconf("SC_CLK_TCK")

    def reset_peak(self) -> None:
        Path(f"/proc/{self.pid}/clear_refs").write_text("5")

    def peak_resident_bytes(self) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024

    def resident_bytes(self) -> int:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE")


def _stat(pid: int, field: int) -> int:
    after_name = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2]
    return int(after_name.split()[field - 3])


def _on_core(index: int, *command: object) -> list[str]:
    core = sorted(os.sched_getaffinity(0))[index]
    return [str(word) for word in ("taskset", "--cpu-list", core, *command)]


@contextmanager
def reserved_port() -> Iterator[int]:
    """A port that a server can listen on, and that the kernel gives to nobody else meanwhile."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serve(
    program: Program,
    flags: Sequence[str],
    unix_socket: bool = False,
    snapshot: Path | None = None,
    core: int = -1,
) -> Iterator[Server]:
    """Runs a server with persistence off, which is empty unless it is given a snapshot."""
    with tempfile.TemporaryDirectory(prefix="keybell-bench-") as folder, reserved_port() as port:
        path, log = Path(folder, "socket"), Path(folder, "log")
        command = _on_core(core, program.binary, "--port", port, "--bind", "127.0.0.1")
        command += ["--dir", folder, "--save", "", "--appendonly", "no", *program.flags, *flags]
        if unix_socket:
            command += ["--unixsocket", str(path)]
        if snapshot:
            Path(folder, "dump.rdb").hardlink_to(snapshot)
        started_at = time.monotonic()
        with log.open("w") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            give_up_at = time.monotonic() + START_SECONDS
            while not _is_listening(port):
                if process.poll() is not None or time.monotonic() > give_up_at:
                    raise RunFailed(f"the server did not start: {log.read_text().strip()}")
                time.sleep(0.005)
            yield Server(process.pid, port, Path(folder), started_at)
        finally:
            process.kill()
            process.wait()


class Generator(subprocess.Popen[str]):
    """A run of keybell-load."""

    def __init__(self, binary: Path, mode: str, *flags: object) -> None:
        command = _on_core(-2, binary, mode, *flags)
        super().__init__(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def figures(self) -> dict[str, float]:
        """Waits for its end. A figure that it gave up waiting for is infinite."""
        output, errors = self.communicate()
        if self.returncode != 0:
            raise RunFailed(errors.strip())
        figures = json.loads(output)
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
