"""The columns of an exported table, and the lines that wait on disk until all of them are known."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import IO, Any

import msgspec

from multidraft.app.rows.row import JobRow
from multidraft.base.values import as_text

FIRST_COLUMNS = ("id", "status")
LAST_COLUMNS = (
    "outcome",
    "confidence",
    "state",
    "error",
    "duplicate_of",
    "origin",
    "request",
    "text",
)
BOUND_COLUMNS = ("accept.grounds", "accept.audit", "accept.max_error")
_OWN_COLUMNS = {*FIRST_COLUMNS, *LAST_COLUMNS, "reviewed_by"}
_OTHER = "\0"  # before the key of a cell of the input, so that it can be no field's


def own_cells(row: JobRow) -> dict[str, Any]:
    """All but those of its answer."""
    cells = msgspec.structs.asdict(row)
    own = {name: cells[name] for name in _OWN_COLUMNS}
    own |= zip(BOUND_COLUMNS, (row.grounds, row.audit, row.max_error), strict=True)
    return own | {_OTHER + name: value for name, value in row.columns.items()}


def answer_column(field_name: str) -> str:
    """`field_name` is empty for a whole answer."""
    if field_name.lower() in _OWN_COLUMNS:
        return f"answer.{field_name}"
    return field_name or "answer"


def other_headings(names: Iterable[str], answer_columns: Iterable[str]) -> dict[str, str]:
    """For the input's other columns, by the key of their cells. None passes for an answer."""
    taken = {_bare(name) for name in (*_OWN_COLUMNS, *BOUND_COLUMNS, "answer", *answer_columns)}
    return {_OTHER + name: f"input.{name}" if _bare(name) in taken else name for name in names}


def _bare(name: str) -> str:
    """`feedback --from` takes "Due date" for the field due_date."""
    return "".join(filter(str.isalnum, name.casefold()))


class Spool:
    """Lines of cells, in a temporary file."""

    def __init__(self, file: IO[bytes]) -> None:
        self.count = 0
        self.is_ascii = True
        self.widths: Counter[str] = Counter()  # of each column, in its first lines
        self._file = file

    def add(self, cells: dict[str, Any]) -> None:
        line = msgspec.json.encode(cells)
        self._file.write(line + b"\n")
        self.is_ascii = self.is_ascii and line.isascii()
        self.count += 1
        if self.count <= 100:
            self.widths |= {key: len(as_text(value)) for key, value in cells.items()}

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self._file.seek(0)
        return map(msgspec.json.decode, self._file)


class Spools(ExitStack):
    def new(self) -> Spool:
        return Spool(self.enter_context(tempfile.TemporaryFile()))
