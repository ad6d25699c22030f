"""The command line, and the order in which rows and servers take their turns."""

import argparse
import fnmatch
import math
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench import threads
from bench.feeds import FEEDS
from bench.measure import Rig, Sample
from bench.outcome import KEYBELL, Outcome
from bench.processes import Program, RunFailed
from bench.replication import REPLICATION
from bench.report import FORMATS, Report
from bench.scale import SCALE
from bench.sweep import runner
from bench.sweep.cases import CASES, Case
from bench.targets import CLIENTS, CORE, STORAGE, TYPES
from bench.workload import Row

ROOT = Path(__file__).resolve().parent.parent
PARTS = {"core": CORE, "types": TYPES, "storage": STORAGE, "feeds": FEEDS}
PARTS |= {"clients": CLIENTS, "replication": REPLICATION, "threads": (threads.ROW,)}
PARTS |= {"scale": SCALE}
SERVERS = (KEYBELL, "redis", "valkey")
# With their default limit, the peers cut subscribers that fall behind in a burst.
PEER_FLAGS = ("--client-output-buffer-limit", "pubsub 0 0 0")
# The peers hold freed pages for some ten seconds. This spares the wait without counting them.
PEER_PURGE = "MEMORY PURGE"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description="Measures Keybell beside Redis and Valkey."
    )
    built = ROOT / "build/release"
    add = parser.add_argument
    names = "parts, rows, or patterns for cases of the sweep, such as 'hget/*'"
    add("rows", nargs="*", default=[*PARTS, "sweep"], help=f"{names} (default: all parts)")
    add("--list", action="store_true", help="list the parts and their rows")
    add("--rounds", type=int, default=3, help="runs to take the median of (default: 3)")
    add("--seconds", type=float, help=f"length of a run (default: 1; sweep: {runner.SECONDS})")
    add("--peers-from", type=Path, metavar="FILE", help="reuse their samples in a sweep's JSON")
    add("--servers", default=",".join(SERVERS), help="which to run (default: %(default)s)")
    add("--server-binary", type=Path, default=built / "keybell-server", metavar="PATH")
    add("--load-binary", type=Path, default=built / "keybell-load", metavar="PATH")
    add("--perf", type=Path, metavar="FILE", help="perf record Keybell's last measured run")
    add("--format", choices=FORMATS, default="text")
    return parser


def program_named(name: str, keybell: Path) -> Program:
    if name == KEYBELL:
        return Program(name, keybell)
    return Program(name, ROOT / f".peers/{name}/bin/{name}-server", PEER_FLAGS, PEER_PURGE)


def take_turn(outcome: Outcome, program: Program, rig: Rig, perf: Path | None) -> None:
    row = outcome.row
    samples = outcome.samples
    if program.name == KEYBELL:
        samples[KEYBELL].append(rig.sample(row, program, perf))
    elif row.keybell_only:
        return
    elif row.stand_in is None:
        samples[program.name].append(rig.sample(row.for_peers or row, program, None))
    elif program.name == "redis":
        other = rig.sample(row.stand_in.row, program, None)
        samples[program.name].append(Sample(other.figure * row.stand_in.factor))


def run_row(
    row: Row, programs: Sequence[Program], rig: Rig, rounds: int, perf: Path | None
) -> Outcome:
    outcome = Outcome(row)
    for _ in range(rounds):
        for program in programs:
            if outcome.is_settled(program.name, rounds):
                continue
            try:
                take_turn(outcome, program, rig, perf)
            except RunFailed as failure:
                outcome.failures[program.name] = str(failure)
                print(f"{row.name} on {program.name}: {failure}", file=sys.stderr)
    return outcome


def list_rows() -> None:
    for part, rows in PARTS.items():
        print(part)
        for row in rows:
            print(f"  {row.name:20}{row.title}")
    print("sweep")
    for case in CASES:
        print(f"  {case.row.name}")


def cases_named(name: str) -> list[Case]:
    if name == "sweep":
        return list(CASES)
    return [case for case in CASES if fnmatch.fnmatchcase(case.row.name, name)]


def run_sweep(sweep: runner.Sweep, cases: Sequence[Case], form: str) -> list[Outcome]:
    servers = [program.name for program in sweep.programs]
    report = Report(form, [case.row for case in cases], servers)
    report.start()
    outcomes = []
    for outcome in sweep.run(cases):
        outcomes.append(outcome)
        if form == "json":
            report.add(outcome)
    if form != "json":
        for outcome in sorted(outcomes, key=lambda each: each.ratio() or math.inf):
            report.add(outcome)
    summary = runner.summary(cases, outcomes)
    print("", *summary, sep="\n", file=sys.stderr if form == "json" else sys.stdout)
    return outcomes


def main() -> int:
    parser = make_parser()
    args = parser.parse_intermixed_args()
    if args.list:
        list_rows()
        return 0

    choices = PARTS | {row.name: (row,) for rows in PARTS.values() for row in rows}
    servers = args.servers.split(",")
    picked = {name: cases_named(name) for name in args.rows if name not in choices}
    if unknown := [name for name, cases in picked.items() if not cases]:
        parser.error(f"no part, row or case is named {', '.join(sorted(unknown))}; see --list")
    if not set(servers) <= set(SERVERS):
        parser.error(f"--servers takes some of {','.join(SERVERS)}")
    if args.rounds < 1 or (args.seconds is not None and args.seconds < 0.001):
        parser.error("--rounds and --seconds must be positive")
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("the server and the load generator need a core each")

    rows = [row for name in args.rows for row in choices.get(name, ())]
    with_threads = threads.ROW in rows and KEYBELL in servers
    rows = [row for row in rows if row is not threads.ROW]
    wanted = {case.row.name for cases in picked.values() for case in cases}
    programs = [program_named(name, args.server_binary) for name in servers]
    # Valkey cannot load what Redis writes, nor Redis what Valkey does. Both load ours.
    snapshot_writer = program_named(KEYBELL, args.server_binary)
    failed = False
    with tempfile.TemporaryDirectory(prefix="keybell-bench-") as scratch:
        rig = Rig(args.load_binary, args.seconds or 1, snapshot_writer, Path(scratch))
        if rows:
            report = Report(args.format, rows, servers)
            report.start()
        for row in rows:
            outcome = run_row(row, programs, rig, args.rounds, args.perf)
            report.add(outcome)
            failed |= bool(outcome.failures)
        if with_threads:
            keybell = programs[servers.index(KEYBELL)]
            failed |= bool(threads.run(rig, keybell, args.rounds, args.format).failures)
        if cases := [case for case in CASES if case.row.name in wanted]:
            saved = runner.read_saved(args.peers_from) if args.peers_from else {}
            rig = replace(rig, seconds=args.seconds or runner.SECONDS)
            sweep = runner.Sweep(rig, programs, args.rounds, saved, args.perf)
            failed |= any(each.failures for each in run_sweep(sweep, cases, args.format))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
