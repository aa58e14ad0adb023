"""The rows of a file of records: CSV, TSV, JSON Lines, a JSON list or a workbook."""

from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NoReturn

from multidraft.app.inputs import file_name, make_input
from multidraft.app.intake import tables
from multidraft.app.intake.answers import EXPECTED, AnswerColumns
from multidraft.app.intake.item import Item
from multidraft.app.intake.spool import Spool
from multidraft.app.open_figures import is_read_as_thousands
from multidraft.base.decimals import WithDecimals, may_group_thousands
from multidraft.base.errors import InputError
from multidraft.base.values import as_text, digest, storable, within
from multidraft.topology import Topology


@dataclass(frozen=True)
class Columns:
    """The names of the columns that have a row's text and its id."""

    text: str = "text"
    id: str = "id"


def read_records(path: Path, topology: Topology, columns: Columns) -> Spool[Item]:
    """Every row of the file. A bad row is an Item too, whose `load` says what is wrong."""
    fix = "Rename the column with the inputs, or name it with --text-column."
    language = topology.task.conventions.language
    with tables.open_table(path, columns.text, {columns.id, EXPECTED}, fix, language) as table:
        return _spooled(table, topology, columns)


def items_of(table: tables.Table, topology: Topology, columns: Columns) -> list[Item]:
    """One for each line. Its label is in `expected`, or in columns such as `expected.total`."""
    return list(_spooled(table, topology, columns))


def _spooled(table: tables.AnyTable, topology: Topology, columns: Columns) -> Spool[Item]:
    """The table's names are looked at only once the lines have been read."""
    maker = cache(lambda: _ItemMaker(topology, columns, table))
    spool = Spool(lambda *parts: maker().item(*parts))
    id_column = tables.column(columns.id)
    text_column = tables.column(columns.text)
    repeats: Counter[str] = Counter()
    for line in table.lines:
        cell = line.cells.get(id_column)
        given_id = "" if cell is None else file_name(as_text(cell).strip())
        text = line.cells.get(text_column)
        # With no id, a row is known by its content, so that adding a row moves no other.
        plain_id = given_id or (digest(text, 8) if isinstance(text, str) else f"line {line.number}")
        row_id = plain_id
        note = None
        while not spool.add(row_id, note, line.number, line.cells, line.problem):
            repeats[plain_id] += 1
            row_id = f"{plain_id}#{repeats[plain_id] + 1}"
            note = f'an earlier row has its id, so it is "{row_id}".' if given_id else None
    return spool


class _ItemMaker:
    """Turns the lines of one file into items."""

    def __init__(self, topology: Topology, columns: Columns, table: tables.AnyTable) -> None:
        self.text_column = tables.column(columns.text)
        self.id_column = tables.column(columns.id)
        self._topology = topology
        self._labels = AnswerColumns.of(table, topology.task.schema, prefixes=[f"{EXPECTED}."])
        self._other_names = {
            column: file_name(name)
            for column, name in table.names.items()
            if column and column not in (self.text_column, self.id_column)
            if column.partition(".")[0] != EXPECTED
        }

    def item(self, row_id: str, note: str | None, *parts: Any) -> Item:
        line = tables.Line(*parts)
        place = f"line {line.number}"
        others = None
        try:
            others = self._other_cells(line)
            text = self._text(line)
            expected = self._labels.answer_in(line)
        except InputError as error:
            return Item(row_id, place, partial(_refuse, str(error)), str(error), columns=others)
        load = partial(make_input, text, None, self._topology)
        return Item(row_id, place, load, hash((text, repr(others))), expected, note, others)

    def _other_cells(self, line: tables.Line) -> dict[str, Any]:
        """A cell that cannot be stored, such as NaN, is carried as text: no voice reads it."""
        cells = {}
        for column, name in self._other_names.items():
            if column in line.cells:
                try:
                    cells[name] = storable(line.cells[column])
                except InputError:
                    cells[name] = file_name(as_text(line.cells[column]))
        if cells:
            within(cells, "the rest of its line", self._topology.limits.input_bytes)
        return cells

    def _text(self, line: tables.Line) -> str:
        if line.problem:
            raise InputError(line.problem)
        cell = line.cells.get(self.text_column)
        if cell is None or not as_text(cell).strip():
            raise InputError(f'it has no "{self.text_column}". Give it some.')
        text = str(as_text(cell))  # and no subclass of it
        is_a_number = isinstance(cell, WithDecimals | float) and may_group_thousands(text)
        if is_a_number and is_read_as_thousands(text, self._topology.task.conventions):
            return f"{text}0"
        return text


def _refuse(problem: str) -> NoReturn:
    raise InputError(problem)
