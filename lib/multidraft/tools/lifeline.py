"""Knowing that whatever executed a call is dead: it holds a lock, which the kernel then frees."""

import secrets
from contextlib import suppress
from pathlib import Path

from multidraft.base.home import Home
from multidraft.base.locks import FileLock, is_held


class Lifeline:
    """Taken before the intent is written, and handed to each process that executes the call."""

    def __init__(self, home: Home) -> None:
        self.token = secrets.token_hex(8)
        self._path = _lock_file(home, self.token)
        self._lock = FileLock(self._path)
        self._lock.take(patience=1)

    @property
    def fd(self) -> int:
        return self._lock.fd

    def close(self) -> None:
        self._lock.close()
        with suppress(OSError):
            if not is_held(self._path):  # a process that left the group may have it still
                self._path.unlink()


def is_alive(home: Home, token: str) -> bool:
    """Whether any process still holds this lifeline. If none does, its file is removed."""
    path = _lock_file(home, token)
    if is_held(path):
        return True
    path.unlink(missing_ok=True)
    return False


def _lock_file(home: Home, token: str) -> Path:
    return home.run / f"executor-{token}"
