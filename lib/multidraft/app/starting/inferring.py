"""A schema from rows that have answers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from multidraft.app.inputs import read_setting
from multidraft.app.intake import tables
from multidraft.app.intake.answers import EXPECTED, label_key
from multidraft.app.starting.names import TYPES, object_of, optional
from multidraft.app.teaching.columns import TEXT, NamedColumns, listed, named_column, text_column
from multidraft.base.errors import InputError
from multidraft.base.values import as_text, storable
from multidraft.formats.document import Document
from multidraft.formats.schemas import Schema
from multidraft.formats.values import Conventions, Kind, Source, read_date, read_number

MOSTLY = 0.9  # a few values may be mistyped
MOST_LABELS = 300
ROWS_SEARCHED = 200  # for the values that their answers have
PRINTED = 1 / 3
_FILE_NAME = re.compile(r".+\.[A-Za-z][A-Za-z0-9]{1,3}")
_AS_MONEY = re.compile(r"[.,][0-9]{2}\b(?![.,][0-9])|[^-+0-9.,'\s]")  # cents, or a currency
_YES_OR_NO = {"true", "false", "yes", "no"}


class _Value(NamedTuple):
    value: Any
    source: Source | None  # the row's input, where it is at hand


@dataclass(frozen=True)
class Inferred:
    schema: Schema
    unprinted: set[str]  # the fields whose values are often not in the input


def infer(path: Path, named: NamedColumns, conventions: Conventions) -> Inferred:
    table = tables.read_table(path, known=named.hints, language=conventions.language)
    lines = [line for line in table.lines if not line.problem]
    if not lines:
        raise InputError(f"{path} has no rows that can be read. Name a table of answers.")
    try:
        inputs = _input_column(table, named)
        answers = _answers(table, lines, named, inputs)
        texts = [as_text(line.cells.get(inputs) or "") if inputs else "" for line in lines]
        values = [
            _Value(answer, Source(Document(text), conventions) if text else None)
            for answer, text in zip(answers, texts, strict=True)
            if not _is_empty(answer)
        ]
        if not values:
            raise InputError("no row has an answer. Fill some in.")
        inference = _Inference(conventions)
        return Inferred(inference.schema(values, ""), inference.unprinted)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _input_column(table: tables.Table, named: NamedColumns) -> str | None:
    """None for a table of answers alone, whose ids name the inputs."""
    if named.text or TEXT in table.names:
        return text_column(table, named, [])
    ids = [as_text(line.cells.get(tables.column(named.id))) for line in table.lines]
    answers = [column for column in table.names if _is_expected(column, named)]
    others = set(table.names) - {tables.column(named.id), *answers}
    if not others or all(map(_FILE_NAME.fullmatch, ids)):
        return None
    return text_column(table, named, answers)


def _is_expected(column: str, named: NamedColumns) -> bool:
    return column == tables.column(named.expected or EXPECTED) or column.startswith(f"{EXPECTED}.")


def _answers(
    table: tables.Table, lines: list[tables.Line], named: NamedColumns, inputs: str | None
) -> list[Any]:
    if named.expected:
        named_column(named.expected, table, "--expected-column")
    columns = [column for column in table.names if _is_expected(column, named)]
    columns = columns or [
        one for one in table.names if one not in (inputs, tables.column(named.id))
    ]
    if not columns:
        raise InputError(f"no column has answers: {listed(table)}. Add one.")

    def cell(line: tables.Line, column: str) -> Any:
        value = line.cells.get(column)
        if isinstance(value, str) and not table.is_json and value.lstrip()[:1] in ("{", "["):
            return read_setting(value)
        return storable(value)

    if len(columns) == 1 and not columns[0].startswith(f"{EXPECTED}."):
        return [cell(line, columns[0]) for line in lines]
    names = {one: re.sub(rf"(?i)^{EXPECTED}\.", "", table.names[one]) for one in columns}
    return [{name: cell(line, column) for column, name in names.items()} for line in lines]


def _is_empty(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_empty, value.values()))
    return value is None or (isinstance(value, str) and not value.strip())


def _mostly(facts: Sequence[object]) -> bool:
    return sum(map(bool, facts)) >= MOSTLY * len(facts)


class _Inference:
    def __init__(self, conventions: Conventions) -> None:
        self._conventions = conventions
        self.unprinted: set[str] = set()

    def schema(self, values: list[_Value], path: str) -> Schema:
        """None of the values is empty."""
        if not values:
            return TYPES["text"]
        if objects := [one for one in values if isinstance(one.value, dict)]:
            return self._object(objects, path)
        if lists := [one for one in values if isinstance(one.value, list)]:
            items = [_Value(item, one.source) for one in lists for item in one.value]
            filled = [item for item in items if not _is_empty(item.value)]
            return {"type": "array", "items": self.schema(filled, path)}
        return self._single(values, path)

    def _object(self, values: list[_Value], path: str) -> Schema:
        fields = {}
        for name in dict.fromkeys(name for one in values for name in one.value):
            own = [_Value(one.value.get(name), one.source) for one in values]
            filled = [one for one in own if not _is_empty(one.value)]
            plain_name = name.replace(".", " ").strip()  # a dot would be taken for nesting
            schema = self.schema(filled, f"{path}.{plain_name}" if path else plain_name)
            fields[plain_name] = optional(schema) if len(filled) < len(own) else schema
        return object_of(fields)

    def _single(self, values: list[_Value], path: str) -> Schema:
        texts = [as_text(one.value).strip() for one in values]
        if all(text.lower() in _YES_OR_NO for text in texts):
            return TYPES["boolean"]
        kind = self._kind([one.value for one in values], texts)
        printed = _printed_share(values, kind)
        if kind == "identifier" and printed is not None and printed < MOSTLY:
            kind = "text"  # it may be a part of something longer
            printed = _printed_share(values, kind)
        if printed is not None and printed < MOSTLY:
            self.unprinted.add(path)
        # With no input to look in, a field's repeated values may be names, of which more will come.
        is_chosen = not path if printed is None else printed < PRINTED
        if is_chosen and kind not in ("date", "money") and (labels := _labels(values)):
            return labels
        return TYPES[kind]

    def _kind(self, values: list[Any], texts: list[str]) -> Kind:
        if all(type(value) in (int, float) for value in values):
            has_cents = all(round(value, 2) == value for value in values)
            return "money" if has_cents and any(value % 1 for value in values) else "number"
        is_figure = [read_number(text, self._conventions, money=True) is not None for text in texts]
        is_date = [read_date(text, self._conventions) for text in texts]
        if _mostly(is_date) and not all(text.isdigit() for text in texts):
            return "date"
        is_numbered = [re.fullmatch(r"[^\W\d]+[-/]?[0-9]+(-[0-9]+)?", text) for text in texts]
        if _mostly(is_figure) and not _mostly(is_numbered):
            if sum(bool(_AS_MONEY.search(text)) for text in texts) > len(texts) / 4:
                return "money"
            if not all(text.isdigit() for text in texts):
                return "number"
        if _mostly([re.search(r"\d", text) and " " not in text for text in texts]):
            return "identifier"
        return "name" if _mostly([len(text.split()) <= 8 for text in texts]) else "text"


def _printed_share(values: list[_Value], kind: Kind) -> float | None:
    found = [bool(one.source.find(one.value, kind)) for one in values[:ROWS_SEARCHED] if one.source]
    return sum(found) / len(found) if found else None


def _labels(values: list[_Value]) -> Schema | None:
    """None if they are too varied to be a fixed set. Each is spelled in its commonest way."""
    spellings = Counter(
        one.value.strip() if isinstance(one.value, str) else one.value for one in values
    )
    labels: dict[str, Any] = {}
    for label, _ in spellings.most_common():
        labels.setdefault(label_key(as_text(label)), label)
    if not 2 <= len(labels) <= min(MOST_LABELS, max(3, 0.7 * len(values))):
        return None
    ordered = [labels[key] for key in sorted(labels)]
    is_text = all(isinstance(label, str) for label in ordered)
    return {"type": "string", "enum": ordered} if is_text else {"enum": ordered}
