"""An answer as fields to find in a text: what `rules` and `select` share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from multidraft import InputError
from multidraft.base.errors import choices
from multidraft.formats import spans
from multidraft.formats.schemas import Schema, fields_of, resolve
from multidraft.topology import Task

WHOLE = "answer"  # the name of the one field of an answer that is not an object
Patterns = str | list[str] | dict[str, str | list[str]]


@dataclass(frozen=True)
class Field:
    name: str
    schema: Schema
    required: bool


def fields(task: Task) -> list[Field]:
    root = task.schema or {}
    required = resolve(root, root).get("required", ())
    named = [Field(name, part, name in required) for name, part in fields_of(root).items()]
    return named or [Field(WHOLE, resolve(root, root), True)]


def by_field(patterns: Patterns) -> dict[str, list[str]]:
    table = patterns if isinstance(patterns, dict) else {WHOLE: patterns}
    return {name: [given] if isinstance(given, str) else given for name, given in table.items()}


def check_patterns(task: Task, patterns: Patterns, more: Sequence[str] = ()) -> None:
    table = by_field(patterns)
    known = [field.name for field in fields(task)] if task.schema else list(table)
    for name in (*table, *more):
        if name not in known:
            raise InputError(f'the answer has no field "{name}". {choices(name, known)}')
    for each in table.values():
        for pattern in each:
            spans.compiled(pattern)


def assembled(values: Mapping[str, Any], task: Task) -> Any:
    is_whole = list(values) == [WHOLE] and not fields_of(task.schema or {})
    return values[WHOLE] if is_whole else dict(values)
