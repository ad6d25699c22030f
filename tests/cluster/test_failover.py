"""Elections among real nodes. tests/unit/failover_test.cc has the finer cases."""

import pytest

from support.resp import Error
from support.server import ServerError
from support.waiting import wait_until


def test_a_replica_takes_over_from_a_killed_primary_which_then_follows_it(cluster):
    (old,) = cluster.start("a", replicas=1)
    writer = old.connect()
    assert writer.pipeline([["SET", "k", "v"], ["WAIT", 1, 0]]) == ["OK", 1]
    old.kill()
    cluster.end_lease("a")

    client = cluster.client()
    assert client("GET", "k") == b"v"
    client("SET", "later", "v")
    old.restart()
    cluster.await_joined(old)
    reader = old.connect()
    reader("READONLY")
    wait_until(lambda: reader.call("GET", "later") == b"v")


def test_a_clean_stop_and_a_quick_restart_do_not_wait_for_the_lease(cluster):
    cluster.lease = 3600
    (first,) = cluster.start("a", replicas=1)
    (second,) = cluster.replicas("a")
    first.stop()
    assert cluster.primary("a") is second

    second("SET", "k", "v")
    second.kill()
    second.restart()
    assert cluster.client()("GET", "k") == b"v"


def test_a_primary_that_wakes_up_deposed_confirms_nothing(cluster):
    cluster.lease = 3
    cluster.start("a", replicas=1)
    old = cluster.primary("a")
    writer = old.connect()
    writer("PING")
    old.pause()
    writer.send("SET", "k", "stale")
    assert cluster.primary("a") is not old
    old.resume()
    assert isinstance(writer.read(), Error)
    assert isinstance(writer.call("WAIT", 1, 100), Error)
    cluster.await_joined(old)
    assert cluster.client()("EXISTS", "k") == 0


def test_without_etcd_writes_stop_and_with_it_they_go_on(cluster):
    cluster.lease = 2
    node = cluster.add("a", relay=True)
    node.relay.cut()
    wait_until(lambda: node.cluster_info()["cluster_state"] == "fail")
    assert str(node.call("SET", "k", "v")).startswith("CLUSTERDOWN")
    node.relay.heal()
    assert cluster.client()("SET", "k", "v") == "OK"


def test_a_failover_on_request_loses_no_write(cluster):
    (old,) = cluster.start("a", replicas=1)
    (new,) = cluster.replicas("a")
    client = cluster.client()
    assert new("CLUSTER", "FAILOVER") == "OK"
    counts = []

    def count_until_it_leads():
        counts.append(client("INCR", "n"))
        return new.is_primary()

    wait_until(count_until_it_leads)
    assert client("INCR", "n") == len(counts) + 1
    cluster.await_joined(old)
    assert new.info("stats")["sync_full"] == "0"


def test_replicas_log_in_over_tls(cluster, authority):
    cluster.flags += ["--tls-replication", "yes", "--masterauth", "pw", "--requirepass", "pw"]
    (primary,) = cluster.start("a", replicas=1, tls=authority, login=["pw"])
    assert cluster.replicas("a")[0]("ROLE")[2] == primary.tls_port


def test_the_role_stays_out_of_a_rewritten_config(cluster, tmp_path):
    config = tmp_path / "node.conf"
    config.write_text("")
    cluster.add("a")
    replica = cluster.add("a", config=config)
    replica("CONFIG", "REWRITE")
    assert "cluster-shard" in config.read_text()
    assert "replicaof" not in config.read_text()


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--cluster-shard", ""], "needs cluster-shard"),
        (["--cluster-shard", "a b"], "letters, digits"),
        (["--cluster-name", "a/b"], "letters, digits"),
        (["--replicaof", "127.0.0.1", 1], "replicaof has no place in a cluster"),
    ],
)
def test_bad_settings_stop_start_up_by_name(cluster, flags, cause):
    with pytest.raises(ServerError, match=cause):
        cluster.add("a", *flags)
