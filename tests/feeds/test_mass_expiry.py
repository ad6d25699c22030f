import re
import time

from persistence.folders import NO_SNAPSHOTS
from support.feeds import feed_info
from support.resp import encode
from support.waiting import PATIENCE, wait_until

CHUNK = 10_000
RECORD = re.compile(
    rb"seq\r\n\$\d+\r\n(\d+)\r\n\$5\r\nevent\r\n\$7\r\nexpired\r\n"
    rb"\$3\r\nkey\r\n\$\d+\r\nk(\d+)\r\n"
    rb"\$4\r\ntype\r\n\$6\r\nstring\r\n\$8\r\ndeadline\r\n\$13\r\n(\d+)\r\n"
    rb"\$3\r\nold\r\n\$\d+\r\nv\2\r\n"
)


def set_all_due_at_once(client, count):
    """Returns the deadlines that records may have: one, unless the machine was too slow.

    Keys that MSETEX sets after their deadline fall due at that moment.
    """
    client("FEED.CREATE", "due", "EVENT", "expired", "VALUES", "OLD", "GROUP", "workers")

    def set_keys(numbers, *deadline):
        for first in numbers[::CHUNK]:
            pairs = (word % n for n in range(first, first + CHUNK) for word in (b"k%d", b"v%d"))
            client("MSETEX", CHUNK, *pairs, *deadline)

    start = time.time()
    set_keys(range(count // 10), "EX", 3600)
    deadline = int((start + 14 * (time.time() - start)) * 1000)
    set_keys(range(count), "PXAT", deadline)
    return range(deadline, max(deadline, int(time.time() * 1000)) + 1)


def await_records(client, count):
    """Takes as long as it must, provided that records keep coming."""
    while (length := client("XLEN", "due")) < count:
        time.sleep(0.005)
        wait_until(lambda: client("XLEN", "due") > length, "another record", 10 * PATIENCE)


def check_one_record_each(client, count, due):
    """Reads raw bytes, since parsing a million replies would take most of a minute."""
    await_records(client, count)
    assert (client("DBSIZE"), feed_info(client, "due")["last-seq"]) == (1, count)
    read = ["XREADGROUP", "GROUP", "workers", "w", "NOACK", "COUNT", CHUNK, "STREAMS", "due", ">"]
    keys = []
    for first in range(1, count, CHUNK):
        client.send_raw(encode(read) + encode(["PING"]))
        seqs, numbers, deadlines = zip(*RECORD.findall(client.read_raw_until(b"+PONG\r\n")))
        assert list(map(int, seqs)) == list(range(first, first + CHUNK))
        assert all(int(deadline) in due for deadline in set(deadlines))
        keys += map(int, numbers)
    assert sorted(keys) == list(range(count))


def test_a_million_keys_due_at_once_get_one_record_each(start_server):
    client = start_server(*NO_SNAPSHOTS, "--auto-aof-rewrite-percentage", 0).connect()
    due = set_all_due_at_once(client, 1_000_000)
    check_one_record_each(client, 1_000_000, due)


def test_a_kill_amid_the_expiries_neither_loses_nor_repeats_one(server, client):
    due = set_all_due_at_once(client, 100_000)
    await_records(client, 1)
    server.kill()
    server.start()
    check_one_record_each(server.connect(), 100_000, due)
