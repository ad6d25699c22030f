"""The limits of RESTORE, which shares its reader with snapshots."""

import struct

import pytest

from support.cap import MB


def length(number):
    return b"\x81" + struct.pack(">Q", number)


def payload(body, version=11):
    """A checksum of zero is none."""
    return body + struct.pack("<HQ", version, 0)


@pytest.mark.limit("a string in a snapshot")
@pytest.mark.limit("a value that expands")
def test_a_payload_cannot_claim_what_it_does_not_bring(start):
    client = start().connect()
    assert "Bad data" in client.call("RESTORE", "k", 0, payload(b"\0" + length(2**32)))

    # In LZF: one byte, and then a million times the 264 before.
    packed = b"\0x" + b"\xe0\xff\0" * MB
    expanding = b"\0\xc3" + length(len(packed)) + length(1 + 264 * MB) + packed
    assert "expands beyond" in client.call("RESTORE", "k", 0, payload(expanding))


@pytest.mark.limit("a field's deadline in either")
def test_a_restored_deadline_is_lowered(start):
    client = start().connect()
    valkeys_hash = b"\x16\x01\x01f\x01v" + struct.pack("<q", 2**60)
    client("RESTORE", "k", 0, payload(valkeys_hash, version=80))
    assert client("HPEXPIRETIME", "k", "FIELDS", 1, "f") == [2**48 - 1]


@pytest.mark.limit("the `IDLETIME`")
def test_a_restored_idle_time_is_lowered(start):
    client = start().connect()
    client("RESTORE", "k", 0, payload(b"\0\x01v"), "IDLETIME", 2**62)
    assert round(client("OBJECT", "IDLETIME", "k") / (365 * 86400), 1) == 4
