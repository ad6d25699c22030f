"""The server as a process: its files, signals and limits, and running as a daemon."""

import os
import re
import resource
import select
import signal
import socket

import pytest

from support.client import Client
from support.paths import program
from support.server import run_keybell
from support.waiting import PATIENCE, wait_until

LEFT_AT_EXIT = ["appendonlydir", "dump.rdb", "log"]


def test_version():
    result = run_keybell("--version")
    assert result.returncode == 0
    assert re.fullmatch(r"Keybell server v=\d+\.\d+\.\d+\n", result.stdout)


def test_files_are_relative_to_dir_and_removed_at_exit(start_server, tmp_path):
    flags = ["--logfile", "log", "--pidfile", "pid", "--unixsocket", "socket", "--dir", tmp_path]
    server = start_server(*flags)
    assert (tmp_path / "pid").read_text() == f"{server.process.pid}\n"
    assert (tmp_path / "socket").is_socket()
    assert server.connect().info("server")["executable"] == str(program("keybell").resolve())
    server.stop()
    assert sorted(os.listdir(tmp_path)) == LEFT_AT_EXIT
    assert "Ready to accept connections" in (tmp_path / "log").read_text()
    assert server.log() == ""


def test_loglevel(start_server):
    server = start_server("--loglevel", "warning")
    server.connect()("CONFIG", "SET", "loglevel", "notice")
    server.stop()
    assert "Ready" not in server.log() and "SIGTERM" in server.log()


def test_a_server_that_cannot_listen_leaves_the_pid_file_alone(start_server, tmp_path):
    first = start_server("--pidfile", tmp_path / "pid")
    assert run_keybell("--port", first.port, "--pidfile", tmp_path / "pid").returncode == 1
    assert (tmp_path / "pid").read_text() == f"{first.process.pid}\n"


def test_a_pid_file_that_cannot_be_written_is_a_warning(start_server, tmp_path):
    server = start_server("--pidfile", tmp_path / "absent" / "pid")
    server.await_log("Cannot write the pid file")


def test_dir_is_fixed_even_where_protected_settings_are_open(start_server, tmp_path):
    client = start_server("--dir", tmp_path, "--enable-protected-configs", "local").connect()
    assert client.call("CONFIG", "SET", "dir", "appendonlydir").endswith("immutable config")
    assert client("CONFIG", "GET", "dir") == [b"dir", bytes(tmp_path)]


def test_sighup_and_sigpipe_are_ignored(server):
    server.process.send_signal(signal.SIGHUP)
    server.process.send_signal(signal.SIGPIPE)
    assert server.connect()("PING") == "PONG"


def test_the_descriptor_limit_is_raised(start_server):
    server = start_server(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 512)))
    assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE) == (512, 512)


def test_a_daemon_is_ready_when_the_command_returns(tmp_path):
    flags = ["--port", 0, "--unixsocket", "socket", "--pidfile", "pid", "--logfile", "log"]
    assert run_keybell("--daemonize", "yes", *flags, cwd=tmp_path).returncode == 0
    pid = int((tmp_path / "pid").read_text())
    try:
        assert os.getsid(pid) == pid
        with Client(tmp_path / "socket") as client:
            assert client.info("server")["process_id"] == str(pid)
    finally:
        os.kill(pid, signal.SIGTERM)
    wait_until(lambda: sorted(os.listdir(tmp_path)) == LEFT_AT_EXIT)
    wait_until(lambda: "SIGTERM" in (tmp_path / "log").read_text())


def test_a_daemon_that_cannot_start_fails_the_command(server, tmp_path):
    result = run_keybell("--daemonize", "yes", "--port", server.port, cwd=tmp_path)
    assert result.returncode == 1 and "already in use" in result.stderr


@pytest.mark.parametrize("action", ["--check", "--repair"])
def test_a_sound_folder_passes_under_a_daemons_config(server, action):
    server.stop()
    result = run_keybell("--daemonize", "yes", action, ".", cwd=server.directory)
    assert result.returncode == 0 and "is sound" in result.stdout


@pytest.fixture
def systemd(tmp_path):
    """The socket on which a service manager listens, and an environment that names it."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(PATIENCE)
        yield manager, os.environ | {"NOTIFY_SOCKET": manager.getsockname()}


def states_until(manager, last):
    states = []
    while last not in states:
        states += manager.recv(200).decode().split("\n")
    return states


def test_under_systemd_it_reports_its_state_and_stays_in_the_foreground(start_server, systemd):
    manager, environment = systemd
    server = start_server("--supervised", "auto", "--daemonize", "yes", env=environment)
    assert "STATUS=Ready to accept connections" in states_until(manager, "READY=1")
    assert server.connect().info("server")["process_id"] == str(server.process.pid)
    server.stop()
    assert "READY=1" not in states_until(manager, "STOPPING=1")


def test_a_load_extends_the_time_out_and_is_not_ready(start_server, systemd, slow_disk, tmp_path):
    manager, environment = systemd
    slow_disk.write_long_log(tmp_path)
    flags = ["--supervised", "systemd", "--dir", tmp_path]
    server = start_server(*flags, env=slow_disk.environment | environment, await_data=False)
    for _ in range(2):
        assert manager.recv(200) == b"STATUS=Loading the data\nEXTEND_TIMEOUT_USEC=300000000"
    server.stop()
    assert "READY=1" not in states_until(manager, "STOPPING=1")


def test_a_stop_that_is_refused_is_not_reported(start_server, systemd, tmp_path):
    manager, environment = systemd
    server = start_server("--supervised", "systemd", "--dir", tmp_path, env=environment)
    states_until(manager, "READY=1")
    (tmp_path / "dump.rdb").mkdir()
    assert server.connect().call("SHUTDOWN", "SAVE").startswith("ERR")
    assert select.select([manager], [], [], 0)[0] == []


def test_without_supervised_systemd_hears_nothing(start_server, systemd):
    manager, environment = systemd
    start_server(env=environment).stop()
    assert select.select([manager], [], [], 0)[0] == []
