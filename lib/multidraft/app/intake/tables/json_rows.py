"""The rows of JSON Lines, or of one JSON list."""

import json
from collections.abc import Iterator
from typing import Any

from multidraft.app.intake.tables.table import Line, Table, column, trimmed


def json_table(text: str) -> Table:
    """One object a line. A file that is one JSON list is read too; its records count from 1."""
    lines = []
    names: dict[str, str] = {}
    for number, value in _values(text):
        line = value if isinstance(value, Line) else _record(number, value)
        lines.append(line)
        if not line.cells.keys() <= names.keys():
            names |= {column(key): trimmed(key) for key in value if column(key) not in names}
    return Table(lines, names, is_json=True)


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """In place of a value that is not JSON stands a Line that says so."""
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        return _one_value_a_line(text)
    return enumerate(whole if isinstance(whole, list) else [whole], 1)


def _one_value_a_line(text: str) -> Iterator[tuple[int, Any]]:
    for number, raw_line in enumerate(text.split("\n"), 1):  # splitlines would cut at U+2028 too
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
