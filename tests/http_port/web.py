"""A client of http-port."""

import base64
import contextlib
import http.client
import json
import re
import socket
import time
from typing import NamedTuple

from support.waiting import PATIENCE


class Answer(NamedTuple):
    status: int
    headers: dict
    text: str


class Event(NamedTuple):
    name: str
    id: str
    data: dict


def basic(name, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()}


def record_of(event):
    """The bytes of a record's names and values, by the rules of docs/http.md."""

    def name_of(name):
        return base64.b64decode(name[7:]) if name.startswith("base64:") else name.encode()

    def value_of(value):
        return base64.b64decode(value["base64"]) if isinstance(value, dict) else value.encode()

    assert event.name == "message"
    return [word for name, value in event.data.items() for word in (name_of(name), value_of(value))]


class Events:
    def __init__(self, response):
        self.response = response

    def __iter__(self):
        return self

    def __next__(self):
        fields = {}
        deadline = time.monotonic() + PATIENCE
        for line in self.response:
            assert time.monotonic() < deadline, "only heartbeats came"
            if line == b"\n" and "data" in fields:
                name = fields.get("event", "message")
                return Event(name, fields.get("id"), json.loads(fields["data"]))
            name, _, value = line.decode()[:-1].partition(": ")
            fields[name] = value
        raise StopIteration


class Web:
    """`server` is the Keybell, and `client` a connection to its Redis port."""

    def __init__(self, server, port):
        self.server, self.port = server, port
        self.client = server.connect()
        self.opened = contextlib.ExitStack()

    def connect(self, tls=None):
        kind = http.client.HTTPSConnection if tls else http.client.HTTPConnection
        made = kind("127.0.0.1", self.port, timeout=PATIENCE, **({"context": tls} if tls else {}))
        return self.opened.enter_context(contextlib.closing(made))

    def open(self, path, headers=None, method="GET", tls=None):
        connection = self.connect(tls)
        connection.request(method, path, headers=headers or {})
        return self.opened.enter_context(connection.getresponse())

    def get(self, path, headers=None, **options):
        """Of an event stream, only the head."""
        with self.open(path, {"Connection": "close"} | (headers or {}), **options) as response:
            text = "" if response.chunked else response.read().decode()
            return Answer(response.status, dict(response.headers), text)

    def events(self, path, headers=None, **options):
        response = self.open(path, headers, **options)
        assert response.status == 200, response.read()
        return Events(response)

    def follow(self, path, headers=None, **options):
        """A feed's events after `start`."""
        events = self.events(path, headers, **options)
        assert next(events).name == "start"
        return events

    def raw(self, data=b""):
        link = self.opened.enter_context(socket.create_connection(("127.0.0.1", self.port)))
        link.settimeout(PATIENCE)
        link.sendall(data)
        return link

    def metrics(self, headers=None):
        """The samples, by name and labels."""
        lines = re.findall(r"^keybell_(.*) (\S+)$", self.get("/metrics", headers).text, re.M)
        assert len(dict(lines)) == len(lines)
        return {name: float(value) for name, value in lines}


def read_to_end(link):
    return link.makefile("rb").read()
