"""Random commands, one module for each group.

Each public function of a module takes a `Draw` and returns one command, or several in a
`Together`. A command is a list of words, in which lists are flattened and None is left out.
Its last words may be rules such as "~unordered", as in a written case.
"""

import importlib
import inspect
import pkgutil
from typing import NamedTuple

from differential.draw import Draw, Together
from support.resp import to_bytes

GROUPS = sorted(module.name for module in pkgutil.iter_modules(__path__))

# None of these is a valid time, so a malformed command is still independent of the clock.
_JUNK = [b"junk", b"", b"1x", b"99999999999999999999x", b"NX", b"-"]
_MALFORMED_SHARE = 0.04


class Command(NamedTuple):
    words: list
    rules: list


def generate(groups, seed, count):
    """At least `count` commands, as units: lists of commands that belong together."""
    draw = Draw(seed)
    makers, weights = zip(*(entry for group in groups for entry in _makers(group)))
    units = []
    for group, make in draw.choices(makers, weights, k=count):
        draw.group = group
        made = make(draw)
        if isinstance(made, Together):
            units.append([_command(words) for words in made])
        else:
            units.append([_command(made)])
            if draw.chance(_MALFORMED_SHARE):
                _malform(units[-1][0].words, draw)
    return units


def _makers(group):
    """The functions of a group with their weights, scaled so that all groups weigh the same."""
    module = importlib.import_module(f"{__name__}.{group}")
    functions = [
        function
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__ and not name.startswith("_")
    ]
    weights = [getattr(function, "weight", 1) for function in functions]
    total = sum(weights)
    return [((group, function), share / total) for function, share in zip(functions, weights)]


def _command(made):
    words, rules = list(_flatten(made)), []
    while isinstance(words[-1], str) and words[-1].startswith("~") and words[-1] != "~":
        rules.insert(0, words.pop()[1:])
    return Command([to_bytes(word) for word in words], rules)


def _flatten(words):
    for word in words:
        if isinstance(word, (list, tuple)):
            yield from _flatten(word)
        elif word is not None:
            yield word


def _malform(words, draw):
    at = draw.randint(1, len(words))
    if at == len(words):
        words.append(draw.choice(_JUNK))
    elif draw.chance(0.5):
        words[at] = draw.choice(_JUNK)
    else:
        del words[at]
