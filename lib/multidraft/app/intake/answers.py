"""The columns of a table that hold known answers, and a row's answer from them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from multidraft.app.inputs import read_answer
from multidraft.app.intake import tables
from multidraft.app.open_figures import is_an_open_figure
from multidraft.base.errors import InputError
from multidraft.base.values import storable
from multidraft.formats.schemas import Schema, fields_of, plain, types_of
from multidraft.formats.values import letters_and_digits, plain_text

EXPECTED = "expected"
ANY_PREFIX = (f"{EXPECTED}.", "answer.", "")  # before a field's name. An export has the second
_YES_OR_NO = {"yes": True, "no": False}


@dataclass(frozen=True)
class AnswerColumns:
    """One column with the whole answer, or one for each field. Columns are as tables key them."""

    schema: Schema
    is_json: bool
    whole: str | None
    fields: dict[str, str]  # by the field's name

    @classmethod
    def of(
        cls,
        table: tables.AnyTable,
        schema: Schema | None,
        whole: str = EXPECTED,
        prefixes: Sequence[str] = ANY_PREFIX,
        taken: Collection[str] = (),
    ) -> "AnswerColumns":
        """The column "Due date" stands for the field `due_date`. `taken` ones stand for none."""
        fields = {}
        for name in fields_of(schema or {}):
            found = _column_for([prefix + name for prefix in prefixes], table)
            if found and found not in taken:
                fields[name] = found
        key = tables.column(whole)
        return cls(schema or {}, table.is_json, key if key in table.names else None, fields)

    @property
    def columns(self) -> list[str]:
        return [column for column in (self.whole, *self.fields.values()) if column]

    def answer_in(self, line: tables.Line) -> Any:
        """None if the row gives none. Raises InputError for one that cannot be stored."""
        whole = self._value(line.cells.get(self.whole or ""), self.schema) if self.whole else None
        if whole is not None:
            return storable(whole, EXPECTED)
        schemas = fields_of(self.schema)
        cells = {name: line.cells.get(column) for name, column in self.fields.items()}
        values = {name: self._value(cell, schemas[name]) for name, cell in cells.items()}
        answer = {name: value for name, value in values.items() if value is not None}
        if not answer:
            return None
        for name in plain(self.schema, self.schema).get("required", ()):
            if name in self.fields and "null" in types_of(schemas[name]):
                answer.setdefault(name, None)
        return storable(answer, EXPECTED)

    def _value(self, cell: Any, schema: Schema) -> Any:
        if not isinstance(cell, str):
            return cell
        if labels := _labels_like(cell, schema):
            return labels[0] if len(labels) == 1 else cell.strip()
        if self.is_json:
            return cell
        text = cell.strip()
        if not text:
            return None
        if "boolean" in types_of(schema) and text.lower() in _YES_OR_NO:
            return _YES_OR_NO[text.lower()]
        return text if is_an_open_figure(cell, schema) else read_answer(text, schema)


def _column_for(spellings: list[str], table: tables.AnyTable) -> str | None:
    """The first of the spellings that the table has."""
    for spelling in spellings:
        if tables.column(spelling) in table.names:
            return tables.column(spelling)
        bare = letters_and_digits(spelling)
        alike = [column for column in table.names if bare and letters_and_digits(column) == bare]
        if len(alike) > 1:
            first, second = (table.names[column] for column in alike[:2])
            raise InputError(f'"{first}" and "{second}" may both be {spelling}. Rename one.')
        if alike:
            return alike[0]
    return None


def label_key(label: str) -> str:
    """Equal for "Small talk" and "small_talk"."""
    return plain_text(label.replace("_", " "))


def _labels_like(text: str, schema: Schema) -> list[str]:
    labels = [label for label in schema.get("enum", ()) if isinstance(label, str)]
    if not labels or text in labels:
        return [text] if labels else []
    return [label for label in labels if label_key(label) == label_key(text)]
