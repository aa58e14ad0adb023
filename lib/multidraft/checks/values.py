"""The single values in an answer, as the checks that look at fields see them."""

from collections.abc import Sequence
from typing import Any

from multidraft.base.errors import InputError, choices
from multidraft.formats.answers import Leaf, leaves_of
from multidraft.topology import Task


def leaves(answer: Any, task: Task, fields: Sequence[str]) -> list[Leaf]:
    """The texts and numbers in the named fields of an answer, or in all of it if none is named."""
    found = leaves_of(answer, task.schema)
    if not fields:
        return found
    return [leaf for leaf in found if any(map(leaf.is_within, fields))]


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
