"""How much to have under way, so that quick work is done many rows to a transaction."""

import gc
import time
from collections import deque


class Pace:
    """As many as finished in the last `seconds`. Slow work so stays at the least."""

    def __init__(self, least: int, most: int, seconds: float) -> None:
        self._least, self._seconds = least, seconds
        self._finished: deque[float] = deque(maxlen=most)

    def note(self) -> None:
        self._finished.append(time.monotonic())

    @property
    def room(self) -> int:
        since = time.monotonic() - self._seconds
        while self._finished and self._finished[0] < since:
            self._finished.popleft()
        return max(self._least, len(self._finished))


def collect_seldom() -> None:
    """For our own processes, in which a page of rows would set off many searches for cycles."""
    gc.freeze()
    gc.set_threshold(20_000)
