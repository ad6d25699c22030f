"""Where the programs and the outside test data are."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED_DATA = ROOT.parent / "shared" / "data"


def program(name):
    """The server binary of "keybell", "redis" or "valkey"."""
    if name == "keybell":
        return ROOT / os.environ.get("KEYBELL_SERVER", "build/release/keybell-server")
    return ROOT / ".peers" / name / "bin" / f"{name}-server"


LOAD = program("keybell").with_name("keybell-load")


def require(present, otherwise):
    """Skips the test without something that ./dev installs, except in CI, where the test fails."""
    if not present:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(otherwise)


def require_peer(name):
    require(program(name).exists(), f"{name} is not installed; ./dev peers installs it")


def redis_cli():
    """That of the installed Redis."""
    require_peer("redis")
    return program("redis").with_name("redis-cli")


def shared_data(name):
    """The path of a file in ../shared/data. Skips the test without it."""
    path = SHARED_DATA / name
    if not path.exists():
        pytest.skip(f"../shared/data/{name} is absent")
    return path
