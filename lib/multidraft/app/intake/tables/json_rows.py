"""The rows of JSON Lines, or of one JSON list."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from multidraft.app.intake.tables.table import Line, OpenTable, column, trimmed

LINES_TO_TELL_BY = 20


def json_table(text_lines: Iterator[str]) -> OpenTable:
    """One object a line. A file that is one JSON list is read too; its records count from 1."""
    names: dict[str, str] = {}

    def lines() -> Iterator[Line]:
        for number, value in _values(text_lines):
            line = value if isinstance(value, Line) else _record(number, value)
            if not line.cells.keys() <= names.keys():
                names.update(
                    {column(key): trimmed(key) for key in value if column(key) not in names}
                )
            yield line

    return OpenTable(lines(), names, is_json=True)


def _values(text_lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """In place of a value that is not JSON stands a Line that says so."""
    head = list(islice(text_lines, LINES_TO_TELL_BY))
    _, first = next(_one_value_a_line(head), (0, None))
    if isinstance(first, dict):
        return _one_value_a_line(chain(head, text_lines))
    head += text_lines
    try:
        whole = json.loads("".join(head))
    except (ValueError, RecursionError):
        return _one_value_a_line(head)
    return enumerate(whole if isinstance(whole, list) else [whole], 1)


def _one_value_a_line(text_lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, raw_line in enumerate(text_lines, 1):
        line = raw_line.strip().lstrip("\ufeff")
        if not line:
            continue
        try:
            yield number, json.loads(line)
        except json.JSONDecodeError as error:
            yield number, _not_json(number, error.msg)
        except (ValueError, RecursionError):
            yield number, _not_json(number, "it is too large or too deep")


def _not_json(number: int, cause: str) -> Line:
    return Line(number, problem=f"it is not JSON ({cause}). Put one object on a line.")


def _record(number: int, value: Any) -> Line:
    if not isinstance(value, dict):
        return Line(number, problem='it is not an object. Write it as {"text": "..."}.')
    cells = {column(key): cell for key, cell in value.items()}
    if len(cells) < len(value):
        return Line(number, problem="two of its keys differ only in case. Remove one.")
    return Line(number, cells)
