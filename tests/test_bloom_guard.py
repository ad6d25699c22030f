"""examples/bloom_guard.py, against a real server."""

import re
import subprocess
import sys

from support.paths import ROOT


def test_every_user_is_found_and_few_strangers_reach_the_database(server):
    host, port = server.address
    command = [sys.executable, ROOT / "examples/bloom_guard.py", f"redis://{host}:{port}"]
    users, strangers = subprocess.check_output(command, text=True, timeout=60).splitlines()

    assert users == "2000 users: 2000 found, 2000 database queries"
    queries = re.fullmatch(r"2000 strangers: 0 found, (\d+) database queries", strangers)[1]
    assert int(queries) <= 20
