"""The rows of a workbook: those of its one sheet that has the columns."""

from collections.abc import Iterator
from itertools import islice

from multidraft.app.intake.tables.header import HEADER_WITHIN, Header, Sought, best_header
from multidraft.app.intake.tables.table import Table
from multidraft.base.errors import InputError
from multidraft.documents.workbook import Sheet


def sheet_table(sheets: list[Sheet], sought: Sought) -> Table:
    candidates = [header for sheet in sheets for header in _possible_headers(sheet)]
    if not candidates:
        return Table([], {})
    header = best_header(candidates, sought)
    _refuse_rivals(header, candidates, sought)
    (sheet,) = (sheet for sheet in sheets if sheet.name == header.sheet)
    width = len(header.cells)
    lines = [
        header.line(number, _padded(cells, width))
        for number, cells in sheet.rows.items()
        if number > header.index
    ]
    return Table([line for line in lines if line], header.spellings)


def _possible_headers(sheet: Sheet) -> Iterator[Header]:
    first_rows = list(islice(sheet.rows.items(), HEADER_WITHIN))
    width = max((len(cells) for _, cells in first_rows), default=0)
    for position, (number, cells) in enumerate(first_rows, 1):
        yield Header(number, _padded(cells, width), len(first_rows) - position, sheet=sheet.name)


def _refuse_rivals(best: Header, candidates: list[Header], sought: Sought) -> None:
    """To read one of two sheets that both fit would drop the other's rows in silence."""
    known = best.known_count(sought)
    for other in candidates:
        fits = sought.wanted in (None, *other.names) and other.known_count(sought) == known
        is_alike = known > 0 or other.spellings == best.spellings
        if other.sheet != best.sheet and fits and is_alike:
            raise InputError(
                f'the sheets "{best.sheet}" and "{other.sheet}" both have its columns. '
                "Hide all but one, or put their rows on one sheet."
            )


def _padded(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))
