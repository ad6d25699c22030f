"""Multiplies the tables' rows by their sizes, and the main rows by the ways to reach a server."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bench.sweep import collections, ordered, server, strings
from bench.sweep.table import COUNTS, KB, MB, VALUES, Size, Table, expand
from bench.workload import Cost, Fill, Round, Row, Subscribers

TABLES = (*strings.TABLES, *collections.TABLES, *ordered.TABLES, *server.TABLES)
MOST_COST = 1.05  # of the better peer's
# Words of the rows that a peer does not know.
LACKS = {"redis": r"BF\.", "valkey": r"BF\.|DELEX|DIGEST|INCREX|XACKDEL|XDELEX|XNACK|BITOP ONE"}
MAIN_WAYS = ("zipf", "resp3", "unix", "tls", "multi", "lua")
HTTP_FEED = Fill("FEED.CREATE feed MATCH key:*")


@dataclass(frozen=True)
class Case:
    table: Table
    size: Size
    way: str
    row: Row
    cost: Cost
    # The flags of notify-keyspace-events.
    events: str = ""
    for_peers: "Case | None" = None

    @property
    def is_pipelined_and_small(self) -> bool:
        return self.size.is_small and self.cost.pipeline >= 16

    def runs_on(self, name: str) -> bool:
        return name not in LACKS or not re.search(LACKS[name], self.row.title)


def _name_and_commands(text: str) -> tuple[str, str]:
    if named := re.fullmatch(r"([a-z0-9+-]+): (.*)", text):
        return named[1], named[2]
    commands = [line.split(" -> ")[0].split() for line in text.split("; ")]
    words = [[word for word in each if re.fullmatch(r"[A-Z][A-Z_.]+", word)] for each in commands]
    name = "-".join(words[0]) if len(words) == 1 else "+".join(each[0] for each in words)
    return name.lower(), text


def _load(lines: list[str], size: Size, is_whole: bool) -> Cost:
    """Enough in flight to keep a server busy, and little enough for a short run."""
    connections, pipeline = 16, 32
    if is_whole and size.elements > 1000:
        connections, pipeline = 1, 1
    elif size.value >= MB or (is_whole and size.value >= KB):
        connections, pipeline = 4, 4
    elif size.value >= 32 * KB or (is_whole and size.elements > 1):
        connections, pipeline = 4, 16
    # Several would put IDs out of order, or remove each other's only spare key.
    text = " ".join(lines)
    if "<serial>" in text or ("DEL tmp:" in text and size.keys == 1):
        connections = 1
    return Cost(Round(*lines), connections, max(1, pipeline // len(lines)) * len(lines))


def _case(table: Table, size: Size, text: str, is_whole: bool, way: str) -> Case:
    name, commands = _name_and_commands(text)
    # Another connection's commands can come between those of a round, so they must not meet.
    draw = "zipf" if way == "zipf" else "own" if "; " in commands else "random"
    lines = expand(commands, size, draw).split("; ")
    if way == "multi":
        queued = [f"{line.split(' -> ')[0]} -> +QUEUED" for line in lines]
        lines = ["MULTI -> +OK", *queued, f"EXEC -> *{len(lines)}"]
    if way == "lua":
        lines = [_as_script(line) for line in lines]
    cost = _load(lines, size, is_whole)
    cost = replace(cost, resp3=way == "resp3", unix_socket="unix" in way, tls="tls" in way)
    if "unpipelined" in way:
        cost = replace(cost, pipeline=1, connections=1 if way.endswith("alone") else 16)
    if way == "notify":
        cost = replace(cost, subscribers=Subscribers("PSUBSCRIBE __key*", None))
    name = "/".join(filter(None, (name, f"{table.name}-{size.label}", way)))
    row = Row(name, commands, cost, ratio=1 / MOST_COST)
    return Case(table, size, way, row, cost, "KEA" if way == "notify" else "")


def _as_script(line: str) -> str:
    # The script passes its key as the command's first argument.
    command, first, rest = line.split(" ", 2)
    return f"EVALSHA {server.SHA['call']} 1 {first} {command} {rest}"


def _cases_of(table: Table, size: Size) -> Iterator[Case]:
    for texts, writes, is_whole in (
        (table.reads, False, False),
        (table.whole_reads, False, True),
        (table.writes, True, False),
        (table.whole_writes, True, True),
    ):
        for text in texts:
            name = _name_and_commands(text)[0]
            # The main rows: strings of any size, and collections of 100.
            is_main = name in table.main and (size.elements == 100 or table.sizes != COUNTS)
            ways = ["", *(["notify"] if writes or is_main else []), *(MAIN_WAYS if is_main else ())]
            if name in ("get", "set") and is_main and size.is_small:
                ways += ["unpipelined", "unpipelined-alone", "unpipelined-tls", "unpipelined-unix"]
            if "STREAMS" in text and is_main:
                ways.remove("lua")  # its key does not come first
            yield from (_case(table, size, text, is_whole, way) for way in ways)


def _http_cases() -> Iterator[Case]:
    """Readers of a feed's event stream, beside the peers' subscribers to the same events."""
    table = Table("feed", VALUES[:1], strings.STRINGS, feeds=(HTTP_FEED,))
    for readers in (1, 10):
        case = _case(table, table.sizes[0], strings.REFILL, False, f"http-{readers}")
        ours = Subscribers("", 1, readers, over_http=True)
        theirs = Subscribers("SUBSCRIBE __keyevent@0__:set", 1, readers)
        for_peers = replace(case, cost=replace(case.cost, subscribers=theirs), events="E$")
        yield replace(case, cost=replace(case.cost, subscribers=ours), for_peers=for_peers)


CASES = (
    *(case for table in TABLES for size in table.sizes for case in _cases_of(table, size)),
    *_http_cases(),
)
