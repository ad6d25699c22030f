"""The rest of the load. Each activity is a generator, which yields how long to rest."""

import itertools
from random import Random

from persistence.folders import run_all
from support.client import Client
from support.resp import Error, encode

_BYTES = Random(0).randbytes(1 << 18)
_LIMITER = """
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('PEXPIRE', KEYS[1], 500) end
return cjson.encode({count = count, packed = #cmsgpack.pack(ARGV)})"""


def fill(client, size):
    """Brings a server to its memory limit at once."""
    for first in range(0, size // 2000, 500):
        run_all(client, (["SET", f"filler:{first + i}", _BYTES[:2000]] for i in range(500)))


def cache(client, random):
    """Ever new keys of all types. The usual size of a value shifts, which scatters memory."""
    for step in itertools.count():
        value = _BYTES[: random.randrange(10, (300, 3000, 12_000)[step // 100 % 3])]
        name, member = random.randrange(10**6), random.randrange(1000)
        few = f"{step // 200}:{random.randrange(5)}"
        commands = [["SET", f"text:{name + i}", value] for i in range(12)]
        commands += [["GET", f"text:{name + i}"] for i in range(8, 16)]
        commands += [
            ["SET", f"brief:{name}", value, "PX", random.randint(1, 5000)],
            ["HSETEX", f"hash:{few}", "PX", random.randint(1, 5000), "FIELDS", 1, member, value],
            ["LPUSH", f"list:{few}", value, member],
            ["RPOP", f"list:{few}"],
            ["SADD", f"set:{few}", *range(member, member + 8)],
            ["ZADD", f"scores:{few}", name, member],
            ["XADD", f"stream:{few}", "MAXLEN", "~", 50, "*", "field", value],
            ["PFADD", f"visitors:{few}", name],
            ["BF.ADD", f"seen:{few}", name],
            ["MULTI"],
            ["HSET", f"user:{member}", "name", name, "step", step],
            ["PEXPIRE", f"user:{member}", random.randint(1, 3000)],
            ["EXEC"],
        ]
        if step % 50 == 0:
            commands.append(["SET", f"large:{name}", _BYTES])
        run_all(client, commands)
        yield 0.02


def scripts(client, random):
    """One cached script, ever new ones, and a library that is replaced."""
    limiter = client("SCRIPT", "LOAD", _LIMITER)
    for step in itertools.count():
        library = f"#!lua name=soak\nredis.register_function('step', function() return {step} end)"
        run_all(
            client,
            [
                *(["EVALSHA", limiter, 1, f"rate:{random.randrange(99)}", i] for i in range(5)),
                *(["EVAL", f"return {{{step}, ('x'):rep({i}000)}}", 0] for i in range(3)),
                ["FUNCTION", "LOAD", "REPLACE", library],
            ],
        )
        assert client("FCALL", "step", 0) == step
        yield 0.1


def subscriber(server):
    """Hears every message in order, among key events, and is then replaced by another."""
    with Client(server.address) as publisher:
        for life in itertools.count():
            with Client(server.address, protocol=3) as listener:
                listener("PSUBSCRIBE", f"__keyspace@*__:user:{life % 10}*")
                listener.send("SUBSCRIBE", "news")
                while listener.read()[0] != b"subscribe":
                    pass
                for number in range(20):
                    assert publisher("PUBLISH", "news", number) >= 1
                    while (message := listener.read())[0] != b"message":
                        pass
                    assert message[1:] == [b"news", b"%d" % number]
                    yield 0.1


def visitors(server, random):
    """Clients that leave in the middle of something, under names that are never used again."""
    for step in itertools.count():
        name = f"visitor:{step}"
        visits = [
            [["CLIENT", "SETNAME", name], ["WATCH", name], ["MULTI"], ["SET", name, _BYTES[:999]]],
            [["BLPOP", name, f"{name}:other", 0]],
            [["XREAD", "BLOCK", 0, "STREAMS", name, "$"]],
            [["SUBSCRIBE", name], ["PSUBSCRIBE", f"{name}:*"], ["SSUBSCRIBE", name]],
            [["HELLO", 3], ["CLIENT", "TRACKING", "ON"], ["GET", name]],
            [["HELLO", 3], ["CLIENT", "TRACKING", "ON", "BCAST", "PREFIX", name]],
            [["MONITOR"]],
            [["ECHO", _BYTES]],
            [["WAIT", 2, 0]],
        ]
        unfinished = encode(["SET", name, _BYTES])[: random.choice([0, 20, 150_000])]
        with Client(server.address) as client:
            client.send_raw(b"".join(map(encode, random.choice(visits))) + unfinished)
            yield 0.03


def upkeep(client, period):
    for command in itertools.cycle([["BGREWRITEAOF"], ["BGSAVE", "SCHEDULE"]]):
        reply = client.call(*command)
        assert not isinstance(reply, Error) or "in progress" in reply, reply
        yield period


def mishaps(primary, replica, period, restarts):
    """After the restarts only its link is cut, so that the replica grows old enough to leak."""
    with Client(primary.address) as client:
        for step in itertools.count():
            yield period
            if step < restarts:
                replica.stop() if step % 2 else replica.kill()
                replica.start()
            else:
                client("CLIENT", "KILL", "TYPE", "replica")
