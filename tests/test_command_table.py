"""Every row of the command table says what Redis says of that command."""

from support.resp import as_dict

FIELDS = ["name", "arity", "flags", "first", "last", "step", "categories", "tips", "keys"]


def described(client):
    """All commands and subcommands by name, without the notes on key specs."""
    rows = {}
    pending = client("COMMAND")
    while pending:
        *values, subcommands = pending.pop()
        pending += subcommands
        row = dict(zip(FIELDS, values))
        row["tips"] = sorted(row["tips"])
        row["keys"] = [as_dict(spec) | {b"notes": None} for spec in row["keys"]]
        rows[row["name"].decode()] = row
    return rows


def test_rows_equal_those_of_redis(start_server, protocol):
    ours = described(start_server().connect(protocol))
    theirs = described(start_server(name="redis").connect(protocol))
    assert {"get", "object|encoding"} <= ours.keys()
    # Redis has Bloom filters only as a module.
    shared = [name for name in ours if not name.startswith(("bf.", "feed."))]
    shared = [name for name in shared if name in theirs or not name.startswith("cluster|")]
    assert [name for name in shared if name not in theirs] == []
    differences = [
        f"{name} {field}: {ours[name][field]}, but Redis has {theirs[name][field]}"
        for name in shared
        for field in FIELDS
        if ours[name][field] != theirs[name][field]
    ]
    assert not differences, "\n".join(differences)


def test_groups_equal_those_of_redis(start_server):
    def groups(server):
        docs = as_dict(server.connect()("COMMAND", "DOCS"))
        return {name: as_dict(doc)[b"group"] for name, doc in docs.items()}

    ours, theirs = groups(start_server()), groups(start_server(name="redis"))
    shared = {name: ours[name] for name in ours if not name.startswith((b"bf.", b"feed."))}
    assert shared == {name: theirs[name] for name in shared}


def test_all_forms_list_the_same_commands(client):
    names = sorted(described(client))
    top_level = [name for name in names if "|" not in name]
    assert sorted(name.decode() for name in client("COMMAND", "LIST")) == names
    assert sorted(name.decode() for name in as_dict(client("COMMAND", "DOCS"))) == top_level
    assert client("COMMAND", "COUNT") == len(top_level)
    assert client("COMMAND", "INFO") == client("COMMAND")
