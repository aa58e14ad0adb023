"""One lock around every write to a SQLite log.

Before SQLite 3.51.3, a checkpoint that overlaps another connection's commit can corrupt a WAL
database. Waiting on a flock is also quicker than SQLite's busy handler, which sleeps.
"""

import fcntl
import os
import signal
from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager
from pathlib import Path

from multidraft.base.errors import LogBusy
from multidraft.base.locks import FileLock
from multidraft.base.threads import run_aside

_held: set[int] = set()
_stop_wanted: list[bool] = []


def defer_terminal_stops() -> None:
    """Make Ctrl-Z wait until the lock is free: a stopped holder would block every writer."""

    def on_stop(*_: object) -> None:
        _stop_wanted.append(True)
        _stop_if_free()

    signal.signal(signal.SIGTSTP, on_stop)


def _stop_if_free() -> None:
    if _stop_wanted and not _held:
        _stop_wanted.clear()
        os.kill(os.getpid(), signal.SIGSTOP)


@contextmanager
def write_lock(path: Path, timeout: float) -> Iterator[None]:
    lock = FileLock(path)
    if not lock.take():
        _wait(lock, path, timeout)
    try:
        _held.add(id(lock))
        os.pwrite(lock.fd, b"%10d" % os.getpid(), 0)
        yield
    finally:
        lock.close()
        _held.discard(id(lock))
        _stop_if_free()


def _wait(lock: FileLock, path: Path, timeout: float) -> None:
    """flock has no time-out, so a thread waits, and lets go at once if nobody wants it by then."""
    taken: Future[None] = Future()

    def block() -> None:
        fcntl.flock(lock.fd, fcntl.LOCK_EX)
        try:
            taken.set_result(None)
        except InvalidStateError:
            lock.close()

    run_aside(block)
    try:
        taken.result(timeout)
    except BaseException as error:
        if not taken.cancel():
            lock.close()
        if not isinstance(error, TimeoutError):
            raise
        raise LogBusy(
            f"process {path.read_text().strip() or '?'} has held the log's write lock for "
            f"{timeout:g} s. Resume or end that process."
        ) from None
