"""Whether an instance is waiting on something that has a time-out of its own, or is just stuck."""

import threading
import time


class Activity:
    """Entered around a model call, a tool call and the like, from any thread."""

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._calls_under_way = 0
        self._last_active = time.monotonic()

    def __enter__(self) -> None:
        with self._mutex:
            self._calls_under_way += 1

    def __exit__(self, *_: object) -> None:
        with self._mutex:
            self._calls_under_way -= 1
        self.note()

    def note(self) -> None:
        """Record a sign of life."""
        self._last_active = time.monotonic()

    def quiet_for(self) -> float:
        """Seconds since the last sign of life, or 0 while a call is under way."""
        if self._calls_under_way:
            return 0.0
        return time.monotonic() - self._last_active
