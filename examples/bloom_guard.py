"""A Bloom filter keeps lookups of absent keys away from a database.

A cache cannot help with names that do not exist: each of them misses and reaches the database.
The filter knows every name that does exist, in less than two bytes each, and never denies one.

Start a server with ./dev run, then: python3 examples/bloom_guard.py [redis://localhost:6379]
"""

import sqlite3
import sys

import redis

FILTER = "bloom-guard:users"
USERS = 10_000
FALSE_POSITIVE_RATE = 0.01


class Users:
    def __init__(self, database: sqlite3.Connection, keybell: redis.Redis) -> None:
        self.database = database
        self.filter = keybell.bf()
        self.queries = 0

    def add(self, emails: dict[str, str]) -> None:
        # The filter comes first. If the insert then fails, that costs a needless query later;
        # a failure in the other order would hide a user.
        self.filter.madd(FILTER, *emails)
        with self.database:
            self.database.executemany("INSERT INTO users VALUES (?, ?)", emails.items())

    def email(self, name: str) -> str | None:
        if not self.filter.exists(FILTER, name):
            return None
        self.queries += 1
        row = self.database.execute("SELECT email FROM users WHERE name = ?", [name]).fetchone()
        return str(row[0]) if row else None


def main(url: str = "redis://localhost:6379") -> None:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE users (name TEXT PRIMARY KEY, email TEXT)")
    keybell = redis.Redis.from_url(url)
    keybell.delete(FILTER)
    keybell.bf().create(FILTER, FALSE_POSITIVE_RATE, USERS)

    users = Users(database, keybell)
    users.add({f"user{n}": f"user{n}@example.com" for n in range(USERS)})

    for kind in "user", "stranger":
        users.queries = 0
        names = [f"{kind}{n}" for n in range(0, USERS, 5)]
        found = sum(users.email(name) is not None for name in names)
        print(f"{len(names)} {kind}s: {found} found, {users.queries} database queries")


if __name__ == "__main__":
    main(*sys.argv[1:])
