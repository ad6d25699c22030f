import subprocess
import sys

from support.paths import ROOT


def test_all_is_sold_and_nothing_twice(server, client):
    words = [sys.executable, ROOT / "examples/flash_sale.py", f"redis://127.0.0.1:{server.port}"]
    output = subprocess.check_output(words, text=True, timeout=120)

    orders = [order.split() for order in client("LRANGE", "flash-sale:orders", 0, -1)]
    assert sum(int(tickets) for _, tickets in orders) == 100
    assert len({buyer for buyer, _ in orders}) == len(orders)
    assert client("GET", "flash-sale:stock") == b"0"
    assert output == f"{len(orders)} of 200 buyers served, 0 tickets left\n"
