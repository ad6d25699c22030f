"""Feeds meet Redis and Valkey: their servers, and their stock configuration."""

import pytest

from persistence.folders import NO_LOG, NO_SNAPSHOTS, await_saving, run_all
from support.content import content
from support.feeds import feed_info, whole_feed
from support.paths import program, require_peer

CREATE = ["FEED.CREATE", "changes", "MATCH", "user:*", "VALUES", "BOTH", "GROUP", "workers"]


def fill_a_feed(server):
    """Five records: one acknowledged, two pending and two unread."""
    client = server.connect()
    client(*CREATE)
    client("SET", "user:1", "Ada", "EX", 3600)
    run_all(client, [["HSET", "user:2", "name", "Bob"], ["SADD", "user:3", 1], ["DEL", "user:3"]])
    [(_, batch)] = client(*"XREADGROUP GROUP workers w COUNT 3 STREAMS changes >".split())
    client("XACK", "changes", "workers", batch[0][0])
    return content(server)


def check_that_it_goes_on(server, held):
    client = server.connect()
    client(*CREATE)
    assert content(server) == held
    client("SET", "user:1", "Eve")
    server.kill()
    server.start()

    client = server.connect()
    assert client("FEED.LIST") == [b"changes"]
    assert b" ".join(whole_feed(client, "changes")[-1].values()) == b"6 set user:1 string Eve Ada"
    [group] = feed_info(client, "changes")["groups"]
    assert group[:6] == [b"name", b"workers", b"lag", 3, b"pending", 2]
    first_id = held[0, b"changes"][2]["records"][0][0]
    assert len(client("XREAD", "STREAMS", "changes", first_id)[0][1]) == 5


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_a_feed_goes_through_a_peers_snapshot_and_is_adopted(start, peer):
    server = start(*NO_LOG, "--feeds-without-log", "yes")
    held = fill_a_feed(server)
    server.stop()

    server = start(name=peer)
    assert content(server) == held
    server.connect()("SAVE")
    server.stop()

    server = start()
    assert server.connect()("FEED.LIST") == []
    check_that_it_goes_on(server, held)


@pytest.mark.parametrize("rewriter", [None, "keybell", "peer"])
@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_a_feed_goes_through_a_peers_log(start, peer, rewriter):
    def stop(server, rewrites):
        if rewrites:
            client = server.connect()
            client("BGREWRITEAOF")
            await_saving(client)
        server.stop()

    server = start(*NO_SNAPSHOTS)
    held = fill_a_feed(server)
    stop(server, rewriter == "keybell")

    server = start("--appendonly", "yes", name=peer)
    assert content(server) == held
    server.connect()("SET", "elsewhere", "written by the peer")
    held = content(server)
    stop(server, rewriter == "peer")

    check_that_it_goes_on(start(*NO_SNAPSHOTS), held)


@pytest.fixture
def stock(tmp_path):
    require_peer("redis")
    text = (program("redis").parents[1] / "etc" / "redis.conf").read_text()
    (tmp_path / "redis.conf").write_text(text + '\npidfile ""\n')
    return tmp_path / "redis.conf"


def names_the_ways_out(error):
    return "appendonly yes" in error and "feeds-without-log yes" in error


@pytest.mark.parametrize("setting, durable", [("appendonly", 1), ("feeds-without-log", 0)])
def test_the_stock_file_of_redis_needs_one_more_line(start, stock, setting, durable):
    client = start("--appendfsync", "auto", config=stock).connect()
    assert names_the_ways_out(client.call(*CREATE))
    assert client("DBSIZE") == 0
    client("CONFIG", "SET", setting, "yes")
    await_saving(client)
    client(*CREATE)
    assert feed_info(client, "changes")["durable"] == durable


def test_the_log_stays_on_while_a_feed_exists(start, refusal):
    server = start()
    held = fill_a_feed(server)
    assert names_the_ways_out(server.connect().call("CONFIG", "SET", "appendonly", "no"))
    server.stop()

    assert names_the_ways_out(refusal(*NO_LOG))
    server = start(*NO_LOG, "--feeds-without-log", "yes")
    assert content(server) == held
