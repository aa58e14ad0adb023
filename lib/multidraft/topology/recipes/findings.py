"""What is wrong with a recipe file, each with its line, its table and its fix."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from multidraft.base.errors import InputError


class Location(NamedTuple):
    """A top-level key or table. In a list of tables, also which: its position from 0, and name."""

    key: str
    position: int | None = None
    name: object = None

    def in_words(self) -> str:
        if self.position is None:
            return self.key
        if self.name:
            return f'[[{self.key}]] "{self.name}"'
        return f"[[{self.key}]] {self.position + 1}"


@dataclass
class Findings:
    path: Path
    text: str = ""
    mistakes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add_mistake(self, place: Location, message: str) -> None:
        self.mistakes.append(self._located(place, message))

    def add_warning(self, place: Location, message: str) -> None:
        self.warnings.append(self._located(place, message))

    @contextmanager
    def at(self, place: Location) -> Iterator[None]:
        """An InputError in the block ends it, and becomes a mistake at this place."""
        try:
            yield
        except InputError as error:
            self.add_mistake(place, str(error))

    def _located(self, place: Location, message: str) -> str:
        line = self._line_of(place)
        file = f"{self.path}:{line}" if line else str(self.path)
        return f"{file}: {place.in_words()}: {message}"

    def _line_of(self, place: Location) -> int | None:
        """Found by searching the text, since tomllib keeps no lines."""
        key = re.escape(place.key)
        headers = list(re.finditer(rf"(?m)^[ \t]*\[\[?\s*{key}\s*\]", self.text))
        found = headers or list(re.finditer(rf"(?m)^[ \t]*{key}\s*=", self.text))
        if not found:
            return None
        nearest = found[min(place.position or 0, len(found) - 1)]
        return self.text.count("\n", 0, nearest.start()) + 1
