"""The single values in an answer, as the checks that look at fields see them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from multidraft.base.errors import InputError, choices
from multidraft.base.values import preview
from multidraft.formats.schemas import Schema, resolve
from multidraft.topology import Task


@dataclass(frozen=True)
class Leaf:
    """A text or a number. `path` is such as "items.price", and empty for a whole answer."""

    path: str
    value: Any
    schema: Schema

    def is_within(self, field: str) -> bool:
        return self.path == field or self.path.startswith(f"{field}.")

    def in_words(self) -> str:
        return f'{self.path or "the answer"} "{preview(self.value)}"'


def leaves(answer: Any, task: Task, fields: Sequence[str]) -> list[Leaf]:
    """The texts and numbers in the named fields of an answer, or in all of it if none is named."""
    root = task.schema or {}
    found = list(_leaves(answer, root, root, ""))
    if not fields:
        return found
    return [leaf for leaf in found if any(map(leaf.is_within, fields))]


def _leaves(value: Any, schema: Any, root: Schema, path: str) -> Iterator[Leaf]:
    schema = resolve(schema, root)
    if isinstance(value, dict):
        for name, item in value.items():
            item_schema = schema.get("properties", {}).get(name)
            item_path = f"{path}.{name}" if path else name
            yield from _leaves(item, item_schema, root, item_path)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, schema.get("items"), root, path)
    elif value is not None and not isinstance(value, bool):
        yield Leaf(path, value, schema)


def named_fields(field: str | None, fields: Sequence[str] = ()) -> list[str]:
    """The options `field` and `fields`, as one list."""
    return [*fields, field] if field else list(fields)


def require_fields(task: Task, paths: Sequence[str]) -> None:
    """Raises InputError if the task's schema lists its fields, and a path begins at none."""
    known = (task.schema or {}).get("properties")
    if not known:
        return
    unknown = [path for path in paths if path.partition(".")[0] not in known]
    if unknown:
        fix = choices(unknown[0], known)
        raise InputError(f'the task\'s schema has no field "{unknown[0]}". {fix}')
