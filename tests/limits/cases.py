"""What the tests of limits share."""

import pytest


def cases(table):
    """Parameters from a dict of lists, whose keys are the words that rows start with."""
    return [
        pytest.param(case, id=f"{row} {number}", marks=pytest.mark.limit(row))
        for row, each in table.items()
        for number, case in enumerate(each, 1)
    ]


def repeat(count, call):
    """Many commands as one request, which gives the first error."""
    return ["EVAL", f"for i = 1, {count} do redis.call({call}) end", 0]
