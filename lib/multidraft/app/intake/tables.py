"""Records from JSON Lines, JSON and CSV, as people save them. A bad one spoils no other."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from multidraft.base.errors import InputError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 20  # lines


@dataclass(frozen=True)
class Line:
    """One record, with its keys in lower case, or what is wrong with it."""

    number: int
    cells: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None


def column(name: str) -> str:
    return name.strip(" \t\ufeff\xa0").casefold()


def _record(number: int, value: Any) -> Line:
    if not isinstance(value, dict):
        return Line(number, problem='it is not an object. Write it as {"text": "..."}.')
    cells = {column(key): cell for key, cell in value.items()}
    if len(cells) < len(value):
        return Line(number, problem="two of its keys differ only in case. Remove one.")
    return Line(number, cells)


def json_lines(text: str) -> Iterator[Line]:
    """A file that is one JSON list is read too; its records are numbered from 1."""
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        pass
    else:
        values = whole if isinstance(whole, list) else [whole]
        yield from (_record(number, value) for number, value in enumerate(values, 1))
        return
    for number, line in enumerate(text.split("\n"), 1):  # splitlines would cut at U+2028 too
        if line := line.strip().lstrip("\ufeff"):
            try:
                yield _record(number, json.loads(line))
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "it is too large or too deep")
                yield Line(number, problem=f"it is not JSON ({cause}). Put one object on a line.")


def _header(lines: list[str], wanted: str, known: set[str]) -> tuple[int, str, list[str]]:
    """The line that names the columns, its delimiter, and the names."""
    stated = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)
    tries = []
    for at, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in stated[1] if stated else DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            tries.append((at, delimiter, [column(cell) for cell in cells]))
    if found := [each for each in tries if wanted in each[2]]:
        return max(found, key=lambda each: (len(known & {*each[2]}), len({*each[2]} - {""})))
    widest = max(tries, key=lambda each: len({*each[2]} - {""}))[2]
    raise InputError(
        f'it has no column "{wanted}"; the header seems to be: {", ".join(widest)[:200]}. '
        "Rename the column with the inputs, or name it with --text-column."
    )


def csv_lines(text: str, wanted: str, known: set[str]) -> Iterator[Line]:
    """`wanted` is the column that must be there. `known` ones tell a header from a title."""
    csv.field_size_limit(2**31 - 1)
    lines = list(io.StringIO(text, newline=None)) or [""]
    at, delimiter, names = _header(lines, wanted, known)
    if twice := [name for name in known if names.count(name) > 1]:
        raise InputError(f'it has two columns "{twice[0]}". Rename one.')
    at += 1
    while at < len(lines):
        rest = (lines[n] for n in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=len(names) > 1)
        try:
            cells = next(reader)
        except csv.Error:
            problem = 'its quotes do not pair up. Close the quote, and write one inside it as "".'
            yield Line(at + 1, problem=problem)
            at += 1
            continue
        if len(names) == 1:  # with one column, no mark divides anything
            cells = [delimiter.join(cells)] if any(cells) else []
        if any(cell.strip() for cell in cells[len(names) :]):
            problem = f"it has {len(cells)} cells, and the header {len(names)}."
            yield Line(at + 1, problem=f'{problem} Quote a cell that holds "{delimiter}".')
        elif any(cell.strip() for cell in cells) and [column(cell) for cell in cells] != names:
            yield Line(at + 1, dict(zip(names, cells, strict=False)))
        at += reader.line_num
