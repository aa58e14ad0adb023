"""A task's answer as fields to fill, and the answer that their values make."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from multidraft.formats.answers import coerce, kind_of
from multidraft.formats.schemas import Schema, fields_of, plain, types_of
from multidraft.formats.values import Kind
from multidraft.topology.settings import Task

WHOLE = "answer"  # the name of the one field of an answer that is not an object
DEEPEST = 8  # a schema may refer to itself


@dataclass(frozen=True)
class Field:
    """`name` is such as "buyer.city" for a field inside another."""

    name: str
    schema: Schema
    required: bool

    @property
    def kind(self) -> Kind:
        return kind_of(self.schema)

    def value_in(self, answer: Any) -> Any:
        if not isinstance(answer, dict) or self.name in answer:
            return answer.get(self.name) if isinstance(answer, dict) else answer
        for step in self.name.split("."):
            answer = answer.get(step) if isinstance(answer, dict) else None
        return answer


def answer_fields(task: Task) -> list[Field]:
    """The fields of the task's answer. One that is no object has the single field WHOLE."""
    root = task.schema or {}
    return fields_in(root, root) or [Field(WHOLE, plain(root, root), required=True)]


def fields_in(schema: Schema, root: Schema) -> list[Field]:
    required = plain(schema, root).get("required", ())
    return [Field(name, part, name in required) for name, part in fields_of(schema, root).items()]


def innermost_fields(task: Task) -> list[Field]:
    """With each object replaced by its own fields. Required are those that cannot be empty."""
    return list(_innermost(answer_fields(task), task.schema or {}, DEEPEST))


def _innermost(fields: list[Field], root: Schema, depth: int) -> Iterator[Field]:
    for field in fields:
        is_needed = field.required and "null" not in types_of(field.schema)
        inner = fields_in(field.schema, root) if depth else []
        if not inner:
            yield Field(field.name, field.schema, is_needed)
        for part in _innermost(inner, root, depth - 1):
            yield Field(f"{field.name}.{part.name}", part.schema, is_needed and part.required)


def assembled(values: Mapping[str, Any], task: Task) -> Any:
    """The answer that has these values in its fields, each of the type that the task asks for."""
    root = task.schema or {}
    if fields_of(root):
        answer = _object_of(values, answer_fields(task), root, "")
    elif list(values) == [WHOLE]:
        answer = values[WHOLE]
    else:
        answer = dict(values)
    return coerce(answer, root, task.conventions)


def _object_of(
    values: Mapping[str, Any], fields: list[Field], root: Schema, prefix: str
) -> dict[str, Any]:
    """An object inside it that lacks a required value is left empty as a whole."""
    answer = {}
    for field in fields:
        path = prefix + field.name
        if path in values:
            answer[field.name] = values[path]
        elif any(name.startswith(f"{path}.") for name in values):
            inner_fields = fields_in(field.schema, root)
            inner = _object_of(values, inner_fields, root, f"{path}.")
            if all(part.name in inner for part in inner_fields if part.required):
                answer[field.name] = inner
        if field.required and "null" in types_of(field.schema):
            answer.setdefault(field.name, None)
    return answer


def item_fields(field: Field, task: Task) -> list[Field]:
    """The innermost fields of a list's items. A list of single values has none."""
    root = task.schema or {}
    return list(_innermost(fields_in(field.schema.get("items", {}), root), root, DEEPEST))
