"""Access control in files, beside Redis's, and before login."""

import hashlib
import re
import shutil
from pathlib import Path

import pytest

from differential.generators import GROUPS, generate
from support.resp import Error, as_dict, encode
from support.server import run_keybell
from support.waiting import wait_until

USERS = "user default on >root ~* &* +@all\nuser ann on >sesame ~a:* +get (+set ~b:*)\n"


@pytest.fixture
def acl_file(tmp_path):
    (tmp_path / "users.acl").write_text(USERS)
    return tmp_path / "users.acl"


@pytest.fixture
def conf(tmp_path):
    return tmp_path / "keybell.conf"


def login(server, *words):
    client = server.connect()
    client("AUTH", *words)
    return client


def refusal(folder, *words):
    outcome = run_keybell(*words, "--port", 0, cwd=folder)
    assert outcome.returncode == 1
    return outcome.stdout + outcome.stderr


def test_a_file_reads_the_same_however_it_was_saved(start_server, acl_file):
    root = login(start_server("--aclfile", acl_file), "root")
    clean = root("ACL", "LIST")
    assert len(clean) == 2
    for text in [
        "\ufeff" + USERS.replace("\n", "\r\n"),
        USERS.replace("\n", "\r"),
        USERS.replace(" ", " \t").replace("\n", "  \n\n  "),
        "# It's a note\n" + USERS.rstrip().replace("user", "USER"),
    ]:
        root("ACL", "DELUSER", "ann")
        acl_file.write_bytes(text.encode())
        root("ACL", "LOAD")
        assert root("ACL", "LIST") == clean


def test_load_changes_users_under_their_connections(start_server, acl_file):
    acl_file.write_text(USERS + "user bob on nopass +ping\nuser cat on nopass +@all &c\n")
    server = start_server("--aclfile", acl_file)
    root, ann = login(server, "root"), login(server, "ann", "sesame")
    bob, cat = login(server, "bob", ""), login(server, "cat", "")
    cat("SUBSCRIBE", "c")
    acl_file.write_text(USERS.replace("+get", "+strlen") + "user cat on nopass +@all\n")
    root("ACL", "LOAD")
    assert ann("STRLEN", "a:1") == 0
    assert ann.call("GET", "a:1").startswith("NOPERM")
    for closed in bob, cat:
        with pytest.raises(EOFError):
            closed.read()


@pytest.mark.parametrize(
    "line, cause",
    [
        ("user bob +nosuch >hush", ":4: Error in applying operation '+nosuch': Unknown command"),
        ("user bob >open -hush", ":4: Error in rule 2 of the user: Unknown command"),
        ("user bob on hush", ":4: Error in rule 2 of the user: Syntax error"),
        ("user bob <hush", ":4: Error in rule 1 of the user: The password you are"),
        ("user bob #hush", ":4: Error in rule 1 of the user: The password hash must"),
        ("user bob (+get >hush", ":4: Unmatched parenthesis"),
        ("user bob (+nosuch >hush)", ":4: Error in rule 1 of the user: Unknown command"),
        ("user bob db=0 >hush", ":4: Error in rule 1 of the user: Syntax error"),
        (">hush on", ":4 should start with user keyword"),
        ("user ann >hush", "Duplicate user 'ann' found on line 4"),
    ],
    ids=range(10),
)
def test_a_bad_file_changes_nothing_and_shows_no_password(start_server, acl_file, line, cause):
    server = start_server("--aclfile", acl_file)
    root = login(server, "root")
    before = root("ACL", "LIST")
    acl_file.write_text(f"{USERS}user new on\n{line}\n")
    for message in root.call("ACL", "LOAD"), refusal(acl_file.parent, "--aclfile", acl_file):
        assert cause in message
        assert "hush" not in message + server.log()
    assert root("ACL", "LIST") == before


@pytest.mark.parametrize(
    "text, cause",
    [
        ("user ann on hush", "line 1: user: Error in rule 2"),
        ("user ann >hush\nuser ann", "line 2: user: this user is defined twice"),
        ("user", "line 1: user: The user's name is missing"),
        ("user ann >hush\naclfile users.acl", "aclfile: cannot be used with user lines"),
        ("aclfile absent", "opening file 'absent': No such file"),
        ("rename-command nosuch hush", "line 1: rename-command: No such command"),
        ("rename-command get hush\nrename-command set HUSH", "line 2: rename-command: Target"),
        ("rename-command get", "line 1: rename-command: takes a command and its new name"),
    ],
    ids=range(8),
)
def test_a_bad_config_stops_start_up_and_shows_no_secret(conf, text, cause):
    conf.write_text(text)
    message = refusal(conf.parent, conf)
    assert cause in message
    assert "hush" not in message.lower()


@pytest.mark.parametrize("writer, reader", [("keybell", "redis"), ("redis", "keybell")])
def test_saved_files_go_both_ways(start_server, acl_file, writer, reader):
    root = login(start_server("--aclfile", acl_file, name=writer), "root")
    root("ACL", "SETUSER", "bob", "on", "%R~it's", "&c", "+@all", "-cluster", "(+select|0 %W~w)")
    root("ACL", "SAVE")
    assert "sesame" not in acl_file.read_text()
    assert [path.name for path in acl_file.parent.iterdir()] == [acl_file.name]
    other = start_server("--aclfile", acl_file, name=reader)
    assert login(other, "root")("ACL", "LIST") == root("ACL", "LIST")


def test_a_save_brings_back_a_removed_file_with_a_bare_name(start_server, acl_file):
    root = login(start_server("--dir", acl_file.parent, "--aclfile", acl_file.name), "root")
    acl_file.unlink()
    root("ACL", "SAVE")
    assert "user ann" in acl_file.read_text()


def test_a_save_that_fails_says_why_in_the_log(start_server, acl_file):
    server = start_server("--aclfile", acl_file)
    shutil.rmtree(acl_file.parent)
    assert "error trying to save" in login(server, "root").call("ACL", "SAVE")
    server.await_log("ACL SAVE failed")


@pytest.mark.parametrize("line", ["user ann on", "user default on nopass ~* &* alldbs +@all"])
@pytest.mark.parametrize("in_acl_file", [True, False])
def test_no_file_cancels_requirepass(start_server, conf, acl_file, line, in_acl_file):
    acl_file.write_text(line)
    conf.write_text("requirepass root\n" + (f"aclfile {acl_file}" if in_acl_file else line))
    server = start_server(config=conf)
    assert server.connect().call("PING").startswith("NOAUTH")
    assert login(server, "root")("PING") == "PONG"


def test_rewrite_changes_only_the_users_that_changed(start_server, conf):
    kept = 'user ann on ">open sesame" ~* +get\n'
    conf.write_text(f"requirepass root\n{kept}user bob on\n  user cat on\n")
    server = start_server("--user", "cat", "on", "nopass", "-@all", config=conf)
    root = login(server, "root")
    root("ACL", "DELUSER", "bob")
    root("ACL", "SETUSER", "dan", ">x", "~it's", '(+get ~"q")')
    root("ACL", "SETUSER", "default", "nopass")
    root("CONFIG", "REWRITE")
    text, users = conf.read_text(), root("ACL", "LIST")
    assert text.startswith(f'requirepass ""\n{kept}  user cat on nopass ')
    assert hashlib.sha256(b"x").hexdigest() in text
    assert "default" not in text
    root("CONFIG", "REWRITE")
    assert conf.read_text() == text
    server.stop()
    server.start()
    assert server.connect()("ACL", "LIST") == users
    assert login(server, "ann", "open sesame").call("SET", "k", "v").startswith("NOPERM")


def test_rewrite_cannot_remove_an_included_user(start_server, conf, acl_file):
    conf.write_text(f"include {acl_file}\n")
    root = login(start_server(config=conf), "root")
    root("CONFIG", "REWRITE")
    assert "user " not in conf.read_text()
    root("ACL", "DELUSER", "ann")
    assert "line 2: user: this user has changed" in root.call("CONFIG", "REWRITE")


def test_rewrite_copies_nothing_that_a_flag_includes(start_server, conf, tmp_path):
    (secrets := tmp_path / "secrets.conf").write_text("requirepass sesame\nuser ann on >x\n")
    conf.write_text("")
    server = start_server("--include", secrets, config=conf)
    login(server, "sesame")("CONFIG", "REWRITE")
    assert "sesame" not in conf.read_text()
    server.stop()
    server.start()
    assert login(server, "sesame")("ACL", "USERS") == [b"ann", b"default"]


def test_the_log_says_when_a_users_line_overrides_requirepass(start_server, acl_file):
    start_server("--aclfile", acl_file, "--requirepass", "new").await_log("has no effect")


def test_renaming_concerns_clients_and_not_the_log(start_server, conf):
    conf.write_text(
        'rename-command SET store\nrename-command FLUSHALL ""\nrename-command config c0nf\n'
        "rename-command INCR set\nuser ann on nopass ~* +set\n"
    )
    server = start_server(config=conf)
    client = server.connect()
    assert client.call("FLUSHALL").startswith("ERR unknown command")
    assert client.call("CONFIG", "GET", "port").startswith("ERR unknown command")
    assert client("C0NF", "GET", "timeout") == [b"timeout", b"0"]
    client("STORE", "n", 1)
    assert client.pipeline([["MULTI"], ["SET", "n"], ["EXEC"]])[-1] == [2]
    ann = login(server, "ann", "")
    ann("STORE", "k", "v")
    assert "'incr'" in ann.call("SET", "n")
    server.stop()
    server.start()
    assert server.connect()("MGET", "n", "k") == [b"2", b"v"]


def test_every_name_that_redis_knows_may_stand_in_a_rule(client, start_server):
    redis = start_server(name="redis").connect()
    names = redis("COMMAND", "LIST") + [b"@" + name for name in redis("ACL", "CAT")]
    for name in names:
        client("ACL", "SETUSER", "ann", "reset", b"+" + name, b"-" + name)


def test_categories_allow_what_they_do_in_redis(client, start_server):
    redis = start_server(name="redis").connect()
    shared = sorted(set(client("COMMAND", "LIST")) & set(redis("COMMAND", "LIST")))
    calls = []
    for name, arity, *_, subcommands in redis("COMMAND", "INFO", *shared):
        if subcommands:
            continue
        words = name.split(b"|")
        calls.append(["ACL", "DRYRUN", "ann", *words, *["1"] * (abs(arity) - len(words))])
    for category in redis("ACL", "CAT"):
        for rules in [b"+@" + category], ["+@all", b"-@" + category]:
            commands = [["ACL", "SETUSER", "ann", "reset", "~*", "&*", *rules], *calls]
            assert client.pipeline(commands) == redis.pipeline(commands), rules


def test_random_commands_name_the_keys_and_flags_that_they_do_in_redis(client, start_server):
    redis = start_server(name="redis").connect()
    commands = [command.words for unit in generate(GROUPS, 1, 5000) for command in unit]
    asked = [["COMMAND", "GETKEYSANDFLAGS", *words] for words in commands]
    for words, ours, theirs in zip(commands, client.pipeline(asked), redis.pipeline(asked)):
        assert ours == theirs or isinstance(client.call(*words), Error), words


def test_scripts_have_their_callers_permissions(client, server):
    client("ACL", "SETUSER", "ann", "on", "nopass", "~a", "+@all", "-del")
    ann = login(server, "ann", "")

    def run(call):
        return ann.call("EVAL", f"return redis.{call}", 0)

    assert run("call('incr', 'a')") == 1
    assert run("call('get', 'b')").startswith("ERR ACL failure in script: No permissions to")
    assert "run the 'del' command" in run("call('del', 'a')")
    assert "GET option of SORT denied" in run("call('sort', 'a', 'get', '*')")
    assert run("acl_check_cmd('get', 'a')") == 1
    assert run("acl_check_cmd('get', 'c')") != 1
    log = [as_dict(entry) for entry in client("ACL", "LOG")]
    assert [entry[b"object"] for entry in log] == [b"del", b"b"]
    assert {entry[b"context"] for entry in log} == {b"lua"}


def buffers_of(root, client):
    port = client.socket.getsockname()[1]
    line = re.search(rf" addr=\S+:{port} .*", root("CLIENT", "LIST").decode())
    return {key: int(value) for key, value in re.findall(r"(\S+)=(\d+)\b", line[0])}


@pytest.mark.limit("uncollected replies before")
def test_a_client_holds_little_before_it_logs_in(start_server):
    server = start_server("--requirepass", "root")
    root, guest = login(server, "root"), server.connect()
    flood = [["RESET"], ["MULTI"], ["HELLO", 3, "SETNAME", "x" * 500]] * 500
    assert guest.pipeline(flood)[-1].startswith("NOAUTH")
    assert guest.call("HELLO", 3, "x" * 16000).startswith("ERR Syntax")
    assert buffers_of(root, guest)["tot-mem"] < 1024
    guest.send_raw(encode(["AUTH", "x" * 16000])[:1500])
    wait_until(lambda: buffers_of(root, guest)["qbuf"] == 1500)
    assert buffers_of(root, guest)["tot-mem"] < 3 * 1024
    guest.send_raw(b"x" * 14510)
    wait_until(lambda: buffers_of(root, guest)["qbuf"] > 16000)
    assert buffers_of(root, guest)["tot-mem"] < 17 * 1024


def test_secret_flags_leave_the_process_arguments(start_server):
    server = start_server(
        *["--requirepass", "--hush1", "--masterauth hush2", "--primaryuser", "hush3"],
        *["--user", "ann", "on", ">hush4", "+@all", "--rename-command", "KEYS", "hush5"],
        *["--maxclients", 77, "--timeout 88"],
    )
    shown = Path(f"/proc/{server.process.pid}/cmdline").read_bytes()
    assert b"hush" not in shown
    assert b"--maxclients\x0077\x00--timeout 88" in shown
    assert login(server, "ann", "hush4")("hush5", "*") == []
    root = login(server, "--hush1")
    assert root("CONFIG", "GET", "masterauth") == [b"masterauth", b"hush2"]
    root("CONFIG", "SET", "slowlog-log-slower-than", 0)
    root("CONFIG", "SET", "masteruser", "hush6")
    assert root("SLOWLOG", "GET", 1)[0][3][2:] == [b"masteruser", b"(redacted)"]


@pytest.mark.parametrize("start", [b"AUTH ", b"*3\r\n$9000\r\n" + b"x" * 9000 + b"\r\n$9000\r\n"])
def test_a_long_request_needs_a_login(start_server, start):
    guest = start_server("--requirepass", "root").connect()
    guest.send_raw(start.ljust(16 * 1024, b"x"))
    assert guest.read() == "ERR Protocol error: unauthenticated request length"


def test_a_login_lifts_the_limits_for_what_follows_it(start_server):
    password = "p" * 5000
    guest = start_server("--requirepass", password).connect()
    assert guest.pipeline([["AUTH", password], ["APPEND", "k", "v" * 10**6]]) == ["OK", 10**6]
