"""What writers were told and what readers have seen outlasts kill -9."""

import contextlib
import random
import time
from concurrent.futures import ThreadPoolExecutor

from support.client import Client
from support.feeds import records, whole_feed
from support.resp import as_dict
from support.waiting import wait_until


def repeat_until_killed(address, step):
    with contextlib.suppress(EOFError, ConnectionError), Client(address) as client:
        while True:
            step(client)


class Clients:
    """A writer, a reader and a worker, who remember what the server has told them."""

    def __init__(self):
        self.count = 0
        self.read = []
        self.delivered = {}
        self.acknowledged = set()

    def write(self, client):
        move = [["MULTI"], ["INCR", "up"], ["DECR", "down"], ["EXEC"]]
        self.count = client.pipeline(move * 10)[-1][0]

    def follow(self, client):
        place = self.read[-1][0] if self.read else 0
        [(_, batch)] = client("XREAD", "BLOCK", 0, "STREAMS", "changes", place)
        self.read += [(record_id, as_dict(words)) for record_id, words in batch]

    def work(self, client):
        """Leaves the first record of each batch pending."""
        [(_, batch)] = client(*"XREADGROUP GROUP g w BLOCK 0 STREAMS changes >".split())
        for record_id, words in batch:
            assert record_id not in self.delivered
            self.delivered[record_id] = as_dict(words)
        if ids := [record_id for record_id, _ in batch[1:]]:
            assert client("XACK", "changes", "g", *ids) == len(ids)
            self.acknowledged.update(ids)


def test_data_records_and_readers_agree_after_each_kill(server, client):
    client("FEED.CREATE", "changes", "VALUES", "NEW", "GROUP", "g")
    draw, clients = random.Random(1), Clients()
    for _ in range(6):
        with ThreadPoolExecutor(3) as pool:
            steps = (clients.write, clients.follow, clients.work)
            goals = len(clients.read) + 100, len(clients.acknowledged) + 50
            running = [pool.submit(repeat_until_killed, server.address, step) for step in steps]
            try:
                wait_until(
                    lambda: any(each.done() for each in running)
                    or (len(clients.read) > goals[0] and len(clients.acknowledged) > goals[1])
                )
                if draw.random() < 0.5:
                    client.call("BGREWRITEAOF")
                time.sleep(draw.uniform(0, 0.03))
            finally:
                server.kill()
        for each in running:
            each.result()

        server.start()
        client = server.connect()
        count = int(client("GET", "up"))
        assert count == -int(client("GET", "down")) >= clients.count
        assert [(each[b"key"], int(each[b"value"])) for each in whole_feed(client, "changes")] == [
            change for n in range(1, count + 1) for change in ((b"up", n), (b"down", -n))
        ]
        present = records(client, "changes")
        assert present[: len(clients.read)] == clients.read
        stored = dict(present)
        assert all(stored[each] == fields for each, fields in clients.delivered.items())
        pending = {entry[0] for entry in client("XPENDING", "changes", "g", "-", "+", 10**6)}
        assert pending and not pending & clients.acknowledged


def test_deadlines_that_pass_while_it_is_down_are_recorded_once(server, client):
    client("FEED.CREATE", "late", "EVENT", "expired", "EVENT", "hexpired", "VALUES", "OLD")
    deadline = int(time.time() * 1000) + 700
    client("SET", "order", "2 tickets", "PXAT", deadline)
    client("HSET", "cart", "held", 1, "kept", 2)
    client("HPEXPIREAT", "cart", deadline + 1, "FIELDS", 1, "held")
    server.kill()
    wait_until(lambda: time.time() * 1000 > deadline + 2)

    for _ in range(2):
        server.start()
        client = server.connect()
        wait_until(lambda: client("XLEN", "late") >= 2)
        assert [b" ".join(record.values()) for record in whole_feed(client, "late")] == [
            b"1 expired order string %d 2 tickets" % deadline,
            b"2 hexpired cart hash %d 1" % (deadline + 1),
        ]
        server.kill()
