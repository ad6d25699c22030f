"""Write-behind: applications change balances in Keybell, and this copies each change to SQLite.

A batch of records is one SQLite transaction, and is acknowledged after it. A crash between the two
delivers the batch again, so the ledger's last `seq` tells which records it already has.

Start a server with ./dev run, then: python3 examples/write_behind.py FILE [redis://localhost:6379]
While it runs, try: redis-cli INCRBY balance:ann 5
"""

import sqlite3
import sys

import redis

FEED = "balance-changes"
GROUP = "sqlite"
DEFINITION = f"MATCH balance:* EVENT set EVENT incrby EVENT del VALUES NEW GROUP {GROUP}"
SCHEMA = """
    CREATE TABLE IF NOT EXISTS balances (key TEXT PRIMARY KEY, amount INTEGER);
    CREATE TABLE IF NOT EXISTS ledger (seq INTEGER PRIMARY KEY, event TEXT, key TEXT, amount);
"""


def store(database: sqlite3.Connection, records: list[dict[str, str]]) -> None:
    with database:
        (stored,) = database.execute("SELECT coalesce(max(seq), 0) FROM ledger").fetchone()
        for record in records:
            seq, event, key = int(record["seq"]), record["event"], record.get("key")
            if seq <= stored:
                continue
            amount = record.get("value")
            database.execute("INSERT INTO ledger VALUES (?, ?, ?, ?)", (seq, event, key, amount))
            if event == "flushdb":
                database.execute("DELETE FROM balances")
            elif event == "del":
                database.execute("DELETE FROM balances WHERE key = ?", (key,))
            else:
                database.execute("REPLACE INTO balances VALUES (?, ?)", (key, amount))


def main(path: str, url: str = "redis://localhost:6379") -> None:
    database = sqlite3.connect(path)
    database.executescript(SCHEMA)
    keybell = redis.Redis.from_url(url, decode_responses=True)
    keybell.execute_command("FEED.CREATE", FEED, *DEFINITION.split())

    # One consumer keeps the order. "0" gives what its last run did not acknowledge, ">" the rest.
    place = "0"
    while True:
        [(_, batch)] = keybell.xreadgroup(GROUP, "writer", {FEED: place}, count=500, block=0)
        if not batch:
            place = ">"
            continue
        store(database, [record for _, record in batch])
        keybell.xack(FEED, GROUP, *(record_id for record_id, _ in batch))


if __name__ == "__main__":
    main(*sys.argv[1:])
