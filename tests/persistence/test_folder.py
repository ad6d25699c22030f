"""Who may use a data folder, and what clients meet while it is loaded."""

import stat

import pytest

from persistence.folders import NO_LOG, NO_SNAPSHOTS, await_saving, files_in, increment_in
from support.slow_disk import LOG_STEPS
from support.waiting import wait_until


@pytest.mark.parametrize("first", [(), NO_LOG, NO_SNAPSHOTS], ids=str)
@pytest.mark.parametrize("second", [(), NO_LOG, ("--dbfilename", "other.rdb")], ids=str)
def test_a_second_server_is_refused(start, refusal, first, second):
    client = start(*first).connect()
    client("SET", "k", "v")
    assert "another server" in refusal(*second)
    assert client("SAVE") == "OK"


def test_a_refused_server_leaves_the_pid_file_alone(start, refusal, tmp_path):
    start("--pidfile", tmp_path / "pid")
    first = (tmp_path / "pid").read_text()
    assert "another server" in refusal("--pidfile", tmp_path / "pid")
    assert (tmp_path / "pid").read_text() == first


def test_an_adopted_increment_becomes_private(start, folder):
    start("--appendonly", "yes", name="redis").stop()
    increment_in(folder).chmod(0o644)
    start()
    assert stat.S_IMODE(increment_in(folder).stat().st_mode) == 0o600


def test_servers_that_keep_nothing_share_a_folder(start, folder):
    for _ in range(2):
        assert start(*NO_LOG, *NO_SNAPSHOTS).connect()("INCR", "k") == 1
    assert files_in(folder) == {}


@pytest.mark.parametrize("umask", [0o000, 0o022, 0o077], ids=oct)
def test_only_the_owner_can_read_the_files(start, folder, umask):
    server = start(umask=umask)
    client = server.connect()
    client("BGREWRITEAOF")
    await_saving(client)
    server.stop()
    with increment_in(folder).open("ab") as increment:
        increment.write(b"torn")
    server.start()

    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("*")}
    assert modes.pop("appendonlydir") == 0o700
    assert len(modes) == 5  # snapshot, manifest, base, increment, and what was cut off
    assert modes == dict.fromkeys(modes, 0o600)


@pytest.fixture
def loading(start, folder, slow_disk):
    slow_disk.write_long_log(folder)
    flags = [*NO_LOG, "--notify-keyspace-events", "KEA"]
    return start(*flags, env=slow_disk.environment, await_data=False)


def test_clients_get_loading_and_no_events(loading, slow_disk):
    listener, client = loading.connect(), loading.connect()
    listener("PSUBSCRIBE", "__keyevent*")
    for reply in client.pipeline([["GET", "steps"], ["SET", "early", "v"], ["SAVE"]]):
        assert reply == "LOADING Redis is loading the dataset in memory"
    info = client.info("persistence")
    assert info["loading"] == "1" and "loading_eta_seconds" in info
    assert int(info["loading_loaded_bytes"]) < int(info["loading_total_bytes"])

    slow_disk.speed_up()
    wait_until(lambda: client.info("persistence")["loading"] == "0")
    assert client("GET", "steps") == b"%d" % LOG_STEPS
    assert client("DEL", "early", "pad") == 1
    assert listener.read()[2:] == [b"__keyevent@0__:del", b"pad"]
    loading.kill()


def test_a_stop_while_loading_saves_nothing(loading, folder):
    before = files_in(folder)
    loading.stop()
    assert "Loaded" not in loading.log()
    assert files_in(folder) == before
