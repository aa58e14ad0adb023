"""File locks. The kernel frees one when its holder dies, which makes it a proof of life."""

import fcntl
import os
import threading
import time
from pathlib import Path

RETRY_EVERY = 0.01

_open_locks: set["FileLock"] = set()
# Held across a fork, so that the child finds each descriptor of a lock in `_open_locks`.
_opening = threading.RLock()


class FileLock:
    """A flock on a descriptor of its own, so that two in one process exclude each other."""

    def __init__(self, path: Path) -> None:
        with _opening:
            self.fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
            _open_locks.add(self)

    @property
    def is_closed(self) -> bool:
        return self.fd < 0

    def take(self, *, shared: bool = False, patience: float = 0.0) -> bool:
        """Try for `patience` seconds, and return whether the lock was had."""
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        give_up = time.monotonic() + patience
        while not _try_to_lock(self.fd, mode):
            if time.monotonic() >= give_up:
                return False
            time.sleep(RETRY_EVERY)
        return True

    def release(self) -> None:
        fcntl.flock(self.fd, fcntl.LOCK_UN)

    def close(self) -> None:
        """Give up this process's hold. A program that was passed `fd` keeps its own."""
        with _opening:
            if not self.is_closed:
                _open_locks.discard(self)
                os.close(self.fd)
                self.fd = -1


def is_held(path: Path) -> bool:
    """Whether a live process holds `path` exclusively.

    The probe takes the lock for an instant, so whoever wants it needs some patience.
    """
    try:
        fd = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        if not _try_to_lock(fd, fcntl.LOCK_SH):
            return True
        fcntl.flock(fd, fcntl.LOCK_UN)  # closing is not enough if another thread has just forked
        return False
    finally:
        os.close(fd)


def _try_to_lock(fd: int, mode: int) -> bool:
    try:
        fcntl.flock(fd, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _close_inherited_locks() -> None:
    """A flock lasts until every copy of its descriptor is closed.

    A worker of a user's `multiprocessing.Pool` would so keep whatever any thread held at the
    fork, such as the log's write lock.
    """
    for lock in list(_open_locks):
        lock.close()
    _opening.release()


os.register_at_fork(
    before=_opening.acquire,
    after_in_parent=_opening.release,
    after_in_child=_close_inherited_locks,
)
