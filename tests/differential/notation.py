"""Replies as text: the form in which they are recorded, shown and compared.

Each reply becomes a list of tokens. The wire type is part of the token, so that comparing
tokens compares shapes too.
"""

import re
import zlib

from support.resp import BigNumber, Double, Error, Map, Null, Push, Set, Simple, Verbatim

_LONGEST_STRING = 200
_MOST_ITEMS = 40
_ITEMS_SHOWN = 4

_TOKEN = re.compile(r'[^\s"\[\]{},]*"(?:[^"\\]|\\.)*"|(?:set|push)?\[|[\]{},]|[^\s\[\]{},]+')
_ABOUT = re.compile(r"(\d+)\+-(\d+)")
_ESCAPES = {byte: f"\\x{byte:02x}" for byte in [*range(32), *range(127, 256)]}
_ESCAPES.update({9: r"\t", 10: r"\n", 13: r"\r", 34: r"\"", 92: r"\\"})
_BRACKETS = {list: "[]", Map: "{}", Set: ("set[", "]"), Push: ("push[", "]")}
_IN_RESP2 = {"{": "[", "}": "]", "set[": "[", "push[": "[", "true": "1", "false": "0"}


class Token(str):
    """Stands in a reply for a part that a rule has masked, and is shown as it is."""


def about(number, tolerance):
    return Token(f"{number}+-{tolerance}")


def quote(data):
    return '"' + data.decode("latin-1").translate(_ESCAPES) + '"'


def brief(data):
    """Quotes a string. A long one is given by its start, its length and a checksum."""
    if len(data) <= _LONGEST_STRING:
        return quote(data)
    return quote(data[:16] + b"...<%d bytes, crc %08x>" % (len(data), zlib.crc32(data)))


def word(data):
    """Quotes a string only if it needs it."""
    return data.decode() if re.fullmatch(rb"[\w.:-]{1,64}", data) else brief(data)


def abridge(items, shown=_ITEMS_SHOWN):
    """Cuts a long list of token lists down to its start, a count and a checksum."""
    if len(items) <= _MOST_ITEMS:
        return items
    rest = " ".join(as_resp2([token for item in items[shown:] for token in item]))
    checksum = zlib.crc32(_ABOUT.sub("about", rest).encode())
    return items[:shown] + [[f"<{len(items) - shown}-more:{checksum:08x}>"]]


def render_all(replies):
    return [token for item in abridge([render(reply) for reply in replies]) for token in item]


def render(reply):
    kind = type(reply)
    if kind in _BRACKETS:
        return [_BRACKETS[kind][0], *render_all(reply), _BRACKETS[kind][1]]
    return [_SCALARS[kind](reply)]


_SCALARS = {
    bytes: brief,
    int: str,
    Token: str,
    Simple: lambda text: "+" + word(text.encode("latin-1")),
    Error: lambda text: "-" + quote(text.encode("latin-1")),
    Null: lambda null: null.value,
    Double: lambda number: "d:" + number.text.decode(),
    bool: lambda truth: str(truth).lower(),
    BigNumber: lambda number: f"big:{number}",
    Verbatim: lambda data: data[:4].decode() + brief(data[4:]),
}


def as_resp2(tokens):
    """The routine way in which RESP2 says what these RESP3 tokens say."""

    def convert(token):
        if token.startswith(("d:", "big:")):
            return '"' + token.partition(":")[2] + '"'
        return _IN_RESP2.get(token, token.removeprefix("txt:"))

    return [convert(token) for token in tokens]


def parse(text):
    return _TOKEN.findall(text)


def show(tokens):
    text = []
    for previous, token in zip(["["] + tokens, tokens):
        tight = previous in ("[", "{", "set[", "push[") or token in ("]", "}", ",")
        text.append(token if tight else " " + token)
    return "".join(text)


def agree(left, right):
    return len(left) == len(right) and all(map(_tokens_agree, left, right))


def _tokens_agree(left, right):
    if left == right:
        return True
    one, other = _ABOUT.fullmatch(left), _ABOUT.fullmatch(right)
    return bool(one and other) and abs(int(one[1]) - int(other[1])) <= int(one[2])
