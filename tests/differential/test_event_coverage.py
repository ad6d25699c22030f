"""No command may change data without a written case that shows its events."""

from differential.answers import read_answer
from differential.casefile import all_cases

# Writes that announce nothing, in Redis as here.
SILENT = {"flushall", "flushdb", "swapdb", "xack", "xnack"}
SILENT |= {f"function|{name}" for name in ("load", "delete", "flush", "restore")}
# Feeds raise no events of their own.
SILENT |= {"feed.create", "feed.drop"}
# Writes that only give an error.
REFUSED = {"xcfgset", "xidmprecord"}


def write_commands(descriptions):
    for name, _, flags, *_, subcommands in descriptions:
        if "write" in flags:
            yield name.decode().lower()
        yield from write_commands(subcommands)


def commands_with_events():
    for case in all_cases():
        # There the events beside a command may be those of a client that it wakes.
        if any(step.action == "block" for step in case.steps):
            continue
        for step in case.steps:
            events = " ".join(read_answer(step.answer or "", 3).events).split(" , ")
            if any(event and not event.startswith("keymiss") for event in events):
                words = [word.lower() for word in step.words[step.action == "repeat" :]]
                yield from ("|".join(words[:1]), "|".join(words[:2]))


def test_every_write_command_has_a_case_with_an_event(client):
    writes = set(write_commands(client("COMMAND")))
    assert "set" in writes
    assert sorted(writes - SILENT - REFUSED - set(commands_with_events())) == []


def test_commands_listed_as_silent_raise_no_event_in_any_case():
    assert SILENT & set(commands_with_events()) == set()
