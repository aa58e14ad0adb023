"""Which requests an instance was working on when it died, so that none kills it for ever."""

import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from multidraft.base.home import Home

STRIKES = 3
REQUESTS_REMEMBERED = 50


class _Saved(msgspec.Struct, array_like=True):
    """The file's first line. What follows it is left over from a longer line."""

    working_on: list[str] = []
    strikes: dict[str, int] = {}


def died_at_work(home: Home, name: str) -> bool:
    return bool(_read(_path(home, name)).working_on)


class CrashCounter:
    """Kept in a small file that is never synced: it has to outlive the process, not the machine."""

    def __init__(self, home: Home, name: str) -> None:
        path = _path(home, name)
        self.strikes = _strikes_after_restart(_read(path))
        self._working_on: list[str] = []
        self._mutex = threading.Lock()
        self._fd = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        self._save()

    def verdict(self, request: str, name: str) -> str | None:
        """Why the request is to be passed over, if it is."""
        if self.strikes.get(request, 0) < STRIKES:
            return None
        return f"{name} died {STRIKES} times while working on this input, and passed it over"

    @contextmanager
    def on(self, request: str) -> Iterator[None]:
        """A death within this block is a strike against the request."""
        with self._mutex:
            self._working_on.append(request)
            self._save()
        try:
            yield
        finally:
            with self._mutex:
                if request in self._working_on:  # `clear` may have come first
                    self._working_on.remove(request)
                    self._save()

    def clear(self) -> None:
        """On a clean stop, whatever was under way is not to blame."""
        with self._mutex:
            self._working_on.clear()
            self._save()

    def _save(self) -> None:
        line = msgspec.json.encode(_Saved(self._working_on, self.strikes)) + b"\n"
        with suppress(OSError):
            os.pwrite(self._fd, line, 0)


def _strikes_after_restart(saved: _Saved) -> dict[str, int]:
    strikes = Counter(saved.strikes)
    strikes.update(set(saved.working_on))
    latest = list(strikes.items())[-REQUESTS_REMEMBERED:]
    return dict(latest)


def _path(home: Home, name: str) -> Path:
    return home.run / f"{name}.working"


def _read(path: Path) -> _Saved:
    try:
        first_line = path.read_bytes().partition(b"\n")[0]
        return msgspec.json.decode(first_line, type=_Saved)
    except (OSError, ValueError, msgspec.DecodeError):
        return _Saved()
