"""A data folder, and servers that take turns on it."""

import pytest

from persistence.folders import files_in
from support.server import free_port, run_keybell


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def start(start_server, folder):
    """As `start_server`, on the folder."""
    return lambda *flags, **options: start_server("--dir", folder, *flags, **options)


@pytest.fixture
def refusal(folder):
    """What a Keybell says that must neither start on the folder nor change it."""

    def refuse(*flags):
        before = files_in(folder)
        result = run_keybell("--dir", folder, "--port", free_port(), *flags)
        assert result.returncode == 1
        assert files_in(folder) == before
        return result.stderr

    return refuse
