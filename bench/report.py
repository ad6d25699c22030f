"""Prints outcomes as they come, as a plain table, as Markdown or as JSON lines."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict

from bench.measure import Sample
from bench.outcome import KEYBELL, Outcome
from bench.workload import (
    PATIENCE_SECONDS,
    Cost,
    CostWithRewrite,
    Drain,
    Memory,
    Rate,
    RecordedWrites,
    Replicated,
    Row,
    SnapshotMemory,
)

FORMATS = ("text", "markdown", "json")
COLUMN_WIDTH = 9


def _time(microseconds: float) -> str:
    if math.isinf(microseconds):
        return f"over {PATIENCE_SECONDS} s"
    if microseconds < 1e3:
        return f"{microseconds:.0f} µs"
    return f"{microseconds / 1e3:.2f} ms" if microseconds < 1e6 else f"{microseconds / 1e6:.2f} s"


def _figure(outcome: Outcome, server: str) -> str:
    median = outcome.median(server)
    if median is None:
        return "failed" if server in outcome.failures else ""
    match outcome.row.measure:
        case Cost() | CostWithRewrite() | RecordedWrites() | Drain() | Replicated():
            return f"{median.figure:,.0f} ns" if median.figure < 1e5 else _time(median.figure / 1e3)
        case Memory():
            return f"{median.figure:.1f} B"
        case Rate():
            return f"{1e9 / median.figure:,.0f}/s"
        case SnapshotMemory():
            return f"{median.figure / 1e6:.1f} MB"
    return _time(median.figure)


def _rate_and_p99(row: Row, median: Sample | None) -> list[str]:
    rate, p99 = (median.commands_per_second, median.p99_us) if median else (None, None)
    wait = "" if p99 is None else _time(p99)
    if row.longest_ms and median and median.longest_us is not None:
        wait = f"max {_time(median.longest_us)}"
    return ["" if rate is None else f"{rate:,.0f}", wait]


def _ratio(outcome: Outcome) -> str:
    ratio = outcome.ratio()
    if ratio is None:
        return ""
    bound = ">" if outcome.better_peer() == math.inf else ""
    # Rounded down, so that a row which is short never reads as its target.
    digits = f"{math.floor(ratio * 100) / 100:.2f}" if ratio < 100 else f"{math.floor(ratio):,}"
    return f"{bound}{digits}x"


def _target(outcome: Outcome) -> str:
    row, own = outcome.row, outcome.median(KEYBELL)
    ratio = [f"{round(row.ratio, 2):,g}x"] if row.ratio else []
    bounds = {"p99": row.p99_ms, "max": row.longest_ms}
    sync = f" + a sync of {_time(own.sync_us)}" if own and own.sync_us else ""
    return ", ".join(ratio + [f"{name} ≤ {ms:g} ms{sync}" for name, ms in bounds.items() if ms])


def _as_json(outcome: Outcome) -> str:
    def finite(sample: Sample) -> dict[str, float | str]:
        return {
            name: _time(value) if math.isinf(value) else value
            for name, value in asdict(sample).items()
            if value is not None
        }

    medians = {server: outcome.median(server) for server in outcome.samples}
    return json.dumps(
        {
            "name": outcome.row.name,
            "title": outcome.row.title,
            "medians": {server: finite(median) for server, median in medians.items() if median},
            "samples": {server: [*map(finite, each)] for server, each in outcome.samples.items()},
            "failures": outcome.failures,
            "ratio": outcome.ratio(),
            "target": _target(outcome),
            "verdict": outcome.verdict(),
        }
    )


class Report:
    def __init__(self, form: str, rows: Sequence[Row], servers: Sequence[str]) -> None:
        self._form = form
        self._servers = servers
        # Commands a second and p99 are shown for one server; JSON has them for all.
        self._subject = KEYBELL if KEYBELL in servers else servers[0]
        self._name_width = max(len("workload"), *(len(row.name) for row in rows))

    def start(self) -> None:
        if self._form == "json":
            return
        names = [server.title() for server in self._servers]
        self._print("workload", [*names, "cmd/s", "p99", "ratio", "verdict"], "target")
        if self._form == "markdown":
            self._print("---", ["---:"] * (len(names) + 3) + ["---"], "---")

    def add(self, outcome: Outcome) -> None:
        if self._form == "json":
            print(_as_json(outcome), flush=True)
            return
        row = outcome.row
        cells = [_figure(outcome, server) for server in self._servers]
        cells += _rate_and_p99(row, outcome.median(self._subject))
        cells += [_ratio(outcome), outcome.verdict()]
        # A case of the sweep has only its commands for a title.
        label = row.title if self._form == "markdown" and "/" not in row.name else row.name
        self._print(label, cells, _target(outcome))

    def _print(self, first: str, cells: Sequence[str], last: str) -> None:
        if self._form == "markdown":
            line = " | ".join(["", first.replace("*", r"\*"), *cells, last, ""]).strip()
        else:
            middle = [cell.rjust(COLUMN_WIDTH) for cell in cells]
            line = "  ".join([first.ljust(self._name_width), *middle, last]).rstrip()
        print(line, flush=True)
