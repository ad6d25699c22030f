"""Files and settings that stop start-up."""

import pytest

from limits.cases import cases
from support.cap import MEMORY
from support.server import run_keybell

LONGEST_NAMES = {"name": 64, "shard": 64, "announce-ip": 255, "announce-hostname": 255}

# The cause, the text of a file named "file", and the server's arguments.
STOPPED = {
    "`databases`": [("between 1 and 16384", "databases 16385", ["file"])],
    "`io-threads`": [("between 1 and 256", "io-threads 257", ["file"])],
    "the path of": [("at most 107 bytes", "", ["--unixsocket", "s" * 108])],
    "an ACL file": [("longer than", "", ["--aclfile", "/dev/zero"])],
    "URLs in": [
        ("at most 16 URLs", "cluster-etcd" + " http://127.0.0.1:1" * 17, ["file"]),
        ("no valid host", f"cluster-etcd http://{'h' * 256}:1", ["file"]),
    ],
    "`cluster-name`": [
        (f"at most {most} letters", f"cluster-{name} {'x' * (most + 1)}", ["file"])
        for name, most in LONGEST_NAMES.items()
    ],
    "`cluster-lease`": [("between 2 and 3600", "cluster-lease 3601", ["file"])],
    "a config file": [
        ("longer than", "include /dev/zero", ["file"]),
        ("16 deep", "include file", ["file"]),
        ("1000 files", "include /dev/null\n" * 1001, ["file"]),
    ],
}


def refusal(folder, *words):
    socket = [] if "--unixsocket" in words else ["--unixsocket", "socket"]
    outcome = run_keybell(*words, "--port", 0, *socket, cwd=folder)
    assert outcome.returncode == 1
    return outcome.stdout + outcome.stderr


@pytest.mark.parametrize("case", cases(STOPPED))
def test_what_is_past_a_limit_stops_start_up(tmp_path, case):
    cause, text, words = case
    (tmp_path / "file").write_text(text)
    assert cause in refusal(tmp_path, *words)


@pytest.mark.limit("an ACL file")
def test_only_the_first_errors_of_an_acl_file_are_named(tmp_path):
    (tmp_path / "file").write_text("".join(f"user u{i} bogus\n" for i in range(20)))
    text = refusal(tmp_path, "--aclfile", "file")
    assert "file:10:" in text and "file:11:" not in text


@pytest.mark.limit("a log's manifest")
def test_too_large_a_manifest_stops_start_up(tmp_path):
    (tmp_path / "appendonlydir").mkdir()
    with (tmp_path / "appendonlydir/appendonly.aof.manifest").open("wb") as manifest:
        manifest.truncate(2 * MEMORY)
    assert "too large for a manifest" in refusal(tmp_path)


@pytest.mark.limit("a library")
def test_a_library_with_too_many_functions_does_not_load(tmp_path):
    # In a snapshot, since FUNCTION LOAD can run out of time first.
    code = b"#!lua name=l\nlocal function f() end "
    code += b"for i = 1, 10001 do redis.register_function('f' .. i, f) end"
    library = b"\xf5\x80" + len(code).to_bytes(4, "big") + code
    (tmp_path / "dump.rdb").write_bytes(b"REDIS0011" + library + b"\xff" + bytes(8))
    assert "at most 10000 functions" in refusal(tmp_path)
