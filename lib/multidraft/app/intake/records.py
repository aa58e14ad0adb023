"""The rows of a file of records: CSV, TSV, JSON Lines, a JSON list or a workbook."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from multidraft.app.inputs import file_name, make_input
from multidraft.app.intake import tables
from multidraft.app.intake.answers import EXPECTED, AnswerColumns
from multidraft.app.intake.item import Item
from multidraft.base.errors import InputError
from multidraft.base.values import as_text, digest, storable, within
from multidraft.topology import Topology


@dataclass(frozen=True)
class Columns:
    """The names of the columns that have a row's text and its id."""

    text: str = "text"
    id: str = "id"


def read_records(path: Path, topology: Topology, columns: Columns) -> list[Item]:
    """Every row of the file. A bad row is an Item too, whose `load` says what is wrong."""
    fix = "Rename the column with the inputs, or name it with --text-column."
    language = topology.task.conventions.language
    table = tables.read_table(path, columns.text, {columns.id, EXPECTED}, fix, language)
    return items_of(table, topology, columns)


def items_of(table: tables.Table, topology: Topology, columns: Columns) -> list[Item]:
    """One for each line. Its label is in `expected`, or in columns such as `expected.total`."""
    labels = AnswerColumns.of(table, topology.task.schema, prefixes=[f"{EXPECTED}."])
    maker = _ItemMaker(topology, columns, labels, table.names)
    return [maker.item(line) for line in table.lines]


class _ItemMaker:
    """Turns the lines of one file into items, each with an id of its own."""

    def __init__(
        self, topology: Topology, columns: Columns, labels: AnswerColumns, names: dict[str, str]
    ) -> None:
        self.text_column = tables.column(columns.text)
        self.id_column = tables.column(columns.id)
        self._topology = topology
        self._labels = labels
        self._other_names = {
            column: file_name(name)
            for column, name in names.items()
            if column and column not in (self.text_column, self.id_column)
            if column.partition(".")[0] != EXPECTED
        }
        self._uses_of_id: Counter[str] = Counter()

    def item(self, line: tables.Line) -> Item:
        place = f"line {line.number}"
        row_id, note = self._unique_id(line, place)
        others = None
        try:
            others = self._other_cells(line)
            text = self._text(line)
            expected = self._labels.answer_in(line)
        except InputError as error:
            return Item(row_id, place, partial(_refuse, str(error)), str(error), columns=others)
        load = partial(make_input, text, None, self._topology)
        return Item(row_id, place, load, digest([text, others]), expected, note, others)

    def _other_cells(self, line: tables.Line) -> dict[str, Any]:
        """A cell that cannot be stored, such as NaN, is carried as text: no voice reads it."""
        cells = {}
        for column, name in self._other_names.items():
            if column in line.cells:
                try:
                    cells[name] = storable(line.cells[column])
                except InputError:
                    cells[name] = file_name(as_text(line.cells[column]))
        within(cells, "the rest of its line", self._topology.limits.input_bytes)
        return cells

    def _unique_id(self, line: tables.Line, place: str) -> tuple[str, str | None]:
        """The row's id, and a warning if that is not the one that it was given."""
        cell = line.cells.get(self.id_column)
        given_id = "" if cell is None else file_name(as_text(cell).strip())
        text = line.cells.get(self.text_column)
        # With no id, a row is known by its content, so that adding a row moves no other.
        row_id = given_id or (digest(text, 8) if isinstance(text, str) else place)
        self._uses_of_id[row_id] += 1
        if self._uses_of_id[row_id] == 1:
            return row_id, None
        numbered = f"{row_id}#{self._uses_of_id[row_id]}"
        note = f'an earlier row has its id, so it is "{numbered}".'
        return numbered, note if given_id else None

    def _text(self, line: tables.Line) -> str:
        if line.problem:
            raise InputError(line.problem)
        cell = line.cells.get(self.text_column)
        if cell is None or not as_text(cell).strip():
            raise InputError(f'it has no "{self.text_column}". Give it some.')
        return as_text(cell)


def _refuse(problem: str) -> NoReturn:
    raise InputError(problem)
