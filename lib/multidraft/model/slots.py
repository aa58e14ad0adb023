"""One limit on calls under way, across all of a home's processes that use one Ollama."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from multidraft.base.errors import Halted
from multidraft.base.home import Home
from multidraft.base.locks import FileLock
from multidraft.base.values import digest
from multidraft.model.server import address

# A process keeps its slot this long after a call. One with more work waiting then makes its calls
# back to back, and Ollama, which remembers one prompt, reads their common start only once.
KEEP = 0.05
POLL = 0.01


class Slots:
    def __init__(self, home: Home, count: int) -> None:
        self._paths = [home.run / f"model-slot-{digest(address(), 8)}-{n}" for n in range(count)]
        self._mutex = threading.Lock()
        self._kept: dict[FileLock, threading.Timer] = {}

    @contextmanager
    def hold(self, halt: threading.Event) -> Iterator[None]:
        while not (lock := self._take()):
            if halt.wait(POLL):
                raise Halted
        try:
            yield
        finally:
            with self._mutex:
                timer = self._kept[lock] = threading.Timer(KEEP, self._give_up, [lock])
                timer.daemon = True
                timer.start()

    def _take(self) -> FileLock | None:
        with self._mutex:
            if self._kept:
                lock, timer = self._kept.popitem()
                timer.cancel()
                return lock
        for path in self._paths:
            lock = FileLock(path)
            if lock.take():
                return lock
            lock.close()
        return None

    def _give_up(self, lock: FileLock) -> None:
        with self._mutex:
            if self._kept.pop(lock, None):
                lock.close()
