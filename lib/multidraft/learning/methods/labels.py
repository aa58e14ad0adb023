"""Fields whose value is a choice among a few, and so need not be printed in the input."""

from multidraft.formats.schemas import Schema, plain, resolve, types_of
from multidraft.topology.fields import Field
from multidraft.topology.settings import Task


def is_label(field: Field, task: Task) -> bool:
    """An enum, a boolean, or a list of an enum's values."""
    root = task.schema or {}
    if "array" in types_of(field.schema):
        return _is_choice(plain(field.schema.get("items", {}), root), root)
    return _is_choice(field.schema, root)


def _is_choice(schema: Schema, root: Schema) -> bool:
    if schema.keys() & {"enum", "const"}:
        return True
    if options := [*schema.get("anyOf", ()), *schema.get("oneOf", ())]:
        return all(_is_plain_choice(resolve(option, root)) for option in options)
    return types_of(schema) - {"null"} == {"boolean"}


def _is_plain_choice(schema: Schema) -> bool:
    return bool(schema.keys() & {"enum", "const"}) or schema.get("type") in ("boolean", "null")
