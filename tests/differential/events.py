"""Listens to every notification, and folds the messages of one event into a few words."""

import io
import itertools

from differential import notation
from support.client import Client
from support.resp import Push, read_value

EVERY_FLAG = {"keybell": "KEAnmocSTIV", "redis": "KEAnmocSTIV", "valkey": "KEAnm"}


class Listener:
    def __init__(self, address, protocol):
        self._client = Client(address, protocol)
        self._client("PSUBSCRIBE", "__*__:*")
        self._frame = list if protocol == 2 else Push
        self._pong = b"$13\r\nevent-barrier\r\n"
        if protocol == 2:
            self._pong = b"*2\r\n$4\r\npong\r\n" + self._pong

    def collect(self):
        """The bytes of all messages since the last call. The reply to a PING comes after them."""
        self._client.send("PING", "event-barrier")
        return self._client.read_raw_until(self._pong).removesuffix(self._pong)

    def events(self, data):
        """Collected bytes as events, each a list of tokens such as ["hset", "h", "f1"]."""
        stream, messages = io.BytesIO(data), []
        while stream.tell() < len(data):
            message = read_value(stream)
            assert type(message) is self._frame and message[0] == b"pmessage", message
            messages.append(tuple(message[2:]))
        return list(_fold(messages))

    def hang_up(self):
        self._client.hang_up()


def as_tokens(events):
    separated = [[",", *event] for event in events]
    return [token for event in notation.abridge(separated) for token in event][1:]


def _fold(messages):
    """Only messages that are exactly those of an event are folded. Others are shown raw."""
    at = 0
    while at < len(messages):
        for database, key, name, fields in _readings(messages[at : at + 3]):
            expected = _messages_of(database, key, name, fields)
            if messages[at : at + len(expected)] == expected:
                label = name.decode() + ("" if database == b"0" else "@" + database.decode())
                words = notation.abridge([[notation.word(field)] for field in fields])
                yield [label, notation.word(key), *itertools.chain(*words)]
                at += len(expected)
                break
        else:
            yield ["raw", *map(notation.brief, messages[at])]
            at += 1


def _readings(messages):
    """The events that could start with these messages, the one with fields first."""
    channel, name = messages[0]
    if not channel.startswith(b"__keyspace@"):
        return
    database, _, key = channel.removeprefix(b"__keyspace@").partition(b"__:")
    if len(messages) == 3 and messages[2][0].startswith(b"__subkeyspace@"):
        yield database, key, name, _fields(messages[2][1].partition(b"|")[2])
    yield database, key, name, []


def _fields(listing):
    fields = []
    while True:
        size, _, listing = listing.partition(b":")
        if not size.isdigit():
            return fields
        fields.append(listing[: int(size)])
        listing = listing[int(size) + 1 :]


def _messages_of(database, key, name, fields):
    def channel(kind, subject):
        return b"__%b@%b__:%b" % (kind, database, subject)

    messages = [(channel(b"keyspace", key), name), (channel(b"keyevent", name), key)]
    if not fields:
        return messages
    listing = b",".join(b"%d:%b" % (len(field), field) for field in fields)
    messages.append((channel(b"subkeyspace", key), name + b"|" + listing))
    messages.append((channel(b"subkeyevent", name), b"%d:%b|%b" % (len(key), key, listing)))
    if b"\n" not in key:
        messages += [(channel(b"subkeyspaceitem", key + b"\n" + field), name) for field in fields]
    return messages + [(channel(b"subkeyspaceevent", name + b"|" + key), listing)]
