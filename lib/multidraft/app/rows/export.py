"""Rows as CSV or JSON Lines. Both are written a row at a time."""

import csv
import io
import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from multidraft.app.request_store import RequestStore
from multidraft.app.rows.index import KnownInput
from multidraft.app.rows.output_file import OutputFile
from multidraft.app.rows.row import NO_DEMANDS, SETTLED, Demands, JobRow, Status
from multidraft.base.errors import InputError
from multidraft.base.values import as_text

_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]|[\t\r]")  # noqa: RUF001
_FIRST_COLUMNS = ("id", "status")
_LAST_COLUMNS = (
    "outcome",
    "confidence",
    "state",
    "error",
    "duplicate_of",
    "origin",
    "request",
    "text",
)
_BOUND_COLUMNS = ("accept.grounds", "accept.audit", "accept.max_error")
_BYTE_ORDER_MARK = "\ufeff"


@dataclass
class Export:
    """The rows of one job, or of every job. It counts them as they are iterated."""

    store: RequestStore
    job: str | None
    demands: Demands = NO_DEMANDS
    settled_only: bool = False
    iso_dates: bool = False
    statuses: Counter[Status] = field(default_factory=Counter, init=False)
    duplicates: int = field(default=0, init=False)

    def __iter__(self) -> Iterator[JobRow]:
        for row in self.store.rows().all(self.job, self.demands, self.iso_dates):
            if self.settled_only and row.status not in SETTLED:
                continue
            self.statuses[row.status] += 1
            if row.duplicate_of:
                self.duplicates += 1
            yield row

    def check_destination(self, path: Path) -> str | None:
        """Refuse to write over a batch's input. Returns a warning, for a file inside one."""
        inputs = self.store.rows().inputs(None)
        if any(_is_input(path.resolve(), known) for known in inputs):
            raise InputError(f"{path} is a batch's input. Name another file with -o.")
        for folder in path.resolve().parents:
            if any(_is_input(folder, known) for known in inputs):
                return f"the next batch on that folder will take {path} for an input."
        return None


def _is_input(path: Path, known: KnownInput) -> bool:
    """Also true if the input has moved with its job, and has not been batched since."""
    origin = Path(known.origin)
    if path == origin:
        return True
    return path.name == origin.name and path.exists() and str(path.stat().st_ino) == known.inode


def save(lines: Iterable[str], path: Path) -> None:
    """Write a file whole, or leave the old one."""
    with OutputFile(path) as file:
        file.stream.writelines(line.encode() for line in lines)
        file.publish()


def json_lines(rows: Iterable[JobRow]) -> Iterator[str]:
    for row in rows:
        yield json.dumps(msgspec.to_builtins(row)) + "\n"


def csv_lines(
    rows: Iterable[JobRow], delimiter: str = ",", for_excel: bool = False
) -> Iterator[str]:
    """A header and the rows. Each field of an answer gets a column.

    Excel takes UTF-8 for Windows-1252 unless it starts with a mark. Plain ASCII is spared it.
    """
    # The header depends on every row, so they wait on disk.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as spool:
        answer_columns: dict[str, None] = {}
        is_ascii = True
        has_a_bound = False
        for row in rows:
            answer_cells = _answer_cells(row.answer)
            answer_columns |= dict.fromkeys(answer_cells)
            cells = msgspec.structs.asdict(row) | {"answer": None} | answer_cells
            if row.max_error is not None:
                has_a_bound = True
                cells |= zip(_BOUND_COLUMNS, (row.grounds, row.audit, row.max_error), strict=True)
            spooled = json.dumps(cells, ensure_ascii=False)
            is_ascii = is_ascii and spooled.isascii()
            spool.write(spooled + "\n")
        columns = [*_FIRST_COLUMNS, *(answer_columns or ["answer"]), *_LAST_COLUMNS]
        if has_a_bound:
            columns += _BOUND_COLUMNS
        if for_excel and not is_ascii:
            yield _BYTE_ORDER_MARK
        yield _csv_line(columns, delimiter)
        spool.seek(0)
        for spooled in spool:
            cells = json.loads(spooled)
            yield _csv_line([cells.get(column) for column in columns], delimiter)


def _answer_cells(answer: Any) -> dict[str, Any]:
    if answer is None:
        return {}
    if not isinstance(answer, dict):
        return {"answer": answer}
    return {_column_of(name): value for name, value in answer.items()}


def _column_of(field_name: str) -> str:
    is_taken = field_name.lower() in (*_FIRST_COLUMNS, *_LAST_COLUMNS)
    return f"answer.{field_name}" if is_taken else field_name


def _csv_line(values: list[Any], delimiter: str) -> str:
    line = io.StringIO()
    writer = csv.writer(line, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, values))
    return line.getvalue()


def _cell(value: Any) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe first."""
    if value is None or type(value) in (int, float):
        return value
    text = as_text(value)
    return f"'{text}" if _FORMULA.match(text) else text


def without_formula_guard(cell: Any) -> Any:
    """A cell as it was before `_cell` wrote it."""
    is_guarded = isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell, 1)
    return cell[1:] if is_guarded else cell
