"""Subscribers that can tell when they have heard everything."""

import itertools

from support.waiting import wait_until

EXPIRED = "__keyevent@0__:expired"
NOTIFYING = ["--notify-keyspace-events", "Ex"]
_marks = itertools.count()


class Subscriber:
    """With `linked=False`, it does not wait for its node's links to the others."""

    def __init__(self, node, *channels, patterns=(), protocol=2, linked=True):
        self.client = node.connect()
        if node.login:
            self.client("AUTH", *node.login)
        self.client("HELLO", protocol)
        self.ask("SUBSCRIBE", "mark", *channels)
        if patterns:
            self.ask("PSUBSCRIBE", *patterns)
        if linked:
            await_links(node)

    def ask(self, command, *names):
        self.client.send(command, *names)
        for name in names:
            assert self.client.read()[:2] == [command.lower().encode(), name.encode()]

    def heard(self, *primaries):
        """The payloads so far. A mark from each primary comes behind all that it sent earlier."""
        mark = f"mark-{next(_marks)}"
        for primary in primaries:
            primary("PUBLISH", "mark", mark)
        payloads, marks = [], 0
        while marks < len(primaries):
            *_, channel, payload = self.client.read()
            if channel == b"mark":
                marks += payload.decode() == mark
            else:
                payloads.append(payload.decode())
        return payloads


def figure(node, name):
    return int(node.info("cluster")[f"cluster_{name}"])


def await_figure(node, name, value):
    wait_until(lambda: figure(node, name) == value, f"{name} to be {value} on {node}")


def await_links(*nodes):
    """A node's first subscription is confirmed after a second, even if its links take longer."""
    for node in nodes:
        await_figure(node, "message_links_down", 0)


def await_expiry(*primaries):
    for node in primaries:
        wait_until(lambda: node("DBSIZE") == 0, f"the keys of {node} to expire")
