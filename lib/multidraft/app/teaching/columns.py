"""Telling which columns of a sheet have the inputs and the answers, where nobody has said."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from multidraft.app.intake import tables
from multidraft.app.intake.answers import EXPECTED, AnswerColumns
from multidraft.base.errors import InputError
from multidraft.base.values import as_text
from multidraft.formats.schemas import Schema, fields_of, plain

TEXT = "text"
CLEARLY_LONGER = 1.5  # times the characters of any other column


@dataclass(frozen=True)
class NamedColumns:
    """What the user has said. None leaves a column to be found."""

    text: str | None = None
    id: str = "id"
    expected: str | None = None

    @property
    def hints(self) -> set[str]:
        """The names that tell a header from a title above it."""
        return {self.text or TEXT, self.id, self.expected or EXPECTED}


def named_column(name: str, table: tables.Table, flag: str) -> str:
    if tables.column(name) not in table.names:
        raise InputError(f'it has no column "{name}". With {flag}, name one of: {listed(table)}.')
    return tables.column(name)


def listed(table: tables.Table) -> str:
    return ", ".join(table.names.values())[:200]


def text_column(table: tables.Table, named: NamedColumns, taken: Collection[str]) -> str:
    """The one that is named, else `text`, else the one that has clearly the most text."""
    if named.text:
        return named_column(named.text, table, "--text-column")
    if TEXT in table.names and TEXT not in taken:
        return TEXT
    sizes = {
        column: sum(len(as_text(line.cells.get(column) or "").strip()) for line in table.lines)
        for column in table.names
        if column not in taken and column != tables.column(named.id)
    }
    ranked = sorted(sizes, key=sizes.__getitem__, reverse=True)
    is_close = len(ranked) > 1 and sizes[ranked[0]] < CLEARLY_LONGER * sizes[ranked[1]]
    if not ranked or is_close:
        raise InputError(
            f"it is not clear which column has the inputs: {listed(table)}. Name it with "
            "--text-column. For answers to a folder of files, use `teach FOLDER --expected FILE`."
        )
    return ranked[0]


def answer_columns(
    table: tables.Table, schema: Schema | None, named: NamedColumns, taken: Collection[str]
) -> AnswerColumns:
    """The one that is named, else `expected` or the fields' own, else the one that fits."""
    if named.expected:
        whole = named_column(named.expected, table, "--expected-column")
        return _whole_or_only_field(table, schema, whole)
    found = AnswerColumns.of(table, schema, taken=taken)
    if found.columns:
        return found
    not_answers = {tables.column(named.text or TEXT), tables.column(named.id)}
    options = [
        _whole_or_only_field(table, schema, column)
        for column in table.names
        if column not in not_answers
    ]
    if len(options) > 1:
        options = [option for option in options if _has_mostly_labels(option, table)]
    if len(options) == 1 and len(fields_of(schema or {})) <= 1:
        return options[0]
    raise InputError(f"no column has the answers: {listed(table)}. {_how_to_name(schema)}")


def _whole_or_only_field(table: tables.Table, schema: Schema | None, column: str) -> AnswerColumns:
    fields = fields_of(schema or {})
    has_objects = any(as_text(line.cells.get(column)).startswith("{") for line in table.lines)
    whole = AnswerColumns(schema or {}, table.is_json, column, {})
    if len(fields) == 1 and not has_objects:
        return replace(whole, whole=None, fields=dict.fromkeys(fields, column))
    return whole


def _has_mostly_labels(option: AnswerColumns, table: tables.Table) -> bool:
    answers = [answer for answer in map(option.answer_in, table.lines) if answer is not None]
    labels = plain(option.schema, option.schema).get("enum", ())
    for name, field in fields_of(option.schema).items():
        labels = [{name: label} for label in field.get("enum", ())]
    return sum(answer in labels for answer in answers) > len(answers) / 2


def _how_to_name(schema: Schema | None) -> str:
    fields = fields_of(schema or {})
    if len(fields) > 1:
        return f"Name a column after each field: {', '.join(fields)}."
    return "Name the column with --expected-column."
