"""File locks. The kernel frees one when its holder dies, which makes it a proof of life."""

import fcntl
import os
import time
from pathlib import Path


class FileLock:
    """A flock on a descriptor of its own, so that two in one process exclude each other."""

    def __init__(self, path: Path) -> None:
        self.fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

    def take(self, *, shared: bool = False, patience: float = 0.0) -> bool:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        give_up = time.monotonic() + patience
        while True:
            try:
                fcntl.flock(self.fd, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() >= give_up:
                    return False
                time.sleep(0.01)
            else:
                return True

    def release(self) -> None:
        fcntl.flock(self.fd, fcntl.LOCK_UN)

    def close(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)
            self.fd = -1


def is_held(path: Path) -> bool:
    """Whether a live process holds `path` exclusively. Takers need patience with this probe."""
    try:
        fd = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(fd)
    return False
