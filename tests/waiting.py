"""Tests wait on conditions, never for a fixed time."""

import time


def wait_for(condition, what="", timeout=60, pause=0.02):
    """Polls until condition() is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value:
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"still waiting after {timeout} s for {what or condition}")
        time.sleep(pause)
