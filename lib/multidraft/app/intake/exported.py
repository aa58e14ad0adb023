"""An export that comes back as a table of answers. Most of its answers are the job's own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from multidraft.app.intake import tables
from multidraft.app.intake.answers import EXPECTED, AnswerColumns
from multidraft.app.open_figures import (
    is_an_open_figure,
    require_decimals,
    require_settled,
    with_decimals,
)
from multidraft.app.rows.columns import LAST_COLUMNS
from multidraft.app.rows.export import without_formula_guard
from multidraft.app.rows.row import UNSEEN
from multidraft.base.values import as_text
from multidraft.formats.answers import Leaf, changing_leaves, leaves_of
from multidraft.formats.schemas import Schema, fields_of
from multidraft.formats.values import Source

ANSWER = "answer"
STATUS = "status"
LEAST_OWN_COLUMNS = 3  # a person's own table may well have "request" and "text"


def is_export(table: tables.Table) -> bool:
    """People delete columns from one, and `status` to confirm every row."""
    columns = table.names.keys()
    if STATUS in columns:
        return not columns.isdisjoint(["request", "outcome"])
    return "request" in columns and len(columns & set(LAST_COLUMNS)) >= LEAST_OWN_COLUMNS


def has_only_nested_answers(table: tables.Table) -> bool:
    """Whether it is an export in JSON, to which nobody has added `expected`."""
    has_nested_answers = table.is_json and is_export(table) and ANSWER in table.names
    return has_nested_answers and not any(map(_fills_in_expected, table.lines))


def is_unseen(line: tables.Line, schema: Schema | None) -> bool:
    """Whether the row's status says that nobody has looked, and nobody has added an answer."""
    return _status(line) in UNSEEN and not _has_an_added_answer(line, schema)


def is_reviewed(line: tables.Line, schema: Schema | None) -> bool:
    """Whether the row's status says that a person settled it, and nobody has added an answer."""
    return _status(line) in ("confirmed", "corrected") and not _has_an_added_answer(line, schema)


def _status(line: tables.Line) -> str:
    return as_text(line.cells.get(STATUS)).strip().casefold()


def _has_an_added_answer(line: tables.Line, schema: Schema | None) -> bool:
    """An `expected` beside the job's answer was added. One in its place was only renamed."""
    own_columns = {ANSWER, *map(tables.column, fields_of(schema or {}))}
    return not own_columns.isdisjoint(line.cells) and _fills_in_expected(line)


def _fills_in_expected(line: tables.Line) -> bool:
    return any(
        column.partition(".")[0] == EXPECTED and cell is not None and as_text(cell).strip()
        for column, cell in line.cells.items()
    )


def whole_answer_column(
    table: tables.Table, line: tables.Line, schema: Schema | None
) -> AnswerColumns | None:
    """For a row of an export that has its answer in one cell, and no `expected`."""
    is_a_field = ANSWER in fields_of(schema or {}) and not table.is_json
    has_own_answers = ANSWER in table.names and (STATUS in table.names or is_export(table))
    if not has_own_answers or is_a_field or _fills_in_expected(line):
        return None
    return AnswerColumns(schema or {}, table.is_json, ANSWER, {})


def as_written(table: tables.Table) -> tables.Table:
    """Without the apostrophes that a CSV export puts before what looks like a formula."""
    if table.is_json or not is_export(table):
        return table
    return replace(table, lines=list(map(_unguarded, table.lines)))


def _unguarded(line: tables.Line) -> tables.Line:
    cells = {column: without_formula_guard(cell) for column, cell in line.cells.items()}
    return replace(line, cells=cells)


def with_own_decimals(answer: Any, schema: Schema | None, is_own: Callable[[Leaf], bool]) -> Any:
    """A 3.142 that the job itself wrote has decimals in any locale."""

    def meant(leaf: Leaf) -> Any:
        if not _may_be_own(leaf):
            return leaf.value
        number = replace(leaf, value=with_decimals(leaf.value))
        return number.value if is_own(number) else leaf.value

    return changing_leaves(answer, schema, meant)


def require_clear_figures(answer: Any, schema: Schema | None, source: Source) -> None:
    """The open figures that are left were typed into the export, or are from an earlier answer."""
    for leaf in leaves_of(answer, schema):
        if _may_be_own(leaf):
            require_decimals(leaf.value, leaf.schema, source)
        elif is_an_open_figure(leaf.value, leaf.schema):
            require_settled(leaf.value, leaf.schema, source)


def _may_be_own(leaf: Leaf) -> bool:
    """An export writes no zero at the end."""
    is_open = is_an_open_figure(leaf.value, leaf.schema)
    return is_open and as_text(with_decimals(leaf.value)) == leaf.value
