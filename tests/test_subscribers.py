"""Subscribers on real sockets: the main job, and readers that are fast, slow or stuck."""

import contextlib
import json
import subprocess

import pytest

from support.paths import LOAD
from support.resp import encode
from support.waiting import wait_until

MILLION = 1_000_000


def traffic(server, *flags):
    """Runs the load generator, which fails on any wrong reply or lost message."""
    command = [LOAD, "traffic", "--port", server.port]
    return json.loads(subprocess.check_output([*map(str, [*command, *flags])], timeout=120))


def clients_cut(client):
    return int(client.info("stats")["client_output_buffer_limit_disconnections"])


@contextlib.contextmanager
def running(command, output):
    with output.open("w") as file, subprocess.Popen(command, stdout=file) as process:
        try:
            yield
        finally:
            process.kill()


def test_redis_cli_hears_a_key_being_set_and_expiring(start_server, tmp_path):
    server = start_server("--notify-keyspace-events", "KEA")
    cli = ["redis-cli", "-h", "127.0.0.1", "-p", str(server.port), "--csv"]
    heard = tmp_path / "heard.csv"
    with running([*cli, "PSUBSCRIBE", "__key*"], heard):
        wait_until(lambda: "psubscribe" in heard.read_text(), "the subscription")
        assert subprocess.check_output([*cli, "SET", "order", "x", "PX", "20"]) == b'"OK"\n'
        wait_until(lambda: ':expired","order"' in heard.read_text(), "the key to expire")
    assert heard.read_text().splitlines()[-6:] == [
        '"pmessage","__key*","__keyspace@0__:order","set"',
        '"pmessage","__key*","__keyevent@0__:set","order"',
        '"pmessage","__key*","__keyspace@0__:order","expire"',
        '"pmessage","__key*","__keyevent@0__:expire","order"',
        '"pmessage","__key*","__keyspace@0__:order","expired"',
        '"pmessage","__key*","__keyevent@0__:expired","order"',
    ]


@pytest.mark.needs_release_build
def test_a_fast_subscriber_keeps_up_with_fifty_pipelining_writers(start_server):
    server = start_server("--notify-keyspace-events", "KEA")
    # The messages come to more than the hard limit, so they cannot all just wait in the server.
    result = traffic(
        server,
        *("--command", "SET key:{random:0-00099999} {bytes:64}", "--requests", 2 * MILLION),
        *("--connections", 50, "--pipeline", 32),
        *("--subscribe", "PSUBSCRIBE __key*", "--messages-per-round", 2),
    )
    assert result["messages"] == 4 * MILLION
    assert clients_cut(server.connect()) == 0


@pytest.mark.needs_release_build
def test_a_slow_subscriber_gets_a_million_expiries_and_delays_nobody(start_server):
    server = start_server("--notify-keyspace-events", "Ex")
    client, subscriber = server.connect(), server.connect()
    subscriber("SUBSCRIBE", "__keyevent@0__:expired")

    command = "SET key:{next:0-00999999} v"
    traffic(server, "--command", command, "--requests", MILLION, "--pipeline", 1000)

    # A script makes them all due at once. BLPOP then lets the expiry begin.
    script = "for n = 0, 999999 do redis.call('PEXPIRE', ('key:%08d'):format(n), 1) end"
    *_, left = client.pipeline([["EVAL", script, 0], ["BLPOP", "nothing", 0.002], ["DBSIZE"]])
    assert left > 0, "a command had to wait for all of the expiry"
    wait_until(lambda: client("DBSIZE") == 0, "expiry to end while the subscriber reads nothing")

    head, _, tail = encode(["message", "__keyevent@0__:expired", "#" * 12]).partition(b"#" * 12)
    size = MILLION * (len(head) + 12 + len(tail))
    data = bytearray()
    while len(data) < size:
        chunk = subscriber.socket.recv(1 << 16)
        assert chunk, "the subscriber was cut off"
        data += chunk
        assert client("PING") == "PONG"
    keys = bytes(data).removeprefix(head).removesuffix(tail).split(tail + head)
    assert (len(keys), len(set(keys))) == (MILLION, MILLION)
    assert clients_cut(client) == 0


def test_a_subscriber_that_stopped_reading_is_cut_logged_and_counted(start_server):
    server = start_server("--client-output-buffer-limit", "pubsub 4mb 0 0")
    client, reading, stuck = server.connect(), server.connect(), server.connect()
    stuck("CLIENT", "SETNAME", "stuck")
    stuck("SUBSCRIBE", "news")
    reading("SUBSCRIBE", "news")

    message = b"x" * 100_000
    receivers = []
    for _ in range(500):
        receivers.append(client("PUBLISH", "news", message))
        assert reading.read() == [b"message", b"news", message]
    assert receivers[:40] == [2] * 40 and receivers[-1] == 1

    assert clients_cut(client) == 1
    server.await_log("name=stuck: its unread output passed the hard limit")
    # What did reach it is whole, up to where the connection ends.
    with pytest.raises(EOFError):
        while True:
            assert stuck.read() == [b"message", b"news", message]


@pytest.mark.parametrize("command", ["SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE"])
def test_a_hundred_thousand_subscriptions_come_and_go(server, client, command):
    subscriber = server.connect()
    subscriber.send(command, *(f"news:{number}" for number in range(100_000)))
    subscriber.read_raw_until(b"news:99999\r\n:100000\r\n")
    publish = "SPUBLISH" if command == "SSUBSCRIBE" else "PUBLISH"
    assert client(publish, "news:54321", "x") == 1
    subscriber.hang_up()
    assert client(publish, "news:54321", "x") == 0
