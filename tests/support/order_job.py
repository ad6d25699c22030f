"""The order job: a shop, and workers that cancel its unpaid orders, while things get killed.

The workers are processes that run examples/order_timeouts.py. Nothing here knows how the server is
found or what befalls it: a test gives a way to connect, and the mishaps.
"""

import importlib.util
import json
import multiprocessing
import random
import time
from concurrent.futures import ThreadPoolExecutor

import redis

from support.paths import ROOT
from support.waiting import PATIENCE, wait_until


def load_example(name):
    spec = importlib.util.spec_from_file_location(name, ROOT / "examples" / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


example = load_example("order_timeouts")

ORDERS = 10_000
WAVES = 40
WORKERS = 3
# What a client sees of a server that is down, loading, or no longer the primary.
_OUTAGE = (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError)
# Short enough for workers also to take records from live ones, which tests the guard.
ABANDONED_AFTER_MS = 100
_LONG_WAIT = 6 * PATIENCE


def _work(connect, name):
    keybell = connect()
    while multiprocessing.parent_process().is_alive():
        try:
            example.work(keybell, name, ABANDONED_AFTER_MS)
        except _OUTAGE:
            time.sleep(0.02)


def despite_outages(action):
    def attempt():
        try:
            return [action()]
        except _OUTAGE:
            return None

    return wait_until(attempt, "the server to return", _LONG_WAIT)[0]


class Shop:
    """Places and pays orders. Each step can be repeated if its reply was lost."""

    def __init__(self, keybell, seed):
        self._keybell = keybell
        self._random = random.Random(seed)
        self.orders = {}  # key: (value, deadline)
        self.paid = set()

    def run_wave(self, is_last):
        """Some payments race their deadlines. Later waves make up for those that lose."""
        first = len(self.orders)
        keys = [self._key(number) for number in range(first, first + ORDERS // WAVES)]
        payers = self._random.sample(keys, (first + len(keys)) // 4 - len(self.paid))
        racing = [] if is_last else payers[:30]
        now = int(time.time() * 1000)
        for key in keys:
            lifetime = self._random.randint(1, 100 if key in racing else 2000)
            if key in payers and key not in racing:
                lifetime = 3_600_000
            order = {"customer": f"{self._random.getrandbits(32):x}", "tickets": lifetime % 7 + 1}
            self.orders[key] = (json.dumps(order), now + lifetime)
        despite_outages(lambda: self._place(keys))
        time.sleep(self._random.uniform(0, 0.05))
        despite_outages(lambda: self._pay(payers))

    def _key(self, number):
        return f"order:{number}"

    def _place(self, keys):
        marker = f"placed:{keys[0]}"

        def unless_done(transaction):
            if transaction.exists(marker):
                return
            transaction.multi()
            transaction.set(marker, "")
            for key in keys:
                value, deadline = self.orders[key]
                transaction.set(key, value, pxat=deadline)

        self._keybell.transaction(unless_done, marker)

    def _pay(self, keys):
        """A receipt exists just if a DEL answered 1, so it stands in for a lost answer."""
        transaction = self._keybell.pipeline()
        for key in keys:
            receipt = f"receipt:{key}"
            transaction.copy(key, receipt).persist(receipt).delete(key).exists(receipt)
        replies = transaction.execute()
        assert replies[0::4] == replies[2::4]
        self.paid.update(key for key, has_receipt in zip(keys, replies[3::4]) if has_receipt)


class ConfirmingShop(Shop):
    """Repeats a step until WAIT has counted so many replicas, and never after that.

    So an order that was confirmed and then lost would be missing at the end.
    """

    def __init__(self, keybell, seed, replicas, before_wave=lambda number: None):
        super().__init__(keybell, seed)
        self._replicas = replicas
        self._before_wave = before_wave
        self._waves = 0

    def run_wave(self, is_last):
        self._before_wave(self._waves)
        self._waves += 1
        super().run_wave(is_last)

    def _place(self, keys):
        super()._place(keys)
        self._confirm([f"placed:{keys[0]}"], 1)

    def _pay(self, keys):
        self.paid.difference_update(keys)
        super()._pay(keys)
        self._confirm([f"receipt:{key}" for key in keys], len(self.paid.intersection(keys)))

    def _confirm(self, traces, count):
        """Looks for the step's traces on WAIT's own connection, which may be to a new primary."""
        questions = self._keybell.pipeline(transaction=False)
        questions.exists(*traces).wait(self._replicas, 200)
        if questions.execute(raise_on_error=False) != [count, self._replicas]:
            raise redis.TimeoutError("not confirmed")


class OrderJob:
    """`connect` returns a redis-py client that decodes replies. It is pickled for the workers."""

    _work = staticmethod(_work)
    _create_feed = staticmethod(example.create_feed)

    def __init__(self, connect, seed):
        self._connect = connect
        self._keybell = connect()
        self._random = random.Random(seed)
        self._shop = Shop(connect(), seed)
        self._workers = []

    def __enter__(self):
        self._create_feed(self._keybell)
        for _ in range(WORKERS):
            self._start_worker()
        return self

    def __exit__(self, *_):
        for worker in self._workers:
            worker.kill()
            worker.join()

    def kill_a_worker(self):
        """Its successor has another name, so what it held must be claimed."""
        self._check_workers()
        victim = self._workers.pop(self._random.randrange(WORKERS))
        victim.kill()
        victim.join()
        self._start_worker()

    def run(self, mishaps, in_order=False):
        """Calls each of `mishaps` at a random moment of a wave, then lets the workers finish."""
        waves = self._random.sample(range(1, WAVES), len(mishaps))
        schedule = dict(zip(sorted(waves) if in_order else waves, mishaps))
        with ThreadPoolExecutor(1) as shop_thread:
            for number in range(WAVES):
                wave = shop_thread.submit(self._shop.run_wave, number == WAVES - 1)
                if number in schedule:
                    time.sleep(self._random.uniform(0, 0.06))
                    schedule[number]()
                wave.result()
        wait_until(lambda: despite_outages(self._is_done), "the last cancellation", _LONG_WAIT)

    def check(self):
        keybell = self._keybell
        assert keybell.exists(*self._shop.orders) == 0
        self._check_outcome(
            [keybell.xrange(example.FEED)],
            keybell.lrange(example.OUTBOX, 0, -1),
            int(keybell.get(example.STOCK)),
        )

    def _check_outcome(self, streams, outbox, stock):
        orders, paid = self._shop.orders, self._shop.paid
        assert (len(orders), len(paid)) == (ORDERS, ORDERS // 4)
        unpaid = {key: order for key, order in orders.items() if key not in paid}

        for stream in streams:
            numbers = [int(record.pop("seq")) for _, record in stream]
            assert numbers == list(range(1, len(stream) + 1))
        records = [record for stream in streams for _, record in stream]
        assert {record.pop("key"): record for record in records} == {
            key: {"event": "expired", "type": "string", "deadline": str(deadline), "old": value}
            for key, (value, deadline) in unpaid.items()
        }
        assert len(records) == len(unpaid)

        cancelled = {key: json.loads(value) for key, (value, _) in unpaid.items()}
        assert sorted(outbox) == sorted(
            f"{order['customer']}: {key} was cancelled" for key, order in cancelled.items()
        )
        assert stock == sum(order["tickets"] for order in cancelled.values())

    def _start_worker(self):
        name = f"worker-{self._random.getrandbits(32):x}"
        worker = multiprocessing.get_context("spawn").Process(
            target=self._work, args=(self._connect, name)
        )
        worker.start()
        self._workers.append(worker)

    def _check_workers(self):
        assert [worker.exitcode for worker in self._workers] == [None] * WORKERS

    def _is_done(self):
        self._check_workers()
        # This names no order, since a command that did would expire it for the server.
        state = self._keybell.pipeline().xlen(example.FEED).xinfo_groups(example.FEED)
        length, (group,) = state.execute()
        unpaid = len(self._shop.orders) - len(self._shop.paid)
        return length >= unpaid and group["lag"] == group["pending"] == 0
