"""What a command led to, and how the outcomes in both protocols share one recorded line."""

from typing import NamedTuple

from differential import notation

_NULLS = ("nil", "nil-array")


class Outcome(NamedTuple):
    replies: list
    events: list

    def agrees_with(self, other):
        return notation.agree(self.replies, other.replies) and self.events == other.events

    def __str__(self):
        return _line(self.replies, self.events)


def write_answer(resp2, resp3):
    """`REPLIES ! EVENTS`. Either part is `RESP3 | RESP2` if one does not imply the other."""
    events = resp3.events
    if resp2.events != events:
        events = [*events, "|", *resp2.events]
    return _line(_merge(resp2.replies, resp3.replies), events)


def read_answer(text, protocol):
    replies, events = _split(notation.parse(text), "!")
    if "|" in events:
        events = _split(events, "|")[protocol == 2]
    return Outcome(_select(replies, protocol), events)


def _line(replies, events):
    return notation.show([*replies, "!", *events] if events else replies)


def _split(tokens, mark):
    at = tokens.index(mark) if mark in tokens else len(tokens)
    return tokens[:at], tokens[at + 1 :]


def _merge(resp2, resp3):
    """The shortest form from which `_select` gets both back."""
    nulls = (token for token in resp2 if token in _NULLS)
    merged = [next(nulls, token) if token == "null" else token for token in resp3]
    for form in (merged, [*merged, "|", "flat"]):
        if notation.agree(_select(form, 2), resp2) and _select(form, 3) == resp3:
            return form
    return [*resp3, "|", *resp2]


def _select(tokens, protocol):
    first, second = _split(tokens, "|")
    if "|" in tokens and second != ["flat"]:
        return second if protocol == 2 else first
    if protocol == 3:
        return ["null" if token in _NULLS else token for token in first]
    resp2 = notation.as_resp2(first)
    if second:
        return ["[", *(token for token in resp2 if token not in ("[", "]")), "]"]
    return resp2
