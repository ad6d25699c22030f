"""Writes Redis's replies and events beside the commands in files of cases."""

import argparse
from pathlib import Path

from differential.answers import read_answer, write_answer
from differential.casefile import CASES, CaseError, parse_cases
from differential.session import Session
from support.server import Server


def record(text, file, redis):
    """The text of a file of cases, with its answers brought up to date."""
    lines = text.split("\n")
    for case in parse_cases(text, file):
        if "ours" in case.rules:
            continue
        for step, resp2, resp3 in zip(case.steps, _play(case, redis, 2), _play(case, redis, 3)):
            if "ours" not in step.rules and not _is_current(step, resp2, resp3):
                answer = write_answer(resp2, resp3)
                lines[step.number - 1] = f"{step.source} => {answer}" if answer else step.source
    return "\n".join(lines)


def _play(case, redis, protocol):
    outcomes = []
    with Session(redis, protocol) as session:
        try:
            for outcome in session.play(case):
                outcomes.append(outcome)
        except (OSError, EOFError) as error:
            step = case.steps[len(outcomes)]
            raise CaseError(f"{case.file}:{step.number}: {step.source}: {error}") from None
    return outcomes


def _is_current(step, resp2, resp3):
    """An answer that is within tolerance stays, so that recording again changes nothing."""
    recorded = [read_answer(step.answer or "", protocol) for protocol in (2, 3)]
    return resp2.agrees_with(recorded[0]) and resp3.agrees_with(recorded[1])


def main():
    parser = argparse.ArgumentParser(prog="./dev record", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="default: every file of cases")
    paths = parser.parse_args().files or sorted(CASES.glob("*.txt"))
    with Server(name="redis") as redis:
        for path in paths:
            try:
                old = path.read_text(encoding="utf-8")
                new = record(old, path.name, redis)
            except (CaseError, FileNotFoundError) as error:
                parser.exit(1, f"{error}\n")
            path.write_text(new, encoding="utf-8")
            changed = sum(a != b for a, b in zip(old.split("\n"), new.split("\n")))
            print(f"{path.name}: {changed} answers changed")


if __name__ == "__main__":
    main()
