"""Writes a fixture's data folder from its commands.txt. A released one is never written again."""

import sys
from pathlib import Path

from differential.casefile import expand, numbered, parse_cases
from persistence.folders import await_saving, run_all
from support.server import Server


def play(client, db, case):
    client("SELECT", db)
    for step in case.steps:
        lines = [step.words]
        if step.action == "repeat":
            lines = numbered(step.words[1:], *map(int, step.words[0].split("..")))
        run_all(client, [expand(words, {}) for words in lines])


def main(fixture):
    every_type, before, after = parse_cases((fixture / "commands.txt").read_text(), fixture.name)
    (fixture / "data").mkdir()
    with Server("--dir", fixture / "data") as server:
        client = server.connect()
        play(client, 0, every_type)
        play(client, 9, before)
        client("BGREWRITEAOF")
        await_saving(client)
        play(client, 1, every_type)
        play(client, 9, after)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
