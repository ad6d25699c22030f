"""Tests that only the cap keeps from taking the machine's memory."""

import contextlib

import pytest

from support.cap import can_be_capped


@pytest.fixture(autouse=True)
def needs_the_cap():
    if not can_be_capped():
        pytest.skip("a sanitizer needs more address space than the cap")


@pytest.fixture
def start(start_server):
    """Its servers are killed in the end, since a stop may need more than the cap has left."""
    quiet = ["--save", "", "--appendfsync", "no", "--auto-aof-rewrite-percentage", 0]
    with contextlib.ExitStack() as kills:

        def start_quiet(*flags, **options):
            server = start_server(*quiet, *flags, **options)
            kills.callback(server.kill)
            return server

        yield start_quiet
