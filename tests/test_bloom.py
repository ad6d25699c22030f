"""Bloom filters: against what RedisBloom did, and against their own promises."""

import json
import math
import re
import resource
import struct

import pytest

from support.client import ReplyError
from support.paths import shared_data
from support.resp import as_dict, encode

NO_MEMORY = "ERR Insufficient memory to create filter"
LAYER = dict(
    bytes=8, bits=64, items=1, rate=0.01, bits_per_item=9.6, probes=7, capacity=5, exponent=0
)


def items(first, end):
    return [f"item:{number}" for number in range(first, end)]


def dump(client, key):
    chunks = [client("BF.SCANDUMP", key, 0)]
    while (chunk := client("BF.SCANDUMP", key, chunks[-1][0]))[0] != 0:
        chunks.append(chunk)
    return chunks


def header(layers=1, count=None, total=None, options=5, expansion=2, **changes):
    layer = LAYER | changes
    total = layer["items"] * layers % 2**64 if total is None else total
    chain = struct.pack("<QIII", total, layers if count is None else count, options, expansion)
    return chain + struct.pack("<QQQddIQB", *layer.values()) * layers


def test_replies_are_those_recorded_from_redisbloom(server, protocol):
    client = server.connect(protocol)
    for line in shared_data("bloom/replies.jsonl").read_text().splitlines():
        recorded = json.loads(line)
        words = recorded["command"]
        client.send_raw(encode(words) + encode(["ECHO", "end"]))
        reply = client.read_raw_until(b"$3\r\nend\r\n")[:-9].decode("latin-1")
        expected = recorded[f"resp{protocol}"]
        if words[0] == "DUMP":
            # The version and the checksum come before the final CRLF.
            reply, expected = reply[:-12], expected[:-12]
        # The size is each implementation's own use of memory.
        size = r":\d+" if words[-1] == "SIZE" else r"(?<=Size\r\n):\d+"
        assert re.sub(size, ":N", reply) == re.sub(size, ":N", expected), words


@pytest.mark.parametrize("name", ["grown", "fixed"])
def test_false_positives_are_exactly_redisblooms(client, name):
    recorded = json.loads(shared_data("bloom/filters.json").read_text())[name]
    client("BF.RESERVE", "fixed", 0.01, 1000, "NONSCALING")
    client("BF.MADD", name, *items(0, 1000))

    absent = items(1000, 6000)
    found = client("BF.MEXISTS", name, *absent)
    assert [item for item, seen in zip(absent, found) if seen] == recorded["false_positives"]
    info = as_dict(client("BF.INFO", name))
    for label, value in as_dict(recorded["info"]).items():
        assert label == "Size" or (info[label] or None) == value


@pytest.mark.parametrize("rate", [0.1, 0.01, 0.001])
@pytest.mark.parametrize("options", [[20_000, "NONSCALING"], [2500], [5000, "EXPANSION", 1]])
def test_false_positives_keep_to_the_rate_asked_for(client, rate, options):
    client("BF.RESERVE", "f", rate, *options)
    client("BF.MADD", "f", *items(0, 20_000))
    assert all(client("BF.MEXISTS", "f", *items(0, 20_000)))

    expected = rate * 100_000
    wrong = sum(client("BF.MEXISTS", "f", *items(20_000, 120_000)))
    assert expected / 2 < wrong < expected + 4 * math.sqrt(expected)


def test_a_dumped_filter_loads_and_goes_on_growing(client):
    client("BF.MADD", "old", *items(0, 1000))
    for cursor, chunk in dump(client, "old"):
        client("BF.LOADCHUNK", "new", cursor, chunk)
    assert all(client("BF.MEXISTS", "new", *items(0, 1000)))

    for key in "old", "new":
        client("BF.MADD", key, *items(1000, 3000))
    assert client("BF.INFO", "new", "FILTERS") == [5]
    assert dump(client, "new") == dump(client, "old")


def test_a_large_layer_comes_in_chunks(client):
    client("BF.INSERT", "old", "CAPACITY", 13_000_000, "ITEMS", *items(0, 1000))
    chunks = dump(client, "old")
    assert [len(chunk) for _, chunk in chunks[:2]] == [73, 16 << 20]
    for cursor, chunk in chunks:
        client("BF.LOADCHUNK", "new", cursor, chunk)
    assert all(client("BF.MEXISTS", "new", *items(0, 1000)))


def test_the_header_that_the_next_test_spoils_is_sound(client):
    client("BF.LOADCHUNK", "f", 1, header(layers=2))
    assert client("BF.CARD", "f") == 2


BAD_HEADERS = {
    "empty": b"",
    "cut short": header()[:-1],
    "too long": header() + b"\0",
    "no layers": header(layers=0),
    "missing layers": header(count=2**32 - 1),
    "too many layers": header(layers=1076),
    "wrong total": header(total=2),
    "32-bit hashes": header(options=1),
    "unknown option": header(options=21),
    "scaling by zero": header(expansion=0),
    "no bits": header(bytes=0, bits=0),
    "more bits than bytes": header(bits=2**20),
    "a part of a byte": header(bits=65),
    "sizes that wrap": header(layers=16, bytes=2**60, bits=2**63),
    "counts that wrap": header(layers=2, items=2**63),
    "no probes": header(probes=0),
    "endless probes": header(probes=2**32 - 1),
    "no capacity": header(capacity=0),
    "endless capacity": header(capacity=2**64 - 1),
    "exponent": header(exponent=63),
    **{f"rate {rate}": header(rate=rate) for rate in (0, 1, -1, math.nan, math.inf)},
}


def test_a_bad_header_is_refused(client):
    for name, data in BAD_HEADERS.items():
        assert client.call("BF.LOADCHUNK", "f", 1, data) == "ERR received bad data", name
    assert client("DBSIZE") == 0


def test_a_filter_larger_than_the_memory_is_refused(client):
    assert client.call("BF.LOADCHUNK", "f", 1, header(bytes=2**44, bits=2**47)) == NO_MEMORY
    assert client("DBSIZE") == 0


@pytest.mark.needs_release_build
def test_a_filter_that_the_system_will_not_map_is_refused(start_server):
    def limit_address_space():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    client = start_server(preexec_fn=limit_address_space).connect()
    assert client.call("BF.RESERVE", "f", 0.01, 2**30) == NO_MEMORY


def test_filters_that_are_still_empty_count_against_the_memory(start_server):
    client = start_server("--save", "").connect()
    # Each is about 1.5 GB of pages that are never touched.
    with pytest.raises(ReplyError, match=NO_MEMORY):
        for key in range(4000):
            client("BF.RESERVE", key, 0.01, 2**30)


@pytest.mark.parametrize(
    "last_layer, error",
    [
        (dict(capacity=2**42, items=2**42), "ERR Insufficient memory to grow filter"),
        (dict(capacity=2**48, items=2**48), "ERR problem inserting into filter"),
        (dict(items=5, rate=5e-324), "ERR problem inserting into filter"),
    ],
)
def test_a_filter_that_cannot_grow_stays_as_it_is(client, last_layer, error):
    client("BF.LOADCHUNK", "f", 1, header(**last_layer))
    before = dump(client, "f")
    assert client.call("BF.ADD", "f", "a") == error
    assert dump(client, "f") == before
