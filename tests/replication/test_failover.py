"""Changes of role: by hand, by FAILOVER, as Sentinel asks for them, and at a stop."""

import pytest

from replication.links import ask, await_link, catch_up, follow, frozen, status, syncs
from support.content import content
from support.waiting import PATIENCE, wait_until

PAIRINGS = [("keybell", "keybell"), ("keybell", "redis"), ("valkey", "keybell")]


def await_failover(server, state="no-failover"):
    wait_until(lambda: status(server)["master_failover_state"] == state)


def test_after_a_promotion_the_others_go_on_from_their_offsets(primary, add_replica):
    heir, sibling = add_replica(primary), add_replica(primary)
    below = add_replica(heir)
    primary.connect().pipeline([["SELECT", 2], ["SET", "old", 1], ["WAIT", 2, 0]])
    catch_up(primary, heir, sibling, below)
    ask(heir, "REPLICAOF", "NO", "ONE")
    ask(heir, "SET", "new", 1)
    for server in (sibling, primary):
        follow(server, heir)
    catch_up(heir, below)
    assert syncs(heir) == (1, 3)
    assert content(primary) == content(sibling) == content(below) == content(heir)


def test_an_old_primary_with_writes_of_its_own_syncs_in_full(primary, replica):
    ask(replica, "REPLICAOF", "NO", "ONE")
    ask(primary, "SET", "lost", 1)
    ask(replica, "SET", "kept", 1)
    follow(primary, replica)
    assert syncs(replica) == (1, 0)
    primary.kill()
    primary.start()
    assert ask(primary, "KEYS", "*") == [b"kept"]
    assert list(primary.directory.glob("*.kept")) == []


def test_the_transaction_that_sentinel_sends(primary, start, tmp_path):
    config = tmp_path / "keybell.conf"
    config.write_text("# a replica\n")
    server = start(config=config)

    def reconfigure(*primary_words):
        kills = [["CLIENT", "KILL", "TYPE", kind] for kind in ("normal", "pubsub")]
        steps = [["MULTI"], ["SLAVEOF", *primary_words], ["CONFIG", "REWRITE"], *kills, ["EXEC"]]
        assert server.connect().pipeline(steps)[-1][:2] == ["OK", "OK"]
        server.stop()
        server.start()
        return status(server)["role"]

    assert reconfigure(*primary.address) == "slave"
    assert f"replicaof 127.0.0.1 {primary.port}\n" in config.read_text()
    await_link(server)
    assert reconfigure("NO", "ONE") == "master"
    assert "replicaof" not in config.read_text()


def test_a_transaction_can_write_after_it_has_demoted_its_server(primary, start):
    server = start()
    with frozen(primary):
        steps = [["REPLICAOF", *primary.address], ["SET", "k", 1], ["INCR", "k"]]
        assert server.connect().pipeline([["MULTI"], *steps, ["EXEC"]])[-1] == ["OK", "OK", 2]
    await_link(server)
    assert content(server) == {}


@pytest.mark.parametrize("names", PAIRINGS, ids="-".join)
def test_failover_loses_no_write(names, start, add_replica):
    primary = start(name=names[0])
    replica = add_replica(primary, name=names[1])
    client, writer = primary.connect(), primary.connect()
    client("SET", "k", 1)
    client("WAIT", 1, 0)
    with frozen(replica):
        client("INCR", "k")
        client("FAILOVER")
        await_failover(primary, "waiting-for-sync")
        writer.send("INCR", "k")
        assert client("GET", "k") == b"2"
    assert writer.read().startswith("READONLY")
    await_failover(primary)
    assert ask(replica, "INCR", "k") == 3
    catch_up(replica, primary)
    assert client("GET", "k") == b"3"
    assert syncs(replica) == (0, 1)


def test_feeds_go_on_after_a_failover(primary, replica):
    ask(primary, "FEED.CREATE", "feed", "EVENT", "set", "EVENT", "expired")
    ask(primary, "SET", "order", 1, "PX", 100)
    ask(primary, "FAILOVER")
    await_failover(primary)
    wait_until(lambda: ask(replica, "XLEN", "feed") == 2)
    ask(replica, "SET", "k", 1)
    catch_up(replica, primary)
    records = ask(primary, "XRANGE", "feed", "-", "+")
    assert [fields[1:4:2] for _, fields in records] == [
        [b"1", b"set"],
        [b"2", b"expired"],
        [b"3", b"set"],
    ]
    assert syncs(replica) == (0, 1)


def test_below_a_peer_feeds_become_plain_streams(primary, add_replica):
    ask(primary, "FEED.CREATE", "feed")
    ask(primary, "SET", "k", 1)
    peer, sibling = add_replica(primary, name="redis"), add_replica(primary)
    ask(primary, "FAILOVER", "TO", *peer.address)
    await_failover(primary)
    follow(sibling, peer)
    catch_up(peer, primary)
    assert content(primary) == content(sibling) == content(peer) != {}
    ask(peer, "FLUSHALL")
    catch_up(peer, primary, sibling)
    assert content(primary) == content(sibling) == {}


@pytest.mark.parametrize("ending", ["abort", "timeout", "forced and aborted"])
def test_a_failover_that_is_given_up_lets_writes_go_on(ending, primary, replica):
    client, writer = primary.connect(), primary.connect()
    with frozen(replica):
        client("SET", "k", 1)
        options = {"abort": [], "timeout": ["TIMEOUT", 100]}
        client("FAILOVER", *options.get(ending, ["TO", *replica.address, "FORCE", "TIMEOUT", 1]))
        writer.send("INCR", "k")
        if ending == "forced and aborted":
            await_failover(primary, "failover-in-progress")
            assert client.call("REPLICAOF", "NO", "ONE").endswith("while failing over.")
        if ending != "timeout":
            client("FAILOVER", "ABORT")
        assert writer.read() == 2
    catch_up(primary, replica)
    assert ask(replica, "GET", "k") == b"2"


@pytest.mark.parametrize("by_signal", [False, True])
def test_a_stop_waits_for_replicas(by_signal, start, add_replica):
    primary = start("--shutdown-timeout", 1000)
    replica = add_replica(primary, "--appendonly", "no")
    client = primary.connect()
    with frozen(replica):
        for n in range(12):
            client("SET", "k", bytes([n]) * 2**20)
        stopper = primary.connect()
        stopper_id = stopper("CLIENT", "ID")
        stopper.send("SHUTDOWN")
        wait_until(lambda: client.info("clients")["blocked_clients"] == "1")
        assert client.info("clients")["paused_reason"] == "shutdown_in_progress"
        assert client("CLIENT", "UNBLOCK", stopper_id) == 0
        assert client("CLIENT", "UNBLOCK", stopper_id, "ERROR") == 0
        client("SHUTDOWN", "ABORT")
        assert stopper.read() == "ERR Errors trying to SHUTDOWN. Check logs."
        client("SET", "last", 1)
        primary.process.terminate() if by_signal else stopper.send("SHUTDOWN")
        wait_until(lambda: primary.log().count("Waiting for replicas") == 2)
    assert primary.process.wait(PATIENCE) == 0
    assert ask(replica, "GET", "last") == b"1"


@pytest.mark.parametrize("words", [["SHUTDOWN"], ["SHUTDOWN", "NOW"]], ids=" ".join)
def test_a_stop_does_not_wait_for_ever(words, start, add_replica):
    primary = start("--shutdown-timeout", 1000 if "NOW" in words else 1)
    with frozen(add_replica(primary)):
        ask(primary, "SET", "k", 1)
        primary.connect().send(*words)
        assert primary.process.wait(PATIENCE) == 0
