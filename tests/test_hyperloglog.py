"""HyperLogLogs that travel between Keybell and Redis as strings."""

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
