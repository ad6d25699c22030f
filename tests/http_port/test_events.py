"""/feeds/NAME/events, and the console's tails."""

import itertools
import random
import select
from urllib.parse import quote

import pytest

from http_port.web import record_of
from support.slow_disk import LOG_STEPS
from support.waiting import wait_until

PATH = "/feeds/f/events"


def take(events, count):
    return list(itertools.islice(events, count))


def stored(web, feed="f"):
    return [(id.decode(), fields) for id, fields in web.client("XRANGE", feed, "-", "+")]


def stays_silent(events):
    return not select.select([events.response], [], [], 0.2)[0]


def test_a_reader_starts_where_it_asks(web):
    web.client("FEED.CREATE", "f")
    assert next(web.events(PATH)) == ("start", "0-0", {"after": "0-0"})
    web.client.pipeline([["SET", key, 1] for key in "abc"])
    ids = [id for id, _ in stored(web)]
    readers = {
        "d": web.follow(PATH),
        "abcd": web.follow(PATH + "?after=0"),
        "bcd": web.follow(f"{PATH}?after={ids[0]}"),
        "cd": web.follow(PATH + "?after=0", {"Last-Event-ID": ids[1]}),
    }
    web.client("SET", "d", 1)
    for keys, events in readers.items():
        assert "".join(event.data["key"] for event in take(events, len(keys))) == keys


def test_a_stream_has_all_that_follows_the_head_of_its_response(web):
    web.client("FEED.CREATE", "f")
    for key in map(str, range(30)):
        # The scrape uses up most of the connection's slice.
        link = web.raw(b"HEAD /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
        link.sendall(b"GET %s HTTP/1.0\r\n\r\n" % PATH.encode())
        with link, link.makefile("rb") as lines:
            assert any(b"event-stream" in line for line in lines)
            web.client("SET", key, 1)
            assert any(f'"key":"{key}"'.encode() in line for line in itertools.islice(lines, 18))


def test_so_has_one_that_was_opened_while_the_data_loaded(start_web, slow_disk, tmp_path):
    flags = ["--dir", tmp_path, "--save", "", "--auto-aof-rewrite-percentage", 0]
    web = start_web(*flags)
    web.client("FEED.CREATE", "f", "MATCH", "order")
    for _ in range(LOG_STEPS):
        web.client("SET", "pad", bytes(2**17))
    web.client.pipeline([["SET", "order", 1, "PX", 50], ["CLIENT", "PAUSE", 60_000, "WRITE"]])
    web.server.kill()

    slow_disk.slow_down()
    web = start_web(*flags, env=slow_disk.environment, await_data=False)
    events = web.events(PATH)
    slow_disk.speed_up()
    start, record = take(events, 2)
    assert (start.name, record.data["event"]) == ("start", "expired")


def test_mistakes_are_named(web):
    web.client("FEED.CREATE", "f")
    web.client("XADD", "plain", "*", "a", "b")
    for path, status, words in [
        ("/feeds/plain/events", 404, 'no feed "plain"'),
        (PATH + "?db=1", 404, "Database 1"),
        (PATH + "?db=16", 400, "0 to 15"),
        (PATH + "?after=soon", 400, "stream ID"),
        (PATH + "?from=0", 400, '"from"'),
    ]:
        answer = web.get(path)
        assert answer.status == status and words in answer.text


def test_any_bytes_arrive_whole(web):
    name = b"a/b +%?\xff\n"
    web.client("SELECT", 3)
    web.client("FEED.CREATE", name, "VALUES", "BOTH", "MAXVALUE", "16mb")
    events = web.follow(f"/feeds/{quote(name, safe='+')}/events?db=3")
    draw = random.Random(1)
    words = [b"", b'"\\\r\n\n\0\x7f', "é€😀\u2028".encode(), b"\xed\xa0\x80", b"\xc0\x80"]
    words += [b"\xe2\x82", b"\xf4\x90\x80\x80", b"base64:AA=="]
    words += [draw.randbytes(200_001), "€\n".encode() * 70_000]
    for word in words:
        web.client("HSET", word, word, word, "other", draw.choice(words))
    web.client("SADD", "many", *range(30_000))
    expected = stored(web, name)
    assert [(event.id, record_of(event)) for event in take(events, len(expected))] == expected


@pytest.mark.limit("unread HTTP output")
def test_a_slow_reader_costs_no_memory_and_loses_nothing(web):
    web.client("FEED.CREATE", "f", "VALUES", "NEW", "MAXVALUE", "16mb")
    web.client("SET", "large", bytes(2**22))
    web.client.pipeline([["SET", f"k{n}", n] for n in range(5000)])
    before = int(web.client.info("memory")["used_memory"])
    events = web.follow(PATH + "?after=0")
    assert max(int(web.client.info("memory")["used_memory"]) for _ in range(300)) < before + 2**20
    assert [int(event.data["seq"]) for event in take(events, 5001)] == list(range(1, 5002))


def test_a_gap_is_announced(web):
    web.client("FEED.CREATE", "f", "MAXBYTES", "10kb")
    live = web.follow(PATH)
    web.client("EVAL", "for n = 1, 2000 do redis.call('SET', n, n) end", 0)
    first = stored(web)[0][0]
    resumed = web.follow(PATH, {"Last-Event-ID": "1-1"})
    for events, place in [(live, "0-0"), (resumed, "1-1")]:
        gap, record = take(events, 2)
        assert (gap.name, gap.data, record.id) == ("gap", {"from": place, "to": gap.id}, first)
    for path, headers in [(PATH + "?after=0", None), (PATH, {"Last-Event-ID": gap.id})]:
        assert next(web.follow(path, headers)).id == first
    assert next(web.follow(PATH, {"Last-Event-ID": "99999999999999-0"})).name == "gap"
    assert next(web.follow(PATH + "?after=1000")).name == "gap"


def test_a_record_that_goes_while_it_is_sent_is_not_finished(web):
    web.client("FEED.CREATE", "f", "VALUES", "NEW", "MAXVALUE", "16mb")
    web.client("SET", "large", bytes(2**23))
    link = web.raw(b"GET /feeds/f/events?after=0 HTTP/1.0\r\n\r\n").makefile("rb")
    link.read(10_000)
    web.client("FEED.DROP", "f")
    assert b"\n" not in link.read()


def test_a_dropped_feed_ends_the_stream(web):
    web.client("FEED.CREATE", "f")
    events = web.follow(PATH)
    web.client("FEED.DROP", "f")
    assert list(events) == [("end", None, {"reason": "dropped"})]


def test_a_new_feed_of_the_same_name_is_not_followed(web):
    web.client("FEED.CREATE", "f")
    events = web.follow(PATH)
    lines = ["MULTI", "SET a 1", "FEED.DROP f", "FEED.CREATE f", "SET b 1", "EXEC"]
    web.client.pipeline(line.split() for line in lines)
    assert list(events) == [("end", None, {"reason": "dropped"})]


@pytest.mark.parametrize("policy", ["auto", "always", "everysec"])
def test_a_record_waits_for_the_sync_as_a_reply_does(start_web, slow_disk, policy):
    web = start_web("--appendfsync", policy, env=slow_disk.environment)
    web.client("FEED.CREATE", "f")
    events, tail = web.follow(PATH), web.follow("/console/tail?feed=f")
    with slow_disk.holding_syncs():
        web.client.send("SET", "k", "v")
        if policy == "everysec":
            assert next(events).data["key"] == "k"
            return
        wait_until(lambda: web.metrics()['feed_records{db="0",feed="f"}'] == 1)
        assert web.metrics()["log_unsynced_bytes"] > 0
        assert stays_silent(events) and stays_silent(tail)
    assert next(events).data["key"] == "k" and next(tail).data["seen"] == 1


def test_nothing_of_an_unfinished_script_is_shown(start_web):
    web = start_web("--busy-reply-threshold", 1)
    web.client("FEED.CREATE", "f")
    events, tail = web.follow(PATH), web.events("/console/tail")
    web.server.connect().send("EVAL", "redis.call('SET', 'k', 1) while true do end", 0)
    try:
        web.server.await_log("has run for")
        assert stays_silent(events) and stays_silent(tail)
    finally:
        web.server.kill()


def test_a_replica_serves_the_same_records_across_a_full_sync(start_web, start_server):
    primary = start_server("--repl-diskless-sync-delay", 0, "--shutdown-timeout", 0)
    writer = primary.connect()
    writer("FEED.CREATE", "f")
    writer("SET", "early", 1)
    web = start_web()
    web.client("FEED.CREATE", "f")
    events = web.follow(PATH)
    web.client("REPLICAOF", *primary.address)
    assert next(events).data["key"] == "early"
    writer("SET", "late", 1)
    assert next(events).id == writer("XRANGE", "f", "-", "+")[1][0].decode()


@pytest.mark.limit("the console's tail")
def test_the_tail_shows_matching_key_events_without_notifications(web):
    web.client("FEED.CREATE", "order:feed")
    tail = web.events("/console/tail?match=order:*")
    script = "redis.call('SET', 'no', 1) redis.call('SET', KEYS[1], 1) redis.call('DEL', KEYS[1])"
    web.client("EVAL", script, 1, "order:!" + "é" * 500)
    events = next(tail).data["events"]
    fields = {"key": "order:!" + "é" * 124, "db": "0", "type": "string"}
    assert [event["fields"] for event in events] == [fields | {"event": e} for e in ["set", "del"]]
    assert events[0]["cut"]


@pytest.mark.parametrize("query", ["match=a*", "match=a*&feed=f"])
@pytest.mark.limit("the console's tail")
def test_a_tail_samples_evenly_and_counts_all(web, query):
    web.client("FEED.CREATE", "f")
    tail = web.events("/console/tail?" + query)
    script = "for n = 1, 5000 do redis.call('MSET', 'a' .. n, 1, 'b', 1) end"
    web.client("EVAL", script, 0)
    seen, numbers = 0, []
    while seen < 5000:
        if (batch := next(tail)).name == "message":
            seen += batch.data["seen"]
            assert len(batch.data["events"]) == 100
            numbers += [int(event["fields"]["key"][1:]) for event in batch.data["events"]]
    assert seen == 5000 and numbers == sorted(set(numbers))
    assert numbers[0] < 1000 and numbers[-1] > 4000


@pytest.mark.limit("event streams")
def test_tails_are_limited_and_give_their_place_back(web):
    tails = [web.events("/console/tail") for _ in range(16)]
    assert web.get("/console/tail").status == 503
    tails[0].response.close()
    wait_until(lambda: web.get("/console/tail").status == 200)
