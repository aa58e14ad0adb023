"""Rows as CSV, JSON Lines or a workbook. Each is written a row at a time."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec

from multidraft.app.intake.tables import JSON_SUFFIXES
from multidraft.app.request_store import RequestStore
from multidraft.app.rows import columns
from multidraft.app.rows.index import KnownInput
from multidraft.app.rows.output_file import OutputFile
from multidraft.app.rows.row import (
    EVERY_ROW,
    NO_DEMANDS,
    SETTLED,
    Demands,
    JobRow,
    RowFilter,
    Status,
)
from multidraft.base.errors import InputError
from multidraft.base.values import as_text
from multidraft.formats.schemas import fields_of
from multidraft.topology import Task

Format = Literal["csv", "jsonl", "xlsx"]

_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]|[\t\r]")  # noqa: RUF001
_BYTE_ORDER_MARK = "\ufeff"


@dataclass
class Export:
    """The rows of one job, or of every job. It counts them as they are iterated."""

    store: RequestStore
    job: str | None
    demands: Demands = NO_DEMANDS
    settled_only: bool = False
    iso_dates: bool = False
    wanted: RowFilter = EVERY_ROW
    statuses: Counter[Status] = field(default_factory=Counter, init=False)
    duplicates: int = field(default=0, init=False)

    def __iter__(self) -> Iterator[JobRow]:
        for row in self.store.rows().all(self.job, self.demands, self.iso_dates, self.wanted):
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


def format_of(path: Path) -> Format:
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        return "xlsx"
    return "jsonl" if suffix in JSON_SUFFIXES else "csv"


def save(
    rows: Iterable[JobRow], tasks: Sequence[Task], path: Path, form: Format, delimiter: str = ","
) -> None:
    """Write a file whole, or leave the old one. `tasks` are those of the rows' jobs."""
    with OutputFile(path) as file:
        if form == "xlsx":
            from multidraft.app.rows.workbook import write_workbook  # openpyxl is slow to import

            write_workbook(rows, tasks, file.stream)
        else:
            lines = json_lines(rows) if form == "jsonl" else csv_lines(rows, tasks, delimiter, True)
            file.stream.writelines(line.encode() for line in lines)
        file.publish()


def json_lines(rows: Iterable[JobRow]) -> Iterator[str]:
    for row in rows:
        yield json.dumps(msgspec.to_builtins(row)) + "\n"


def csv_lines(
    rows: Iterable[JobRow],
    tasks: Sequence[Task] = (),
    delimiter: str = ",",
    for_excel: bool = False,
) -> Iterator[str]:
    """A header and the rows. Each field of an answer gets a column, in the order of the schema.

    Excel takes UTF-8 for Windows-1252 unless it starts with a mark. Plain ASCII is spared it.
    """
    fields = [name for task in tasks for name in fields_of(task.schema or {})]
    answer_columns = dict.fromkeys(map(columns.answer_column, fields))
    other_columns: dict[str, None] = {}
    has_a_bound = False
    with columns.Spools() as spools:
        spool = spools.new()
        for row in rows:
            answer_cells = _answer_cells(row.answer)
            answer_columns |= dict.fromkeys(answer_cells)
            other_columns |= dict.fromkeys(row.columns)
            has_a_bound |= row.max_error is not None
            spool.add(columns.own_cells(row) | answer_cells)
        names = [*columns.FIRST_COLUMNS, *(answer_columns or ["answer"]), *columns.LAST_COLUMNS]
        if has_a_bound:
            names += columns.BOUND_COLUMNS
        headings = {name: name for name in names}
        headings |= columns.other_headings(other_columns, answer_columns)
        header = _csv_line(list(headings.values()), delimiter)
        if for_excel and not (spool.is_ascii and header.isascii()):
            yield _BYTE_ORDER_MARK
        yield header
        for cells in spool:
            yield _csv_line([cells.get(key) for key in headings], delimiter)


def _answer_cells(answer: Any) -> dict[str, Any]:
    if answer is None:
        return {}
    if not isinstance(answer, dict):
        return {"answer": answer}
    return {columns.answer_column(name): value for name, value in answer.items()}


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
