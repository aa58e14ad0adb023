"""The rows of CSV and TSV, whatever mark divides their cells."""

import csv
import io
import re
from collections.abc import Iterator

from multidraft.app.intake.tables.header import (
    HEADER_WITHIN,
    Header,
    Sought,
    are_blank,
    best_header,
)
from multidraft.app.intake.tables.table import Line, Table

DELIMITERS = ",;\t|"
LONGEST_CELL = 2**31 - 1


def delimited_table(text: str, sought: Sought, usual_delimiter: str = ",") -> Table:
    """`usual_delimiter` is taken where the header shows none, as it has only one column."""
    csv.field_size_limit(LONGEST_CELL)
    lines = list(io.StringIO(text, newline=None)) or [""]
    header = best_header(list(_possible_headers(lines, usual_delimiter)), sought)
    records = []
    index = header.index + 1
    while index < len(lines):
        cells, lines_used = _read_cells(lines, index, header)
        if record := _record(index + 1, cells, header):
            records.append(record)
        index += lines_used
    return Table(records, header.spellings)


def _possible_headers(lines: list[str], usual_delimiter: str) -> Iterator[Header]:
    stated = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)  # as Excel writes it
    delimiters = stated[1] if stated else dict.fromkeys(usual_delimiter + DELIMITERS)
    first_lines = lines[:HEADER_WITHIN]
    rows = {mark: [_cells_of(line, mark) for line in first_lines] for mark in delimiters}
    for index in range(1 if stated and len(lines) > 1 else 0, len(first_lines)):
        for delimiter in delimiters:
            cells, *below = rows[delimiter][index:]
            rows_alike = sum(len(row) == len(cells) for row in below)
            yield Header(index, cells, rows_alike, delimiter)


def _cells_of(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _read_cells(lines: list[str], start: int, header: Header) -> tuple[list[str] | None, int]:
    """The record that starts at that line, or None if its quotes are broken, and its length."""
    rest = (lines[index] for index in range(start, len(lines)))
    has_columns = len(header.names) > 1
    reader = csv.reader(rest, delimiter=header.delimiter, strict=True, skipinitialspace=has_columns)
    cells: list[str] | None
    try:
        cells = next(reader)
    except csv.Error:
        cells = None
    length = reader.line_num if cells else 1
    if header.delimiter == "\t" and _is_unquoted(lines[start : start + length], cells, header):
        return lines[start].rstrip("\n").split("\t"), 1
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
