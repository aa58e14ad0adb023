"""Which requests an instance was working on when it died, so that none kills it for ever."""

import json
import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from multidraft.base.home import Home

STRIKES = 3
_REMEMBERED = 50


def _path(home: Home, name: str) -> Path:
    return home.run / f"{name}.working"


def _read(path: Path) -> tuple[list[str], dict[str, int]]:
    try:
        working, strikes = json.loads(path.read_text().partition("\n")[0])
    except (OSError, ValueError):
        return [], {}
    return working, strikes


def died_at_work(home: Home, name: str) -> bool:
    return bool(_read(_path(home, name))[0])


class CrashCounter:
    """Kept in a small file that is never synced: it has to outlive the process, not the machine."""

    def __init__(self, home: Home, name: str) -> None:
        working, strikes = _read(_path(home, name))
        counted = Counter(strikes) + Counter(set(working))
        self.strikes = dict(list(counted.items())[-_REMEMBERED:])
        self._working: list[str] = []
        self._mutex = threading.Lock()
        self._fd = os.open(_path(home, name), os.O_WRONLY | os.O_CREAT, 0o600)
        self._save()

    def verdict(self, request: str, name: str) -> str | None:
        """Why the request is to be passed over, if it is."""
        if self.strikes.get(request, 0) < STRIKES:
            return None
        return f"{name} died {STRIKES} times while working on this input, and passed it over"

    @contextmanager
    def on(self, request: str) -> Iterator[None]:
        with self._mutex:
            self._working.append(request)
            self._save()
        try:
            yield
        finally:
            with self._mutex, suppress(ValueError):
                self._working.remove(request)
                self._save()

    def clear(self) -> None:
        """On a clean stop, whatever was under way is not to blame."""
        with self._mutex:
            self._working.clear()
            self._save()

    def _save(self) -> None:
        with suppress(OSError):
            os.pwrite(self._fd, msgspec.json.encode([self._working, self.strikes]) + b"\n", 0)
