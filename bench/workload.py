"""What a row of the benchmark can say. Templates are those of `keybell-load --help`."""

from dataclasses import dataclass

PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Fill:
    """A command that is sent `times` times before the measurement."""

    template: str
    times: int = 1


@dataclass(frozen=True)
class Subscribers:
    template: str
    # Or None, for them only to be counted.
    messages_per_round: int | None
    connections: int = 1
    subscriptions: int = 1
    # They read the event stream of `feed`, and send no template.
    over_http: bool = False


class Round:
    """Commands that repeat in order, each written as `template -> expected reply`."""

    def __init__(self, *lines: str) -> None:
        self.commands = [line.split(" -> ") for line in lines]


@dataclass(frozen=True)
class Cost:
    """The server's CPU time per command, in nanoseconds."""

    round: Round
    connections: int = 50
    pipeline: int = 32
    # A workload whose data grows has a fixed length, so that it grows alike on every server.
    requests: int | None = None
    subscribers: Subscribers | None = None
    resp3: bool = False
    unix_socket: bool = False
    tls: bool = False
    # The run's length is in the server's CPU time, and follows a warm-up of a quarter of that.
    by_cpu_time: bool = False


@dataclass(frozen=True)
class CostWithRewrite:
    """As `Cost`, with one whole rewrite of the log, and with the CPU time of forks."""

    traffic: Cost


@dataclass(frozen=True)
class Rate:
    """The time that passes per command, in nanoseconds. It is shown as commands a second."""

    traffic: Cost


@dataclass(frozen=True)
class SnapshotMemory:
    """The extra memory at the peak of a BGSAVE under traffic, in bytes."""

    traffic: Cost


@dataclass(frozen=True)
class StartUp:
    """The time to serve a snapshot with one key for each command of `fill`, in microseconds."""

    fill: Fill


@dataclass(frozen=True)
class Memory:
    """The growth in resident size per command, in bytes."""

    fill: Fill


@dataclass(frozen=True)
class Lateness:
    """The 99th percentile of the time from a deadline to its event, in microseconds."""

    keys: int
    spread_ms: int


@dataclass(frozen=True)
class MassExpiry:
    """The time from a deadline that all keys share to the last event, in microseconds."""

    keys: int


@dataclass(frozen=True)
class RecordedWrites:
    """As `Cost`, but per round, each of which must add one record to the stream `feed`."""

    traffic: Cost


@dataclass(frozen=True)
class Drain:
    """The server's CPU time to have one record of `feed` read and acknowledged, in nanoseconds."""

    records: int


@dataclass(frozen=True)
class FeedLateness:
    """As `Lateness`, to a worker that blocks on `feed`. A bound on it allows for one sync."""

    due: Lateness


@dataclass(frozen=True)
class Replicated:
    """As `Cost`, for the primary of one replica, which shares the generator's core."""

    traffic: Cost


@dataclass(frozen=True)
class FullSync:
    """The time until an empty replica, on the other core, serves all `keys`, in microseconds."""

    keys: int


@dataclass(frozen=True)
class Upkeep:
    """The time from `command` until a field of INFO is down to `goal`, in microseconds."""

    traffic: Cost
    command: str
    field: str
    goal: int


Measure = (
    Cost
    | CostWithRewrite
    | Rate
    | SnapshotMemory
    | StartUp
    | Memory
    | Lateness
    | MassExpiry
    | RecordedWrites
    | Drain
    | FeedLateness
    | Replicated
    | FullSync
    | Upkeep
)


@dataclass(frozen=True)
class StandIn:
    """For a command that the peers lack: Redis's figure on another row, scaled."""

    row: "Row"
    factor: float


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    measure: Measure
    fills: tuple[Fill, ...] = ()
    flags: tuple[str, ...] = ()
    # The targets: the better peer's figure over Keybell's, and bounds on Keybell's round trips.
    ratio: float | None = None
    p99_ms: float | None = None
    longest_ms: float | None = None
    stand_in: StandIn | None = None
    # What the peers run in its place, to do the same job with the commands that they have.
    for_peers: "Row | None" = None
    keybell_only: bool = False
    # The log is switched on after the fills, with this `appendfsync`.
    log: str | None = None
