"""HyperLogLogs that travel between Keybell and Redis as strings."""

import random

import pytest


@pytest.mark.parametrize("size", [0, 10, 1500, 30_000])
@pytest.mark.parametrize("names", [("keybell", "redis"), ("redis", "keybell")], ids="-to-".join)
def test_a_copy_counts_the_same_and_goes_on_the_same(start_server, names, size):
    origin, target = (start_server(name=name).connect() for name in names)
    origin("PFADD", "h", *range(size))
    target("SET", "h", origin("GET", "h"))
    assert target("PFCOUNT", "h") == origin("PFCOUNT", "h") == pytest.approx(size, rel=0.03)

    for client in origin, target:
        client("PFADD", "h", *range(size, size + 400))
    assert target("GET", "h") == origin("GET", "h")


@pytest.mark.parametrize("values", [range(8), range(20, 30), [0, 1, 50, 51], [0, 51, 63]])
def test_registers_that_take_ages_to_reach_count_as_in_redis(start_server, values):
    registers = random.Random(1).choices(values, k=16384)
    bits = int("".join(f"{value:06b}" for value in registers), 2)
    dense = b"HYLL" + bytes(11) + b"\x80" + bits.to_bytes(12288, "little")
    ours, theirs = (start_server(name=name).connect() for name in ("keybell", "redis"))
    for client in ours, theirs:
        client("SET", "h", dense)
    assert ours("PFCOUNT", "h") == theirs("PFCOUNT", "h")
