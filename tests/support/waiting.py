"""Waiting for a condition instead of sleeping for a guess."""

import os
import time

# Seconds after which a wait counts as a hang. Generous, since machines are busy.
PATIENCE = int(os.environ.get("KEYBELL_PATIENCE", 20))


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Polls until `condition()` is true, and returns that value."""
    deadline = time.monotonic() + timeout
    pause = 0.0005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 2, 0.05)
    return value
