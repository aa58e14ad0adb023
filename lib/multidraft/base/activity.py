"""Whether an instance is waiting on something that has a time-out of its own, or is just stuck."""

import threading
import time


class Activity:
    """Entered around a model call, a tool call and the like, from any thread."""

    def __init__(self) -> None:
        self._mutex, self._under_way, self._last = threading.Lock(), 0, time.monotonic()

    def __enter__(self) -> None:
        with self._mutex:
            self._under_way += 1

    def __exit__(self, *_: object) -> None:
        with self._mutex:
            self._under_way -= 1
        self.note()

    def note(self) -> None:
        self._last = time.monotonic()

    def quiet_for(self) -> float:
        return 0.0 if self._under_way else time.monotonic() - self._last
