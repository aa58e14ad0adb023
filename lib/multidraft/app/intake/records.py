"""The rows of a file of records: CSV, TSV, JSON Lines, a JSON list or a workbook."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from multidraft.app.inputs import file_name, make_input, read_answer
from multidraft.app.intake import tables
from multidraft.app.intake.item import Item
from multidraft.base.errors import InputError
from multidraft.base.values import as_text, digest, storable
from multidraft.formats.schemas import fields_of
from multidraft.topology import Topology

EXPECTED = "expected"


@dataclass(frozen=True)
class Columns:
    """The names of the columns that have a row's text and its id."""

    text: str = "text"
    id: str = "id"


def read_records(path: Path, topology: Topology, columns: Columns) -> list[Item]:
    """Every row of the file. A bad row is an Item too, whose `load` says what is wrong."""
    fix = "Rename the column with the inputs, or name it with --text-column."
    table = tables.read_table(path, columns.text, {columns.id, EXPECTED}, fix)
    maker = _ItemMaker(topology, columns, table.is_json)
    return [maker.item(line) for line in table.lines]


class _ItemMaker:
    """Turns the lines of one file into items, each with an id of its own."""

    def __init__(self, topology: Topology, columns: Columns, is_json: bool) -> None:
        self.text_column = tables.column(columns.text)
        self.id_column = tables.column(columns.id)
        self._topology = topology
        self._is_json = is_json
        self._uses_of_id: Counter[str] = Counter()

    def item(self, line: tables.Line) -> Item:
        place = f"line {line.number}"
        row_id, note = self._unique_id(line, place)
        try:
            text = self._text(line)
            expected = storable(self._expected(line.cells), EXPECTED)
        except InputError as error:
            return Item(row_id, place, partial(_refuse, str(error)), version=str(error))
        load = partial(make_input, text, None, self._topology)
        return Item(row_id, place, load, digest(text), expected, note)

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

    def _expected(self, cells: dict[str, Any]) -> Any:
        """The column `expected`, or one column for each field, such as `expected.total`."""
        if self._is_json:
            return cells.get(EXPECTED)
        schema = self._topology.task.schema
        whole = cells.get(EXPECTED, "").strip()
        if whole:
            return read_answer(whole, schema)
        fields = {}
        for name, field_schema in fields_of(schema or {}).items():
            cell = cells.get(tables.column(f"{EXPECTED}.{name}"), "").strip()
            if cell:
                fields[name] = read_answer(cell, field_schema)
        return fields or None


def _refuse(problem: str) -> NoReturn:
    raise InputError(problem)
