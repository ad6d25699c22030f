"""The steps of the rows that write or read files, alike on every server."""

import mmap
import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from bench.processes import RunFailed, Server

PATIENCE_SECONDS = 300
POLL_SECONDS = 0.05


def polls(what: str, pause: float) -> Iterator[None]:
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < give_up_at:
        yield
        time.sleep(pause)
    raise RunFailed(f"{what} took over {PATIENCE_SECONDS} s")


def _while_saving(server: Server) -> Iterator[None]:
    """Yields now and then, until no snapshot or rewrite is under way."""
    for _ in polls("saving", POLL_SECONDS):
        yield
        info = server.info("persistence")
        if "err" in (info["rdb_last_bgsave_status"], info["aof_last_bgrewrite_status"]):
            raise RunFailed("a snapshot or a rewrite failed")
        busy = ("rdb_bgsave_in_progress", "aof_rewrite_in_progress", "aof_rewrite_scheduled")
        if all(info[field] == "0" for field in busy):
            return


def await_saving(server: Server) -> None:
    for _ in _while_saving(server):
        pass


def start_log(server: Server, sync: str) -> None:
    server.ask(f"CONFIG SET appendonly yes appendfsync {sync} auto-aof-rewrite-percentage 0")
    await_saving(server)


def sync_seconds(server: Server) -> float:
    """The 99th percentile of a small append and its sync, on the server's disk."""
    times = []
    with (server.folder / "sync-probe").open("ab", buffering=0) as file:
        for _ in range(1000):
            start = time.monotonic()
            file.write(bytes(256))
            os.fdatasync(file)
            times.append(time.monotonic() - start)
    return statistics.quantiles(times, n=100)[-1]


def _unshared_bytes(pid: int) -> int:
    """0 once the process has ended."""
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("Private_Dirty:"))


def extra_bytes_to_save(server: Server) -> int:
    """The growth of the server at its peak, plus the most pages that a fork had to itself."""
    server.reset_peak()
    before = server.resident_bytes()
    server.ask("BGSAVE")
    forks = server.children()
    copied = max(sum(map(_unshared_bytes, forks)) for _ in _while_saving(server))
    # Resident size moves in pages, and Outcome needs a figure to divide by.
    return max(server.peak_resident_bytes() - before + copied, mmap.PAGESIZE)


def seconds_to_serve(server: Server, keys: int) -> float:
    """From the start of the process to the first read that is not refused."""
    for _ in polls("loading", 0.005):
        reply = server.ask("DBSIZE", tolerated="LOADING")
        if not reply.startswith("LOADING"):
            break
    if reply != str(keys):
        raise RunFailed(f"it loaded {reply} keys, not {keys}")
    return time.monotonic() - server.started_at
