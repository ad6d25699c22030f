"""All that a server stores, in a form that compares equal between servers."""

from support.resp import as_dict


def content(server):
    """A dict from (database, key) to (type, deadline, value)."""
    found = {}
    with server.connect() as client:
        for name in client.info("keyspace"):
            db = int(name.removeprefix("db"))
            client("SELECT", db)
            keys = client("KEYS", "*")
            kinds = client.pipeline(["TYPE", key] for key in keys)
            deadlines = client.pipeline(["PEXPIRETIME", key] for key in keys)
            for key, kind, deadline in zip(keys, kinds, deadlines):
                value = _READERS[kind](client, key) if kind != "none" else None
                # The peers can list a hash whose fields are all overdue.
                if value or kind == "string":
                    found[db, key] = (kind, deadline, value)
    return found


def _hash(client, key):
    fields = as_dict(client("HGETALL", key))
    deadlines = fields and client("HPEXPIRETIME", key, "FIELDS", len(fields), *fields)
    return dict(zip(fields, zip(fields.values(), deadlines)))


def _sorted_set(client, key):
    scores = as_dict(client("ZRANGE", key, 0, -1, "WITHSCORES"))
    return [(member, float(score)) for member, score in scores.items()]


def _stream(client, key):
    """Without the times at which consumers were last seen, which no log keeps."""
    info = as_dict(client("XINFO", "STREAM", key, "FULL", "COUNT", 0))
    return {
        "records": info[b"entries"],
        "last": info[b"last-generated-id"],
        "added": info[b"entries-added"],
        "deleted": info[b"max-deleted-entry-id"],
        "groups": {
            group[b"name"]: {
                "last": group[b"last-delivered-id"],
                "read": group[b"entries-read"],
                "pending": group[b"pending"],
                "consumers": [as_dict(consumer)[b"name"] for consumer in group[b"consumers"]],
            }
            for group in map(as_dict, info[b"groups"])
        },
    }


_READERS = {
    "string": lambda client, key: client("GET", key),
    "list": lambda client, key: client("LRANGE", key, 0, -1),
    "set": lambda client, key: set(client("SMEMBERS", key)),
    "hash": _hash,
    "zset": _sorted_set,
    "stream": _stream,
    "MBbloom--": lambda client, key: client("DUMP", key),
}
