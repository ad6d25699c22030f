"""Measures one row once, on a fresh server."""

import math
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import assert_never

from bench import replication, storage
from bench.processes import Generator, Program, RunFailed, Server, profile, serve
from bench.workload import (
    PATIENCE_SECONDS,
    Cost,
    CostWithRewrite,
    Drain,
    FeedLateness,
    Fill,
    FullSync,
    Lateness,
    MassExpiry,
    Memory,
    Rate,
    RecordedWrites,
    Replicated,
    Row,
    SnapshotMemory,
    StartUp,
    Upkeep,
)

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
    longest_us: float | None = None
    sync_us: float | None = None
    messages: float | None = None  # to subscribers, per command


def per_command(seconds: float, figures: dict[str, float]) -> Sample:
    commands = figures["commands"]
    return Sample(
        figure=seconds * 1e9 / commands,
        commands_per_second=commands / figures["seconds"],
        p99_us=figures["p99_us"],
        generator_ns=figures["own_cpu_seconds"] * 1e9 / commands,
        longest_us=figures["max_us"],
    )


@dataclass(frozen=True)
class Rig:
    generator: Path
    seconds: float
    # Writes the snapshots that all servers start from, which are kept in `scratch`.
    snapshot_writer: Program
    scratch: Path

    def sample(self, row: Row, program: Program, perf_output: Path | None) -> Sample:
        measure = row.measure
        unix_socket = isinstance(measure, Cost) and measure.unix_socket
        snapshot = self._snapshot(row.name, measure.fill) if isinstance(measure, StartUp) else None
        with serve(program, row.flags, unix_socket, snapshot) as server:
            for fill in row.fills:
                self.fill(server, fill)
            if row.log:
                storage.start_log(server, row.log)
            with profile(server, perf_output):
                match measure:
                    case Cost():
                        return self._cost(server, measure)
                    case CostWithRewrite():
                        return self._cost_with_rewrite(server, measure.traffic)
                    case Rate():
                        return self._rate(server, measure.traffic)
                    case SnapshotMemory():
                        return self._snapshot_memory(server, measure.traffic, program.purge)
                    case StartUp():
                        return Sample(storage.seconds_to_serve(server, measure.fill.times) * 1e6)
                    case Memory():
                        return self._memory(server, measure, program.purge)
                    case Lateness():
                        return self._lateness(server, measure)
                    case MassExpiry():
                        return self._mass_expiry(server, measure)
                    case RecordedWrites():
                        return self._recorded_writes(server, measure.traffic)
                    case Drain():
                        return self._drain(server, measure)
                    case FeedLateness():
                        sample = self._lateness(server, measure.due, "feed-lateness")
                        return replace(sample, sync_us=storage.sync_seconds(server) * 1e6)
                    case Replicated():
                        with replication.replica_of(server, program):
                            return self._cost(server, measure.traffic)
                    case FullSync():
                        seconds = replication.seconds_to_sync(server, program, measure.keys)
                        return Sample(seconds * 1e6)
                    case Upkeep():
                        return self._upkeep(server, measure)
                assert_never(measure)

    def fill(self, server: Server, fill: Fill) -> None:
        # One connection keeps the order of the commands, and its buffers out of the memory rows.
        flags = ["--port", server.port, "--connections", 1, "--command", fill.template]
        flags += ["--pipeline", min(fill.times, MAX_FILL_PIPELINE), "--requests", fill.times]
        Generator(self.generator, "traffic", *flags, "--seed", 0).figures()

    def _snapshot(self, name: str, fill: Fill) -> Path:
        path = self.scratch / f"{name}.rdb"
        if not path.exists():
            with serve(self.snapshot_writer, ()) as server:
                self.fill(server, fill)
                server.ask("SAVE")
                (server.folder / "dump.rdb").rename(path)
        return path

    def traffic(self, server: Server, cost: Cost, seconds: float, seed: int = 1) -> Generator:
        flags: list[object] = ["--server-pid", server.pid, "--seed", seed]
        port = ["--tls", "--port", server.tls_port] if cost.tls else ["--port", server.port]
        flags += ["--socket", server.unix_socket] if cost.unix_socket else port
        flags += ["--connections", cost.connections, "--pipeline", cost.pipeline]
        if cost.requests:
            flags += ["--requests", cost.requests]
        elif cost.by_cpu_time:
            flags += ["--cpu-ms", round(seconds * 1000), "--warm-up-ms", math.ceil(seconds * 250)]
        else:
            flags += ["--duration-ms", round(seconds * 1000)]
        for template, expected in cost.round.commands:
            flags += ["--command", template, "--expect", expected]
        if cost.resp3:
            flags += ["--resp3"]
        if subscribers := cost.subscribers:
            flags += ["--subscribe", subscribers.template, "--subscribers", subscribers.connections]
            flags += ["--subscriptions", subscribers.subscriptions]
            if subscribers.messages_per_round is not None:
                flags += ["--messages-per-round", subscribers.messages_per_round]
            if subscribers.over_http:
                flags += ["--http-port", server.http_port]
        return Generator(self.generator, "traffic", *flags)

    def _cost(self, server: Server, cost: Cost) -> Sample:
        figures = self.traffic(server, cost, self.seconds).figures()
        return per_command(figures["server_cpu_seconds"], figures)

    def _cost_with_rewrite(self, server: Server, traffic: Cost) -> Sample:
        before = server.cpu_seconds()
        server.ask("BGREWRITEAOF")
        figures = self.traffic(server, traffic, self.seconds).figures()
        storage.await_saving(server)
        return per_command(server.cpu_seconds() - before, figures)

    def _recorded_writes(self, server: Server, traffic: Cost) -> Sample:
        figures = self.traffic(server, traffic, self.seconds).figures()
        writes = figures["commands"] // len(traffic.round.commands)
        if (records := int(server.ask("XLEN feed"))) != writes:
            raise RunFailed(f"{writes} writes left {records} records")
        return per_command(figures["server_cpu_seconds"], figures | {"commands": writes})

    def _drain(self, server: Server, drain: Drain) -> Sample:
        flags = ["--port", server.port, "--server-pid", server.pid, "--records", drain.records]
        figures = Generator(self.generator, "drain", *flags).figures()
        return Sample(
            figure=figures["server_cpu_seconds"] * 1e9 / drain.records,
            commands_per_second=drain.records / figures["seconds"],
        )

    def _rate(self, server: Server, traffic: Cost) -> Sample:
        figures = self.traffic(server, traffic, self.seconds).figures()
        return per_command(figures["seconds"], figures)

    def _snapshot_memory(self, server: Server, traffic: Cost, purge: str | None) -> Sample:
        if purge:
            self.fill(server, Fill(purge))
        generator = self.traffic(server, traffic, 2 * storage.PATIENCE_SECONDS)
        try:
            time.sleep(SETTLE_SECONDS)
            extra = storage.extra_bytes_to_save(server)
        finally:
            generator.terminate()
            figures = generator.figures()
        return replace(per_command(0, figures), figure=extra)

    def _upkeep(self, server: Server, upkeep: Upkeep) -> Sample:
        generator = self.traffic(server, upkeep.traffic, 2 * storage.PATIENCE_SECONDS)
        try:
            time.sleep(SETTLE_SECONDS)
            start = time.monotonic()
            server.ask(upkeep.command)
            for _ in storage.polls(upkeep.command, storage.POLL_SECONDS):
                if int(server.info()[upkeep.field]) <= upkeep.goal:
                    break
            seconds = time.monotonic() - start
        finally:
            generator.terminate()
            figures = generator.figures()
        return replace(per_command(0, figures), figure=seconds * 1e6)

    def _memory(self, server: Server, memory: Memory, purge: str | None) -> Sample:
        self.fill(server, Fill("PING"))  # a server listens before it has finished starting
        before = server.resident_bytes()
        self.fill(server, memory.fill)
        time.sleep(SETTLE_SECONDS)
        if purge:
            self.fill(server, Fill(purge))
        return Sample((server.resident_bytes() - before) / memory.fill.times)

    def _lateness(self, server: Server, lateness: Lateness, mode: str = "lateness") -> Sample:
        flags = ["--keys", lateness.keys, "--spread-ms", lateness.spread_ms]
        figures = self._expiry(server, mode, *flags)
        return Sample(figures["p99_us"], p99_us=figures["p99_us"])

    def _mass_expiry(self, server: Server, expiry: MassExpiry) -> Sample:
        figures = self._expiry(server, "mass-expiry", "--keys", expiry.keys)
        waits = {"p99_us": figures["p99_us"], "longest_us": figures["max_us"]}
        return Sample(figures["last_event_us"], **waits)

    def _expiry(self, server: Server, mode: str, *flags: object) -> dict[str, float]:
        patience = ["--patience-ms", PATIENCE_SECONDS * 1000]
        return Generator(self.generator, mode, "--port", server.port, *patience, *flags).figures()
