"""Filling servers, and looking at the files that they leave."""

import random

from support.resp import Error
from support.waiting import wait_until

LATER = 2**42
NO_LOG = ("--appendonly", "no")
NO_SNAPSHOTS = ("--save", "")


def files_in(folder):
    """The bytes of each file by its relative path, and None for each folder."""
    return {
        str(path.relative_to(folder)): None if path.is_dir() else path.read_bytes()
        for path in folder.rglob("*")
    }


def increment_in(folder):
    (path,) = folder.glob("appendonlydir/*.incr.aof")
    return path


def flip_a_bit(path, inside):
    data = bytearray(path.read_bytes())
    data[data.index(inside)] ^= 1
    path.write_bytes(data)


def await_saving(client):
    """Returns INFO's fields once no snapshot or rewrite is under way."""

    def idle():
        info = client.info("persistence")
        busy = ["rdb_bgsave_in_progress", "aof_rewrite_in_progress", "aof_rewrite_scheduled"]
        return all(info[field] == "0" for field in busy) and info

    return wait_until(idle, "saving to end")


def run_all(client, commands):
    assert [reply for reply in client.pipeline(commands) if isinstance(reply, Error)] == []


def every_type(size, prefix="", field_deadlines=False):
    """Commands that all three servers know. Each value gets `size` elements, at least 3."""

    def each(*words):
        return [word.format(number) for number in range(size) for word in words]

    commands = [
        ["SET", "{}integer", -size],
        ["SET", "{}text", "abc" * size, "PXAT", LATER],
        ["SET", "{}\0noise", random.Random(size).randbytes(100 * size)],
        ["PFADD", "{}visitors", *each("v{}")],
        ["RPUSH", "{}list", *each("{}", "element {}")],
        ["PEXPIREAT", "{}list", LATER + 1],
        ["SADD", "{}integers", *each("{}")],
        ["SADD", "{}set", *each("m{}")],
        ["ZADD", "{}scores", "-inf", "least", *each("{}.25", "m{}")],
        ["HSET", "{}hash", *each("f{}", "{}")],
        *(["XADD", "{}stream", f"1-{number}", "n", number] for number in range(size)),
        ["XDEL", "{}stream", "1-2"],
    ]
    if field_deadlines:
        commands.append(["HPEXPIREAT", "{}hash", LATER, "FIELDS", 2, "f0", "f2"])
    stream = f"{prefix}{size}:stream"
    return [
        *([name, key.format(f"{prefix}{size}:"), *rest] for name, key, *rest in commands),
        ["XGROUP", "CREATE", stream, "workers", 0],
        ["XREADGROUP", "GROUP", "workers", "ann", "COUNT", size // 2, "STREAMS", stream, ">"],
    ]


def fill(server, prefix="", field_deadlines=False):
    """Small values in one database, and large ones in another."""
    with server.connect() as client:
        for db, size in [(0, 4), (5, 700)]:
            run_all(client, [["SELECT", db], *every_type(size, prefix, field_deadlines)])
