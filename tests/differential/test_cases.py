"""The written cases, on Keybell and, so that no record goes stale, on Redis."""

import pytest

from differential.casefile import all_cases
from differential.replay import differences


def runs():
    for case in all_cases():
        for name in ["keybell"] if "ours" in case.rules else ["keybell", "redis"]:
            yield pytest.param(case, name, id=f"{case.file}-{name}-{case.name}")


@pytest.mark.parametrize("case, name", runs())
def test_case(case, name, protocol, reused_server):
    assert case.steps, "the case has no commands"
    if report := differences(case, reused_server(name), protocol):
        pytest.fail(report, pytrace=False)
