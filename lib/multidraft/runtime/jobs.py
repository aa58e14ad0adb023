"""Slow or untrusted work, on threads that can be left behind."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from multidraft.base.errors import StorageError

T = TypeVar("T")


class Job(Generic[T]):
    """Slow or untrusted code, on a thread that can be left behind if it never returns."""

    def __init__(
        self, work: Callable[[threading.Event], T], on_done: Callable[["Job[T]"], None]
    ) -> None:
        self.halt = threading.Event()
        self.done = threading.Event()
        self._value: T
        self.error: BaseException | None = None
        self.left_at: float | None = None
        self._work, self._on_done = work, on_done

    def run(self) -> None:
        try:
            self._value = self._work(self.halt)
        except BaseException as error:
            self.error = error
        self.done.set()
        self._on_done(self)

    def value(self) -> T | None:
        """What the work returned, or None if it raised. The log's failures are not the work's."""
        if isinstance(self.error, StorageError):
            raise self.error
        return None if self.error else self._value
