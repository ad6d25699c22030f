"""Each row of docs/limits.md has a test, which names it by the words that it starts with."""

import re

from limits.test_requests import REFUSED
from limits.test_start_up import STOPPED
from support.paths import ROOT

TESTS = ROOT / "tests"

# These refuse nothing, and need a fake clock or disk.
IN_PROCESS = {
    "spikes of": ("statistics_test.cc", "LatencyKeepsTheWorstSpikeOfEachSecond"),
    "a snapshot's unwritten": ("snapshot_test.cc", "ASlowDiskPausesTheWalkAndThenTheWriters"),
}


def test_each_row_is_accounted_for():
    rows = re.findall(r"^\| (?!what \||---)(.+?) \|", (ROOT / "docs/limits.md").read_text(), re.M)
    sources = "".join(path.read_text() for path in TESTS.rglob("test_*.py"))
    marked = re.findall(r'^@pytest.mark.limit\("(.+?)"', sources, re.M)
    known = sorted({*REFUSED, *STOPPED, *marked, *IN_PROCESS}, key=len, reverse=True)
    # A row belongs to the longest entry that it starts with, and no two rows share one.
    owners = [next(filter(row.startswith, known), row) for row in rows]
    assert sorted(owners) == sorted(known)
    for file, name in IN_PROCESS.values():
        assert f", {name}) {{" in (TESTS / "unit" / file).read_text()
