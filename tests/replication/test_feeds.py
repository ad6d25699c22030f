"""Feeds on replicas, and through changes of role."""

import time

import pytest

from persistence.folders import await_saving
from replication.links import ask, await_link, catch_up, cut_off, follow, syncs
from support.content import content
from support.feeds import feed_info, records, whole_feed
from support.resp import Null, as_dict
from support.waiting import wait_until

TIMEOUTS = "FEED.CREATE timeouts MATCH order:* EVENT expired VALUES OLD GROUP workers"
VALUE = "v" * 500


def run(client, *lines):
    return [client(*line.split()) for line in lines][-1]


def state(server):
    """The data, and all that FEED.INFO says but for ages, the size in memory and a statistic."""
    found = content(server)
    with server.connect() as client:
        for db in (0, 3):
            client("SELECT", db)
            for name in client("FEED.LIST"):
                info = feed_info(client, name)
                del info["bytes"], info["rejected"]
                info["groups"] = [group[:-2] for group in info["groups"]]
                found.update({(db, name, field): value for field, value in info.items()})
    return found


def read_ids(client, feed, group, count=1000):
    reply = client("XREADGROUP", "GROUP", group, "w1", "COUNT", count, "STREAMS", feed, ">")
    return [record_id for record_id, _ in reply[0][1]]


def write_many(client, prefix, count=40):
    return client.pipeline(["SET", f"{prefix}:{number}", VALUE] for number in range(count))


def make_feeds(primary):
    """Leaves records trimmed by size, by age and from the middle, dropped, and pending."""
    client = primary.connect()
    run(client, TIMEOUTS, "SET order:1 two PX 1", "SET order:2 three PXAT 1")
    client("FEED.CREATE", "odd \"name\"\n", "CHANNEL", "news *", "MATCH", "h", "EXCLUDE", "\xff")
    client("PUBLISH", "news \r\n", "text")
    run(client, "FEED.CREATE aged MATCH h RETAIN 0 VALUES BOTH MAXVALUE 1kb", "HSET h f v")
    wait_until(lambda: (client("XLEN", "timeouts"), client("XLEN", "aged")) == (2, 0))
    read_ids(client, "timeouts", "workers")
    client("XAUTOCLAIM", "timeouts", "workers", "w2", 0, 0, "COUNT", 1)

    run(client, "SELECT 3", "FEED.CREATE holed MATCH h:* VALUES NEW MAXBYTES 8kb GROUP g")
    for number in range(40):
        client("SET", f"h:{number}", VALUE)
        (newest,) = read_ids(client, "holed", "g")
        if number > 0:
            client("XACK", "holed", "g", newest)
    run(client, "FEED.CREATE lossy MATCH l:* VALUES NEW MAXBYTES 8kb ONFULL DROP GROUP g")
    client("SET", "l:first", 1)
    read_ids(client, "lossy", "g")
    write_many(client, "l")
    run(client, "FEED.CREATE full MATCH f:* VALUES NEW MAXBYTES 8kb GROUP g")
    write_many(client, "f")

    holed, lossy, full = (feed_info(client, name) for name in ("holed", "lossy", "full"))
    assert holed["first-seq"] == 1 and holed["length"] < holed["last-seq"]
    assert lossy["dropped"] > 0 and lossy["last-trimmed-id"] != b"0-0"
    assert full["full"] == 1


def promote(replica):
    ask(replica, "REPLICAOF", "NO", "ONE")
    return replica.connect()


def leave_overdue(client, orders, *lines):
    """Places orders and lets their deadlines pass, while a pause keeps them from expiring."""
    placing = [f"SET order:{number} v PX 50" for number in range(orders)]
    steps = ["MULTI", *placing, *lines, "CLIENT PAUSE 3600000 WRITE", "EXEC"]
    assert client.pipeline(step.split() for step in steps)[-1][-1] == "OK"
    time.sleep(0.06)


def expired_keys(client):
    return sorted(fields[b"key"] for fields in whole_feed(client, "timeouts"))


def order_keys(count):
    return sorted(b"order:%d" % number for number in range(count))


@pytest.mark.parametrize("way", ["full sync", "stream", "partial sync"])
def test_all_of_a_feed_arrives_down_a_chain_and_is_stored(way, primary, add_replica):
    if way == "full sync":
        make_feeds(primary)
    middle = add_replica(primary)
    last = add_replica(middle)
    if way == "stream":
        make_feeds(primary)
    elif way == "partial sync":
        with cut_off(primary, middle):
            make_feeds(primary)
    catch_up(primary, middle, last)
    assert syncs(primary) == (1, int(way == "partial sync"))
    expected = state(primary)
    assert state(middle) == state(last) == expected

    # They start as primaries, so all that they then hold comes from their own files.
    last.kill()
    ask(middle, "BGREWRITEAOF")
    await_saving(middle.connect())
    middle.stop()
    for server in (middle, last):
        server.start()
        assert state(server) == expected


@pytest.mark.parametrize(
    "change",
    [
        "FEED.CREATE lossy MATCH other:* MAXBYTES 4kb ONFULL DROP GROUP late REPLACE",
        "FEED.CREATE full MATCH f:* MAXBYTES 4kb ONFULL DROP REPLACE",
        "FEED.DROP holed",
        "XGROUP DESTROY full g",
        "FLUSHDB",
        "FLUSHALL ASYNC",
    ],
)
def test_a_change_to_feeds_reaches_replicas(change, primary, add_replica):
    client = primary.connect()
    run(client, TIMEOUTS, "SELECT 3")
    for name, policy in (("lossy", "DROP"), ("full", "REJECT"), ("holed", "REJECT")):
        options = f"MATCH {name[0]}:* VALUES NEW MAXBYTES 8kb ONFULL {policy} GROUP g"
        run(client, f"FEED.CREATE {name} {options}")
        write_many(client, name[0])
    middle = add_replica(primary)
    last = add_replica(middle)
    before = state(primary)

    run(client, change)
    catch_up(primary, middle, last)
    assert state(middle) == state(last) == state(primary) != before
    assert syncs(primary) == syncs(middle) == (1, 0)
    last.kill()
    last.start()
    assert state(last) == state(primary)


def test_a_full_sync_replaces_the_feeds_that_were_there(primary, start):
    replica = start()
    run(replica.connect(), "FEED.CREATE gone", "FEED.CREATE plain", TIMEOUTS, "SET order:1 v PX 1")
    run(primary.connect(), "SET plain text", "FEED.CREATE timeouts MATCH other:*")
    follow(replica, primary)
    assert state(replica) == state(primary)
    replica.kill()
    replica.start()
    assert state(replica) == state(primary)


def test_a_replica_makes_no_records(primary, add_replica):
    client = primary.connect()
    run(client, "FEED.CREATE all MATCH * CHANNEL news EVENT keymiss EVENT set GROUP g")
    replica = add_replica(primary, "--replica-read-only", "no")
    run(client, "SET k v", "PUBLISH news text", "SPUBLISH news text")
    catch_up(primary, replica)

    local = replica.connect()
    assert (local("GET", "absent"), local("PUBLISH", "other", "text")) == (Null.BULK, 0)
    for line in (
        "PUBLISH news text",
        "SPUBLISH news text",
        "SET k w",
        "XREADGROUP GROUP g w1 STREAMS all >",
        "FEED.CREATE own",
        "FEED.DROP all",
        "FLUSHALL",
    ):
        assert local.call(*line.split()).startswith("READONLY"), line
    assert "READONLY" in local.call("EVAL", "return redis.call('PUBLISH', 'news', 'text')", 0)
    events = [fields[b"event"] for fields in whole_feed(local, "all")]
    assert events == [b"set", b"message", b"message"]
    assert state(replica) == state(primary)


def test_a_reader_that_waits_on_a_replica_gets_the_record(primary, replica):
    run(primary.connect(), TIMEOUTS)
    catch_up(primary, replica)
    reader = replica.connect()
    reader.send("XREAD", "BLOCK", 0, "STREAMS", "timeouts", "$")
    wait_until(lambda: replica.connect().info("clients")["blocked_clients"] == "1")
    ask(primary, "SET", "order:1", "two", "PX", 1)
    ((_, ((_, fields),)),) = reader.read()
    assert as_dict(fields)[b"old"] == b"two"


def test_deadlines_that_pass_without_a_primary_fire_once(primary, add_replica):
    heir, sibling = add_replica(primary), add_replica(primary)
    client = primary.connect()
    run(client, TIMEOUTS, "SET order:early v PXAT 1")
    run(client, "FEED.CREATE fields MATCH h EVENT hexpired", "HSET h f 1 g 2")
    leave_overdue(client, 100, "HPEXPIRE h 50 FIELDS 1 f")
    catch_up(primary, heir, sibling)
    primary.kill()
    for replica in (heir, sibling):
        assert ask(replica, "EXISTS", *order_keys(100)) == 0
        assert ask(replica, "XLEN", "timeouts") == 1

    client = promote(heir)
    follow(sibling, heir)
    wait_until(lambda: client("XLEN", "timeouts") > 100 and client("XLEN", "fields") > 0)
    assert expired_keys(client) == [*order_keys(100), b"order:early"]
    catch_up(heir, sibling)
    heir.kill()
    client = promote(sibling)
    assert client("EXISTS", *order_keys(100)) == 0
    assert (client("XLEN", "timeouts"), client("XLEN", "fields")) == (101, 1)


def test_a_promoted_replica_goes_on_where_the_primary_was(primary, replica):
    make_feeds(primary)
    catch_up(primary, replica)
    before = state(primary)
    primary.kill()
    client = promote(replica)
    client("SELECT", 3)
    assert client.call("SET", "f:more", 1).startswith("FEEDFULL")
    assert state(replica) == before
    trimmed = feed_info(client, "lossy")["last-trimmed-id"].decode()
    assert client.call("XREAD", "STREAMS", "lossy", "1-1").endswith(f"Go on from {trimmed}")

    client("XACK", "full", "g", *read_ids(client, "full", "g"))
    assert client("SET", "f:more", 1) == "OK"
    write_many(client, "l", 100)
    lossy = feed_info(client, "lossy")
    assert lossy["last-seq"] == 141 == lossy["dropped"] + lossy["length"]

    run(client, "SELECT 0", "SET order:3 four PXAT 1")
    first, second, third = (record_id for record_id, _ in records(client, "timeouts"))
    assert len(whole_feed(client, "timeouts")) == 3
    for worker, held in (("w2", first), ("w1", second)):
        reply = client("XREADGROUP", "GROUP", "workers", worker, "STREAMS", "timeouts", 0)
        assert [record_id for record_id, _ in reply[0][1]] == [held]
    assert read_ids(client, "timeouts", "workers") == [third]


def test_a_reader_whose_place_was_lost_is_told(primary, add_replica):
    heir, sibling = add_replica(primary), add_replica(primary)
    client = primary.connect()
    run(client, "FEED.CREATE changes", "SET kept 1")
    catch_up(primary, heir)
    new = promote(heir)
    client("SET", "lost", 1)
    catch_up(primary, sibling)
    kept, lost = (record_id.decode() for record_id, _ in records(client, "changes"))
    primary.kill()
    reader = sibling.connect()
    reader.send("XREAD", "BLOCK", 0, "STREAMS", "changes", lost)
    wait_until(lambda: sibling.connect().info("clients")["blocked_clients"] == "1")

    def is_told(reply):
        return reply.startswith("FEEDGAP") and reply.endswith(f"Go on from {kept}")

    assert is_told(new.call("XREAD", "STREAMS", "changes", lost))
    follow(sibling, heir)
    assert is_told(reader.read())
    wait_until(lambda: time.time() * 1000 > int(lost.split("-")[0]) + 1)
    new("SET", "new", 1)
    assert is_told(new.call("XREAD", "STREAMS", "changes", lost))
    ((_, ((_, fields),)),) = new("XREAD", "STREAMS", "changes", kept)
    assert fields[:6] == [b"seq", b"2", b"event", b"set", b"key", b"new"]


@pytest.mark.parametrize("ending", ["kill", "stop"])
@pytest.mark.parametrize("told", ["by command", "at its next start"])
def test_an_old_primary_s_own_records_are_thrown_away(ending, told, start, add_replica, tmp_path):
    config = tmp_path / "keybell.conf"
    config.touch()
    old = start(config=config)
    heir = add_replica(old)
    run(old.connect(), TIMEOUTS)
    leave_overdue(old.connect(), 50)
    catch_up(old, heir)
    getattr(old, ending)()
    client = promote(heir)
    wait_until(lambda: client("XLEN", "timeouts") == 50)

    old.start()
    wait_until(lambda: ask(old, "XLEN", "timeouts") == 50)
    read_ids(old.connect(), "timeouts", "workers")
    assert records(old.connect(), "timeouts") != records(client, "timeouts")
    if told == "by command":
        ask(old, "SLAVEOF", *heir.address)
    else:
        getattr(old, ending)()
        config.write_text(f"replicaof 127.0.0.1 {heir.port}\n")
        old.start()
    catch_up(heir, old)
    assert syncs(heir) == (1, 0)
    assert state(old) == state(heir)

    expected = state(heir)
    heir.kill()
    old.kill()
    old.start()
    assert expired_keys(promote(old)) == order_keys(50)
    assert state(old) == expected


def test_a_replica_that_was_down_at_a_deadline_takes_the_primary_s_records(primary, start):
    replica = start("--replicaof", *primary.address)
    await_link(replica)
    client = primary.connect()
    run(client, TIMEOUTS)
    leave_overdue(client, 50)
    catch_up(primary, replica)
    replica.stop()
    client("CLIENT", "UNPAUSE")
    wait_until(lambda: client("XLEN", "timeouts") == 50)
    replica.start()
    catch_up(primary, replica)
    assert syncs(primary) == (1, 1)
    assert state(replica) == state(primary)


@pytest.mark.parametrize("name", ["redis", "valkey"])
@pytest.mark.parametrize("way", ["full sync", "stream"])
def test_a_peer_holds_a_plain_stream_that_can_be_adopted_again(name, way, primary, add_replica):
    if way == "full sync":
        make_feeds(primary)
    peer = add_replica(primary, name=name)
    if way == "stream":
        make_feeds(primary)
    catch_up(primary, peer)
    assert content(peer) == content(primary)
    assert syncs(primary) == (1, 0)
    assert peer.connect().info("errorstats") == {}

    promote(peer)
    follow(primary, peer)
    client = promote(primary)
    assert client("FEED.LIST") == []
    run(client, TIMEOUTS, "SET order:3 four PXAT 1")
    assert expired_keys(client) == [b"order:1", b"order:2", b"order:3"]


def test_two_primaries_give_no_id_twice(primary, add_replica):
    client = primary.connect()
    run(client, TIMEOUTS)
    replica = add_replica(primary)
    catch_up(primary, replica)
    rival = promote(replica)

    def ids_after_expiries():
        deadline = int(time.time() * 1000) + 200
        for server in (client, rival):
            server.pipeline(["SET", f"order:{n}", "v", "PXAT", deadline] for n in range(20))
        wait_until(lambda: client("DBSIZE") == rival("DBSIZE") == 1)
        return [[id for id, _ in each("XRANGE", "timeouts", "-", "+")] for each in (client, rival)]

    ids_after_expiries()
    replica.kill()
    replica.start()
    rival = replica.connect()
    old, new = ids_after_expiries()
    assert {id.split(b"-")[1] for id in old}.isdisjoint(id.split(b"-")[1] for id in new)
    assert rival.call("XREAD", "STREAMS", "timeouts", old[-1]).startswith("FEEDGAP")


def test_nor_if_the_promoted_one_is_restarted_before_its_first_record(primary, replica):
    run(primary.connect(), TIMEOUTS)
    catch_up(primary, replica)
    promote(replica)
    replica.stop()
    replica.start()

    def second_part_of_an_id(server):
        client = server.connect()
        run(client, "SET order:1 v PXAT 1")
        return client("XRANGE", "timeouts", "-", "+")[0][0].split(b"-")[1]

    assert second_part_of_an_id(replica) != second_part_of_an_id(primary)


@pytest.mark.parametrize("way", ["full sync", "stream"])
def test_a_feed_is_a_plain_stream_behind_a_peer_and_a_feed_again_without(way, primary, add_replica):
    peer = add_replica(primary, name="redis")
    if way == "stream":
        last = add_replica(peer)
    run(primary.connect(), TIMEOUTS)
    catch_up(primary, peer)
    if way == "full sync":
        last = add_replica(peer)
    catch_up(peer, last)
    assert (ask(last, "FEED.LIST"), ask(last, "TYPE", "timeouts")) == ([], "stream")
    follow(last, primary)
    assert ask(last, "FEED.LIST") == [b"timeouts"]
