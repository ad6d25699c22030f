"""Checks a server against the answers that a case has on record."""

import dataclasses

from differential.answers import read_answer
from differential.session import Session
from support.resp import ProtocolError

_CONTEXT_LINES = 12


def differences(case, server, protocol):
    """A report of the steps in which the server departs from the record, or ""."""
    if server.name != "keybell":
        # What only we refuse must not run on a peer, whose data would then differ from ours.
        case = dataclasses.replace(case, steps=[s for s in case.steps if not _only_we_refuse(s)])
    problems, done = {}, 0
    try:
        with Session(server, protocol) as session:
            for step, outcome in zip(case.steps, session.play(case)):
                if problem := _check(step, outcome, server.name, protocol):
                    problems[done] = problem
                done += 1
    except (OSError, EOFError, ProtocolError) as error:
        problems[min(done, len(case.steps) - 1)] = f"    {error!r}\n{server.log()[-2000:]}"
    if not problems:
        return ""
    lines = [f"{case.file}: {case.name} ({server.name}, RESP{protocol})"]
    for at, step in enumerate(case.steps):
        if at in problems:
            lines += [f"> {step.number}: {step.source}", problems[at]]
        elif 0 < min(problems) - at <= _CONTEXT_LINES:
            lines.append(f"  {step.number}: {step.source}")
    return "\n".join(lines)


def _only_we_refuse(step):
    return "ours" in step.rules and (step.answer or "").startswith("-\"")


def _check(step, outcome, name, protocol):
    if "ours" in step.rules and name != "keybell":
        return None
    expected = read_answer(step.answer or "", protocol)
    if outcome.agrees_with(expected):
        return None
    recorded = "nothing; ./dev record fills it in" if step.answer is None else expected
    return f"    recorded: {recorded}\n    {name + ':':9} {outcome}"
