"""Waiting for something that another process does, and that sends no wake-up."""

import time
from collections.abc import Callable


def wait_until(condition: Callable[[], bool], patience: float, every: float = 0.01) -> bool:
    """Return whether the condition came true within `patience` seconds."""
    give_up = time.monotonic() + patience
    while not condition():
        if time.monotonic() > give_up:
            return False
        time.sleep(every)
    return True
