"""An answer, read by its schema: its single values, and the form in which two are compared."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from multidraft.base.values import preview
from multidraft.formats.document import Document
from multidraft.formats.schemas import Schema, plain, types_of, violation
from multidraft.formats.values import (
    Conventions,
    Found,
    Kind,
    Source,
    as_json_number,
    bare_identifier,
    letters_and_digits,
    plain_text,
    read_date,
    read_number,
)

NO_CONVENTIONS = Conventions()
_READ_BY_CONVENTION = ("date", "money", "number")
_NUMERIC = {"number", "integer"}
_KINDS: dict[str, Kind] = {
    "date": "date",
    "money": "money",
    "identifier": "identifier",
    "name": "name",
}


@dataclass(frozen=True)
class Leaf:
    """A text or a number. `path` is such as "items.price", and empty for a whole answer."""

    path: str
    value: Any
    schema: Schema

    @property
    def kind(self) -> Kind:
        kind = kind_of(self.schema)
        return "number" if kind == "text" and not isinstance(self.value, str) else kind

    def is_within(self, field: str) -> bool:
        return self.path == field or self.path.startswith(f"{field}.")

    def in_words(self) -> str:
        return f'{self.path or "the answer"} "{preview(self.value)}"'


def kind_of(schema: Schema) -> Kind:
    """What kind of value a field holds. `schema` is as `schemas.plain` gives it."""
    if kind := _KINDS.get(str(schema.get("format"))):
        return kind
    types = types_of(schema) - {"null"}
    return "number" if types and types <= _NUMERIC else "text"


def leaves_of(answer: Any, schema: Schema | None) -> list[Leaf]:
    """The texts and numbers in an answer. An optional field that is left empty has none."""
    found: list[Leaf] = []

    def note(leaf: Leaf) -> None:
        if leaf.value is not None and not isinstance(leaf.value, bool):
            found.append(leaf)

    _Walk(schema or {}, note, drops_empty=True).over(answer)
    return found


def coerce(value: Any, schema: Schema, conventions: Conventions = NO_CONVENTIONS) -> Any:
    """The value with "4" as 4 where the schema wants a number, and the other way round.

    An optional field that is empty or missing in a way that its schema does not allow is mended.
    """

    def fitted(leaf: Leaf) -> Any:
        types = types_of(leaf.schema)
        is_money = leaf.schema.get("format") == "money"
        if isinstance(leaf.value, str) and types & _NUMERIC and "string" not in types:
            number = read_number(leaf.value, conventions, money=is_money)
            return leaf.value if number is None else as_json_number(number)
        if type(leaf.value) in (int, float) and is_money and not types & _NUMERIC:
            return str(leaf.value)
        return leaf.value

    return _Walk(schema, fitted, mends_empty=True).over(value)


def misfit(answer: Any, schema: Schema, conventions: Conventions) -> str | None:
    """The main way in which an answer does not fit, be it only that a date is none."""
    if problem := violation(answer, schema):
        return problem
    for leaf in leaves_of(answer, schema):
        if leaf.kind == "date" and not read_date(leaf.value, conventions):
            return f"{leaf.in_words()} is not a date"
        if leaf.kind == "money" and read_number(leaf.value, conventions, money=True) is None:
            return f"{leaf.in_words()} is not an amount"
    return None


def as_the_source_means_it(answer: Any, schema: Schema, source: Source) -> Any:
    """The answer, with each copied value spelled out if it would be misread on its own.

    In a document that also prints 03/20/2023, "04/05/2023" becomes "2023-04-05". So every stored
    answer can be read with the task's conventions alone.
    """

    def spelled(leaf: Leaf) -> Any:
        if not isinstance(leaf.value, str) or leaf.kind not in _READ_BY_CONVENTION:
            return leaf.value
        copied = list(_copied_from(leaf, source))
        if len({found.readings for found in copied}) != 1 or copied[0].is_ambiguous:
            return leaf.value
        if copied[0].readings == _readings(leaf, source.conventions):
            return leaf.value
        return source.spelling(copied[0])

    return _Walk(schema, spelled).over(answer)


def with_two_readings(answer: Any, schema: Schema) -> Iterator[Leaf]:
    """The dates and figures that documents of other conventions mean in other ways."""
    for leaf in leaves_of(answer, schema):
        if isinstance(leaf.value, str) and leaf.kind in _READ_BY_CONVENTION:
            alone = Source(Document(leaf.value), NO_CONVENTIONS)
            if any(found.is_ambiguous for found in _copied_from(leaf, alone)):
                yield leaf


def _copied_from(leaf: Leaf, source: Source) -> Iterator[Found]:
    """A figure that was copied without its sign or its scale is not the printed value."""
    text = " ".join(leaf.value.split())
    for found in source.dates if leaf.kind == "date" else source.numbers:
        if text == " ".join(found.printed.split()) or (
            text == found.text and re.sub("[.,]", "", text) == str(found.value).replace(".", "")
        ):
            yield found


def _readings(leaf: Leaf, conventions: Conventions) -> tuple[object, ...]:
    if leaf.kind == "date":
        return read_date(leaf.value, conventions)
    return (read_number(leaf.value, conventions, money=leaf.kind == "money"),)


def with_iso_dates(value: Any, schema: Schema | None, conventions: Conventions) -> Any:
    """The value with each date that can be only one day as YYYY-MM-DD."""

    def iso(leaf: Leaf) -> Any:
        days = read_date(leaf.value, conventions) if leaf.kind == "date" else ()
        return days[0].isoformat() if len(days) == 1 else leaf.value

    return _Walk(schema or {}, iso).over(value)


def changing_leaves(value: Any, schema: Schema | None, change: Callable[[Leaf], Any]) -> Any:
    """The value, with what `change` makes of each of its single values."""
    return _Walk(schema or {}, change).over(value)


def normalise(value: Any, schema: Schema | None, conventions: Conventions = NO_CONVENTIONS) -> Any:
    """Equal for two answers that are the same. Its digest is stored, so its form is fixed."""

    def normal(leaf: Leaf) -> Any:
        return _normal_form(leaf, conventions)

    return _Walk(schema or {}, normal, drops_empty=True, sorts_unordered=True).over(value)


def _normal_form(leaf: Leaf, conventions: Conventions) -> Any:
    value = leaf.value
    form = leaf.schema.get("format")
    if value is None or isinstance(value, bool) or form == "exact":
        return value
    if form == "date" and (days := read_date(value, conventions)):
        return "date " + " or ".join(day.isoformat() for day in days)
    if form == "identifier":
        return f"text {bare_identifier(str(value))}"
    if form == "name" and isinstance(value, str):
        return f"text {letters_and_digits(value)}"
    number = number_in(leaf, conventions)
    if number is None:
        return f"text {plain_text(value)}"
    digits = f"{number:f}" if number else "0"
    if "." in digits:
        digits = digits.rstrip("0").rstrip(".")
    return f"number {digits}"


def number_in(leaf: Leaf, conventions: Conventions) -> Decimal | None:
    """None where the value is text, even if that is all digits."""
    if not isinstance(leaf.value, str):
        return read_number(leaf.value)
    is_money = leaf.schema.get("format") == "money"
    types = types_of(leaf.schema)
    is_code = not types and re.match(r"0[0-9]", leaf.value)  # 007 is not 7
    if not is_money and (is_code or (types and not types & _NUMERIC)):
        return None
    bare = leaf.value.strip(" \n*\"'").rstrip(".!")
    return read_number(bare, conventions, money=is_money)


def is_unordered(schema: Schema) -> bool:
    """`uniqueItems` is how Pydantic and msgspec write a set."""
    form = schema.get("format")
    return form == "unordered" or (schema.get("uniqueItems") is True and form != "ordered")


@dataclass(frozen=True)
class _Walk:
    """Copies an answer, with what `change` makes of each leaf."""

    root: Schema
    change: Callable[[Leaf], Any]
    drops_empty: bool = False
    mends_empty: bool = False
    sorts_unordered: bool = False

    def over(self, value: Any) -> Any:
        return self._copy(value, self.root, "")

    def _copy(self, value: Any, schema: Any, path: str) -> Any:
        schema = plain(schema, self.root) if schema else {}
        if isinstance(value, dict):
            return self._copy_object(value, schema, path)
        if not isinstance(value, list):
            return self.change(Leaf(path, value, schema))
        by_position = dict(enumerate(schema.get("prefixItems", ())))
        items = [
            self._copy(item, by_position.get(index, schema.get("items")), path)
            for index, item in enumerate(value)
        ]
        if self.sorts_unordered and is_unordered(schema):
            items.sort(key=lambda item: json.dumps(item, sort_keys=True))
        return items

    def _copy_object(self, value: dict[str, Any], schema: Schema, path: str) -> dict[str, Any]:
        fields = schema.get("properties", {})
        copy: dict[str, Any] = {}
        for name, item in value.items():
            item_schema = fields.get(name, schema.get("additionalProperties"))
            if name in fields and _is_empty(item):
                field = plain(item_schema, self.root)
                is_required = name in schema.get("required", ())
                is_optional = not is_required or "null" in types_of(field)
                if is_optional and self.drops_empty:
                    continue
                if is_optional and self.mends_empty and not _allows(field, item):
                    if is_required:
                        copy[name] = None
                    continue
            copy[name] = self._copy(item, item_schema, f"{path}.{name}" if path else name)
        if self.mends_empty:
            for name in schema.get("required", ()):
                if "null" in types_of(plain(fields.get(name, {}), self.root)):
                    copy.setdefault(name, None)
        return copy


def _is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, dict):
        return all(map(_is_empty, value.values()))
    return value is None or value == []


def _allows(field: Schema, empty: Any) -> bool:
    types = types_of(field)
    if empty is None:
        return not types or "null" in types
    if isinstance(empty, str):
        is_free_text = not field.keys() & {"enum", "pattern", "minLength"}
        return (not types or "string" in types) and is_free_text
    return True
