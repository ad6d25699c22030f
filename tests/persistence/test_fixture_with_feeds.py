"""Feeds and functions as an earlier release stored them. Neither files nor values may change."""

import shutil

import pytest

from support.feeds import feed_info, whole_feed
from support.paths import ROOT

DATA = ROOT / "tests" / "fixtures" / "2" / "data"
ODD_NAME = b'odd "name"\n'


@pytest.fixture(params=["appendonlydir", "dump.rdb"], ids=["snapshot", "log"])
def client(request, start, folder):
    left_out = shutil.ignore_patterns(request.param)
    shutil.copytree(DATA, folder, ignore=left_out, dirs_exist_ok=True)
    return start().connect()


def texts(client, feed):
    return [b" ".join(fields.values()).decode() for fields in whole_feed(client, feed)]


@pytest.mark.parametrize("db", [0, 1])
def test_feeds(client, db):
    client("SELECT", db)
    assert client("FEED.LIST") == [b"lossy", ODD_NAME, b"orders"]
    assert texts(client, ODD_NAME) == ["1 flushdb", "2 message news\0a hello"]

    client("MSET", "order:x", 1, "order:3", "new")
    assert texts(client, "orders") == [
        "1 set order:1 string first",
        "2 set order:1 string 2nd first",
        "3 expired order:1 string 7 2nd",
        "4 flushdb",
        "5 set order:2 string 14",
        "6 set order:3 string new",
    ]
    assert client("XPENDING", "orders", "workers")[3] == [[b"ann", b"2"]]

    lossy = feed_info(client, "lossy")
    assert [lossy[name] for name in ("onfull", "dropped", "first-seq")] == [b"drop", 5, 6]
    gap = client.call("XREAD", "STREAMS", "lossy", "1-1")
    assert gap.startswith("FEEDGAP") and gap.endswith(("1798891106764-3", "1798891106772-4")[db])


def test_functions(client):
    assert [client("FCALL", name, 0) for name in ("one", "two")] == [1, 2]
