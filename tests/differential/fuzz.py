"""Sends seeded random commands to Keybell and Redis, and reports the first difference.

A run is made of rounds. Each starts from empty servers, is pipelined whole, and ends with a
comparison of everything stored. Round N of seed S is round 0 of seed S + N.
"""

import argparse
import itertools
import time

from differential import generators, notation
from differential.casefile import parse_cases
from differential.generators import Command
from differential.session import Session
from support.resp import ProtocolError, encode
from support.server import Server

ROUND = 1000
_SHRINK_SECONDS = 20
_READERS = {
    "string": [["GET"]],
    "list": [["LRANGE", "0", "-1"]],
    "set": [["SMEMBERS"]],
    "hash": [["HGETALL"]],
    "zset": [["ZRANGE", "0", "-1", "WITHSCORES"]],
    "stream": [["XRANGE", "-", "+"]],
}


def run(reference, subject, groups, seed, count):
    """A report of the first difference between two servers, or "" if there is none."""
    servers = (reference, subject)
    for round_seed, done in zip(itertools.count(seed), range(0, count, ROUND)):
        protocol = 2 + round_seed % 2
        units = generators.generate(groups, round_seed, ROUND)
        if found := _differing(servers, protocol, units):
            heading = (
                f"{subject.name} and {reference.name} differ in RESP{protocol} after {done} "
                f"commands or more. To repeat:\n"
                f"./dev fuzz --seed {round_seed} --count {ROUND} --groups {' '.join(groups)}\n\n"
            )
            return heading + _explain(servers, protocol, _shrink(servers, protocol, units, found))
    return ""


def _differing(servers, protocol, units):
    """The commands up to the first whose outcome differs, or None if the servers agree."""
    commands = [command for unit in units for command in unit]
    try:
        with Session(servers[0], protocol) as reference, Session(servers[1], protocol) as subject:
            sessions = (reference, subject)
            if (at := _first_different_reply(sessions, commands)) is not None:
                return commands[: at + 1]
            same_events = reference.listener.collect() == subject.listener.collect()
            checks = _content_checks(reference.connection())
            if (at := _first_different_reply(sessions, checks)) is not None:
                select = [check for check in checks[:at] if check.words[0] == b"SELECT"][-1:]
                return commands + select + [checks[at]]
    except (OSError, EOFError, ProtocolError):
        _revive(servers)
        return commands
    if same_events:
        return None
    # A pipeline does not tell which events are whose, and so which may come in any order.
    if any("events-unordered" in command.rules for command in commands):
        return commands if _step_through(servers, protocol, commands)[1] else None
    return commands


def _first_different_reply(sessions, commands):
    connections = [session.connection() for session in sessions]
    requests = b"".join(encode(command.words) for command in commands)
    for connection in connections:
        connection.send_raw(requests + encode(["ECHO", "end"]))
    for at, (words, rules) in enumerate(commands):
        replies = [side.normalize(side.read(), words, rules) for side in connections]
        if not notation.agree(*map(notation.render, replies)):
            return at
    # A surplus reply, even from both, would put all later ones out of step.
    return None if all(side.read() == b"end" for side in connections) else len(commands) - 1


def _content_checks(reference):
    """Commands that read all that the reference server holds."""
    checks = []
    for database in range(16):
        reference("SELECT", database)
        keys = sorted(reference("KEYS", "*"))
        checks += [[b"SELECT", b"%d" % database], [b"KEYS", b"*"]]
        for key, kind in zip(keys, reference.pipeline(["TYPE", key] for key in keys)):
            for name, *rest in [*_READERS.get(kind, []), ["PEXPIRETIME"], ["PTTL"]]:
                checks.append([name.encode(), key, *map(str.encode, rest)])
            if kind == "hash":
                fields = sorted(reference("HKEYS", key))
                checks.append([b"HPTTL", key, b"FIELDS", b"%d" % len(fields), *fields])
            elif kind == "stream":
                checks.append([b"XINFO", b"STREAM", key, b"FULL"])
    return [Command(words, []) for words in checks]


def _revive(servers):
    for server in servers:
        if not server.running():
            server.start()


def _shrink(servers, protocol, units, found):
    """Leaves out ever smaller runs of units for as long as a difference remains."""
    deadline = time.monotonic() + _SHRINK_SECONDS
    size = len(units)
    while size > 1:
        size = (size + 1) // 2
        for start in reversed(range(0, len(units), size)):
            if time.monotonic() > deadline:
                return found
            fewer = units[:start] + units[start + size :]
            if shorter := _differing(servers, protocol, fewer):
                units, found = fewer, shorter
    return found


def _as_line(command):
    words = [
        word.decode() if notation.word(word)[0] != '"' else notation.quote(word)
        for word in command.words
    ]
    return " ".join(words + ["~" + rule for rule in command.rules])


def _step_through(servers, protocol, commands):
    """Plays the commands one by one. Returns them as a written case, and whether it differs."""
    (case,) = parse_cases("\n".join(["== random", *map(_as_line, commands)]), "random")
    lines = []
    try:
        with Session(servers[0], protocol) as reference, Session(servers[1], protocol) as subject:
            for step, right, ours in zip(case.steps, reference.play(case), subject.play(case)):
                lines.append(f"{step.source} => {right}")
                if not ours.agrees_with(right):
                    return lines + [f"# but {servers[1].name} => {ours}"], True
    except (OSError, EOFError, ProtocolError) as error:
        lines += [step.source for step in case.steps[len(lines) :][:1]]
        _revive(servers)
        return lines + [f"# {error!r}", servers[1].log()[-2000:]], True
    return lines, False


def _explain(servers, protocol, commands):
    lines, differs = _step_through(servers, protocol, commands)
    if not differs:
        lines.append("# Sent one by one these agree: it takes a pipeline, or depends on the time.")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("--count", type=int, default=20_000, help="commands (default: 20000)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--groups", nargs="+", choices=generators.GROUPS, default=generators.GROUPS)
    parser.add_argument(
        "--server",
        choices=["keybell", "redis", "valkey"],
        default="keybell",
        help="what to compare with Redis; redis itself shows whether a generator is repeatable",
    )
    options = parser.parse_args()
    with Server(name="redis") as reference, Server(name=options.server) as subject:
        report = run(reference, subject, options.groups, options.seed, options.count)
        print(report or f"{options.count} commands agree.")
    parser.exit(1 if report else 0)


if __name__ == "__main__":
    main()
