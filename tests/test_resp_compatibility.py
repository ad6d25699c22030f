"""The standalone cases of tair-opensource/resp-compatibility."""

import pytest

from support.client import Client
from support.compatibility import cases_for, check_case


@pytest.mark.parametrize("case", cases_for("standalone"))
@pytest.mark.parametrize("name", ["keybell", "redis"])
def test_case(name, case, reused_server):
    with Client(reused_server(name).address) as client:
        client("FLUSHALL")
        check_case(case, client)
        client.hang_up()
