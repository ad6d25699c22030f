"""COMMAND DOCS, the page that is made from it, and the commands that Keybell leaves out."""

import re
import subprocess

from support.generated_docs import assert_current
from support.paths import ROOT, redis_cli
from support.resp import as_dict


def documented(client):
    """All commands and subcommands by name."""
    docs = {}
    pending = list(as_dict(client("COMMAND", "DOCS")).items())
    while pending:
        name, doc = pending.pop()
        docs[name.decode()] = doc = as_dict(doc)
        pending += as_dict(doc.get(b"subcommands", [])).items()
    return dict(sorted(docs.items()))


def flattened(doc):
    """Its arguments and theirs, in order."""
    for argument in map(as_dict, doc.get(b"arguments", [])):
        yield argument
        yield from flattened(argument)


def spelled(argument, name_of=lambda argument: argument[b"display_text"].decode()):
    """As the manual writes it."""
    argument = as_dict(argument)
    kind, flags = argument[b"type"], argument.get(b"flags", [])
    token = argument.get(b"token", b"").decode()
    parts = [spelled(part, name_of) for part in argument.get(b"arguments", [])]
    if kind == b"pure-token":
        text, token = token, ""
    else:
        text = (" | " if kind == b"oneof" else " ").join(parts) if parts else name_of(argument)
    bracketed = "optional" in flags and ("multiple_token" in flags or not token)
    if not bracketed and (kind == b"oneof" or (parts and "multiple" in flags)):
        text = f"<{text}>"
    if "multiple" in flags and not bracketed:
        text += "..."
    text = f"{token} {text}".strip()
    if "optional" in flags:
        text = f"[{text}]"
    return text + "..." if "multiple" in flags and bracketed else text


def fewest_words(arguments, combine=sum):
    def of(argument):
        if "optional" in argument.get(b"flags", []):
            return 0
        kind, parts = argument[b"type"], argument.get(b"arguments")
        value = fewest_words(parts, min if kind == b"oneof" else sum) if parts else 1
        return (b"token" in argument) + (0 if kind == b"pure-token" else value)

    return combine(of(as_dict(argument)) for argument in arguments)


def test_every_command_has_a_syntax_that_fits_its_row(client):
    for name, doc in documented(client).items():
        ((_, arity, *_, key_specs, subcommands),) = client("COMMAND", "INFO", name)
        if subcommands:
            continue
        own_words = 1 + name.count("|")
        fewest = own_words + fewest_words(doc.get(b"arguments", []))
        assert (b"arguments" in doc) == (arity != own_words) or name == "quit", name
        assert fewest == arity if arity > 0 else fewest >= -arity, name
        keys = [each[b"key_spec_index"] for each in flattened(doc) if each[b"type"] == b"key"]
        assert all(0 <= index < len(key_specs) for index in keys), name


def test_syntax_is_that_of_redis(start_server, protocol):
    def shapes(server):
        return {
            name: [spelled(each, lambda _: "value") for each in doc.get(b"arguments", [])]
            + [each[b"key_spec_index"] for each in flattened(doc) if each[b"type"] == b"key"]
            for name, doc in documented(server.connect(protocol)).items()
        }

    ours, theirs = shapes(start_server()), shapes(start_server(name="redis"))
    # XADD has no idempotent producers; the others are spelled more fully or more simply.
    differing = {"bitfield", "client|kill", "debug", "psync", "replconf", "xadd"}
    differing |= {"cluster|migration"}  # which is only refused
    shared = ours.keys() & theirs.keys() - differing
    assert "georadius" in shared
    assert {name: " ".join(map(str, ours[name])) for name in shared} == {
        name: " ".join(map(str, theirs[name])) for name in shared
    }


def test_redis_cli_gives_hints(server):
    cli = [redis_cli(), "-p", str(server.port)]
    hint = subprocess.check_output([*cli, "--test_hint", "zrange k 0 -1 limit 5 "], text=True)
    assert hint.strip() == "count [BYSCORE|BYLEX] [REV] [WITHSCORES]"


def test_help_names_each_subcommand_with_its_syntax(client):
    docs = documented(client)
    # A single server refuses CLUSTER HELP.
    for name in (name for name in docs if "|" in name and not name.startswith("cluster|")):
        container, subcommand = name.upper().split("|")
        assert subcommand in [line.split(" ")[0] for line in client(container, "HELP")]
    assert "USAGE key [SAMPLES count]" in client("MEMORY", "HELP")


def test_what_is_missing_is_listed_as_out_of_scope(client, start_server):
    def names(client):
        return {name.decode().upper().replace("|", " ") for name in client("COMMAND", "LIST")}

    page = (ROOT / "docs" / "compatibility.md").read_text()
    listed = set(re.findall(r"`([A-Z_ -]+)`", page.partition("## Out of scope")[2]))
    ours, theirs = names(client), names(start_server(name="redis").connect())
    assert sorted(n for n in theirs - ours if not {n, n.split()[0]} & listed) == []
    assert listed & ours == set()


def test_the_command_reference_is_current(client):
    page = ROOT / "docs" / "commands.md"
    groups = {}
    for name, doc in documented(client).items():
        if name.endswith("|help") or (b"subcommands" in doc and name != "command"):
            continue
        words = [name.upper().replace("|", " "), *map(spelled, doc.get(b"arguments", []))]
        line = f"- `{' '.join(words)}`: {doc[b'summary'].decode()}\n"
        groups.setdefault(doc[b"group"].decode(), []).append(line)
    prose = page.read_text().partition("\n## ")[0]
    current = prose + "".join(f"\n## {name}\n\n{''.join(groups[name])}" for name in sorted(groups))
    assert_current(page, current)
