"""A row's samples, and how they compare with its targets."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from bench.measure import Sample
from bench.workload import PATIENCE_SECONDS, Row

KEYBELL = "keybell"


@dataclass
class Outcome:
    row: Row
    samples: defaultdict[str, list[Sample]] = field(default_factory=lambda: defaultdict(list))
    failures: dict[str, str] = field(default_factory=dict)

    def median(self, server: str) -> Sample | None:
        """Of an even number, the worse of the middle two. One failed run leaves no result."""
        samples = sorted(self.samples.get(server, ()), key=lambda sample: sample.figure)
        return samples[len(samples) // 2] if samples and server not in self.failures else None

    def is_settled(self, server: str, rounds: int) -> bool:
        """Whether further rounds could not change the server's result."""
        given_up = sum(math.isinf(sample.figure) for sample in self.samples.get(server, ()))
        return server in self.failures or 2 * given_up >= rounds

    def better_peer(self) -> float | None:
        # A peer that failed might have been the better one.
        if self.failures.keys() - {KEYBELL}:
            return None
        medians = [self.median(server) for server in self.samples if server != KEYBELL]
        return min((median.figure for median in medians if median), default=None)

    def ratio(self) -> float | None:
        """A lower bound, if the wait for the peers was given up."""
        own, peer = self.median(KEYBELL), self.better_peer()
        if own is None or peer is None or own.figure <= 0:
            return None
        return (PATIENCE_SECONDS * 1e6 if math.isinf(peer) else peer) / own.figure

    def verdict(self) -> str:
        if self.failures:
            return "no result"
        row, own, ratio = self.row, self.median(KEYBELL), self.ratio()
        if own is None or not (row.ratio or row.p99_ms or row.longest_ms):
            return ""
        for bound_ms, waited_us in ((row.p99_ms, own.p99_us), (row.longest_ms, own.longest_us)):
            if bound_ms is None:
                continue
            if waited_us is None or waited_us > bound_ms * 1000 + (own.sync_us or 0):
                return "short"
        if row.ratio is None:
            return "met"
        if ratio is None:
            return ""
        return "met" if ratio >= row.ratio else "short"
