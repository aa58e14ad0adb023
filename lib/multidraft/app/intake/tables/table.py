"""What every kind of table is read into."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Line:
    """One record, with its keys as `column` gives them, or what is wrong with it."""

    number: int
    cells: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None


@dataclass(frozen=True)
class Table:
    lines: list[Line]
    names: dict[str, str]  # each column in order, with its name as the file spells it
    is_json: bool = False  # if not, every cell is text


@dataclass(frozen=True)
class OpenTable:
    """A table that is still being read. `names` is whole only once `lines` has ended."""

    lines: Iterator[Line]
    names: dict[str, str]
    is_json: bool = False

    def whole(self) -> Table:
        return Table(list(self.lines), self.names, self.is_json)


AnyTable = Table | OpenTable


def column(name: str) -> str:
    """A column's name in the form in which it is compared."""
    return trimmed(name).casefold()


def trimmed(name: str) -> str:
    return name.strip(" \t\n\ufeff\xa0")
