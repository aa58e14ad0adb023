"""Rows as an .xlsx workbook: typed cells, and a sheet for each list in the answer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, BinaryIO

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from multidraft.app.forms import Field, form_of, joined
from multidraft.app.rows import columns
from multidraft.app.rows.row import JobRow
from multidraft.base.errors import InputError
from multidraft.base.values import as_text
from multidraft.formats.values import Conventions, read_date, read_number
from multidraft.topology import Task

MAIN_SHEET = "rows"
MOST_LINES = 1_048_575  # these four are Excel's limits
LONGEST_TEXT = 32_767
LONGEST_TITLE = 31
EXACT_DIGITS = 15
FIRST_DAY = date(1900, 3, 1)  # Excel counts the days before it wrongly, or not at all
CUT = " [cut]"
# What XML cannot hold, and text that Excel would take for the code of such a character.
_TO_ENCODE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_NOT_IN_A_TITLE = re.compile(r"[\x00-\x1f\\/*?:\[\]']")
_WIDTHS = (10, 40)


@dataclass
class _Table:
    """One sheet, whose lines wait on disk until all of its columns are known."""

    spool: columns.Spool
    kinds: dict[str, str] = field(default_factory=dict)  # by column, in the schema's order


def write_workbook(rows: Iterable[JobRow], tasks: Sequence[Task], stream: BinaryIO) -> None:
    """`tasks` are those of the rows' jobs. They give the columns their order and their types."""
    conventions = tasks[0].conventions if tasks else Conventions()
    forms = [form_of(task.schema) for task in tasks]
    with columns.Spools() as spools:
        layout = _Layout(spools)
        for form in forms:
            layout.plan(form)
        for row in rows:
            layout.add(row)
        book = Workbook(write_only=True)
        for title, table in layout.titled():
            _write_sheet(book, title, table, conventions)
    book.save(stream)


class _Layout:
    """Sorts the cells of rows into tables: the main one, and one for each list by its path."""

    def __init__(self, spools: columns.Spools) -> None:
        self._spools = spools
        self._main = _Table(spools.new())
        self._lists: dict[str, _Table] = {}
        self._other_columns: dict[str, None] = {}
        self._has_a_bound = False

    def plan(self, form: Field) -> None:
        if form.kind != "json":  # else only the answers can tell
            self._plan(form, self._main, "", "")

    def _plan(self, form: Field, table: _Table, column: str, path: str) -> None:
        if form.kind == "object":
            for part in form.fields:
                self._plan(part, table, joined(column, part.name), joined(path, part.name))
        elif form.item:
            self._plan(form.item, self._list_at(path), "", path)
        else:
            table.kinds.setdefault(self._column(table, column), form.kind)

    def add(self, row: JobRow) -> None:
        cells = columns.own_cells(row)
        self._has_a_bound |= row.max_error is not None
        self._other_columns |= dict.fromkeys(row.columns)
        keys = {"id": row.id, "origin": row.origin}
        self._spread(row.answer, self._main, cells, "", "", keys)
        self._main.spool.add(cells)

    def _spread(
        self,
        value: Any,
        table: _Table,
        cells: dict[str, Any],
        column: str,
        path: str,
        keys: dict[str, Any],
    ) -> None:
        """`keys` tie the lines of a list to their row, and to their item of an outer list."""
        is_planned = self._column(table, column) in table.kinds
        if isinstance(value, dict) and not is_planned:
            for name, part in value.items():
                self._spread(part, table, cells, joined(column, name), joined(path, name), keys)
        elif isinstance(value, list) and not is_planned:
            inner = self._list_at(path)
            for number, item in enumerate(value, 1):
                place = f"{keys['#']}.{number}" if "#" in keys else number
                item_keys = keys | {"#": place}
                item_cells = dict(item_keys)
                self._spread(item, inner, item_cells, "", path, item_keys)
                inner.spool.add(item_cells)
        elif value is not None:
            table.kinds.setdefault(self._column(table, column), "json")
            cells[self._column(table, column)] = value

    def _list_at(self, path: str) -> _Table:
        if path not in self._lists:
            self._lists[path] = _Table(self._spools.new())
        return self._lists[path]

    def _column(self, table: _Table, name: str) -> str:
        if table is self._main:
            return columns.answer_column(name)
        return f"item.{name}" if name.lower() in ("id", "#", "origin") else name or "value"

    def titled(self) -> Iterator[tuple[str, "_Sheet"]]:
        main = self._main
        others = columns.other_headings(self._other_columns, main.kinds)
        names = [*columns.FIRST_COLUMNS, *main.kinds]
        last = [*columns.LAST_COLUMNS, "reviewed_by"]
        if self._has_a_bound:
            last += columns.BOUND_COLUMNS
        headings = {name: name for name in names} | others | {name: name for name in last}
        yield MAIN_SHEET, _Sheet(main, headings)
        taken = {MAIN_SHEET, "history"}  # Excel keeps that name for itself
        for path, table in self._lists.items():
            names = ["id", "#", *table.kinds, "origin"]
            yield _title(path or "answer", taken), _Sheet(table, {name: name for name in names})


@dataclass(frozen=True)
class _Sheet:
    table: _Table
    headings: dict[str, str]  # by the key of the cells


def _title(path: str, taken: set[str]) -> str:
    """Adds it to those that are taken."""
    plain = _NOT_IN_A_TITLE.sub("_", path)
    title = plain[:LONGEST_TITLE]
    number = 1
    while title.casefold() in taken:
        number += 1
        title = f"{plain[: LONGEST_TITLE - 6]} ({number})"
    taken.add(title.casefold())
    return title


def _write_sheet(book: Workbook, title: str, content: _Sheet, conventions: Conventions) -> None:
    table, headings = content.table, content.headings
    if table.spool.count > MOST_LINES:
        raise InputError(
            f'the sheet "{title}" would have over {MOST_LINES:,} lines. Export as CSV.'
        )
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(headings))}{table.spool.count + 1}"
    for number, (key, heading) in enumerate(headings.items(), 1):
        wanted = max(len(heading) + 4, table.spool.widths[key] + 2)
        width = min(max(wanted, _WIDTHS[0]), _WIDTHS[1])
        sheet.column_dimensions[get_column_letter(number)].width = width
    header = [_text_cell(sheet, heading) for heading in headings.values()]
    for cell in header:
        cell.font = Font(bold=True)
    sheet.append(header)
    for cells in table.spool:
        sheet.append(
            [_cell(sheet, cells.get(key), table.kinds.get(key), conventions) for key in headings]
        )


def _cell(sheet: Any, value: Any, kind: str | None, conventions: Conventions) -> Any:
    """A value that Excel cannot hold exactly, or that can be read in two ways, stays text."""
    if value is None or isinstance(value, bool):
        return value
    days = read_date(value, conventions) if kind == "date" else ()
    if len(days) == 1 and days[0] >= FIRST_DAY:
        return days[0]
    number = _number_in(value, kind, conventions)
    if number is None:
        return _text_cell(sheet, as_text(value))
    if kind != "money":
        return number
    cell = WriteOnlyCell(sheet, number)
    decimals = -int(Decimal(str(number)).as_tuple().exponent)
    cell.number_format = "#,##0." + "0" * max(2, decimals)
    return cell


def _number_in(value: Any, kind: str | None, conventions: Conventions) -> float | None:
    if kind == "identifier":
        return None
    if isinstance(value, float):
        return value
    if not isinstance(value, int) and not (isinstance(value, str) and kind == "money"):
        return None
    number = read_number(value, conventions, money=kind == "money")
    if number is None or len(number.as_tuple().digits) > EXACT_DIGITS:
        return None
    return float(number)


def _text_cell(sheet: Any, text: str) -> Any:
    """Text, even if it begins with "=" or is spelled like one of Excel's errors."""
    encoded = _TO_ENCODE.sub(lambda found: f"_x{ord(found[0]):04X}_", text.replace("\r\n", "\n"))
    if len(encoded) > LONGEST_TEXT:
        encoded = encoded[: LONGEST_TEXT - len(CUT)] + CUT
    cell = WriteOnlyCell(sheet, encoded)
    cell.data_type = "s"
    return cell
