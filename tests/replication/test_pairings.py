"""Random commands leave a primary and its replica equal, whichever servers they are."""

import pytest

from differential.generators import GROUPS
from replication.links import ask, catch_up, cut_off, follow, syncs
from support.content import content
from support.workload import run_workload
from test_replay import UNDEFINED, as_peers_can_hold_it, assert_same

PAIRINGS = [
    ("keybell", "keybell"),
    ("redis", "keybell"),
    ("valkey", "keybell"),
    ("keybell", "redis"),
    ("keybell", "valkey"),
]
ROUNDS = 8


def assert_equal(primary, replica, twin=None):
    catch_up(primary, *filter(None, [replica, twin]))
    held, found = content(primary), content(replica)
    if replica.name != "keybell":
        held, found = as_peers_can_hold_it(held), as_peers_can_hold_it(found)
    if twin:
        # A peer's stream lacks some of what it holds, such as repeated deliveries. There we must
        # find what a replica of its own kind finds.
        second_best = content(twin)
        for key in held.keys() | found.keys():
            if found.get(key) != held.get(key):
                assert found.get(key) == second_best.get(key), key
    else:
        assert_same(found, held)


@pytest.mark.parametrize("primary_name, replica_name", PAIRINGS)
def test_equal_through_cuts_and_resyncs(primary_name, replica_name, start):
    primary = start("--repl-backlog-size", "4mb", name=primary_name)
    replica = start(name=replica_name)
    twin = start(name=primary_name) if primary_name != "keybell" else None
    replicas = list(filter(None, [replica, twin]))
    seeds = iter(range(1, 100))

    def work():
        run_workload(primary, GROUPS, next(seeds), ROUNDS, UNDEFINED.get(primary_name, ()))

    def assert_syncs(full, partial):
        assert_equal(primary, replica, twin)
        assert syncs(primary) == (full * len(replicas), partial * len(replicas))

    work()
    for server in replicas:
        follow(server, primary)
    assert_syncs(1, 0)
    work()
    assert_syncs(1, 0)

    ask(primary, "CLIENT", "KILL", "TYPE", "replica")
    work()
    assert_syncs(1, 1)
    with cut_off(primary, *replicas):
        work()
    assert_syncs(1, 2)

    with cut_off(primary, *replicas):
        ask(primary, "CONFIG", "SET", "repl-backlog-size", "16kb")
        work()
        for _ in range(50):
            ask(primary, "SET", "filler", b"x" * 100_000)
    assert_syncs(2, 2)
    work()
    assert_syncs(2, 2)
    assert len(content(replica)) > ROUNDS

    if replica_name == "keybell":
        held = content(replica)
        primary.kill()
        replica.kill()
        replica.start()
        assert_same(content(replica), held)
    else:
        assert replica.connect().info("errorstats").keys() <= {"errorstat_LOADING"}


@pytest.mark.parametrize("name", ["redis", "valkey"])
@pytest.mark.parametrize("diskless", ["yes", "no"])
def test_a_peer_sends_its_snapshot_in_either_form(name, diskless, start, add_replica):
    primary = start("--repl-diskless-sync", diskless, name=name)
    primary.connect().pipeline(["SET", n, b"%d" % n * 500] for n in range(3000))
    ask(primary, "HSETEX", "h", "EX", 1000, "FIELDS", 1, "f", "v")
    ask(primary, "FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('f', function() end)")
    replica = add_replica(primary)
    assert content(replica) == content(primary)
    assert len(ask(replica, "FUNCTION", "LIST")) == 1


@pytest.mark.parametrize("name", ["keybell", "redis", "valkey"])
def test_scripts_and_functions_arrive_as_their_effects(name, primary, add_replica):
    replica = add_replica(primary, name=name)
    client = primary.connect()
    code = "redis.register_function('f', function() return redis.call('INCR', 'n') end)"
    client("FUNCTION", "LOAD", f"#!lua name=l\n{code}")
    client("FCALL", "f", 0)
    client("EVAL", "redis.call('SET', 't', redis.call('TIME')[2]); redis.call('INCR', 'n')", 0)
    catch_up(primary, replica)
    assert content(replica) == content(primary)
    ask(replica, "REPLICAOF", "NO", "ONE")
    assert ask(replica, "FCALL", "f", 0) == 3


@pytest.mark.parametrize("name", ["keybell", "redis", "valkey"])
def test_a_restored_hash_arrives_with_its_fields_deadlines(name, primary, add_replica):
    replica = add_replica(primary, name=name)
    client = primary.connect()
    client("HSET", "h", "stays", 1)
    client("HSETEX", "h", "EX", 1000, "FIELDS", 2, "a", 1, "b", 2)
    client("RESTORE", "copy", 5_000_000, client("DUMP", "h"))
    catch_up(primary, replica)
    assert content(replica) == content(primary)


@pytest.mark.parametrize("names", [("keybell",) * 3, ("redis", "keybell", "valkey")], ids="-".join)
def test_a_chain_passes_on_the_stream_and_its_database(names, start, add_replica):
    top = start(name=names[0])
    middle = add_replica(top, name=names[1])
    client = top.connect()
    client("SELECT", 5)
    client("SET", "before", 1)
    catch_up(top, middle)
    bottom = add_replica(middle, name=names[2])
    client("SET", "after", 2)
    catch_up(top, bottom)
    assert content(bottom) == content(top)

    for upper in (top, middle):
        ask(upper, "CLIENT", "KILL", "TYPE", "replica")
        client("INCR", "after")
        catch_up(top, middle, bottom)
        assert syncs(upper) == (1, 1)
    assert content(bottom) == content(top)
