"""Records from JSON Lines, JSON and CSV, as people save them. A bad one spoils no other."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from multidraft.base.errors import InputError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 20  # lines
LONGEST_CELL = 2**31 - 1


@dataclass(frozen=True)
class Line:
    """One record, with its keys in lower case, or what is wrong with it."""

    number: int
    cells: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None


class _Header(NamedTuple):
    line_index: int
    delimiter: str
    names: list[str]

    @property
    def width(self) -> int:
        return len(set(self.names) - {""})


def column(name: str) -> str:
    """A column's name in the form in which it is compared."""
    return name.strip(" \t\ufeff\xa0").casefold()


def json_lines(text: str) -> Iterator[Line]:
    """One object a line. A file that is one JSON list is read too; its records count from 1."""
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        return _one_object_a_line(text)
    values = whole if isinstance(whole, list) else [whole]
    return (_json_record(number, value) for number, value in enumerate(values, 1))


def _one_object_a_line(text: str) -> Iterator[Line]:
    for number, raw_line in enumerate(text.split("\n"), 1):  # splitlines would cut at U+2028 too
        line = raw_line.strip().lstrip("\ufeff")
        if not line:
            continue
        try:
            value = json.loads(line)
        except json.JSONDecodeError as error:
            yield _not_json(number, error.msg)
        except (ValueError, RecursionError):
            yield _not_json(number, "it is too large or too deep")
        else:
            yield _json_record(number, value)


def _not_json(number: int, cause: str) -> Line:
    return Line(number, problem=f"it is not JSON ({cause}). Put one object on a line.")


def _json_record(number: int, value: Any) -> Line:
    if not isinstance(value, dict):
        return Line(number, problem='it is not an object. Write it as {"text": "..."}.')
    cells = {column(key): cell for key, cell in value.items()}
    if len(cells) < len(value):
        return Line(number, problem="two of its keys differ only in case. Remove one.")
    return Line(number, cells)


def csv_lines(text: str, wanted: str, known: set[str]) -> Iterator[Line]:
    """`wanted` is the column that must be there. `known` ones tell a header from a title."""
    csv.field_size_limit(LONGEST_CELL)
    lines = list(io.StringIO(text, newline=None)) or [""]
    header = _find_header(lines, wanted, known)
    repeated = [name for name in known if header.names.count(name) > 1]
    if repeated:
        raise InputError(f'it has two columns "{repeated[0]}". Rename one.')
    index = header.line_index + 1
    while index < len(lines):
        cells, lines_used = _read_cells(lines, index, header)
        if record := _csv_record(index + 1, cells, header):
            yield record
        index += lines_used


def _find_header(lines: list[str], wanted: str, known: set[str]) -> _Header:
    candidates = list(_possible_headers(lines))
    fitting = [header for header in candidates if wanted in header.names]
    if fitting:
        return max(fitting, key=lambda header: (len(known & set(header.names)), header.width))
    widest = max(candidates, key=lambda header: header.width)
    names = ", ".join(widest.names)[:200]
    raise InputError(
        f'it has no column "{wanted}"; the header seems to be: {names}. '
        "Rename the column with the inputs, or name it with --text-column."
    )


def _possible_headers(lines: list[str]) -> Iterator[_Header]:
    stated = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)  # as Excel writes it
    delimiters = stated[1] if stated else DELIMITERS
    for index, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in delimiters:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            yield _Header(index, delimiter, [column(cell) for cell in cells])


def _read_cells(lines: list[str], start: int, header: _Header) -> tuple[list[str] | None, int]:
    """The record that starts at that line, or None if its quotes are broken, and its length."""
    rest = (lines[index] for index in range(start, len(lines)))
    has_columns = len(header.names) > 1
    reader = csv.reader(rest, delimiter=header.delimiter, strict=True, skipinitialspace=has_columns)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        if header.delimiter == "\t":  # many programs write TSV with no quoting at all
            return lines[start].rstrip("\n").split("\t"), 1
        return None, 1


def _csv_record(number: int, cells: list[str] | None, header: _Header) -> Line | None:
    """None for a blank row, and for a header that is repeated."""
    if cells is None:
        problem = 'its quotes do not pair up. Close the quote, and write one inside it as "".'
        return Line(number, problem=problem)
    if _are_blank(cells):
        return None
    names = header.names
    if len(names) == 1:  # with one column, no mark divides anything
        cells = [header.delimiter.join(cells)]
    if not _are_blank(cells[len(names) :]):
        problem = f"it has {len(cells)} cells, and the header {len(names)}."
        return Line(number, problem=f'{problem} Quote a cell that holds "{header.delimiter}".')
    if [column(cell) for cell in cells] == names:
        return None
    return Line(number, dict(zip(names, cells, strict=False)))


def _are_blank(cells: list[str]) -> bool:
    return not any(cell.strip() for cell in cells)
