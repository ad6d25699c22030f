"""Damaged folders, at start-up and under --check and --repair."""

import re

import pytest

from persistence.folders import NO_LOG, NO_SNAPSHOTS, files_in, flip_a_bit, increment_in
from support.resp import encode
from support.server import run_keybell

WORDS = [b"first", b"second", b"third"]


def write_words(server):
    client = server.connect()
    for word in WORDS:
        client("SET", word, word)
    return server


def keys_of(server):
    return sorted(server.connect()("KEYS", "*"))


@pytest.fixture
def check(folder):
    """The status and the output of --check, which must change nothing."""

    def run(*flags):
        before = files_in(folder)
        result = run_keybell("--check", folder, *flags)
        assert files_in(folder) == before
        return result.returncode, result.stdout + result.stderr

    return run


def test_a_sound_folder(start, check, folder):
    write_words(start()).stop()
    status, output = check()
    assert status == 0
    assert "dump.rdb is sound: 3 keys" in output and "log is sound: 3 keys" in output
    before = files_in(folder)
    assert run_keybell("--repair", folder).returncode == 0
    assert files_in(folder) == before


def test_a_sound_folder_with_a_feed_and_a_library(start, check):
    server = start()
    client = server.connect()
    client("FEED.CREATE", "feed", "GROUP", "workers")
    client("FUNCTION", "LOAD", "#!lua name=a\nredis.register_function('f', function() end)")
    client("SET", "k", "v")
    server.stop()
    status, output = check()
    assert status == 0
    assert "dump.rdb is sound: 2 keys" in output and "log is sound: 2 keys" in output


def test_check_takes_other_names_and_fails_where_it_finds_nothing(start, check):
    assert check()[0] == 1
    write_words(start(*NO_LOG, "--dbfilename", "other.rdb")).stop()
    assert check()[0] == 1
    assert check("--dbfilename", "other.rdb")[0] == 0


def test_a_folder_in_use_can_be_checked_but_not_repaired(start, check, folder):
    write_words(start())
    assert check()[0] == 0
    result = run_keybell("--repair", folder)
    assert result.returncode == 1 and "another server" in result.stderr


@pytest.mark.parametrize("zeros", [0, 5000])
def test_a_torn_end_is_cut_off_and_kept(start, check, refusal, folder, zeros):
    write_words(start()).kill()
    increment = increment_in(folder)
    torn = increment.read_bytes()[:-3] + bytes(zeros)
    increment.write_bytes(torn)
    status, output = check()
    assert status == 0 and "torn end" in output
    assert "torn" in refusal("--aof-load-truncated", "no")

    server = start()
    assert keys_of(server) == WORDS[:2]
    (cut,) = folder.rglob("*.cut-at-*")
    server.await_log(cut.name)
    assert cut.read_bytes() == torn[int(cut.name.rpartition("-")[2]) :]


def test_damage_inside_the_log_stops_start_up_until_it_is_repaired(start, check, refusal, folder):
    write_words(start(*NO_SNAPSHOTS)).stop()
    increment = increment_in(folder)
    flip_a_bit(increment, b"second")
    damaged = increment.read_bytes()

    message = refusal()
    offset = int(re.search(rf"{increment.name}, offset (\d+)", message)[1])
    assert damaged.index(b"first") < offset < damaged.index(b"second")
    assert "--repair" in message
    status, output = check()
    assert status == 1 and f"{increment.name}, offset {offset}" in output

    assert run_keybell("--repair", folder).returncode == 0
    assert increment.read_bytes() == damaged[:offset]
    assert increment.with_name(f"{increment.name}.cut-at-{offset}").read_bytes() == damaged[offset:]
    assert check()[0] == 0
    assert keys_of(start()) == WORDS[:1]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: flip_a_bit(path, b"second"),
        lambda path: path.write_bytes(path.read_bytes()[:-4]),
        lambda path: path.write_bytes(b""),
    ],
    ids=["a bit", "cut short", "emptied"],
)
@pytest.mark.parametrize("pattern", ["dump.rdb", "appendonlydir/*.base.rdb"])
def test_a_damaged_snapshot_is_named_and_left_alone(start, check, refusal, folder, pattern, spoil):
    write_words(start(*NO_LOG)).stop()
    if pattern != "dump.rdb":
        start().stop()
    (path,) = folder.glob(pattern)
    spoil(path)
    assert path.name in refusal()
    status, output = check()
    assert status == 1 and path.name in output
    before = files_in(folder)
    assert run_keybell("--repair", folder).returncode == 1
    assert files_in(folder) == before


@pytest.mark.parametrize("pattern", ["*.manifest", "*.base.rdb", "*.incr.aof"])
def test_a_missing_part_of_the_log_is_named(start, refusal, folder, pattern):
    write_words(start()).stop()
    (path,) = folder.glob(f"appendonlydir/{pattern}")
    path.unlink()
    assert f"{path.name} is missing" in refusal()


def test_a_sound_snapshot_is_named_and_outlasts_the_repair(start, refusal, folder):
    write_words(start()).stop()
    flip_a_bit(increment_in(folder), b"second")
    assert "dump.rdb is sound" in refusal()
    assert run_keybell("--repair", folder).returncode == 0
    assert keys_of(start()) == sorted(WORDS)


def test_what_redis_added_to_a_torn_batch_is_not_cut_off(start, refusal, folder):
    """Redis keeps a batch's line only if a whole command follows it."""
    server = start(*NO_SNAPSHOTS)
    server.connect().pipeline([["SET", word, word] for word in WORDS])
    server.kill()
    increment = increment_in(folder)
    increment.write_bytes(increment.read_bytes()[:-3])
    redis = start("--appendonly", "yes", name="redis")
    redis.connect()("SET", "theirs", "acknowledged")
    redis.stop()
    assert "another server has added" in refusal()


@pytest.mark.parametrize(
    "pattern, mark",
    [
        ("dump.rdb", lambda old: old[:9] + b"\xfa\x10keybell-requires\x01x" + old[9:]),
        ("*/*.base.rdb", lambda old: old[:9] + b"\xfa\x12keybell-requires-y\x01x" + old[9:]),
        ("*/*.incr.aof", lambda old: old + encode(["PING", "keybell-requires x"])),
        ("*/*.manifest", lambda old: old + b"#KB2 x\n"),
    ],
    ids=["snapshot", "base", "increment", "manifest"],
)
def test_what_needs_a_later_version_stops_start_up(start, refusal, folder, pattern, mark):
    write_words(start()).stop()
    (path,) = folder.glob(pattern)
    path.write_bytes(mark(path.read_bytes()))
    message = refusal()
    assert path.name in message and "needs a later version" in message
