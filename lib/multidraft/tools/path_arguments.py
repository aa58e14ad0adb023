"""Finding the arguments of a call that its schema says are paths."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from multidraft.formats.patterns import Pattern
from multidraft.formats.schemas import Schema, resolve


class PathArgument(NamedTuple):
    place: str  # such as $.files[0]
    path: str


def path_arguments(args: dict[str, Any], schema: Schema) -> list[PathArgument]:
    """A text counts as a path if any branch of the schema has `format = "path"` for it."""
    return list(dict.fromkeys(_paths_in(args, schema, schema, "$")))


def _paths_in(value: Any, schema: Any, root: Schema, place: str) -> Iterator[PathArgument]:
    for branch in _branches(schema, root):
        if isinstance(value, str) and branch.get("format") == "path":
            yield PathArgument(place, value)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from _paths_in(item, _item_schema(branch, index), root, f"{place}[{index}]")
        elif isinstance(value, dict):
            for name, item in value.items():
                yield from _paths_in(item, _field_schema(branch, name), root, f"{place}.{name}")


def _branches(schema: Any, root: Schema) -> Iterator[Schema]:
    """The schema, and those in it that are about the same value."""
    if not isinstance(schema, dict):
        return
    yield schema
    inner = [*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())]
    inner += [schema.get("then"), schema.get("else")]
    if "$ref" in schema:
        inner.append(resolve(schema, root))
    for branch in inner:
        yield from _branches(branch, root)


def _item_schema(schema: Schema, index: int) -> Any:
    leading = schema.get("prefixItems", ())
    return leading[index] if index < len(leading) else schema.get("items")


def _field_schema(schema: Schema, name: str) -> Any:
    by_pattern = schema.get("patternProperties", {})
    parts = [part for pattern, part in by_pattern.items() if Pattern(pattern).search(name)]
    if name in schema.get("properties", {}):
        parts.append(schema["properties"][name])
    return {"allOf": parts} if parts else schema.get("additionalProperties")
