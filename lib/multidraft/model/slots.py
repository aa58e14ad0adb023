"""One limit on calls under way, across all of a home's processes that use one model server."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from multidraft.base.errors import Halted
from multidraft.base.home import Home
from multidraft.base.locks import FileLock
from multidraft.base.values import digest

# A process keeps its slot this long after a call. One with more work waiting then makes its calls
# back to back, and a server that remembers one prompt reads their common start only once.
KEEP_SECONDS = 0.05
POLL_SECONDS = 0.01


class CallSlots:
    """A slot is a file lock, so the kernel frees that of a process that dies."""

    def __init__(self, home: Home, server_address: str, count: int) -> None:
        self.count = count
        prefix = f"model-slot-{digest(server_address, 8)}"
        self._paths = [home.run / f"{prefix}-{number}" for number in range(count)]
        self._mutex = threading.Lock()
        self._kept: dict[FileLock, threading.Timer] = {}  # each with the timer that will free it

    @contextmanager
    def hold(self, halt: threading.Event) -> Iterator[None]:
        """Wait for a slot, and hold it for the block. Raises Halted if `halt` is set first."""
        slot = self._wait_for_slot(halt)
        try:
            yield
        finally:
            self._keep_briefly(slot)

    def _wait_for_slot(self, halt: threading.Event) -> FileLock:
        while True:
            slot = self._take_kept() or self._take_free()
            if slot is not None:
                return slot
            if halt.wait(POLL_SECONDS):
                raise Halted

    def _take_kept(self) -> FileLock | None:
        with self._mutex:
            if not self._kept:
                return None
            slot, timer = self._kept.popitem()
            timer.cancel()
            return slot

    def _take_free(self) -> FileLock | None:
        for path in self._paths:
            slot = FileLock(path)
            if slot.take():
                return slot
            slot.close()
        return None

    def _keep_briefly(self, slot: FileLock) -> None:
        timer = threading.Timer(KEEP_SECONDS, self._free_if_unused, [slot])
        timer.daemon = True
        with self._mutex:
            self._kept[slot] = timer
            timer.start()

    def _free_if_unused(self, slot: FileLock) -> None:
        with self._mutex:
            if slot in self._kept:
                del self._kept[slot]
                slot.close()
