"""What I/O threads leave to the command thread, whose time is the ceiling on a large machine."""

import os
import sys
from pathlib import Path

from bench.measure import Rig, Sample, per_command
from bench.outcome import KEYBELL, Outcome
from bench.processes import Program, RunFailed, Server, serve
from bench.report import Report
from bench.targets import GET, STRINGS
from bench.workload import Cost, Row

TRAFFIC = Cost(GET, pipeline=1)
ROW = Row(
    "io-threads",
    "GET, no pipeline: the command thread's time with io-threads 2, and with 1",
    TRAFFIC,
    STRINGS,
    ratio=5,
)
# Keybell without I/O threads takes the place of the peers.
THREADS = {KEYBELL: 2, "1 thread": 1}


def _command_thread_seconds(server: Server) -> float:
    figures = Path(f"/proc/{server.pid}/task/{server.pid}/schedstat").read_text()
    return int(figures.split()[0]) / 1e9


def _move_io_threads_to_the_generators_core(server: Server) -> None:
    """So that all they hand over crosses from one core to another, as it would in earnest."""
    for task in Path(f"/proc/{server.pid}/task").iterdir():
        if (task / "comm").read_text().startswith("keybell-io-"):
            os.sched_setaffinity(int(task.name), [sorted(os.sched_getaffinity(0))[-2]])


def _sample(rig: Rig, program: Program, threads: int) -> Sample:
    with serve(program, ("--io-threads", str(threads))) as server:
        for fill in ROW.fills:
            rig.fill(server, fill)
        _move_io_threads_to_the_generators_core(server)
        before = _command_thread_seconds(server)
        figures = rig.traffic(server, TRAFFIC, rig.seconds).figures()
        return per_command(_command_thread_seconds(server) - before, figures)


def run(rig: Rig, keybell: Program, rounds: int, form: str) -> Outcome:
    outcome = Outcome(ROW)
    for _ in range(rounds):
        for name, threads in THREADS.items():
            try:
                outcome.samples[name].append(_sample(rig, keybell, threads))
            except RunFailed as failure:
                outcome.failures[name] = str(failure)
                print(f"{ROW.name} on {name}: {failure}", file=sys.stderr)
    report = Report(form, [ROW], list(THREADS))
    report.start()
    report.add(outcome)
    return outcome
