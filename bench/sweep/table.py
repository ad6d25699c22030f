"""What a table of the sweep can say, and the words that its rows may use.

A row is a round of commands, `COMMAND -> reply; COMMAND -> reply`, which leaves the data as large
as it found it. It takes its name from its words in capitals, or starts with `name: `.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bench.workload import Fill

KB, MB = 1 << 10, 1 << 20


@dataclass(frozen=True)
class Size:
    elements: int  # in each key
    keys: int
    value: int = 16

    @property
    def label(self) -> str:
        amount, unit = next(
            (self.value // factor, unit)
            for factor, unit in ((MB, "MB"), (KB, "kB"), (1, "B"))
            if self.value >= factor
        )
        return f"{self.elements}x{amount}{unit}"

    @property
    def is_small(self) -> bool:
        return self.elements <= 100 and self.elements * self.value <= 4096


ONE = (Size(1, 10_000),)
COUNTS = (*ONE, Size(100, 1000), Size(100_000, 1))
VALUES = (Size(1, 100_000), Size(1, 20_000, KB), Size(1, 2000, 32 * KB), Size(1, 100, MB))
LARGE_ELEMENTS = (Size(100, 200, KB), Size(1, 100, MB))


class Once(str):
    """A fill that is sent once for each key."""


@dataclass(frozen=True)
class Table:
    name: str
    sizes: Sequence[Size]
    # Each is sent once for each element of each key.
    fills: Sequence[str] = ()
    # A command that gives the size of <key>, which no row may change.
    gauge: str | None = None
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()
    # Rows whose work grows with the number of elements.
    whole_reads: Sequence[str] = ()
    whole_writes: Sequence[str] = ()
    # The names of the rows that also run through each interface.
    main: Sequence[str] = ()
    # What only Keybell is filled with.
    feeds: Sequence[Fill] = ()


def expand(text: str, size: Size, draw: str = "random", rounds_per_key: int = 1) -> str:
    """Turns a row's <words> into placeholders of keybell-load. A fill's `draw` is "next".

    Two are left for the runner: <payload>, a DUMP of the first key, and <serial>, which counts up.
    """
    n, half = size.elements, size.elements // 2
    stay = f":{rounds_per_key}" if rounds_per_key > 1 else ""
    # Connections that each have their own keys may all use the same elements.
    inner = "random" if draw == "own" and size.keys > 1 else draw
    key, element = f"{draw}:0-{size.keys - 1:08}{stay}", f"{inner}:0-{n - 1:08}"
    # A word with a group is drawn once for the round, and each other word wherever it stands.
    drawn = {
        "key": ("key", "key:", key),
        "other": ("key", "two:", key),  # a second collection, which shares half of the first
        "spare": ("key", "tmp:", key),  # a key that the round removes again
        "element": ("element", "element:", element),
        "number": ("element", "1", element),  # that element's score or ID
        "anykey": (None, "key:", key),
        "anyelement": (None, "element:", element),
        "shifted": (None, "element:", f"{draw}:{half}-{half + n - 1:08}"),
        "shiftednumber": (None, "1", f"{draw}:{half}-{half + n - 1:08}"),
        "new": ("new", "e", f"random:0-{10**15 - 1}"),
        "index": (None, "", f"{draw}:{n // 10}-{n - 1}"),
        "bit": (None, "", f"random:{10 ** (len(str(size.value * 8)) - 1)}-{size.value * 8 - 9}"),
    }
    fixed: dict[str, object] = {}
    fixed |= {"n": n, "2n": 2 * n, "half": half, "shared": n - half, "union": n + half}
    fixed |= {"ten": min(n, 10), "twenty": 2 * min(n, 10), "size": size.value}
    fixed |= {"last": f"{n - 1:08}", "middle": f"{half:08}"}
    fixed |= {"value": f"{{noise:{size.value}}}", "unlike": f"{{noise:{size.value - 1}}}x"}
    fixed |= {"lastbit": size.value * 8 - 1}
    numbers = 0
    first_of: dict[str, int] = {}

    def replace(match: re.Match[str]) -> str:
        nonlocal numbers
        word = match[1]
        if word not in drawn:
            numbers += word is None or word == "serial"
            return str(fixed.get(word, match[0]))
        numbers += 1
        group, prefix, placeholder = drawn[word]
        if group and first_of.setdefault(group, numbers) != numbers:
            placeholder = f"same:{first_of[group]}"
        return f"{prefix}{{{placeholder}}}"

    return re.sub(r"<(\w+)>|\{(?:random|next|same)", replace, text)
