"""No change of settings, and no turn that Redis takes, makes Keybell serve older data."""

import os
import time

import pytest

from persistence.folders import NO_LOG, NO_SNAPSHOTS, await_saving, files_in, increment_in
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
    start("--appendonly", "yes", name="redis").stop()
    theirs = files_in(folder / "appendonlydir")
    assert start().connect()("GET", "k") == b"v"
    assert files_in(folder / "appendonlydir.kept") == theirs


def test_a_log_that_redis_wrote_without_our_snapshot_wins_but_the_snapshot_is_kept(start, folder):
    server = start(*NO_LOG)
    server.connect()("SET", "k", "ours")
    server.stop()
    ours = files_in(folder)["dump.rdb"]
    redis = start("--appendonly", "yes", name="redis")
    redis.connect()("SET", "k", "theirs")
    redis.stop()
    assert start().connect()("GET", "k") == b"theirs"
    assert files_in(folder)["dump.rdb.kept"] == ours


def test_a_log_that_we_started_from_the_snapshot_wins_even_if_it_is_blank(start, folder):
    server = start(*NO_LOG)
    server.connect()("SET", "k", "v")
    server.stop()
    server = start(*NO_SNAPSHOTS)
    client = server.connect()
    client.pipeline([["DEL", "k"], ["BGREWRITEAOF"]])
    await_saving(client)
    server.kill()
    assert start().connect()("DBSIZE") == 0
    assert list(folder.glob("*.kept*")) == []


@pytest.mark.parametrize("adopted", [False, True], ids=["our log", "adopted log"])
@pytest.mark.parametrize("logged", ["no", "yes"], ids=["idle", "live"])
@pytest.mark.parametrize("flags", [(), NO_LOG], ids=str)
def test_a_log_that_was_cut_to_before_the_snapshot_loses(start, folder, adopted, logged, flags):
    if adopted:
        start("--appendonly", "yes", name="redis").stop()
    server = start()
    client = server.connect()
    client("SET", "early", 1)
    size = increment_in(folder).stat().st_size
    client("SET", "late", 2)
    client("CONFIG", "SET", "appendonly", logged)
    server.stop()
    os.truncate(increment_in(folder), size)
    cut = files_in(folder / "appendonlydir")
    for each in [flags, ()]:
        server = start(*each)
        assert server.connect()("MGET", "early", "late") == [b"1", b"2"]
        server.stop()
    assert files_in(folder / "appendonlydir.kept") == cut


@pytest.mark.parametrize("appendonly, served", [("no", b"new"), ("yes", b"old")])
def test_appendonly_decides_once_a_copy_has_lost_the_times(start, folder, appendonly, served):
    redis = start("--appendonly", "yes", name="redis")
    client = redis.connect()
    client.pipeline([["SET", "k", "old"], ["CONFIG", "SET", "appendonly", "no"]])
    time.sleep(1)  # snapshots give their times to the second
    client.pipeline([["SET", "k", "new"], ["SAVE"]])
    redis.stop()
    for path in folder.rglob("*"):
        os.utime(path, (time.time() + 5,) * 2)
    server = start("--appendonly", appendonly)
    assert server.connect()("GET", "k") == served
    server.kill()
    assert (folder / "dump.rdb.kept").exists() == (appendonly == "yes")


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
