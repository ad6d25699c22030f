"""The rows that replication is held to. A replica is the same program as its primary."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from bench.processes import Program, RunFailed, Server, serve
from bench.storage import polls
from bench.targets import EACH_OF_3_MILLION, MILLION, SET, STRINGS, VALUE
from bench.workload import Cost, Fill, FullSync, Replicated, Row

# By default the peers wait 5 s for more replicas before a full sync.
AT_ONCE = ("--repl-diskless-sync-delay", "0")
POLL_SECONDS = 0.005

REPLICATION = (
    Row("replicated-set", "SET with one replica", Replicated(Cost(SET)), STRINGS, AT_ONCE, ratio=2),
    Row(
        "full-sync",
        "full sync of 3 million keys",
        FullSync(3 * MILLION),
        (Fill(f"SET {EACH_OF_3_MILLION} {VALUE}", 3 * MILLION),),
        AT_ONCE,
        ratio=2,
    ),
)


def _await_stream(primary: Server, replica: Server) -> None:
    offset = int(primary.info("replication")["master_repl_offset"])
    for _ in polls("replicating", POLL_SECONDS):
        status = replica.info("replication")
        if status["master_link_status"] == "up" and int(status["slave_repl_offset"]) >= offset:
            return


def _follow(primary: Server, replica: Server) -> None:
    replica.ask(f"REPLICAOF 127.0.0.1 {primary.port}")
    _await_stream(primary, replica)


@contextmanager
def _empty_server(program: Program) -> Iterator[Server]:
    with serve(program, (), core=-2) as server:
        for _ in polls("starting", POLL_SECONDS):
            if server.ask("PING", tolerated="LOADING") == "PONG":
                break
        yield server


@contextmanager
def replica_of(primary: Server, program: Program) -> Iterator[None]:
    """Fails the run unless the replica gets all that is written meanwhile, over one link."""
    with _empty_server(program) as replica:
        _follow(primary, replica)
        primary.ask("SET linked 1")
        primary.ask("WAIT 1 0")
        yield
        _await_stream(primary, replica)
        status = primary.info("stats")
        if (status["sync_full"], status["sync_partial_ok"]) != ("1", "0"):
            raise RunFailed("the replica lost its link")


def seconds_to_sync(primary: Server, program: Program, keys: int) -> float:
    with _empty_server(program) as replica:
        start = time.monotonic()
        _follow(primary, replica)
        seconds = time.monotonic() - start
        if (found := replica.ask("DBSIZE")) != str(keys):
            raise RunFailed(f"the replica has {found} keys, not {keys}")
        return seconds
