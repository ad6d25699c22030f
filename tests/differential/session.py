"""Plays the steps of a case on an emptied server, with a listener for its events."""

import collections
import contextlib
import re
import time

from differential import events, notation
from differential.answers import Outcome
from differential.casefile import expand, numbered
from differential.rules import Normalizer, rules_for
from support.client import Client
from support.resp import Push, as_dict
from support.waiting import wait_until

_SUBSCRIPTION = re.compile(rb"[PS]?(UN)?SUBSCRIBE", re.IGNORECASE)
_BARRIER = b"reply-barrier"
_MOST_SCAN_CALLS = 100_000


class Connection(Client):
    def __init__(self, address, protocol):
        super().__init__(address, protocol)
        self.normalize = Normalizer()
        self.unanswered = collections.deque()


class Session:
    """On leaving, it closes its connections, undoes each CONFIG SET and removes new users."""

    def __init__(self, server, protocol):
        self._address, self._protocol = server.address, protocol
        self._connections = {}
        self._client_ids = {}
        self._old_settings = {}
        self._control = Client(server.address)
        self._control("FLUSHALL")
        self._control("CONFIG", "SET", "notify-keyspace-events", events.EVERY_FLAG[server.name])
        self.listener = events.Listener(server.address, protocol)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for connection in [*self._connections.values(), self.listener]:
            connection.hang_up()
        with contextlib.closing(self._control):
            for name, value in self._old_settings.items():
                if self._settings(name) != {name: value}:
                    self._control("CONFIG", "SET", name, value)
            for name in set(self._control("ACL", "USERS")) - {b"default"}:
                self._control("ACL", "DELUSER", name)
            self._control.hang_up()

    def connection(self, name="main"):
        if name not in self._connections:
            self._connections[name] = Connection(self._address, self._protocol)
        return self._connections[name]

    def play(self, case):
        """Yields the outcome of each step."""
        for step in case.steps:
            for name in re.findall(r"\{id:(\w+)\}", step.source):
                if name not in self._client_ids:
                    self._client_ids[name] = self.connection(name)("CLIENT", "ID")
        for step in case.steps:
            try:
                replies = getattr(self, "_" + step.action)(self.connection(step.connection), step)
            except EOFError:
                replies = [notation.Token("<closed>")]
                self._connections.pop(step.connection).close()
            yield Outcome(notation.render_all(replies), self._events(step.rules))

    def _events(self, rules):
        data = bytearray(self.listener.collect())

        def arrived(name, count):
            data.extend(self.listener.collect())
            names = [event[0].partition("@")[0] for event in self.listener.events(data)]
            return names.count(name) >= count

        for rule in rules:
            if match := re.fullmatch(r"await=([^:]+)(?::(\d+))?", rule):
                wait_until(lambda: arrived(match[1], int(match[2] or 1)), f"~{rule}")
        found = self.listener.events(data)
        if "events-unordered" in rules:
            found = sorted(event[:2] + sorted(event[2:]) for event in found)
        return events.as_tokens(found)

    def _arguments(self, written):
        words = expand(written, self._client_ids)
        if [word.upper() for word in words[:2]] == [b"CONFIG", b"SET"]:
            for name in words[2::2]:
                self._old_settings = self._settings(name) | self._old_settings
        return words

    def _settings(self, pattern):
        return as_dict(self._control("CONFIG", "GET", pattern))

    def _call(self, connection, step):
        words = self._arguments(step.words)
        replies = [connection.call(*words)]
        if _SUBSCRIPTION.fullmatch(words[0]) and isinstance(replies[0], list):
            replies += _read_to_barrier(connection)
            if "unordered" in step.rules:
                return _in_any_order(replies)
            return [connection.normalize(reply, words, step.rules) for reply in replies]
        while isinstance(replies[-1], Push):
            replies.append(connection.read())
        if "scan" in rules_for(words, step.rules):
            replies[-1] = _finish_scan(connection, words, replies[-1])
        return replies[:-1] + [connection.normalize(replies[-1], words, step.rules)]

    def _repeat(self, connection, step):
        first, last = map(int, step.words[0].split(".."))
        commands = [self._arguments(copy) for copy in numbered(step.words[1:], first, last)]
        replies = zip(connection.pipeline(commands), commands)
        return [connection.normalize(reply, words, step.rules) for reply, words in replies]

    def _send(self, connection, step):
        words = self._arguments(step.words)
        connection.send(*words)
        connection.unanswered.append(words)
        return []

    def _raw(self, connection, step):
        connection.send_raw(b"".join(self._arguments(step.words)))
        return [connection.normalize(connection.read(), [], step.rules)]

    def _block(self, connection, step):
        def blocked():
            return int(self._control.info("clients")["blocked_clients"])

        before = blocked()
        self._send(connection, step)
        wait_until(lambda: blocked() > before or connection.has_input(), "the client to block")
        if connection.has_input():
            return [_read_answer(connection, step)]
        return [notation.Token("<blocked>")]

    def _read(self, connection, step):
        count = int(step.words[0]) if step.words else 1
        return [_read_answer(connection, step) for _ in range(count)]

    def _pushes(self, connection, step):
        pushes = _read_to_barrier(connection)
        return sorted(pushes, key=repr) if "unordered" in step.rules else pushes

    def _close(self, _, step):
        self._connections.pop(step.connection).hang_up()
        return []

    def _sleep(self, _, step):
        time.sleep(int(step.words[0]) / 1000)
        return []


def _read_answer(connection, step):
    reply = connection.read()
    answers = connection.unanswered and not isinstance(reply, Push)
    words = connection.unanswered.popleft() if answers else []
    return connection.normalize(reply, words, step.rules)


def _read_to_barrier(connection):
    connection.send("PING", _BARRIER)
    replies = []
    while (reply := connection.read()) not in (_BARRIER, [b"pong", _BARRIER]):
        replies.append(reply)
    return replies


def _in_any_order(confirmations):
    """Sorts the channels of (un)subscribe confirmations, and leaves the counts in place."""
    channels = sorted((reply[1] for reply in confirmations), key=repr)
    for reply, channel in zip(confirmations, channels):
        reply[1] = channel
    return confirmations


def _finish_scan(connection, words, reply):
    if not isinstance(reply, list):
        return reply
    at = 1 if words[0].upper() == b"SCAN" else 2
    for _ in range(_MOST_SCAN_CALLS):
        if reply[0] == b"0":
            break
        reply[0], items = connection(*words[:at], reply[0], *words[at + 1 :])
        reply[1] += items
    return reply
