"""No change of settings, and no turn that Redis takes, makes Keybell serve older data."""

import os

import pytest

from persistence.folders import NO_LOG, NO_SNAPSHOTS, await_saving, files_in
from support.server import ServerError

# A server, `appendonly` at its start, and what CONFIG SET then makes of that.
TURNS = [
    ("keybell", "yes", "yes"),
    ("keybell", "yes", "no"),
    ("keybell", "no", "yes"),
    ("keybell", "no", "no"),
    ("redis", "yes", "yes"),
    ("redis", "no", "no"),
]


def with_every_triple(items):
    """The shortest sequence in which each three of the items follow one another."""
    sequence, seen = [items[0]] * 2, set()
    while unseen := [item for item in items if (*sequence[-2:], item) not in seen]:
        seen.add((*sequence[-2:], unseen[-1]))
        sequence.append(unseen[-1])
    assert len(seen) == len(items) ** 3
    return sequence


def backdate_the_log(folder):
    """In place of a pause: a snapshot of Redis gives its time only to the second."""
    for path in folder.glob("appendonlydir/*"):
        os.utime(path, (path.stat().st_mtime - 2,) * 2)


def take_turns(start, folder, turns):
    """Each turn adds to a list. Keybell must find it as the turn before left it."""
    left = []
    for number, (name, first, then) in enumerate([*turns, TURNS[0]]):
        if (name, first) == ("redis", "no"):
            backdate_the_log(folder)
        save = "3600 1" if then == "no" or number % 2 else ""
        server = start("--appendonly", first, "--save", save, name=name)
        client = server.connect()
        # Redis loads what its setting says, and goes on from there.
        if name == "keybell":
            assert client("LRANGE", "turns", 0, -1) == left, turns[max(number - 3, 0) : number + 1]
        client("RPUSH", "turns", f"{number} before")
        client("CONFIG", "SET", "appendonly", then)
        client("RPUSH", "turns", f"{number} after")
        left = client("LRANGE", "turns", 0, -1)
        if (name, then, save) == ("keybell", "yes", ""):
            await_saving(client)
            server.kill()
        else:
            server.stop()


def test_every_order_of_three_turns(start, folder):
    take_turns(start, folder, with_every_triple(TURNS))


@pytest.mark.parametrize("turn", TURNS, ids="-".join)
def test_every_turn_on_an_empty_folder(start, folder, turn):
    take_turns(start, folder, [turn])


def test_a_snapshot_that_only_clocks_call_older_is_kept(start, folder):
    redis = start("--appendonly", "yes", name="redis")
    redis.connect().pipeline([["SET", "k", "old"], ["SAVE"], ["SET", "k", "new"]])
    redis.stop()
    theirs = files_in(folder)["dump.rdb"]
    start().stop()
    assert files_in(folder)["dump.rdb.kept"] == theirs


def test_a_log_that_only_clocks_call_older_is_kept(start, folder):
    redis = start("--appendonly", "yes", name="redis")
    commands = [["SET", "k", "old"], ["CONFIG", "SET", "appendonly", "no"], ["SET", "k", "new"]]
    redis.connect().pipeline([*commands, ["SAVE"]])
    redis.stop()
    backdate_the_log(folder)
    theirs = files_in(folder / "appendonlydir")
    assert start().connect()("GET", "k") == b"new"
    assert files_in(folder / "appendonlydir.kept") == theirs


def test_an_empty_log_that_redis_started_does_not_cost_the_snapshot(start, folder):
    """With its log on, Redis ignores a snapshot and starts empty."""
    server = start(*NO_LOG)
    server.connect()("SET", "k", "v")
    server.stop()
    ours = files_in(folder)["dump.rdb"]
    start("--appendonly", "yes", name="redis").stop()
    server = start()
    served = server.connect()("GET", "k")
    server.stop()
    assert served == b"v" or ours in files_in(folder).values()


def test_a_restored_snapshot_does_not_replace_the_log(start, folder):
    server = start()
    client = server.connect()
    client.pipeline([["SET", "k", "old"], ["SAVE"], ["SET", "k", "new"]])
    backup = (folder / "dump.rdb").read_bytes()
    server.stop()
    (folder / "dump.rdb").write_bytes(backup)
    assert start(*NO_LOG).connect()("GET", "k") == b"new"


@pytest.mark.parametrize(
    "flags, setting, name",
    [
        (NO_LOG, "dbfilename", "other.rdb"),
        (NO_SNAPSHOTS, "appenddirname", "other"),
        (NO_SNAPSHOTS, "appendfilename", "other.aof"),
    ],
)
def test_data_under_another_name_stops_start_up(start, refusal, flags, setting, name):
    server = start(*flags, f"--{setting}", name)
    server.connect()("SET", "k", "v")
    server.stop()
    message = refusal(*flags)
    assert name in message and setting in message
    assert start(f"--{setting}", name).connect()("GET", "k") == b"v"


@pytest.mark.parametrize(
    "setting, name",
    [("dbfilename", "other.rdb"), ("appenddirname", "other"), ("appendfilename", "other.aof")],
)
@pytest.mark.parametrize("killed", [False, True], ids=["stopped", "killed"])
def test_a_name_that_changes_and_changes_back(start, setting, name, killed):
    """Each start either has all data, or is refused."""
    for number, flags in enumerate([(), (f"--{setting}", name), (), (f"--{setting}", name)]):
        try:
            server = start(*flags)
        except ServerError as refused:
            assert setting in str(refused)
            return
        client = server.connect()
        client("SAVE")
        assert client("INCR", "starts") == number + 1
        (server.kill if killed else server.stop)()


def test_an_idle_log_stays_older_after_a_run_with_another(start, folder):
    for number, flags in enumerate([(), NO_LOG, ("--appenddirname", "other"), ()]):
        try:
            server = start(*flags)
        except ServerError as refused:
            assert "appenddirname" in str(refused)
            return
        assert server.connect()("INCR", "starts") == number + 1
        server.stop()
        backdate_the_log(folder)
