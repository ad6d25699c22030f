"""The limits of a link to a primary, and of the HTTP port."""

import contextlib
import json

import pytest

from http_port.web import Web
from replication.links import FakePrimary
from support.cap import KB
from support.server import free_port
from support.waiting import wait_until


@pytest.fixture
def web(start):
    port = free_port()
    made = Web(start("--http-port", port), port)
    with made.opened:
        yield made


@pytest.mark.limit("a line of a primary's")
def test_an_endless_line_from_a_primary_ends_the_link(start):
    with contextlib.closing(FakePrimary()) as primary:
        client = start("--replicaof", *primary.address).connect()
        primary.accept()
        primary.send_raw(b"+" * 4 * KB)
        wait_until(lambda: "does not speak" in client.info().get("master_link_error", ""))
        primary.accept()


@pytest.mark.limit("feeds and groups in the console")
def test_the_console_lists_only_some_feeds(web):
    groups = [word for i in range(21) for word in ("GROUP", i)]
    web.client.pipeline(["FEED.CREATE", i, "MATCH", f"k{i}", *groups] for i in range(101))
    figures = json.loads(web.get("/console/figures").text)
    assert (figures["feedCount"], len(figures["feeds"])) == (101, 100)
    assert {(feed["groupCount"], len(feed["groups"])) for feed in figures["feeds"]} == {(21, 20)}


@pytest.mark.limit("unread HTTP output")
def test_large_answers_are_refused_while_many_are_unread(web):
    web.client.pipeline(["FEED.CREATE", f"{n:01000}", "MATCH", "no"] for n in range(1000))
    answers = (web.open("/metrics") for _ in range(250))
    refused = next(answer for answer in answers if answer.status != 200)
    assert refused.status == 503 and b"still unread" in refused.read()
    assert web.get("/healthz").status == 200


@pytest.mark.limit("the console's tail")
def test_the_tail_shows_only_the_first_fields(web):
    web.client("FEED.CREATE", "f", "VALUES", "NEW")
    tail = web.events("/console/tail?feed=f")
    web.client("HSET", "k", *range(40))
    (event,) = next(each for each in tail if each.name == "message").data["events"]
    assert event["cut"] and len(event["fields"]) == 12
