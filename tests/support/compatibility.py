"""The cases of tair-opensource/resp-compatibility (MIT), from ../shared/data."""

import codecs
import json
import re

import pytest

from support.paths import SHARED_DATA, shared_data
from support.resp import Null

CASES = "resp-compatibility/cts.json"


def cases_for(mode):
    """`mode` is "standalone" or "cluster"."""
    if not (SHARED_DATA / CASES).exists():
        return [pytest.param(None, id="all")]
    return [
        pytest.param(case, id=case["name"])
        for case in json.loads((SHARED_DATA / CASES).read_text())
        if case.get("tags", mode) == mode and not case.get("skipped")
    ]


def split(line, binary):
    words = [word.replace('"', "").encode() for word in re.findall(r'(?:"[^"]*"|[^ "])+', line)]
    return [codecs.escape_decode(word)[0] for word in words] if binary else words


def as_json(reply):
    if isinstance(reply, list):
        return [as_json(item) for item in reply]
    if isinstance(reply, Null):
        return None
    return reply.decode(errors="replace") if isinstance(reply, bytes) else reply


def sort_innermost(value):
    if not isinstance(value, list):
        return value
    if any(isinstance(item, list) for item in value):
        return [sort_innermost(item) for item in value]
    return sorted(value, key=repr)


def numbers_in(value, convert):
    if isinstance(value, list):
        return [numbers_in(item, convert) for item in value]
    is_number = isinstance(value, str) and re.fullmatch(r"-?\d+(\.\d+)?", value)
    return convert(float(value)) if is_number else value


def check_case(case, run):
    """`run` takes the words of a command, and returns its reply."""
    shared_data(CASES)
    for line, expected in zip(case["command"], case["result"]):
        reply = as_json(run(*split(line, case.get("command_binary"))))
        if case.get("sort_result"):
            reply, expected = sort_innermost(reply), sort_innermost(expected)
        if case.get("float_result") and isinstance(expected, list):
            reply = numbers_in(reply, float)
            expected = numbers_in(expected, lambda number: pytest.approx(number, abs=0.01))
        assert reply == expected, f"{line}: {reply} instead of {expected}"
