"""Write-behind: applications change balances in Keybell, and this copies each change to SQLite.

A batch of records is one SQLite transaction, and is acknowledged after it. A crash between the two
delivers the batch again, so the ledger keeps the ID of each record that it has. If the server goes
away, this ends with an error, and its next run goes on where it was.

Start a server with ./dev run, then: python3 examples/write_behind.py FILE [redis://localhost:6379]
While it runs, try: redis-cli INCRBY balance:ann 5
"""

import sqlite3
import sys

import redis

FEED = "balance-changes"
GROUP = "sqlite"
DEFINITION = f"MATCH balance:* VALUES NEW GROUP {GROUP}"
REMOVALS = {"del", "expired", "evicted", "rename_from", "move_from"}
SCHEMA = """
    CREATE TABLE IF NOT EXISTS balances (key TEXT PRIMARY KEY, amount INTEGER);
    CREATE TABLE IF NOT EXISTS ledger (id TEXT PRIMARY KEY, event TEXT, key TEXT, amount);
"""


def store(database: sqlite3.Connection, batch: list[tuple[str, dict[str, str]]]) -> None:
    with database:
        for record_id, record in batch:
            event, key, amount = record["event"], record.get("key"), record.get("value")
            row = (record_id, event, key, amount)
            entered = database.execute("INSERT OR IGNORE INTO ledger VALUES (?, ?, ?, ?)", row)
            if entered.rowcount == 0:
                continue
            if event == "flushdb":
                database.execute("DELETE FROM balances")
            elif event in REMOVALS:
                database.execute("DELETE FROM balances WHERE key = ?", (key,))
            elif amount is not None:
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
        store(database, batch)
        keybell.xack(FEED, GROUP, *(record_id for record_id, _ in batch))


if __name__ == "__main__":
    main(*sys.argv[1:])
