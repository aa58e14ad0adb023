"""The rows of CSV and TSV, whatever mark divides their cells."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from multidraft.app.intake.tables.header import (
    HEADER_WITHIN,
    Header,
    Sought,
    are_blank,
    best_header,
)
from multidraft.app.intake.tables.table import Line, OpenTable

DELIMITERS = ",;\t|"
LONGEST_CELL = 2**31 - 1


class _Unread:
    """The lines that are left. To look at some does not use them up."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.number = 1  # of the first
        self._rest = lines
        self._seen: deque[str] = deque()

    def __iter__(self) -> Iterator[str]:
        yield from self._seen
        for line in self._rest:
            self._seen.append(line)
            yield line

    def first(self, count: int) -> list[str]:
        return list(islice(self, count))

    def drop(self, count: int) -> None:
        self.number += count
        for _ in range(min(count, len(self._seen))):
            self._seen.popleft()


def delimited_table(lines: Iterator[str], sought: Sought, usual_delimiter: str = ",") -> OpenTable:
    """`usual_delimiter` is taken where the header shows none, as it has only one column."""
    csv.field_size_limit(LONGEST_CELL)
    unread = _Unread(lines)
    first_lines = unread.first(HEADER_WITHIN) or [""]
    header = best_header(list(_possible_headers(first_lines, usual_delimiter)), sought)
    unread.drop(header.index + 1)
    return OpenTable(_records(unread, header), header.spellings)


def _records(unread: _Unread, header: Header) -> Iterator[Line]:
    while unread.first(1):
        cells, lines_used = _read_cells(unread, header)
        if record := _record(unread.number, cells, header):
            yield record
        unread.drop(lines_used)


def _possible_headers(lines: list[str], usual_delimiter: str) -> Iterator[Header]:
    stated = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)  # as Excel writes it
    delimiters = stated[1] if stated else dict.fromkeys(usual_delimiter + DELIMITERS)
    rows = {mark: [_cells_of(line, mark) for line in lines] for mark in delimiters}
    for index in range(1 if stated and len(lines) > 1 else 0, len(lines)):
        for delimiter in delimiters:
            cells, *below = rows[delimiter][index:]
            rows_alike = sum(len(row) == len(cells) for row in below)
            yield Header(index, cells, rows_alike, delimiter)


def _cells_of(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _read_cells(unread: _Unread, header: Header) -> tuple[list[str] | None, int]:
    """The next record, or None if its quotes are broken, and its length."""
    has_columns = len(header.names) > 1
    reader = csv.reader(
        unread, delimiter=header.delimiter, strict=True, skipinitialspace=has_columns
    )
    cells: list[str] | None
    try:
        cells = next(reader)
    except csv.Error:
        cells = None
    length = reader.line_num if cells else 1
    if header.delimiter == "\t" and _is_unquoted(unread.first(length), cells, header):
        return unread.first(1)[0].rstrip("\n").split("\t"), 1
    return cells, length


def _is_unquoted(lines: list[str], cells: list[str] | None, header: Header) -> bool:
    """Many programs write TSV with no quoting at all, so a quote may be part of the text.

    It is, if to pair it with a later one would join lines or cells that are whole as they stand.
    """
    if cells is None:
        return True
    width = len(header.names)
    are_whole = width > 1 and all(line.count("\t") == width - 1 for line in lines)
    return are_whole and (len(lines) > 1 or len(cells) < width)


def _record(number: int, cells: list[str] | None, header: Header) -> Line | None:
    if cells is None:
        problem = 'its quotes do not pair up. Close the quote, and write one inside it as "".'
        return Line(number, problem=problem)
    if are_blank(cells):
        return None
    width = len(header.names)
    if width == 1:  # with one column, no mark divides anything
        cells = [header.delimiter.join(cells)]
    if not are_blank(cells[width:]):
        problem = f"it has {len(cells)} cells, and the header {width}."
        return Line(number, problem=f'{problem} Quote a cell that holds "{header.delimiter}".')
    return header.line(number, cells)
