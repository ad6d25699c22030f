"""A database that knows nothing but the records of a VALUES BOTH feed."""

from collections import Counter

_KEY_GOES = {"del", "expired", "evicted", "rename_from", "move_from"}
_REMARKS = {"new", "keymiss", "overwritten", "type_changed"}
_WITHOUT_VALUES = _REMARKS | {"expire", "persist", "hexpire", "hpersist"}
_WITH_DEADLINE = {"expire", "expired", "hexpire", "hexpired"}
_WITH_OTHER = {"rename_from", "rename_to", "move_from", "move_to", "copy_to"}


class Model:
    """`keys` maps each key to its type and a Counter of its elements."""

    def __init__(self):
        self.keys = {}

    def apply(self, record):
        event = record[b"event"].decode()
        if event == "flushdb":
            assert record.keys() == {b"seq", b"event"}
            self.keys.clear()
            return
        _check_fields(event, record)
        if event in _WITHOUT_VALUES:
            return

        key, kind = record[b"key"], record[b"type"].decode()
        old_kind, elements = self.keys.pop(key, (None, Counter()))
        old = _side(record, b"old", old_kind)
        assert old <= elements, "it removes what the key did not hold"
        elements -= old
        new = _side(record, b"value", kind)
        if event in _KEY_GOES:
            assert kind == old_kind and not elements and not new
            return
        assert kind == old_kind or not elements, "elements of the old type are left"
        elements += new
        if kind != "list":
            assert len({name for name, _ in elements}) == elements.total(), "it replaces silently"
        self.keys[key] = (kind, elements)


def as_model(stored, db):
    """One database of what `content` found, in the form of `Model.keys`."""
    return {
        key: (kind, Counter(_element(kind, *pair) for pair in _pairs(kind, value)))
        for (at, key), (kind, _, value) in stored.items()
        if at == db
    }


def _pairs(kind, value):
    match kind:
        case "string":
            return [(None, value)]
        case "list":
            return enumerate(value)
        case "set":
            return [(member, b"") for member in value]
        case "hash":
            return [(name, content) for name, (content, _) in value.items()]
        case "zset":
            return value
    return []


def _element(kind, name, content):
    if kind == "zset":
        return name, float(content)
    if kind == "string" and content.startswith(b"HYLL"):
        return name, content[:8] + content[16:]  # PFCOUNT rewrites these bytes without an event
    return None if kind == "list" else name, content


def _side(record, label, kind):
    fields = {name: content for name, content in record.items() if name.split(b".")[0] == label}
    names = [None if name == label else name[len(label) + 1 :] for name in fields]
    if kind == "string":
        assert names == [None] or (label == b"value" and not names)
    elif kind == "list":
        assert names == [b"%d" % count for count in range(len(names))]
    else:
        assert None not in names and (kind in ("hash", "set", "zset") or not names)
    return Counter(_element(kind, *pair) for pair in zip(names, fields.values()))


def _check_fields(event, record):
    expected = {b"seq", b"event", b"key", b"type"}
    expected |= {b"deadline"} if event in _WITH_DEADLINE else set()
    expected |= {b"other"} if event in _WITH_OTHER else set()
    values = set() if event in _WITHOUT_VALUES else {b"value", b"old"}
    assert {name.split(b".")[0] for name in record} - values == expected
