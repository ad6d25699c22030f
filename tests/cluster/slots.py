"""Hash slots, worked out without the server."""

import binascii
import itertools

from support.resp import to_bytes

SLOT_COUNT = 16384


def slot_of(key):
    key = to_bytes(key)
    tag, closed, _ = key.partition(b"{")[2].partition(b"}")
    return binascii.crc_hqx(tag if tag and closed else key, 0) % SLOT_COUNT


def name_in(slots, stem="k"):
    """The first of stem.0, stem.1 and so on that belongs to one of the slots."""
    names = (f"{stem}.{number}" for number in itertools.count())
    return next(name for name in names if slot_of(name) in slots)


def parse_slots(text):
    """A set, from such text as "0-99,105"."""
    ranges = [part.split("-") for part in text.split(",") if part]
    return {slot for ends in ranges for slot in range(int(ends[0]), int(ends[-1]) + 1)}
