"""HTTP itself, and its limits."""

import contextlib
import re

import pytest

from http_port.web import read_to_end
from support.server import free_port
from support.waiting import wait_until

PROBE = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"


def statuses(link):
    return [int(code) for code in re.findall(rb"^HTTP/1.1 (\d+)", read_to_end(link), re.M)]


def test_the_port_is_off_until_it_is_set(server, client, web):
    assert "HTTP" not in server.log()
    web.client("FEED.CREATE", "f")
    events = web.follow("/feeds/f/events")
    web.client("CONFIG", "SET", "http-port", 0)
    assert list(events) == []
    with pytest.raises(ConnectionRefusedError):
        web.raw()
    web.port = free_port()
    web.client("CONFIG", "SET", "http-port", web.port)
    assert web.get("/healthz").text == "ready\n"


def test_requests_may_be_pipelined_and_come_in_pieces(web):
    link = web.raw((PROBE + b"\r\n") * 500)
    for byte in b"GET /nothing HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n":
        link.sendall(bytes([byte]))
        web.client("PING")
    assert statuses(link) == [200] * 500 + [404]


def test_head_has_no_body_and_keeps_the_connection(web):
    web.client("FEED.CREATE", "f")
    heads = b"".join(
        b"HEAD %s HTTP/1.1\r\nHost: localhost\r\n\r\n" % path for path in [b"/", b"/feeds/f/events"]
    )
    page, events, _, body = read_to_end(web.raw(heads + b"GET /healthz HTTP/1.0\r\n\r\n")).split(
        b"\r\n\r\n"
    )
    assert f"Content-Length: {len(web.get('/').text.encode())}".encode() in page
    assert events.startswith(b"HTTP/1.1 200") and b"text/event-stream" in events
    assert body == b"ready\n"


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "OPTIONS", "TRACE"])
def test_it_only_reads(web, method):
    answer = web.get("/metrics", method=method)
    assert (answer.status, answer.headers["Allow"]) == (405, "GET, HEAD")


@pytest.mark.limit("an HTTP request's")
def test_a_bad_request_gets_one_answer_and_ends_the_connection(web):
    body = PROBE + b"\r\n"
    for request, status in [
        (b"*1\r\n$4\r\nPING\r\n", 400),
        (b"GET / HTTP/1.1\r\n\r\n", 400),
        (PROBE + b"Host: other\r\n\r\n", 400),
        (PROBE + b"Content-Length: %d\r\n\r\n" % len(body) + body, 400),
        (PROBE + b"Transfer-Encoding: chunked\r\n\r\n" + body, 400),
        (b"GET /%zz HTTP/1.0\r\n\r\n", 400),
        (b"GET /?a=%4 HTTP/1.0\r\n\r\n", 400),
        (b"POST / HTTP/1.0\r\nContent-Length: 3000000\r\n\r\n" + bytes(100_000), 405),
        (PROBE + b"Cookie: " + b"x" * 100_000 + b"\r\n\r\n", 431),
    ]:
        assert statuses(web.raw(request)) == [status], request[:80]
    assert web.get("/healthz", {"Cookie": "x" * 16_000}).status == 200


def test_every_answer_has_the_protective_headers(web):
    for path in ["/", "/console/main.js", "/metrics", "/nothing", "/console/tail"]:
        headers = web.get(path).headers
        assert headers["Content-Security-Policy"].startswith("default-src 'none';")
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert not any(name.startswith("Access-Control") for name in headers)


@pytest.mark.limit("an HTTP client")
def test_silent_and_stalled_clients_are_closed_and_streams_get_heartbeats(start_web):
    web = start_web("--http-timeout", 1)
    web.client("FEED.CREATE", "quiet", "MATCH", "nothing")
    web.client("FEED.CREATE", "large", "VALUES", "NEW")
    web.client.pipeline([["SET", "k", bytes(2**19)]] * 8)
    events = web.follow("/feeds/quiet/events")
    silent, slow, idle = web.raw(), web.raw(PROBE), web.raw(PROBE + b"\r\n")
    web.raw(b"GET /feeds/large/events?after=0 HTTP/1.0\r\n\r\n")
    assert [statuses(link) for link in (silent, slow, idle)] == [[], [408], [200]]
    wait_until(lambda: web.client.info("clients")["http_streams"] == "1")
    assert events.response.readline() == b":\n"
    web.client("SET", "nothing", 1)
    assert next(events).data["key"] == "nothing"


def test_streams_and_idle_connections_leave_room_for_probes(start_web):
    web = start_web("--http-max-connections", 4)
    web.client("FEED.CREATE", "f")
    for _ in range(3):
        web.follow("/feeds/f/events")
    assert "no more streams" in web.get("/feeds/f/events").text
    for _ in range(3):
        assert web.open("/healthz").read() == b"ready\n"
    assert web.client.info("clients")["http_connections"] == "4"


def test_connections_that_read_nothing_make_way_for_probes(start_web):
    web = start_web("--http-max-connections", 2)
    for _ in range(2):
        web.raw(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1000)

    def is_served():
        with contextlib.suppress(ConnectionError):  # a refusal leaves the request unread
            return statuses(web.raw(PROBE + b"Connection: close\r\n\r\n")) == [200]

    wait_until(is_served)


@pytest.mark.limit("HTTP connections")
def test_connections_past_the_limit_are_refused(start_web):
    web = start_web("--http-max-connections", 2)
    links = [web.raw() for _ in range(3)]
    assert statuses(links[-1]) == [503]
    assert web.client.info("clients")["http_connections"] == "2"


@pytest.mark.limit("event streams")
def test_maxclients_limits_streams_and_is_not_used_up_by_them(start_web):
    web = start_web("--maxclients", 2)
    web.client("FEED.CREATE", "f")
    web.follow("/feeds/f/events")
    assert "maxclients" in web.get("/feeds/f/events").text
    resumed = web.get("/feeds/f/events", {"Last-Event-ID": "0-0"})
    assert resumed.status == 200 and "retry:" in resumed.text
    assert web.server.connect()("PING") == "PONG"
    assert web.metrics()["clients"] == 2
