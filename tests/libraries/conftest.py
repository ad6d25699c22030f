"""Each scenario runs on Keybell and, to show that its checks are right, on Redis."""

import contextlib
import subprocess

import pytest


@pytest.fixture(params=["keybell", "redis"])
def server(request, with_all, start_server):
    return start_server(name=request.param)


@pytest.fixture
def start_program(server, tmp_path):
    """Starts programs that end before the server does. `options` go to subprocess.Popen."""
    log_path = tmp_path / "programs.log"
    with contextlib.ExitStack() as stack:
        log = stack.enter_context(log_path.open("wb"))
        # pytest shows what was printed only if the test fails.
        stack.callback(lambda: print(log_path.read_text(errors="replace")[-4000:]))

        def start(*words, **options):
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | options
            process = subprocess.Popen([str(word) for word in words], cwd=tmp_path, **options)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start
