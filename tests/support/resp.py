"""RESP2 and RESP3 values, each wire type as a Python type of its own.

Bulk strings are `bytes`, integers `int`, booleans `bool` and arrays `list`.
"""

import enum


class Simple(str):
    pass


class Error(str):
    pass


class BigNumber(int):
    pass


class Verbatim(bytes):
    """The text with its three-letter format in front, as in b"txt:hello"."""


class Double(float):
    """A number that remembers how the server spelled it."""

    def __init__(self, text):
        self.text = text


class Map(list):
    """Keys and values in turn, in the order sent."""


class Set(list):
    pass


class Push(list):
    pass


class Null(enum.Enum):
    BULK = "nil"
    ARRAY = "nil-array"
    RESP3 = "null"

    def __bool__(self):
        return False


def as_dict(reply):
    """A map, or the flat array that stands for one in RESP2, as a dict."""
    return dict(zip(reply[::2], reply[1::2]))


def to_bytes(word):
    return word if isinstance(word, bytes) else str(word).encode()


def encode(words):
    parts = [b"*%d\r\n" % len(words)]
    parts += [b"$%d\r\n%b\r\n" % (len(word), word) for word in map(to_bytes, words)]
    return b"".join(parts)


class ProtocolError(Exception):
    pass


_AGGREGATES = {b"*": list, b"%": Map, b"~": Set, b">": Push}
_LINES = {
    b":": int,
    b"+": lambda line: Simple(line.decode("latin-1")),
    b"-": lambda line: Error(line.decode("latin-1")),
    b",": Double,
    b"(": BigNumber,
    b"#": {b"t": True, b"f": False}.__getitem__,
    b"_": {b"": Null.RESP3}.__getitem__,
}


def read_value(stream):
    """Reads one value from a binary stream. Raises EOFError if the stream ends first."""
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise EOFError("the connection was closed")
    kind, rest = line[:1], line[1:-2]
    if line[-2:-1] != b"\r":
        raise ProtocolError(f"no CR ends {line[:80]!r}")
    if kind == b"$" or kind == b"=":
        size = int(rest)
        if size == -1:
            return Null.BULK
        data, end = stream.read(size), stream.read(2)
        if len(end) < 2:
            raise EOFError("the connection was closed inside a string")
        if end != b"\r\n":
            raise ProtocolError(f"a string of {size} bytes is followed by {end!r}")
        return data if kind == b"$" else Verbatim(data)
    if kind in _LINES:
        return _LINES[kind](rest)
    if kind not in _AGGREGATES:
        raise ProtocolError(f"not a reply: {line[:80]!r}")
    size = int(rest)
    if size == -1:
        return Null.ARRAY
    return _AGGREGATES[kind]([read_value(stream) for _ in range(size * (1 + (kind == b"%")))])
