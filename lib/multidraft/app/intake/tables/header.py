"""Telling the header of a table of cells from the titles above it, and its rows from blanks."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from multidraft.app.intake.tables.table import Line, column, trimmed
from multidraft.base.errors import InputError

HEADER_WITHIN = 20  # lines


@dataclass(frozen=True)
class Sought:
    """What the reader of a table expects of its header."""

    wanted: str | None  # the column that must be there
    known: Set[str]  # others that may be
    fix: str  # for a table without `wanted`


@dataclass(frozen=True)
class Header:
    """A row that may be the header."""

    index: int  # of its line or row
    cells: list[str]
    rows_alike: int  # how many of the next few rows have as many cells
    delimiter: str = ""
    sheet: str = ""

    @cached_property
    def names(self) -> list[str]:
        return [column(cell) for cell in self.cells]

    @property
    def width(self) -> int:
        return len(set(self.names) - {""})

    @property
    def spellings(self) -> dict[str, str]:
        return {column(cell): trimmed(cell) for cell in self.cells if column(cell)}

    def known_count(self, sought: Sought) -> int:
        return len({sought.wanted, *sought.known} & set(self.names))

    def line(self, number: int, cells: list[str]) -> Line | None:
        """None for a blank row, and for the header when it is repeated."""
        if are_blank(cells) or [column(cell) for cell in cells] == self.names:
            return None
        return Line(number, dict(zip(self.names, cells, strict=False)))


def best_header(candidates: Sequence[Header], sought: Sought) -> Header:
    fitting = [header for header in candidates if sought.wanted in (None, *header.names)]
    if not fitting:
        names = ", ".join(max(candidates, key=lambda header: header.width).names)[:200]
        raise InputError(
            f'it has no column "{sought.wanted}"; the header seems to be: {names}. {sought.fix}'
        )
    best = max(fitting, key=lambda header: _likelihood(header, sought))
    for name in best.names:
        if best.names.count(name) > 1 and (name == sought.wanted or name in sought.known):
            raise InputError(f'it has two columns "{name}". Rename one.')
    return best


def are_blank(cells: Sequence[str]) -> bool:
    return not any(cell.strip() for cell in cells)


def _likelihood(header: Header, sought: Sought) -> tuple[int, int]:
    """With no known name to go by, it is the first full row that the rows below it are like."""
    if known := header.known_count(sought):
        return known, header.width
    is_full = header.width > 1 and header.width > len(header.cells) / 2
    return 0, header.rows_alike + 2 if is_full else min(1, header.width)
