"""A process that is killed at any moment loses nothing that it acknowledged."""

import contextlib
import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from persistence.folders import run_all
from support.client import Client
from support.waiting import wait_until

WRITERS = 3
BALLAST = 3000
KILLS = 8


class Writer:
    """Appends 0, 1, 2, ... to a list, the odd ones in a transaction that also counts them."""

    def __init__(self, name):
        self.list, self.before, self.after = (f"{name}:{key}" for key in ("list", "a", "b"))
        self.acknowledged = self.sent = 0

    def commands(self, number):
        push = ["RPUSH", self.list, number]
        if number % 2 == 0:
            return [push]
        return [["MULTI"], ["INCR", self.before], push, ["INCR", self.after], ["EXEC"]]

    def write_until_killed(self, client):
        with client, contextlib.suppress(ConnectionError, EOFError):
            for number in itertools.count(self.acknowledged):
                self.sent = number + 1
                run_all(client, self.commands(number))
                self.acknowledged = number + 1

    def check(self, client):
        stored = [int(number) for number in client("LRANGE", self.list, 0, -1)]
        assert self.acknowledged <= len(stored) <= self.sent
        assert stored == list(range(len(stored)))
        counts = [int(count or 0) for count in client("MGET", self.before, self.after)]
        assert counts == [len(stored) // 2] * 2
        self.acknowledged = self.sent = len(stored)


def save_until_killed(client):
    with client, contextlib.suppress(ConnectionError, EOFError):
        for command in itertools.cycle(["BGSAVE", "BGREWRITEAOF"]):
            assert "Background" in client.call(command)


@pytest.mark.parametrize("sync", ["auto", "always", "no"])
def test_no_acknowledged_write_is_missing(start, sync):
    draw = random.Random(sync)
    server = start("--appendfsync", sync)
    ballast = {f"ballast:{number}": draw.randbytes(200) for number in range(BALLAST)}
    server.connect()("MSET", *itertools.chain(*ballast.items()))
    writers = [Writer(name) for name in range(WRITERS)]

    for kill in range(KILLS):
        goal = sum(writer.acknowledged for writer in writers) + draw.randrange(1, 300)
        watcher = server.connect()
        with ThreadPoolExecutor(WRITERS + 1) as threads:
            jobs = [save_until_killed, *(writer.write_until_killed for writer in writers)]
            running = [threads.submit(job, Client(server.address)) for job in jobs]
            try:
                wait_until(lambda: sum(writer.acknowledged for writer in writers) >= goal)
                if kill % 2:
                    wait_until(lambda: int(watcher.info("persistence")["aof_rewrites"]) >= 2)
            finally:
                server.kill()
        for job in running:
            job.result()

        server.start()
        client = server.connect()
        for writer in writers:
            writer.check(client)
        assert client("MGET", *ballast) == list(ballast.values())
