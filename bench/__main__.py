"""The command line, and the order in which rows and servers take their turns."""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.extra import EXTRA
from bench.feeds import FEEDS
from bench.measure import Rig, Sample
from bench.outcome import KEYBELL, Outcome
from bench.processes import Program, RunFailed
from bench.replication import REPLICATION
from bench.report import FORMATS, Report
from bench.targets import CLIENTS, CORE, STORAGE, TYPES
from bench.workload import Row

ROOT = Path(__file__).resolve().parent.parent
PARTS = {"core": CORE, "types": TYPES, "storage": STORAGE, "feeds": FEEDS}
PARTS |= {"clients": CLIENTS, "replication": REPLICATION, "extra": EXTRA}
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
    targets = [part for part in PARTS if part != "extra"]
    add("rows", nargs="*", default=targets, help=f"parts or rows (default: {' '.join(targets)})")
    add("--list", action="store_true", help="list the parts and their rows")
    add("--rounds", type=int, default=3, help="runs to take the median of (default: 3)")
    add("--seconds", type=float, default=1, help="length of a timed run (default: 1)")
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


def main() -> int:
    parser = make_parser()
    args = parser.parse_intermixed_args()
    if args.list:
        list_rows()
        return 0

    choices = PARTS | {row.name: (row,) for rows in PARTS.values() for row in rows}
    servers = args.servers.split(",")
    if unknown := set(args.rows) - choices.keys():
        parser.error(f"no part or row is named {', '.join(sorted(unknown))}; see --list")
    if not set(servers) <= set(SERVERS):
        parser.error(f"--servers takes some of {','.join(SERVERS)}")
    if args.rounds < 1 or args.seconds < 0.001:
        parser.error("--rounds and --seconds must be positive")
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("the server and the load generator need a core each")

    rows = [row for name in args.rows for row in choices[name]]
    programs = [program_named(name, args.server_binary) for name in servers]
    # Valkey cannot load what Redis writes, nor Redis what Valkey does. Both load ours.
    snapshot_writer = program_named(KEYBELL, args.server_binary)
    report = Report(args.format, rows, servers)
    report.start()
    failed = False
    with tempfile.TemporaryDirectory(prefix="keybell-bench-") as scratch:
        rig = Rig(args.load_binary, args.seconds, snapshot_writer, Path(scratch))
        for row in rows:
            outcome = run_row(row, programs, rig, args.rounds, args.perf)
            report.add(outcome)
            failed |= bool(outcome.failures)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
