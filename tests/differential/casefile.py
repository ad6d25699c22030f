"""Reads the files of written cases. docs/testing.md describes their form."""

import codecs
import dataclasses
import re
import time
from pathlib import Path

from differential.rules import is_rule

CASES = Path(__file__).parent / "cases"
ACTIONS = ("block", "send", "raw", "read", "pushes", "close", "sleep", "repeat")

_WORD = re.compile(
    r"""  "(?:[^"\\]|\\.)*"(?!\S)
        | '(?:[^'\\]|\\.)*'(?!\S)
        | \{-?\d+\.\.-?\d+:\ (?:[^{}]|\{[^{}]*\})*\}
        | \S+""",
    re.VERBOSE,
)
_RANGE = re.compile(r"\{(-?\d+)\.\.(-?\d+): (.*)\}")
_RULE = re.compile(r"~[a-z].*")


@dataclasses.dataclass
class Step:
    number: int  # of its line, from 1
    source: str  # the line without its answer
    connection: str
    action: str
    words: list  # as written: quotes and braces are still in them
    rules: list
    answer: str | None


@dataclasses.dataclass
class Case:
    file: str
    name: str
    rules: list
    steps: list = dataclasses.field(default_factory=list)


class CaseError(Exception):
    pass


def all_cases():
    return [case for path in sorted(CASES.glob("*.txt")) for case in read_cases(path)]


def read_cases(path):
    return parse_cases(path.read_text(encoding="utf-8"), path.name)


def parse_cases(text, file):
    cases = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.startswith("== "):
                words, rules = _take_rules(line[3:].split())
                cases.append(Case(file, " ".join(words), rules))
            elif line.strip() and not line.startswith("#"):
                if not cases:
                    raise CaseError("a line `== name` must come before the first command")
                cases[-1].steps.append(_parse_step(line, number, cases[-1].rules))
        except CaseError as error:
            raise CaseError(f"{file}:{number}: {error}") from None
    return cases


def _parse_step(line, number, case_rules):
    source, answer = line.rstrip(), None
    for match in _WORD.finditer(line):
        if match[0] == "=>":
            source, answer = line[: match.start()].rstrip(), line[match.end() :].strip()
            break
    words, rules = _take_rules(_WORD.findall(source))
    connection = words.pop(0)[:-1] if words and re.fullmatch(r"\w+:", words[0]) else "main"
    if not words:
        raise CaseError("no command")
    action = words.pop(0)[1:] if words[0].startswith("@") else "call"
    if action not in ("call", *ACTIONS):
        raise CaseError(f"unknown action @{action}")
    return Step(number, source, connection, action, words, case_rules + rules, answer)


def _take_rules(words):
    rules = []
    while words and _RULE.fullmatch(words[-1]):
        rules.insert(0, words.pop()[1:])
        if not is_rule(rules[0]):
            raise CaseError(f"unknown rule ~{rules[0]}")
    return words, rules


def numbered(words, first, last):
    """One copy of the words for each number of a range, with the number in place of `#`."""
    step = 1 if first <= last else -1
    for number in range(first, last + step, step):
        yield [word.replace("#", str(number)) for word in words]


def expand(words, client_ids):
    """Written words as the arguments of a command."""
    arguments = []
    for word in words:
        if match := _RANGE.fullmatch(word):
            for copy in numbered(_WORD.findall(match[3]), int(match[1]), int(match[2])):
                arguments += expand(copy, client_ids)
        elif len(word) > 1 and word[0] == word[-1] == '"':
            arguments.append(codecs.escape_decode(word[1:-1].encode())[0])
        elif len(word) > 1 and word[0] == word[-1] == "'":
            arguments.append(word[1:-1].replace("\\'", "'").encode())
        else:
            arguments.append(_substitute(word, client_ids).encode())
    return arguments


def _substitute(word, client_ids):
    def now(match):
        return str(int(time.time() * (1000 if match[1] == "ms" else 1)) + int(match[2]))

    if "{" not in word:
        return word
    word = re.sub(r"\{id:(\w+)\}", lambda match: str(client_ids[match[1]]), word)
    word = re.sub(r"\{now_(m?s)([-+]\d+)\}", now, word)
    return re.sub(r"\{([^{}]+)\*(\d+)\}", lambda match: match[1] * int(match[2]), word)
