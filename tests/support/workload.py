"""Random commands of every kind, with those whose outcome depends on time and chance."""

import time

from differential import generators
from differential.draw import DATABASES, Draw
from support.resp import encode
from support.waiting import wait_until

_ROUND = 120
_ARCHIVE = 9
_SOON_MS = 20


def run_workload(server, groups, seed, rounds, avoid=()):
    """Returns once nothing that it stored is about to change by itself.

    Commands with one of the words in `avoid` are left out.
    """
    draw = Draw(seed)
    client, archivist = server.connect(), server.connect()
    waiters = [server.connect() for _ in range(6)]
    for waiter in waiters:
        waiter.send("PING")
    for number in range(rounds):
        for waiter in waiters:
            # Drawn in any case, or all later draws would depend on the timing.
            words = _blocking(draw)
            if waiter.has_input():
                waiter.read()
                waiter.send(*words)
        commands = []
        for unit in generators.generate(groups, seed * rounds + number, _ROUND):
            commands += [_sparing_the_archive(command.words) for command in unit]
            if draw.chance(0.2):
                commands.append(_unrepeatable(draw, draw.choice(groups)))
        commands = [words for words in commands if not any(word in words for word in avoid)]
        client.send_raw(b"".join(map(encode, [*commands, ["ECHO", "end of round"]])))
        client.read_raw_until(b"end of round\r\n")
        _archive(archivist, number)
    for waiter in waiters:
        waiter.hang_up()
    settled = time.time() + 2 * _SOON_MS / 1000
    wait_until(lambda: time.time() > settled)
    if server.name == "valkey":
        _delete_empty_hashes(archivist)


def _delete_empty_hashes(client):
    """Valkey's COPY makes one of a hash whose fields are all overdue, and then cannot save."""
    for db in [*range(DATABASES), _ARCHIVE]:
        client("SELECT", db)
        keys = client("KEYS", "*")
        for key, length in zip(keys, client.pipeline(["HLEN", key] for key in keys)):
            if length == 0:
                client("DEL", key)


def _sparing_the_archive(words):
    return [b"FLUSHDB"] if words[0] == b"FLUSHALL" else words


def _archive(client, number):
    """Copies all keys aside, so that later commands cannot cover a fault."""
    for db in range(DATABASES):
        client("SELECT", db)
        prefix = b"%d:%d:" % (number, db)
        client.pipeline(["COPY", key, prefix + key, "DB", _ARCHIVE] for key in client("KEYS", "*"))


def _blocking(draw):
    source, scores, stream = (
        f"{group}:{draw.randrange(2)}" for group in ("lists", "sorted_sets", "streams")
    )
    return draw.one_of(
        [draw.one_of("BLPOP", "BRPOP"), "missing", source, 0],
        ["BLMPOP", 0, 2, "missing", source, "RIGHT", "COUNT", 2],
        ["BLMOVE", source, "lists:2", "LEFT", "RIGHT", 0],
        ["BRPOPLPUSH", source, "lists:2", 0],
        [draw.one_of("BZPOPMIN", "BZPOPMAX"), "missing", scores, 0],
        ["BZMPOP", 0, 2, "missing", scores, "MAX", "COUNT", 2],
        ["XREADGROUP", "GROUP", "g", "waiter", "COUNT", 2, "BLOCK", 0, "STREAMS", stream, ">"],
    )


def _unrepeatable(draw, group):
    draw.group = group
    key, member, soon = draw.key(), draw.member(), draw.randint(1, _SOON_MS)
    stream = f"streams:{draw.randrange(3)}"
    claimant = [stream, "g", draw.one_of("ann", "keybell:released")]
    own = {
        "strings": [
            ["SET", key, 1, "PX", soon],
            ["PSETEX", key, soon, 1],
            ["GETEX", key, "PX", soon],
            ["INCREX", key, "PX", soon],
            ["MSETEX", 2, key, 1, draw.key(), 2, *draw.one_of(["PX", soon], ["PXAT", 1])],
        ],
        "hashes": [
            ["HPEXPIRE", key, soon, "FIELDS", 2, member, draw.member()],
            ["HGETEX", key, "PX", soon, "FIELDS", 1, member],
            ["HSETEX", key, "PX", soon, "FIELDS", 1, member, 1],
        ],
        "sets": [["SPOP", key], ["SPOP", key, draw.one_of(2, 50)]],
        "sort": [["SORT", key, "BY", "missing:*", "ALPHA", "LIMIT", 0, 3, "STORE", draw.key()]],
        "sorted_sets": [
            ["ZREMRANGEBYLEX", key, "[b", "[m2"],
            ["ZRANGESTORE", draw.key(), key, "[b", "+", "BYLEX"],
        ],
        "geo": [
            ["GEORADIUS", key, 0, 0, 9000, "km", "COUNT", 2, "ANY", "STOREDIST", draw.key()],
        ],
        "streams": [
            ["XADD", "streams:2", "MAXLEN", "~", 5, "*", "a", 1],
            ["XGROUP", "CREATE", "streams:2", "g", "$"],
            ["XREADGROUP", "GROUP", "g", "bob", "COUNT", 2, "STREAMS", "streams:2", ">"],
            ["XREADGROUP", "GROUP", "g", "ann", "CLAIM", soon, "STREAMS", stream, ">"],
            ["XCLAIM", *claimant, soon, f"1-{draw.randrange(9)}", "IDLE", 500],
            ["XAUTOCLAIM", *claimant, soon, "-", "COUNT", 2],
        ],
    }
    if group in own and draw.chance(0.95):
        return draw.choice(own[group])
    return ["PEXPIRE", key, soon]
