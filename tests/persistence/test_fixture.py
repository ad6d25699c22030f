"""What an earlier release stored opens whole. Neither the files nor these values may change."""

import shutil
from unittest.mock import ANY

import pytest

from support.content import content
from support.paths import ROOT
from support.resp import Null, as_dict

DATA = ROOT / "tests" / "fixtures" / "1" / "data"
NONE = -1
YEAR_2100 = 4102444800000

STREAM = {
    "records": [
        *([b"1-%d" % n, [b"n", b"%d" % n]] for n in range(1, 131) if n != 10),
        [b"2-0", [b"other", b"fields", b"a", b"b"]],
    ],
    "last": b"2-0",
    "added": 131,
    "deleted": b"1-10",
    "groups": {
        b"idle": {"last": b"2-0", "read": Null.BULK, "pending": [], "consumers": []},
        b"workers": {
            "last": b"1-5",
            "read": Null.BULK,
            "pending": [
                [b"1-2", b"ann", 1700000000000, 1],
                [b"1-3", b"bob", 1700000000001, 4],
                [b"1-4", b"", 0, 1],
                [b"1-5", b"", 0, 1],
            ],
            "consumers": [b"ann", b"bob"],
        },
    },
}
EMPTY_STREAM = {
    "records": [],
    "last": b"0-0",
    "added": 0,
    "deleted": b"0-0",
    "groups": {b"waiting": {"last": b"5-5", "read": Null.BULK, "pending": [], "consumers": []}},
}
EVERY_TYPE = {
    b"empty": ("string", NONE, b""),
    b"integer": ("string", NONE, b"-70000"),
    b"text": ("string", YEAR_2100 + 1, b"two\r\nlines"),
    b"compressible": ("string", NONE, b"abc" * 400),
    b"\x00\xff": ("string", NONE, b"\xfe\x00"),
    b"list:short": ("list", YEAR_2100 + 2, [b"a", b"7", b"007", b""]),
    b"list:long": ("list", NONE, [b"e%d" % n for n in range(1, 301)]),
    b"set:integers": ("set", NONE, {b"1", b"-5", b"4294967296"}),
    b"set:short": ("set", NONE, {b"a", b"b", b"3"}),
    b"set:large": ("set", NONE, {b"m%d" % n for n in range(1, 201)}),
    b"scores:short": (
        "zset",
        NONE,
        [(b"least", float("-inf")), (b"tenth", 0.1), (b"two", 2), (b"huge", 1e30)],
    ),
    b"scores:large": ("zset", NONE, [(b"m%d" % n, n + 0.5) for n in range(1, 201)]),
    b"hash:short": ("hash", NONE, {b"name": (b"ann", NONE), b"visits": (b"3", NONE)}),
    b"hash:large": ("hash", NONE, {b"f%d" % n: (b"%d" % n, NONE) for n in range(1, 601)}),
    b"timed:short": ("hash", NONE, {b"kept": (b"1", NONE), b"due": (b"2", YEAR_2100 + 3)}),
    b"timed:large": ("hash", NONE, {b"kept": (b"x" * 200, NONE), b"due": (b"2", YEAR_2100 + 4)}),
    b"stream": ("stream", NONE, STREAM),
    b"stream:empty": ("stream", NONE, EMPTY_STREAM),
    # Their bytes say little, so test_sketches asks them.
    b"filter": ("MBbloom--", NONE, ANY),
    b"visitors:sparse": ("string", NONE, ANY),
    b"visitors:dense": ("string", NONE, ANY),
}
EXPECTED = {
    **{(db, key): value for db in (0, 1) for key, value in EVERY_TYPE.items()},
    (9, b"changed"): ("string", NONE, b"42"),
    (9, b"new"): ("string", NONE, b"3"),
    (9, b"queue"): ("list", YEAR_2100 + 5, [b"b", b"a"]),
}


@pytest.fixture(params=["appendonlydir", "dump.rdb", "nothing"], ids=["snapshot", "log", "both"])
def opened(request, start, folder):
    left_out = shutil.ignore_patterns(request.param)
    shutil.copytree(DATA, folder, ignore=left_out, dirs_exist_ok=True)
    return start()


def test_all_content(opened):
    assert content(opened) == EXPECTED
    assert "torn" not in opened.log()


def test_sketches(opened):
    client = opened.connect()
    for db in (0, 1):
        client("SELECT", db)
        items = [f"item{n}" for n in range(1, 21)]
        assert client("BF.MEXISTS", "filter", *items) == [1] * 10 + [0] * 10
        info = as_dict(client("BF.INFO", "filter"))
        names = ["Capacity", "Number of filters", "Number of items inserted", "Expansion rate"]
        assert [info[name] for name in names] == [12, 2, 10, 2]

        assert client("PFCOUNT", "visitors:sparse") == 3
        assert client("PFCOUNT", "visitors:dense") == 2006
        assert client("PFADD", "visitors:sparse", "ann", "bob", "cy") == 0
        assert client("PFADD", "visitors:dense", *range(1, 2001)) == 0
        assert client("GETRANGE", "visitors:sparse", 0, 4) == b"HYLL\1"
        assert client("GETRANGE", "visitors:dense", 0, 4) == b"HYLL\0"


def test_released_entries_are_claimed_in_the_order_of_their_release(opened):
    client = opened.connect()
    for db in (0, 1):
        client("SELECT", db)
        claim = ["GROUP", "workers", "cy", "COUNT", 2, "CLAIM", 10**12, "STREAMS", "stream", ">"]
        assert [record[0] for record in client("XREADGROUP", *claim)[0][1]] == [b"1-5", b"1-4"]
