"""Measures the cases on servers that stay up for as long as their data is of use."""

import itertools
import json
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bench.measure import Rig, Sample, per_command
from bench.outcome import KEYBELL, Outcome
from bench.processes import Program, RunFailed, Server, profile, reserved_port, serve
from bench.sweep.cases import MOST_COST, Case
from bench.sweep.server import LIBRARY, SCRIPTS
from bench.sweep.table import Once, expand
from bench.workload import Fill, Round

SECONDS = 0.02  # of the server's CPU time, for a case's first run
# Below each ratio a case is measured anew: in so many times `--rounds` runs, each so much longer.
CLOSER_LOOKS = ((1.15, 1, 3), (1.05, 5, 3))
TARGET_MEAN = 2
FIRST_KEY = "key:00000000"

Saved = Mapping[str, Mapping[str, list[Sample]]]


def read_saved(path: Path) -> Saved:
    """The peers' samples in the JSON output of an earlier sweep."""
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    return {
        row["name"]: {
            name: [Sample(**sample) for sample in samples]
            for name, samples in row["samples"].items()
            if name != KEYBELL and samples
        }
        for row in rows
        if "/" in row["name"]
    }


@dataclass(frozen=True)
class Sweep:
    rig: Rig
    programs: Sequence[Program]
    rounds: int
    saved: Saved
    perf: Path | None

    def run(self, cases: Sequence[Case]) -> Iterator[Outcome]:
        for _, group in itertools.groupby(cases, lambda case: (case.table, case.size)):
            with ExitStack() as stack:
                servers = _Servers(self, stack)
                for case in group:
                    if sys.stderr.isatty():
                        print(f"\r\x1b[K{case.row.name}\r", end="", file=sys.stderr, flush=True)
                    yield self._measure(case, servers)

    def _measure(self, case: Case, servers: "_Servers") -> Outcome:
        saved = self.saved.get(case.row.name, {})
        programs = [each for each in self.programs if each.name not in saved]
        programs = [each for each in programs if case.runs_on(each.name)]

        def take_turns(rounds: int, seconds: float) -> Outcome:
            outcome = Outcome(case.row)
            outcome.samples.update(saved)
            for _, program in itertools.product(range(rounds), programs):
                try:
                    outcome.samples[program.name].append(servers.sample(case, program, seconds))
                except RunFailed as failure:
                    outcome.failures[program.name] = str(failure)
            _compare_events(outcome)
            return outcome

        outcome = take_turns(1, self.rig.seconds)
        for doubtful_ratio, more, longer in CLOSER_LOOKS:
            if (outcome.ratio() or math.inf) < doubtful_ratio:
                outcome = take_turns(more * self.rounds, longer * self.rig.seconds)
        for name, failure in outcome.failures.items():
            print(f"{case.row.name} on {name}: {failure}", file=sys.stderr)
        return outcome


def _compare_events(outcome: Outcome) -> None:
    own, redis = outcome.median(KEYBELL), outcome.median("redis")
    if own is None or redis is None or own.messages is None or redis.messages is None:
        return
    # Where chance decides whether a command changes anything, the counts are only alike.
    if not math.isclose(own.messages, redis.messages, rel_tol=0.1):
        complaint = f"{own.messages:.2f} messages a command, where Redis sent {redis.messages:.2f}"
        outcome.failures[KEYBELL] = complaint


class _Servers:
    """The servers that hold one table's data in one size. Each starts when it is first needed."""

    def __init__(self, sweep: Sweep, stack: ExitStack) -> None:
        self._sweep, self._stack = sweep, stack
        self._running: dict[str, Server] = {}
        # A run that repeated an earlier one's draws would change nothing.
        self._seeds = itertools.count(1)

    def sample(self, case: Case, program: Program, seconds: float) -> Sample:
        is_own = program.name == KEYBELL
        case = case if is_own else case.for_peers or case
        # A server whose run fails is not put back, since its data may be spoilt.
        server = self._running.pop(program.name, None)
        server = server or self._stack.enter_context(self._filled(case, program))
        server.ask(f'CONFIG SET notify-keyspace-events "{case.events}"')
        before = _extent(server, case)
        cost = replace(case.cost, round=_completed(case.cost.round, server), by_cpu_time=True)
        with profile(server, self._sweep.perf if is_own else None):
            figures = self._sweep.rig.traffic(server, cost, seconds, next(self._seeds)).figures()
        if (after := _extent(server, case)) != before:
            raise RunFailed(f"the keys and the size of the first went from {before} to {after}")
        self._running[program.name] = server
        sample = per_command(figures["server_cpu_seconds"], figures)
        messages = figures["messages"] / figures["commands"] if cost.subscribers else None
        return replace(sample, messages=messages)

    @contextmanager
    def _filled(self, case: Case, program: Program) -> Iterator[Server]:
        rig, size, is_own = self._sweep.rig, case.size, program.name == KEYBELL
        tls_port, http_port = (self._stack.enter_context(reserved_port()) for _ in range(2))
        flags = ["--tls-port", str(tls_port), *_certificate(rig.scratch)]
        if is_own and case.table.feeds:
            flags += ["--http-port", str(http_port), "--http-tls", "no"]
            flags += ["--feeds-without-log", "yes"]
        with serve(program, flags, unix_socket=True) as server:
            for script in SCRIPTS.values():
                server.ask(f"SCRIPT LOAD {json.dumps(script)}")
            server.ask(f"FUNCTION LOAD {json.dumps(LIBRARY)}")
            for text in case.table.fills:
                each = 1 if isinstance(text, Once) else size.elements
                rig.fill(server, Fill(expand(text, size, "next", each), size.keys * each))
            for fill in case.table.feeds if is_own else ():
                rig.fill(server, fill)
            yield replace(server, tls_port=tls_port, http_port=http_port)


def _certificate(folder: Path) -> list[str]:
    """The flags that give a server a certificate of its own making."""
    path, key = folder / "tls.crt", folder / "tls.key"
    if not path.exists():
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split()
        command += ["-subj", "/CN=localhost", "-out", str(path), "-keyout", str(key)]
        subprocess.run(command, check=True, capture_output=True)
    return ["--tls-cert-file", str(path), "--tls-key-file", str(key), "--tls-auth-clients", "no"]


def _extent(server: Server, case: Case) -> list[str]:
    server.ask("DEL out")
    gauges = ["DBSIZE", *filter(None, [case.table.gauge])]
    return [server.ask(gauge.replace("<key>", FIRST_KEY)) for gauge in gauges]


def _completed(commands: Round, server: Server) -> Round:
    """Fills in the two words that depend on the server and on the time."""
    text = "; ".join(map(" -> ".join, commands.commands))
    if "<payload>" in text:
        path = server.folder / "payload"
        path.write_bytes(server.ask_for_bytes(f"DUMP {FIRST_KEY}"))
        text = text.replace("<payload>", f"{{file:{path}}}")
    # It counts up from more than an earlier run can have reached.
    text = text.replace("<serial>", f"{{next:{time.time_ns() // 100}-{10**17 - 1}}}")
    return Round(*text.split("; "))


def summary(cases: Sequence[Case], outcomes: Sequence[Outcome]) -> list[str]:
    compared = [(case, ratio) for case, each in zip(cases, outcomes) if (ratio := each.ratio())]
    lines = [f"{len(cases):,} cases, of which {len(compared):,} have a ratio."]
    for way, title in (("", "plain"), ("notify", "with notifications")):
        small = [r for case, r in compared if case.way == way and case.is_pipelined_and_small]
        if small:
            mean = math.floor(statistics.geometric_mean(small) * 100) / 100
            lines.append(
                f"Geometric mean of the {len(small)} pipelined small cases, {title}: {mean:.2f}x "
                f"(target {TARGET_MEAN}x)."
            )
    slower = ", ".join(case.row.name for case, ratio in compared if ratio * MOST_COST < 1)
    lines.append(f"More than {MOST_COST - 1:.0%} slower than the better peer: {slower or 'none'}.")
    return lines
