"""Real sockets: transports, bad input, clients that misbehave, and shortages."""

import os
import resource
import socket
import stat
from pathlib import Path

import pytest

from support.client import Client
from support.resp import encode
from support.server import ServerError, free_port
from support.waiting import wait_until

MB = 1 << 20


def process_status(server, field):
    lines = Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def peak_megabytes(server):
    return process_status(server, "VmHWM") / 1024


def expect_closed(client):
    with pytest.raises(EOFError):
        client.read()


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.skipif(not has_ipv6(), reason="this host has no IPv6 loopback")
def test_ipv4_and_ipv6_reach_the_same_data(server, client):
    client("SET", "k", "v")
    with Client(("::1", server.port)) as over_ipv6:
        assert over_ipv6("GET", "k") == b"v"


def test_it_listens_only_on_the_loopback_address_by_default(server):
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", server.port))


def test_a_unix_socket_serves_is_private_and_outlives_no_clean_stop(start_server, tmp_path):
    path = tmp_path / "keybell.sock"
    server = start_server("--unixsocket", path, "--unixsocketperm", "700")
    assert stat.S_IMODE(path.stat().st_mode) == 0o700
    with pytest.raises(ServerError, match="cannot listen on"):
        start_server("--unixsocket", path)
    server.kill()
    server.start()
    with Client(path) as client:
        assert client("ECHO", "hello") == b"hello"
    server.stop()
    assert not path.exists()


def test_a_file_in_the_place_of_the_socket_is_left_alone(start_server, tmp_path):
    path = tmp_path / "precious"
    path.write_text("data")
    with pytest.raises(ServerError, match="cannot listen on"):
        start_server("--unixsocket", path)
    assert path.read_text() == "data"


def test_the_port_can_move_and_stays_if_the_new_one_is_taken(server, client):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in client.call("CONFIG", "SET", "port", taken.getsockname()[1])
    assert server.connect()("ECHO", "old") == b"old"
    server.port = free_port()
    client("CONFIG", "SET", "port", server.port)
    assert server.connect()("ECHO", "new") == b"new"


@pytest.mark.needs_release_build
def test_a_value_of_512_megabytes_goes_in_and_out(server):
    client = server.connect(timeout=120)
    value = bytes(range(256)) * (2 * MB)
    client("SET", b"\0\r\n", value)
    assert (client("GET", b"\0\r\n") == value) is True


def test_a_protocol_error_follows_the_earlier_replies_and_costs_only_that_connection(server):
    bystander, offender = server.connect(), server.connect()
    offender.send_raw(b"SET before 1\r\n*1\r\n$536870913\r\nSET after 1\r\n")
    assert offender.read() == "OK"
    assert offender.read() == "ERR Protocol error: invalid bulk length"
    expect_closed(offender)
    assert bystander("KEYS", "*") == [b"before"]


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "DEL"])
def test_no_line_of_an_http_request_runs(server, client, method):
    client("SET", "/", "kept")
    browser = server.connect()
    browser.send_raw(f"{method} / HTTP/1.1\r\nSET header 1\r\n\r\nSET body 1\r\n".encode())
    expect_closed(browser)
    assert client("KEYS", "*") == [b"/"]
    server.await_log("HTTP request")


def test_declared_lengths_reserve_nothing(server, client):
    request = b"*100000000\r\n$536870912\r\nstart"
    before = int(client.info("memory")["used_memory"])
    for _ in range(20):
        server.connect().send_raw(request)
    wait_until(lambda: client("CLIENT", "LIST").count(b" qbuf=%d " % len(request)) == 20)
    assert int(client.info("memory")["used_memory"]) - before < 2 * MB


@pytest.mark.needs_release_build
@pytest.mark.limit("one client's uncollected")
def test_a_client_that_leaves_large_replies_uncollected_is_paused(server, client):
    client("SET", "large", b"x" * MB)
    hoarder = server.connect()
    hoarder.send_raw(encode(["GET", "large"]) * 1000)
    wait_until(lambda: client.info("clients")["clients_paused_for_output"] == "1")
    assert all(len(hoarder.read()) == MB for _ in range(1000))
    assert peak_megabytes(server) < 64


def test_a_long_pipeline_completes_although_nothing_is_read_until_it_is_written(client):
    # Far more, in both directions, than the sockets hold.
    words = [b"%01000d" % number for number in range(50_000)]
    assert (client.pipeline(["ECHO", word] for word in words) == words) is True


def test_writes_whose_replies_are_never_read_all_run(server, client):
    writer = server.connect()
    writer.send_raw(encode(["INCR", "n"]) * 1_000_000)
    wait_until(lambda: client("GET", "n") == b"1000000")


def test_what_a_paused_client_sent_runs_although_it_has_gone(server, client):
    client("SET", "large", b"x" * MB)
    leaver = server.connect()
    leaver.send_raw(encode(["GET", "large"]) * 100 + encode(["SET", "last", "ran"]))
    wait_until(lambda: client.info("clients")["clients_paused_for_output"] == "1")
    leaver.close()
    wait_until(lambda: client("GET", "last") == b"ran")
    wait_until(lambda: client.info("clients")["connected_clients"] == "1")


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_the_request_of_a_client_that_leaves_during_a_pause_never_runs(start_server, threads):
    server = start_server("--io-threads", threads)
    client = server.connect()
    for number in range(30):
        client("CLIENT", "PAUSE", 600_000, "WRITE")
        leaver, stayer = server.connect(), server.connect()
        leaver.send("INCR", "left")
        stayer.send("INCR", "stayed")
        wait_until(lambda: client("CLIENT", "LIST").count(b" flags=b ") == 2)
        leaver.close()
        client("CLIENT", "UNPAUSE")
        assert stayer.read() == number + 1
        stayer.close()
        wait_until(lambda: client.info("clients")["connected_clients"] == "1")
    assert client("EXISTS", "left") == 0


def test_a_client_that_closes_its_sending_side_gets_all_replies(server, client):
    client("SET", "large", b"x" * MB)
    piped = server.connect()
    piped.send_raw(encode(["GET", "large"]) * 30)
    piped.socket.shutdown(socket.SHUT_WR)
    assert [len(piped.read()) for _ in range(30)] == [MB] * 30
    expect_closed(piped)


def test_a_request_over_the_query_buffer_limit_costs_its_connection(start_server):
    server = start_server("--client-query-buffer-limit", "1mb")
    with pytest.raises((EOFError, ConnectionError)):
        server.connect()("SET", "k", b"x" * 8 * MB)
    assert server.connect().info("stats")["client_query_buffer_limit_disconnections"] == "1"


def test_logging_in_lifts_the_limits_for_the_rest_of_a_pipeline(start_server):
    client = start_server("--requirepass", "secret").connect()
    assert client.pipeline([["AUTH", "secret"], ["SET", "k", b"x" * 20_000]]) == ["OK", "OK"]


@pytest.mark.limit("clients")
def test_a_client_over_maxclients_is_told_and_its_place_can_be_taken_later(start_server):
    server = start_server("--maxclients", 1)
    first, second = server.connect(), server.connect()
    assert second.read() == "ERR max number of clients reached"
    expect_closed(second)
    assert first.info("stats")["rejected_connections"] == "1"
    first.hang_up()
    assert server.connect()("ECHO", "in") == b"in"


def test_out_of_descriptors_it_refuses_clients_and_goes_back_to_sleep(server, client):
    client("PING")
    in_use = len(os.listdir(f"/proc/{server.process.pid}/fd"))
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (in_use + 37, in_use + 37))
    crowd = [server.connect() for _ in range(100)]
    assert crowd[0]("ECHO", "served") == b"served"
    assert {late.read() for late in crowd[10:]} == {"ERR max number of clients reached"}
    assert client.pipeline([["SAVE"], ["SET", "k", "v"]]) == ["OK", "OK"]

    status = Path(f"/proc/{server.process.pid}/status")
    wait_until(lambda: "S (sleeping)" in status.read_text())
    server.await_log("Too many open files")
    assert server.log().count("Too many open files") < 90

    for member in crowd:
        member.hang_up()
    assert server.connect()("ECHO", "again") == b"again"


def test_with_no_descriptor_at_all_a_client_is_still_told(server, client):
    client("PING")
    in_use = len(os.listdir(f"/proc/{server.process.pid}/fd"))
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (in_use, limits[1]))
    assert {server.connect().read() for _ in range(20)} == {"ERR max number of clients reached"}
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)


@pytest.mark.needs_release_build
@pytest.mark.limit("the buffers of all")
def test_past_the_limit_for_all_clients_those_that_hold_the_most_are_closed(start_server):
    server = start_server("--maxmemory-clients", "30mb")
    client = server.connect()
    for _ in range(5):
        server.connect()("SUBSCRIBE", "news")
    for _ in range(60):
        client("PUBLISH", "news", b"x" * MB)
    assert client.info("stats")["evicted_clients"] == "5"
    server.await_log("maxmemory-clients")
    assert peak_megabytes(server) < 100


def test_a_wide_request_leaves_no_memory_behind(client):
    before = int(client.info("memory")["used_memory"])
    assert client("EXISTS", *["k"] * 1_000_000) == 0
    wait_until(lambda: int(client.info("memory")["used_memory"]) - before < 8 * MB)


def test_a_subscription_has_a_limit_on_stars(client):
    assert client.call("PSUBSCRIBE", "*a" * 65) == "ERR pattern has more than 64 stars"
    assert client("PSUBSCRIBE", "*a" * 64)[2] == 1


def test_an_idle_client_is_closed_and_a_subscriber_is_not(server):
    subscriber = server.connect()
    subscriber("SUBSCRIBE", "news")
    idle = server.connect()
    idle("CONFIG", "SET", "timeout", 1)
    expect_closed(idle)
    assert subscriber("PING") == [b"pong", b""]


def test_a_slow_command_is_no_idleness(start_server):
    server = start_server("--enable-debug-command", "yes")
    commands = [["CONFIG", "SET", "timeout", 1], ["DEBUG", "SLEEP", 2.1]]
    assert server.connect().pipeline(commands) == ["OK", "OK"]


def test_a_pause_holds_a_long_pipeline_behind_its_login(start_server):
    server = start_server("--requirepass", "secret")
    admin, client = server.connect(), server.connect()
    admin("AUTH", "secret")
    admin("CLIENT", "PAUSE", 300, "ALL")
    commands = [["AUTH", "secret"], *[["SET", "k", "v" * 1000]] * 30]
    assert client.pipeline(commands) == ["OK"] * 31
