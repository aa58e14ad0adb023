"""An answer as fields to find in a text: what the strategies that extract values share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from multidraft import InputError
from multidraft.base.errors import choices
from multidraft.formats.patterns import Pattern
from multidraft.formats.schemas import Schema, fields_of, resolve
from multidraft.topology import Task

WHOLE = "answer"  # the name of the one field of an answer that is not an object
Patterns = str | list[str] | dict[str, str | list[str]]


@dataclass(frozen=True)
class Field:
    name: str
    schema: Schema
    required: bool

    def value_in(self, answer: Any) -> Any:
        return answer.get(self.name) if isinstance(answer, dict) else answer


def answer_fields(task: Task) -> list[Field]:
    """The fields of the task's answer. One that is no object has the single field WHOLE."""
    root = task.schema or {}
    whole = resolve(root, root)
    named = fields_of(root)
    if not named:
        return [Field(WHOLE, whole, required=True)]
    required = whole.get("required", ())
    return [Field(name, schema, name in required) for name, schema in named.items()]


def assembled(values: Mapping[str, Any], task: Task) -> Any:
    """The answer that has these values in its fields."""
    if list(values) == [WHOLE] and not fields_of(task.schema or {}):
        return values[WHOLE]
    return dict(values)


def patterns_by_field(patterns: Patterns) -> dict[str, list[str]]:
    """Patterns in their longest form. A topology may leave out the table, the lists or both."""
    table = patterns if isinstance(patterns, dict) else {WHOLE: patterns}
    return {name: [given] if isinstance(given, str) else given for name, given in table.items()}


def check_patterns(task: Task, patterns: Patterns, other_names: Sequence[str] = ()) -> None:
    """Raises InputError for a bad pattern, or for a name that is no field of the answer."""
    table = patterns_by_field(patterns)
    known = [field.name for field in answer_fields(task)] if task.schema else list(table)
    unknown = [name for name in (*table, *other_names) if name not in known]
    if unknown:
        raise InputError(f'the answer has no field "{unknown[0]}". {choices(unknown[0], known)}')
    for field_patterns in table.values():
        for pattern in field_patterns:
            Pattern(pattern)
