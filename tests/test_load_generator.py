"""The benchmark's figures are only as good as the generator's counting and checking."""

import json
import shlex
import subprocess

import pytest

from support.paths import LOAD
from support.waiting import PATIENCE, wait_until

pytestmark = pytest.mark.needs_release_build


def run(server, arguments):
    command = [LOAD, *shlex.split(arguments), "--port", str(server.port)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def figures(server, arguments):
    done = run(server, arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def failure(server, arguments):
    done = run(server, arguments)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


@pytest.mark.parametrize("limit", ["--requests 10001", "--duration-ms 30"])
def test_it_reports_exactly_the_commands_that_ran(server, client, limit):
    result = figures(server, f"traffic --command 'INCR count' --expect : {limit}")
    assert result["commands"] == int(client("GET", "count")) > 0
    assert "--requests" not in limit or result["commands"] == 10001


def test_sigterm_ends_a_run_with_its_figures(server, client):
    flags = ["--command", "INCR count", "--duration-ms", "60000", "--port", str(server.port)]
    with subprocess.Popen([LOAD, "traffic", *flags], stdout=subprocess.PIPE) as process:
        wait_until(lambda: client("EXISTS", "count"))
        process.terminate()
        result = json.loads(process.communicate(timeout=PATIENCE)[0])
    assert result["commands"] == int(client("GET", "count"))
    assert result["max_us"] >= result["p99_us"] > 0


def test_placeholders_fill_in_keys_and_values(server, client):
    command = "SET key:{next:8-011} {same}-{bytes:3}"
    figures(server, f"traffic --command '{command}' --requests 9 --pipeline 2")
    assert sorted(client("KEYS", "*")) == [b"key:008", b"key:009", b"key:010", b"key:011"]
    assert client("GET", "key:010") == b"010-xxx"


def test_a_round_can_repeat_any_of_its_numbers(server, client):
    command = "HSET {next:1-2:3} {next:4-6} {same:1}{same:2}{same}"
    figures(server, f"traffic --command '{command}' --requests 6 --pipeline 4 --connections 1")
    assert client("HVALS", "1") == [b"144", b"155", b"166"]
    assert client("HVALS", "2") == [b"244", b"255", b"266"]


def test_connections_share_out_the_numbers_that_they_own(server, client):
    command = "--command 'SET {own:10-19} v NX' --expect +OK --command 'RENAME {same} {same}'"
    command += " --command 'DEL {same}' --command 'INCR seen:{same}'"
    figures(server, f"traffic {command} --requests 4000 --pipeline 100 --connections 3")
    assert len(client("KEYS", "seen:*")) == 10


def test_values_can_be_noise_or_come_from_a_file(server, client, tmp_path):
    (tmp_path / "value").write_bytes(b"a {b}\r\n\0")
    command = f"MSET file {{file:{tmp_path}/value}} one {{noise:500}} two {{noise:500}}"
    figures(server, f"traffic --command '{command}' --requests 1")
    file, one, two = client("MGET", "file", "one", "two")
    assert file == b"a {b}\r\n\0"
    assert one == two and len(one) == 500 and len(set(one)) == 26


@pytest.mark.parametrize("draw, least, most", [("random", 900, 1100), ("zipf", 2700, 3100)])
def test_numbers_follow_their_distribution(server, client, draw, least, most):
    figures(server, f"traffic --command 'INCR {{{draw}:10-19}}' --requests 10000")
    assert sorted(map(int, client("KEYS", "*"))) == list(range(10, 20))
    assert least < int(client("GET", "10")) < most


def test_replies_may_span_many_reads(server):
    commands = "--command 'SET big {bytes:500000}' --command 'MGET big absent big' --expect *3"
    assert figures(server, f"traffic {commands} --requests 8 --pipeline 4")["commands"] == 8


@pytest.mark.parametrize(
    "commands, cause",
    [
        ("--command 'INCR text'", "ERR value is not an integer"),
        ("--command 'GET absent' --expect $64", "got $-1, not $64"),
        ("--command 'GET text' --expect $1", "got $11, not $1"),
        ("--command 'GET {random:9-1}'", "bad placeholder"),
        ("--command 'GET {random:1-9}{same:2}'", "bad placeholder"),
    ],
)
def test_a_wrong_reply_or_template_gives_no_result(server, client, commands, cause):
    client("SET", "text", "some eleven")
    assert cause in failure(server, f"traffic {commands} --requests 100")


@pytest.mark.parametrize("flag", ["", "--resp3"])
def test_each_subscriber_must_get_exactly_its_messages(start_server, flag):
    server = start_server("--notify-keyspace-events", "KEA")
    load = f"traffic {flag} --command 'SET a b' --requests 1000 --subscribe 'PSUBSCRIBE __key*'"
    assert figures(server, f"{load} --subscribers 3 --messages-per-round 2")["messages"] == 6000
    assert "got 2000 messages, not 3000" in failure(server, f"{load} --messages-per-round 3")
    assert "got 2000 messages, not 1000" in failure(server, f"{load} --messages-per-round 1")


@pytest.mark.parametrize("mode", ["lateness --spread-ms 20", "mass-expiry"])
def test_every_expiry_is_heard(start_server, mode):
    server = start_server("--notify-keyspace-events", "Ex")
    result = figures(server, f"{mode} --keys 50")
    assert result["messages"] == 50
    assert result["p99_us"] is not None


def test_events_that_never_come_give_no_lateness(server):
    result = figures(server, "lateness --keys 10 --spread-ms 0 --patience-ms 1000")
    assert (result["messages"], result["p99_us"]) == (0, None)


def test_every_expiry_reaches_a_blocked_worker(start_server):
    server = start_server("--appendonly", "no", "--feeds-without-log", "yes")
    server.connect()("FEED.CREATE", "feed", "EVENT", "expired", "GROUP", "workers")
    result = figures(server, "feed-lateness --keys 50 --spread-ms 20")
    assert result["messages"] == 50
    assert result["p99_us"] is not None


@pytest.mark.parametrize(
    "size, records, cause",
    [(64, 250, None), (64, 251, "got 250 records"), (64, 249, "seq '250'"), (63, 250, "lacks its")],
)
def test_a_drain_must_get_exactly_its_records(server, client, size, records, cause):
    client("FEED.CREATE", "feed", "VALUES", "NEW", "GROUP", "workers")
    figures(server, f"traffic --command 'SET key {{bytes:{size}}}' --requests 250")
    if cause:
        assert cause in failure(server, f"drain --records {records}")
    else:
        assert figures(server, f"drain --records {records}")["records"] == records
        assert client("XPENDING", "feed", "workers")[0] == 0
