"""How much to have under way, so that quick work is done many rows to a transaction."""

import gc
import time
from collections import deque


class Pace:
    """Allows as many as finished in the last `seconds`, so slow work stays at `least`."""

    def __init__(self, least: int, most: int, seconds: float) -> None:
        self._least = least
        self._seconds = seconds
        self._finished_at: deque[float] = deque(maxlen=most)

    def note(self) -> None:
        """One more has finished."""
        self._finished_at.append(time.monotonic())

    @property
    def room(self) -> int:
        since = time.monotonic() - self._seconds
        while self._finished_at and self._finished_at[0] < since:
            self._finished_at.popleft()
        return max(self._least, len(self._finished_at))


def collect_seldom() -> None:
    """For our own processes, in which a page of rows would set off many searches for cycles."""
    gc.freeze()
    gc.set_threshold(20_000)
