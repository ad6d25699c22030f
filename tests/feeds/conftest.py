import tempfile
from pathlib import Path

import pytest

from persistence.conftest import folder, refusal, start  # noqa: F401


@pytest.fixture
def socket_path():
    """An address that outlasts a restart. Paths under `tmp_path` can be too long for one."""
    with tempfile.TemporaryDirectory(prefix="keybell-") as directory:
        yield Path(directory, "socket")
