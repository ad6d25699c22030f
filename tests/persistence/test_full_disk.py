"""A disk that really fills: a small tmpfs in a mount namespace of the test's own."""

import contextlib
import os
import resource
import subprocess
from pathlib import Path

import pytest

from persistence.folders import NO_LOG, await_saving, files_in
from support.resp import Error
from support.waiting import wait_until

VALUE = b"v" * 50_000
MOUNT = 'mount -t tmpfs -o size=24m keybell "$0" && echo mounted && read -r _'


@pytest.fixture
def disk(tmp_path):
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, tmp_path]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip(f"mounting a tmpfs is not permitted: {holder.stderr.read().strip()}")
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


@pytest.fixture
def folder(disk):
    (disk / "data").mkdir()
    return disk / "data"


@pytest.fixture
def fill_up(disk):
    """Takes all free space, with a file that it returns."""

    def take():
        with (disk / "filler").open("ab", buffering=0) as filler, contextlib.suppress(OSError):
            while filler.write(bytes(2**16)):
                pass
        return disk / "filler"

    return take


def write_until_refused(client):
    """The number of writes that were acknowledged."""
    for count in range(1000):
        if isinstance(reply := client.call("RPUSH", "list", VALUE), Error):
            assert reply.startswith("MISCONF") and "No space left" in reply
            return count
    pytest.fail("the disk took more than its size")


@pytest.fixture
def full(start, disk, fill_up):
    """A server that has begun to refuse writes, their number, and the file that is in its way."""
    (disk / "filler").write_bytes(bytes(2**22))
    server = start()
    filler = fill_up()
    count = write_until_refused(server.connect())
    assert count > 0
    return server, count, filler


def test_reads_go_on_and_writes_resume_once_there_is_room(full, start):
    server, count, filler = full
    client = server.connect()
    assert client("LLEN", "list") == count
    assert client.info("persistence")["aof_last_write_status"] == "err"
    assert client.pipeline([["MULTI"], ["RPUSH", "list", "x"], ["EXEC"]])[2].startswith("EXECABORT")

    filler.unlink()
    wait_until(lambda: client.call("RPUSH", "list", "last") == count + 1)
    server.kill()
    assert start().connect()("LRANGE", "list", 0, -1) == [VALUE] * count + [b"last"]


def test_writes_are_refused_until_the_log_that_was_switched_off_is_closed(full):
    server, count, _ = full
    client = server.connect()
    wait_until(lambda: client.info("persistence")["aof_last_write_status"] == "err")
    replies = client.pipeline([["CONFIG", "SET", "appendonly", "no"], ["RPUSH", "list", "x"]])
    assert replies[0] == "OK" and replies[1].startswith("MISCONF")
    wait_until(lambda: client.call("RPUSH", "list", "last") == count + 1)


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_a_restart_on_the_full_disk_serves_all_that_was_acknowledged(full, start, fill_up, end):
    server, count, filler = full
    getattr(server, end)()
    fill_up()
    client = start().connect()
    assert client("LRANGE", "list", 0, -1) == [VALUE] * count
    filler.unlink()
    wait_until(lambda: client.call("LPOP", "list") == VALUE)


@pytest.mark.parametrize("flags, command", [(NO_LOG, "BGSAVE"), ((), "BGREWRITEAOF")], ids=str)
def test_saving_without_room_spoils_nothing(start, folder, fill_up, flags, command):
    server = start(*flags)
    client = server.connect()
    client("SET", "k", "v")
    client("SAVE")
    snapshot = files_in(folder)["dump.rdb"]
    filler = fill_up()
    client.call(command)
    info = await_saving(client)
    assert "err" in (info["rdb_last_bgsave_status"], info["aof_last_bgrewrite_status"])
    assert files_in(folder)["dump.rdb"] == snapshot
    server.kill()
    filler.unlink()
    assert start().connect()("GET", "k") == b"v"


def test_a_limit_on_file_size_acts_as_a_full_disk(start_server):
    server = start_server("--save", "", *NO_LOG)
    client = server.connect()
    client("SET", "k", os.urandom(2**20))
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (2**19, resource.RLIM_INFINITY))
    client("CONFIG", "SET", "appendonly", "yes")
    wait_until(lambda: client.info("persistence")["aof_last_write_status"] == "err")
    assert client.call("SET", "k", "v").startswith("MISCONF")
    client("CONFIG", "SET", "appendonly", "no")
