"""What a stop leaves in the folder, and when the server stays up instead."""

import signal

import pytest

from persistence.folders import NO_LOG, NO_SNAPSHOTS, await_saving, files_in, fill
from support.content import content
from support.waiting import PATIENCE, wait_until


def ask_to_stop(server, how):
    """`how` is a signal, or the options of SHUTDOWN."""
    if isinstance(how, signal.Signals):
        server.process.send_signal(how)
    else:
        server.connect().send("SHUTDOWN", *how.split())


def stop(server, how):
    ask_to_stop(server, how)
    assert server.process.wait(PATIENCE) == 0


@pytest.mark.parametrize("log", ["yes", "no"])
@pytest.mark.parametrize(
    "flags, how, saves",
    [
        ((), signal.SIGTERM, True),
        ((), signal.SIGINT, True),
        ((), "", True),
        ((), "NOW FORCE", True),
        ((), "NOSAVE", False),
        (NO_SNAPSHOTS, signal.SIGTERM, False),
        (NO_SNAPSHOTS, "", False),
        (NO_SNAPSHOTS, "SAVE", True),
        (("--shutdown-on-sigterm", "nosave"), signal.SIGTERM, False),
        (("--shutdown-on-sigterm", "nosave"), signal.SIGINT, True),
        ((*NO_SNAPSHOTS, "--shutdown-on-sigint", "save"), signal.SIGINT, True),
    ],
    ids=str,
)
def test_a_stop_saves_as_told(start, folder, log, flags, how, saves):
    server = start("--appendonly", log, *flags)
    server.connect()("SET", "k", "v")
    stop(server, how)
    assert (folder / "dump.rdb").exists() == saves
    kept = saves or log == "yes"
    assert start(*NO_LOG, *NO_SNAPSHOTS).connect()("EXISTS", "k") == kept


@pytest.mark.parametrize(
    "flags, command",
    [
        ((), "BGSAVE"),
        ((), "BGREWRITEAOF"),
        (NO_LOG, "BGSAVE"),
        ((*NO_LOG, *NO_SNAPSHOTS), "CONFIG SET appendonly yes"),
    ],
    ids=str,
)
def test_a_stop_in_the_middle_of_saving_loses_nothing(start, folder, flags, command):
    server = start(*flags)
    fill(server)
    held = content(server) | {(0, b"last"): ("string", -1, b"v")}
    server.connect().send_raw(f"{command}\r\nSET last v\r\nSHUTDOWN\r\n".encode())
    assert server.process.wait(PATIENCE) == 0
    assert [name for name in files_in(folder) if "temp-" in name] == []
    assert content(start()) == held


def test_a_save_point_saves_without_a_stop(start):
    server = start(*NO_LOG, "--save", "1 2")
    client = server.connect()
    client("MSET", "a", 1, "b", 2)
    wait_until(lambda: client.info("persistence")["rdb_changes_since_last_save"] == "0")
    server.kill()
    assert start().connect()("MGET", "a", "b") == [b"1", b"2"]


@pytest.fixture
def unable_to_save(start, folder):
    """Starts a server that holds a key, and whose snapshots find a folder in their way."""

    def start_it(*flags):
        server = start(*flags)
        server.connect()("SET", "k", "v")
        (folder / "dump.rdb").mkdir()
        return server

    return start_it


@pytest.mark.parametrize(
    "flags, how", [(NO_LOG, signal.SIGTERM), (NO_LOG, ""), ((), "SAVE")], ids=str
)
def test_a_failed_snapshot_keeps_the_server_up(unable_to_save, start, folder, flags, how):
    server = unable_to_save(*flags)
    ask_to_stop(server, how)
    server.await_log("Not stopping")
    assert server.connect()("GET", "k") == b"v"
    (folder / "dump.rdb").rmdir()
    stop(server, how)
    assert start().connect()("GET", "k") == b"v"


@pytest.mark.parametrize("flags, how, kept", [(NO_LOG, "FORCE", 0), ((), signal.SIGTERM, 1)])
def test_it_stops_all_the_same_if_forced_or_logged(unable_to_save, start, folder, flags, how, kept):
    stop(unable_to_save(*flags), how)
    (folder / "dump.rdb").rmdir()
    assert start().connect()("EXISTS", "k") == kept


def test_a_failed_snapshot_stops_writes_until_one_succeeds(unable_to_save, folder):
    client = unable_to_save(*NO_LOG).connect()
    client("BGSAVE")
    assert await_saving(client)["rdb_last_bgsave_status"] == "err"
    assert client.call("SET", "k", "new").startswith("MISCONF")
    assert client("GET", "k") == b"v"
    (folder / "dump.rdb").rmdir()
    client("SAVE")
    assert client("SET", "k", "new") == "OK"
