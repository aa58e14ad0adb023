"""What has been read of each page of a file, so that no page is read twice in the same way."""

import hashlib
import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

from multidraft.base.errors import Halted, StorageError
from multidraft.base.threads import run_aside
from multidraft.log.base import Log, ReadingKey

LEASE_SECONDS = 6.0  # how long a reader that was killed holds up the others
RENEWALS_PER_LEASE = 4
POLL_SECONDS = 0.05

logger = logging.getLogger(__name__)


# Takes a page's number, a method and the function that reads the page. See `Readings.once`.
ReadOnce = Callable[[int, str, Callable[[], bytes]], bytes]


def read_afresh(page: int, method: str, read: Callable[[], bytes]) -> bytes:
    """The ReadOnce for a file that is in no log."""
    return read()


class Readings:
    """The readings of the pages in `data`, shared by all processes that use the log.

    `data` is the stored file whose hash is `file`, or something that came out of it, such as an
    attachment. `prune` removes the readings with that file.
    """

    def __init__(self, log: Log, file: str, halt: threading.Event, data: bytes) -> None:
        self._log = log
        self._file = file
        self._data = data
        self._halt = halt

    def once(self, page: int, method: str, read: Callable[[], bytes]) -> bytes:
        """What `read` returns, or what it returned for this page and method before.

        `method` names all that the result depends on: the engine, its version and its options.
        While another process is reading the page this waits, and raises Halted if the round ends
        first. An error from `read` is not kept, so the next caller tries for itself.
        """
        key = ReadingKey(self._file, self._part, page, method)
        holder = secrets.token_hex(8)
        while (kept := self._log.reading(key)) is None:
            if self._take_turn(key, holder):
                return self._read_and_keep(key, holder, read)
            if self._halt.wait(POLL_SECONDS):
                raise Halted
        return kept

    @cached_property
    def _part(self) -> str:
        return hashlib.sha256(self._data).hexdigest()

    def _take_turn(self, key: ReadingKey, holder: str) -> bool:
        if self._log.is_being_read(key):  # so that those who wait leave the write lock alone
            return False
        with self._log.transaction() as transaction:
            if self._log.is_being_read(key) or self._log.reading(key) is not None:
                return False
            transaction.begin_reading(key, holder, LEASE_SECONDS)
        return True

    def _read_and_keep(self, key: ReadingKey, holder: str, read: Callable[[], bytes]) -> bytes:
        try:
            with self._renewing(key, holder):
                reading = read()
        except BaseException:
            self._renew(key, holder, seconds=0)
            raise
        with self._log.transaction() as transaction:
            transaction.keep_reading(key, reading)
        return reading

    @contextmanager
    def _renewing(self, key: ReadingKey, holder: str) -> Iterator[None]:
        """A reader that hangs gives up its turn once its round no longer needs it."""
        done = threading.Event()

        def keep_renewing() -> None:
            while not done.wait(LEASE_SECONDS / RENEWALS_PER_LEASE) and not self._halt.is_set():
                self._renew(key, holder, LEASE_SECONDS)

        run_aside(keep_renewing)
        try:
            yield
        finally:
            done.set()

    def _renew(self, key: ReadingKey, holder: str, seconds: float) -> None:
        try:
            with self._log.transaction() as transaction:
                transaction.renew_reading(key, holder, seconds)
        except StorageError as error:  # at worst, the page is read twice
            logger.info("the turn to read page %d was not renewed: %s", key.page, error)
