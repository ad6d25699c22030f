"""Config files, flags and CONFIG REWRITE, with real processes."""

import stat

import pytest

from support.generated_docs import assert_current
from support.paths import ROOT, program, require_peer
from support.server import run_keybell

SAMPLE = ROOT / "tests" / "data" / "sample.conf"


def settings(client, *patterns):
    words = [word.decode() for word in client("CONFIG", "GET", *patterns)]
    return dict(zip(words[::2], words[1::2]))


@pytest.fixture
def conf(tmp_path):
    return tmp_path / "keybell.conf"


def refusal(*words, **options):
    """What a server that must not start says. It has nothing to listen on in any case."""
    result = run_keybell(*words, "--port", 0, **options)
    assert result.returncode == 1
    return result.stderr


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("timeout ", "\tTIMEOUT\t").rstrip(),
    ],
    ids=["clean", "windows", "typed"],
)
def test_a_file_is_read_and_flags_override_it(start_server, conf, save):
    conf.write_bytes(save(SAMPLE.read_text()).encode())
    client = start_server("--hz", 30, config=conf).connect()
    client("AUTH", "two words")
    assert settings(client, "timeout", "hz", "save", "client-*-buffer-limit") == {
        "timeout": "45",
        "hz": "30",
        "save": "900 1 300 10 60 10000",
        "client-query-buffer-limit": str(2 << 30),
        "client-output-buffer-limit": "normal 0 0 0 slave 134217728 33554432 30 "
        "pubsub 67108864 16777216 90",
    }
    assert client.info("server")["config_file"] == str(conf)


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_every_setting_of_a_peer_is_known(start_server, conf, peer):
    theirs = settings(start_server(name=peer).connect(), "*")
    conf.write_text("".join(f"{name} '{value}'\n" for name, value in theirs.items()))
    assert theirs.keys() <= settings(start_server(config=conf).connect(), "*").keys()


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_a_file_that_a_peer_rewrote_starts_the_server(start_server, conf, peer):
    conf.write_text("timeout 45\n")
    start_server(name=peer, config=conf).connect()("CONFIG", "REWRITE")
    assert settings(start_server(config=conf).connect(), "timeout") == {"timeout": "45"}


def test_the_stock_file_of_redis_starts_the_server(start_server, conf, tmp_path):
    require_peer("redis")
    stock = (program("redis").parents[1] / "etc" / "redis.conf").read_text()
    conf.write_text(stock.replace("\n# save 3600 1", "\nsave 1800 1"))
    client = start_server("--dir", tmp_path, "--pidfile", "pid", config=conf).connect()
    found = settings(client, "save", "appendonly")
    assert found == {"save": "1800 1 300 100 60 10000", "appendonly": "no"}


def test_standard_input_comes_between_the_file_and_the_flags(conf):
    conf.write_text("import-mode no\n")
    text = "\nimport-mode yes\n"
    assert "standard input, line 2: import-mode" in refusal("-", input=text)
    assert "standard input, line 2" in refusal(conf, "-", input=text)
    assert "nothing to listen on" in refusal(conf, "-", "--import-mode", "no", input=text)


def test_includes_are_read_in_place_and_in_order(start_server, conf, tmp_path):
    folder = tmp_path / "parts [1]"
    folder.mkdir()
    (folder / "b.conf").write_text("hz 2\ntimeout 50\n")
    (folder / "a.conf").write_text("hz 1\ninclude more\n")
    (folder / "more").write_text("tcp-keepalive 7")
    conf.write_text(f"dir '{folder}'\ninclude *.conf\ninclude absent/*\ntimeout 60\n")
    found = settings(start_server(config=conf).connect(), "hz", "timeout", "tcp-keepalive")
    assert found == {"hz": "2", "timeout": "60", "tcp-keepalive": "7"}


@pytest.mark.parametrize(
    "text, message",
    [
        ("\ninclude absent", "keybell.conf, line 2: include: {}/absent: No such file"),
        ("include keybell.conf", "line 1: include: files nest over 16 deep"),
        ("include bad", "{}/bad, line 2: hz: argument couldn't be parsed"),
        ("include empty\n" * 1001, "line 1001: include: more than 1000 files"),
        ("include /dev/zero", "longer than"),
        ("dir absent", "line 1: dir: No such file"),
        ("logfile absent/log", "line 1: logfile: Can't open the log file"),
        ("sentinel monitor a", "line 1: sentinel: Keybell has no"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_place_and_cause(conf, tmp_path, text, message):
    conf.write_text(text)
    (tmp_path / "bad").write_text("\nhz x")
    (tmp_path / "empty").touch()
    assert message.format(tmp_path) in refusal(conf.name, cwd=tmp_path)


def test_a_file_that_cannot_be_read_is_named(conf):
    assert f"{conf}: No such file" in refusal(conf)
    conf.write_text("hz 1\n", encoding="utf-16")
    assert f"{conf}: is UTF-16" in refusal(conf)


def test_a_bad_flag_is_named_without_its_value():
    assert "--nope: unknown directive" in refusal("--nope", "x")
    assert "sesame" not in refusal("--requirepass=sesame")


def test_modules_other_than_bloom_are_skipped_with_a_warning(start_server, conf):
    conf.write_text("loadmodule /lib/redisbloom.so\nloadmodule /lib/rejson.so KEY sesame\n")
    server = start_server(config=conf)
    server.stop()
    assert "Skipping the module /lib/rejson.so:" in server.log()
    assert "redisbloom" not in server.log() and "sesame" not in server.log()


def test_rewritten_settings_survive_a_restart(start_server, conf, tmp_path):
    part = tmp_path / "part"
    part.write_text("timeout 50\nhz 5\n")
    conf.write_text(f"# mine\ninclude {part}\n")
    password = "it's \"a\" #pass\\word\n"
    server = start_server(config=conf)
    client = server.connect()
    client("CONFIG", "SET", "requirepass", password, "timeout", 0)
    client("CONFIG", "REWRITE")
    written = conf.read_text()
    client("CONFIG", "REWRITE")
    assert conf.read_text() == written
    assert written.startswith(f"# mine\ninclude {part}\n") and "\nhz" not in written
    assert part.read_text() == "timeout 50\nhz 5\n"

    server.stop()
    server.start()
    client = server.connect()
    client("AUTH", password)
    assert settings(client, "timeout", "hz") == {"timeout": "0", "hz": "5"}


def test_rewriting_knows_that_save_lines_add_up(start_server, conf, tmp_path):
    (tmp_path / "part").write_text("save 900 1\n")
    text = f"include {tmp_path}/part\nsave 60 100\n"
    conf.write_text(text)
    server = start_server(config=conf)
    client = server.connect()
    client("CONFIG", "REWRITE")
    assert conf.read_text().startswith(text)
    for points in ("10 5", "20 6"):
        client("CONFIG", "SET", "save", points)
        client("CONFIG", "REWRITE")

    server.stop()
    server.start()
    assert settings(server.connect(), "save") == {"save": "20 6"}


def test_rewriting_keeps_the_link_and_the_mode(start_server, conf, tmp_path):
    target = tmp_path / "target"
    target.touch()
    target.chmod(0o640)
    conf.symlink_to(target.name)
    start_server("--hz", 7, config=conf).connect()("CONFIG", "REWRITE")
    assert conf.is_symlink() and "\nhz 7\n" in target.read_text()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert sorted(tmp_path.iterdir()) == [conf, target]


def test_rewriting_makes_a_removed_file_anew_for_its_owner_alone(start_server, conf):
    conf.write_text("hz 7\n")
    client = start_server(config=conf).connect()
    conf.unlink()
    client("CONFIG", "REWRITE")
    assert "\nhz 7\n" in conf.read_text()
    assert stat.S_IMODE(conf.stat().st_mode) == 0o600


def test_rewriting_never_leaves_a_file_that_would_not_start(start_server, conf, tmp_path):
    (tmp_path / "part").touch()
    text = f"dir {tmp_path}\ninclude part\n"
    conf.write_text(text)
    client = start_server(config=conf).connect()
    client("CONFIG", "SET", "timeout", 5)
    (tmp_path / "part").unlink()
    assert client.call("CONFIG", "REWRITE").startswith("ERR Rewriting config file:")
    assert conf.read_text() == text


def test_the_settings_reference_is_current():
    page = ROOT / "docs" / "configuration.md"
    prose = page.read_text().partition("```text\n")[0]
    assert_current(page, f"{prose}```text\n{run_keybell('--help').stdout}```\n")
