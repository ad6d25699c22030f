"""What 0.3.0 stored for a cluster: etcd's records, and the folder of shard b after a's drain."""

import json
import shutil

from cluster.feeds import events, groups, partitions
from cluster.nodes import parse_fields
from support.paths import ROOT

FIXTURE = ROOT / "tests" / "fixtures" / "3"


def test_a_released_cluster_opens_whole(cluster, tmp_path):
    folder = shutil.copytree(FIXTURE / "data", tmp_path / "data")
    records = json.loads((FIXTURE / "etcd.json").read_text())
    # A restored snapshot would keep its revisions.
    for _ in range(int(parse_fields((folder / "keybell-node.txt").read_text())["slots-revision"])):
        cluster.etcd.put(cluster.prefix + "slots", records["slots"])
    for key, value in records.items():
        cluster.etcd.put(cluster.prefix + key, value)

    node = cluster.add("b", "--dir", folder)
    assert node.id == parse_fields(records["shards/b"])["primary"]
    assert (node("GET", "before"), node("PEXPIRETIME", "before")) == (b"1", 4102444800000)
    assert (node("HGET", "hash", "f"), node("GET", "after")) == (b"v", b"2")

    node("SET", "now", 3)
    client = cluster.client()
    sealed, recording = partitions(node, "f")
    assert events(client, sealed) == ["set before", "expire before", "hset hash"]
    assert events(client, recording) == ["set after", "set now"]
    assert groups(client, sealed) == groups(client, recording) == ["g"]
