"""A flash sale: many buyers at once, and never a ticket more than there is.

Each buyer watches the stock, reads it, and then takes its tickets in a transaction. If another
buyer has changed the stock in between, EXEC runs nothing and this one starts again.

Start a server with ./dev run, then: python3 examples/flash_sale.py [redis://localhost:6379]
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import redis

STOCK = "flash-sale:stock"
ORDERS = "flash-sale:orders"
TICKETS = 100
BUYERS = 200


def buy(keybell: redis.Redis, buyer: str, tickets: int) -> bool:
    with keybell.pipeline() as transaction:
        while True:
            transaction.watch(STOCK)
            if int(transaction.get(STOCK)) < tickets:
                return False
            transaction.multi()
            transaction.decrby(STOCK, tickets)
            transaction.rpush(ORDERS, f"{buyer} {tickets}")
            try:
                transaction.execute()
            except redis.WatchError:
                continue
            return True


def main(url: str = "redis://localhost:6379") -> None:
    keybell = redis.Redis.from_url(url)
    keybell.delete(ORDERS)
    keybell.set(STOCK, TICKETS)

    with ThreadPoolExecutor(max_workers=16) as crowd:
        served = sum(crowd.map(lambda n: buy(keybell, f"buyer{n}", 1 + n % 3), range(BUYERS)))

    print(f"{served} of {BUYERS} buyers served, {int(keybell.get(STOCK))} tickets left")


if __name__ == "__main__":
    main(*sys.argv[1:])
