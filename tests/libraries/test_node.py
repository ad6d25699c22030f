"""Runs the programs in node/, which check their own outcomes."""

from pathlib import Path

import pytest

from support.waiting import PATIENCE


@pytest.mark.parametrize("name", ["ioredis", "node_redis", "bullmq", "socket_io"])
def test_scenario(name, server, start_program):
    program = start_program("node", Path(__file__).parent / "node" / f"{name}.js", server.port)
    assert program.wait(3 * PATIENCE) == 0
