"""One lock around every write to a SQLite file, between threads and between processes.

Before SQLite 3.51.3, a checkpoint that overlaps another connection's commit can corrupt a WAL
database. Waiting on a flock is also quicker than SQLite's busy handler, which sleeps.

The holder blocks every other writer, so it must run no user code and must not fork.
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

# A signal handler shares these, so they can have no mutex.
_held_locks: set[FileLock] = set()
_stop_is_pending = False


@contextmanager
def write_lock(path: Path, timeout: float) -> Iterator[None]:
    """Hold the lock on `path`. After `timeout` seconds, raise LogBusy and name its holder."""
    lock = FileLock(path)  # a descriptor of its own: threads that shared one would share the lock
    if not lock.take():
        _wait_for(lock, path, timeout)
    try:
        _held_locks.add(lock)
        os.pwrite(lock.fd, b"%10d" % os.getpid(), 0)  # padded, to cover the last holder's
        yield
    finally:
        lock.close()
        _held_locks.discard(lock)
        _stop_if_pending_and_free()


def _wait_for(lock: FileLock, path: Path, timeout: float) -> None:
    """flock has no time-out, so a thread waits, and lets go at once if nobody wants it by then."""
    taken: Future[None] = Future()

    def take_and_hand_over() -> None:
        fcntl.flock(lock.fd, fcntl.LOCK_EX)
        try:
            taken.set_result(None)
        except InvalidStateError:  # the waiter has given up
            lock.close()

    def give_up() -> None:
        if not taken.cancel():  # the lock came just too late
            lock.close()

    run_aside(take_and_hand_over)
    try:
        taken.result(timeout)
    except TimeoutError:
        give_up()
        holder = path.read_text().strip() or "?"
        raise LogBusy(
            f"process {holder} has held the log's write lock for {timeout:g} s. "
            "Resume or end that process."
        ) from None
    except BaseException:
        give_up()
        raise


def defer_terminal_stops() -> None:
    """Make Ctrl-Z wait until the lock is free: a stopped holder would block every writer."""
    signal.signal(signal.SIGTSTP, _on_terminal_stop)


def _on_terminal_stop(*_: object) -> None:
    global _stop_is_pending
    _stop_is_pending = True
    _stop_if_pending_and_free()


def _stop_if_pending_and_free() -> None:
    global _stop_is_pending
    if _stop_is_pending and not _held_locks:
        _stop_is_pending = False
        os.kill(os.getpid(), signal.SIGSTOP)
