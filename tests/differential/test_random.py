"""A short random run. `./dev fuzz` makes long ones."""

import pytest

from differential import fuzz
from differential.generators import GROUPS


@pytest.mark.parametrize(
    "groups, count",
    [pytest.param([group], 6_000, id=group) for group in GROUPS]
    + [pytest.param(GROUPS, 30_000, id="all")],
)
def test_random_commands_agree_with_redis(groups, count, reused_server):
    if report := fuzz.run(reused_server("redis"), reused_server("keybell"), groups, 0, count):
        pytest.fail(report, pytrace=False)
