"""Measures one row once, on a fresh server."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import assert_never

from bench.processes import Program, Server, generate, profile, serve
from bench.workload import PATIENCE_SECONDS, Cost, Fill, Lateness, MassExpiry, Memory, Row

# Lets a server finish growing its tables and free the old ones before its size is read.
SETTLE_SECONDS = 0.5
MAX_FILL_PIPELINE = 250


@dataclass(frozen=True)
class Sample:
    # In the unit of the row's measure. Less is better; infinite if the wait was given up.
    figure: float
    commands_per_second: float | None = None
    p99_us: float | None = None
    generator_ns: float | None = None


@dataclass(frozen=True)
class Rig:
    generator: Path
    seconds: float

    def sample(self, row: Row, program: Program, perf_output: Path | None) -> Sample:
        measure = row.measure
        with serve(program, row.flags, isinstance(measure, Cost) and measure.unix_socket) as server:
            for fill in row.fills:
                self._fill(server, fill)
            with profile(server, perf_output):
                match measure:
                    case Cost():
                        return self._cost(server, measure)
                    case Memory():
                        return self._memory(server, measure, program.purge)
                    case Lateness():
                        return self._lateness(server, measure)
                    case MassExpiry():
                        return self._mass_expiry(server, measure)
                assert_never(measure)

    def _fill(self, server: Server, fill: Fill) -> None:
        # One connection keeps the order of the commands, and its buffers out of the memory rows.
        flags = ["--port", server.port, "--connections", 1, "--command", fill.template]
        flags += ["--pipeline", min(fill.times, MAX_FILL_PIPELINE), "--requests", fill.times]
        generate(self.generator, "traffic", *flags, "--seed", 0)

    def _cost(self, server: Server, cost: Cost) -> Sample:
        flags: list[object] = ["--server-pid", server.pid]
        flags += ["--socket", server.unix_socket] if cost.unix_socket else ["--port", server.port]
        flags += ["--connections", cost.connections, "--pipeline", cost.pipeline]
        if cost.requests:
            flags += ["--requests", cost.requests]
        else:
            flags += ["--duration-ms", round(self.seconds * 1000)]
        for template, expected in cost.round.commands:
            flags += ["--command", template, "--expect", expected]
        if cost.resp3:
            flags += ["--resp3"]
        if subscribers := cost.subscribers:
            flags += ["--subscribe", subscribers.template, "--subscribers", subscribers.connections]
            flags += ["--subscriptions", subscribers.subscriptions]
            flags += ["--messages-per-round", subscribers.messages_per_round]
        figures = generate(self.generator, "traffic", *flags)
        commands = figures["commands"]
        return Sample(
            figure=figures["server_cpu_seconds"] * 1e9 / commands,
            commands_per_second=commands / figures["seconds"],
            p99_us=figures["p99_us"],
            generator_ns=figures["own_cpu_seconds"] * 1e9 / commands,
        )

    def _memory(self, server: Server, memory: Memory, purge: str | None) -> Sample:
        self._fill(server, Fill("PING"))  # a server listens before it has finished starting
        before = server.resident_bytes()
        self._fill(server, memory.fill)
        time.sleep(SETTLE_SECONDS)
        if purge:
            self._fill(server, Fill(purge))
        return Sample((server.resident_bytes() - before) / memory.fill.times)

    def _lateness(self, server: Server, lateness: Lateness) -> Sample:
        flags = ["--keys", lateness.keys, "--spread-ms", lateness.spread_ms]
        figures = self._expiry(server, "lateness", *flags)
        return Sample(figures["p99_us"], p99_us=figures["p99_us"])

    def _mass_expiry(self, server: Server, expiry: MassExpiry) -> Sample:
        figures = self._expiry(server, "mass-expiry", "--keys", expiry.keys)
        return Sample(figures["last_event_us"], p99_us=figures["p99_us"])

    def _expiry(self, server: Server, mode: str, *flags: object) -> dict[str, float]:
        patience = ["--patience-ms", PATIENCE_SECONDS * 1000]
        return generate(self.generator, mode, "--port", server.port, *patience, *flags)
