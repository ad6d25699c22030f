"""Unchanged clients work: redis-py and redis-cli."""

import contextlib
import os
import pty
import select
import subprocess

import pytest
import redis

from support.paths import redis_cli
from support.waiting import PATIENCE


@pytest.fixture
def library(start_server):
    server = start_server("--requirepass", "secret")
    options = {"password": "secret", "client_name": "shop", "db": 2, "socket_timeout": PATIENCE}
    with redis.Redis(*server.address, decode_responses=True, **options) as client:
        yield client


@pytest.fixture
def cli(server):
    return [redis_cli(), "-p", str(server.port)]


def output_of(words, **options):
    done = subprocess.run(words, capture_output=True, check=True, timeout=PATIENCE, **options)
    return done.stdout.decode()


def test_redis_py_stores_and_finds_keys(library):
    assert library.mset({f"item:{i}": i for i in range(100)})
    assert library.pipeline().incr("item:7").expire("item:7", 100).execute() == [8, True]
    assert sorted(library.scan_iter("item:?")) == [f"item:{i}" for i in range(10)]
    with pytest.raises(redis.ResponseError, match="no such key"):
        library.rename("absent", "other")


def test_redis_py_parses_what_the_server_says_of_itself(library):
    library.set("k", "v", ex=100)
    info = library.info()
    assert (info["redis_version"], info["role"], info["loading"]) == ("7.4.0", "master", 0)
    assert (info["db2"]["keys"], info["db2"]["expires"]) == (1, 1)
    me = library.client_info()
    assert (me["name"], me["db"], me["id"]) == ("shop", 2, library.client_id())
    assert "shop" in [client["name"] for client in library.client_list()]
    assert library.command()["mset"]["step_count"] == 2


def test_redis_py_hears_a_key_expire(library):
    library.config_set("notify-keyspace-events", "Ex")
    with library.pubsub() as listener:
        listener.subscribe("__keyevent@2__:expired")
        assert listener.get_message(timeout=PATIENCE)["type"] == "subscribe"
        library.set("order:1", "open", px=5)
        assert listener.get_message(timeout=PATIENCE)["data"] == "order:1"


def test_redis_py_tells_a_wrong_password(start_server):
    address = start_server("--requirepass", "secret").address
    with redis.Redis(*address) as client, pytest.raises(redis.AuthenticationError):
        client.ping()
    with redis.Redis(*address, password="guess") as client:
        with pytest.raises(redis.RedisError, match="invalid username-password"):
            client.ping()


def test_redis_cli_runs_commands_in_both_protocols(cli, protocol):
    assert output_of([*cli, f"-{protocol}"], input=b"SET k 41\nINCR k\n") == "OK\n42\n"


def test_redis_cli_pipes_and_scans(cli):
    commands = b"".join(b"SET key:%d v\r\n" % i for i in range(1000))
    assert "errors: 0, replies: 1000" in output_of([*cli, "--pipe"], input=commands)
    assert len(set(output_of([*cli, "--scan"]).split())) == 1000


def test_redis_cli_shuts_the_server_down(cli, server):
    assert output_of([*cli, "SHUTDOWN"]) == ""
    assert server.process.wait(PATIENCE) == 0


def test_interactive_redis_cli_takes_its_help_from_the_server(cli):
    with contextlib.ExitStack() as stack:
        terminal, far_end = pty.openpty()
        stack.callback(os.close, terminal)
        stack.callback(os.close, far_end)
        environment = {"TERM": "dumb", "REDISCLI_HISTFILE": os.devnull}
        process = subprocess.Popen(cli, stdin=far_end, stdout=far_end, env=environment)
        stack.enter_context(process)
        stack.callback(process.kill)

        os.write(terminal, b"help client setname\nINCRBY k 42\n")
        screen = b""
        while b"(integer) 42" not in screen:
            assert select.select([terminal], [], [], PATIENCE)[0], screen
            screen += os.read(terminal, 4096)
        assert b"Names the connection." in screen
