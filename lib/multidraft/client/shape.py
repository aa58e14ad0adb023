"""A caller's class or schema, and turning answers into its values and back."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import msgspec

from multidraft.base.errors import InputError, describe
from multidraft.base.values import storable
from multidraft.formats.answers import coerce, with_iso_dates
from multidraft.formats.schemas import Schema, fields_of, violation
from multidraft.formats.values import as_json_number
from multidraft.formats.views import box_in, unviewable, viewed, widened
from multidraft.topology import Task
from multidraft.topology.given_schemas import schema_of_class, usable


class Unfit(Exception):
    """An answer cannot be given as the caller's class."""


@dataclass(frozen=True)
class Shape:
    """With neither, values are JSON, of the types that the task asks for."""

    schema: Schema | None = None
    described: Any = None  # the class, if one was given

    @classmethod
    def of(cls, given: Any) -> "Shape":
        if given is None:
            return cls()
        if isinstance(given, dict):
            return cls(usable(storable(given, "schema"), "schema"))
        return cls(usable(schema_of_class(given), "schema"), given)

    def require_fit(self, task: Task) -> None:
        if self.schema and task.schema and (problem := unviewable(self.schema, task.schema)):
            raise InputError(f"the schema does not fit the topology's: {problem}. Change one.")

    def value_of(self, answer: Any, task: Task) -> Any:
        """Raises Unfit."""
        if answer is None:
            return None
        conventions = task.conventions
        if self.schema is None:
            return with_iso_dates(
                coerce(answer, task.schema or {}, conventions), task.schema, conventions
            )
        value = viewed(answer, self.schema, task.schema or self.schema, conventions)
        if self.described is None:
            if problem := violation(value, self.schema):
                raise Unfit(problem)
            return value
        encoded = msgspec.json.encode(value)
        try:
            if hasattr(self.described, "model_validate_json"):  # Pydantic need not be installed
                return self.described.model_validate_json(encoded)
            return msgspec.json.decode(encoded, type=self.described, strict=False)
        except Exception as error:  # the class's own validators may raise anything
            raise Unfit(describe(error)) from None

    def answer_of(self, value: Any, task: Task, standing: Any = None) -> Any:
        """A caller's value may be, or hold, an instance of a class, a date or a Decimal.

        The fields that its schema leaves out stay as they are in the `standing` answer.
        """
        answer = _as_json(value)
        if self.schema is None or task.schema is None:
            return answer
        if (box := box_in(self.schema, task.schema)) and isinstance(answer, dict):
            return answer.get(box)
        return widened(answer, standing, self.schema)

    def left_out(self, task: Task) -> list[str]:
        """The task's fields that the caller's schema does not have."""
        own = fields_of(self.schema or {})
        return [name for name in fields_of(task.schema or {}) if own and name not in own]


def _as_json(value: Any) -> Any:
    try:
        plain = msgspec.to_builtins(value, builtin_types=(Decimal, bytes), enc_hook=_dumped)
    except (TypeError, RecursionError):
        plain = value  # which is refused next, with its path
    return storable(_with_numbers(plain))


def _dumped(value: Any) -> Any:
    """A Pydantic model, by the names that it is read with, which are those of its schema."""
    if not hasattr(value, "model_dump"):
        raise TypeError
    if getattr(value, "__pydantic_root_model__", False):
        return value.root
    dumped = {}
    for name, field in type(value).model_fields.items():
        alias = field.validation_alias if isinstance(field.validation_alias, str) else None
        dumped[alias or name] = getattr(value, name)
    return dumped


def _with_numbers(value: Any, depth: int = 100) -> Any:
    """As text, an amount would be read by the task's locale."""
    if isinstance(value, Decimal):
        number = as_json_number(value) if value.is_finite() else float(value)
        if value.is_finite() and Decimal(str(number)) != value:
            raise InputError(f"{value} has more digits than a JSON number holds. Round it.")
        return number
    if isinstance(value, dict) and depth:
        return {name: _with_numbers(item, depth - 1) for name, item in value.items()}
    if isinstance(value, list | tuple) and depth:
        return [_with_numbers(item, depth - 1) for item in value]
    return value
