"""Celery and Sidekiq: a worker, and a program in apps/ that gives it jobs and checks them."""

import os
import sys
from pathlib import Path

import pytest

from support.waiting import PATIENCE, wait_until

APPS = Path(__file__).parent / "apps"


@pytest.fixture
def environment(server):
    return os.environ | {"REDIS_URL": f"redis://127.0.0.1:{server.port}/0", "PYTHONPATH": str(APPS)}


def test_celery(client, start_program, environment):
    worker = ["worker", "--pool=solo", "--without-mingle", "--hostname=shop@test"]
    start_program(sys.executable, "-m", "celery", "--app=celery_tasks", *worker, env=environment)
    caller = start_program(sys.executable, APPS / "celery_tasks.py", env=environment)
    assert caller.wait(3 * PATIENCE) == 0
    wait_until(lambda: client("EXISTS", "celery", "unacked") == 0, "all tasks to be acknowledged")


def test_sidekiq(start_program, environment):
    jobs = APPS / "sidekiq_jobs.rb"
    start_program("sidekiq", "--require", jobs, "--concurrency", 3, env=environment)
    assert start_program("ruby", jobs, env=environment).wait(3 * PATIENCE) == 0
