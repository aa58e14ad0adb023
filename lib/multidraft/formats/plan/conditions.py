"""A step's `requires` and `expect`: JSON Schemas that are made so that they can fail."""

import copy
import re
from collections.abc import Iterator, Mapping
from typing import Any

from multidraft.base.errors import InputError, choices
from multidraft.base.values import as_text
from multidraft.formats.plan import references
from multidraft.formats.schemas import Schema, check_schema, violation, walk

# JSON Schema lets text pass `minimum`. In a condition, that would be a check that cannot fail.
_IMPLIED = {
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    "string": ("pattern", "minLength", "maxLength"),
    "array": ("items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"),
    "object": ("properties", "required", "minProperties", "maxProperties"),
}
_JOINING = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_OTHERS = (
    *("type", "const", "enum", "format", "title", "description", "default", "examples"),
    *("additionalProperties", "patternProperties", "propertyNames", "dependentRequired"),
    *("minContains", "maxContains", "$ref", "$defs", "definitions", "$schema", "$comment"),
)
KNOWN = "known"  # in `requires`, what Representation knows
KEYWORDS = {*(word for words in _IMPLIED.values() for word in words), *_JOINING, *_OTHERS}


def check(schema: Any, place: str) -> None:
    if not isinstance(schema, dict):
        raise InputError(f'{place} is not a JSON Schema. For one value, write {{"const": ...}}.')
    literal = copy.deepcopy(schema)
    for part in walk(literal):
        for key in list(part):
            if key not in KEYWORDS:
                raise InputError(
                    f'{place} has the unknown keyword "{key}". {choices(key, KEYWORDS)}'
                )
            if isinstance(part[key], str) and references.names(part[key]):
                del part[key]  # it is checked once it is filled in
    check_schema(literal, place)


def long_form(requires: Schema) -> Schema:
    """`{"a.size": SCHEMA}` as one schema on the object of all results."""
    if requires.keys() & {"type", "properties", "required", *_JOINING}:
        return requires
    parts = []
    for path, schema in requires.items():
        for name in reversed(path.split(".")):
            schema = {"properties": {name: schema}, "required": [name]}
        parts.append(schema)
    return parts[0] if len(parts) == 1 else {"allOf": parts}


def _on_the_whole(schema: Any) -> Iterator[Schema]:
    if isinstance(schema, dict):
        yield schema
        for key in _JOINING:
            inner = schema.get(key)
            for each in inner if isinstance(inner, list) else [inner]:
                yield from _on_the_whole(each)


def subjects(requires: Schema | None) -> list[str]:
    """The steps and inputs that a precondition is about."""
    parts = list(_on_the_whole(requires))
    named = [name for p in parts for name in (*p.get("properties", ()), *p.get("required", ()))]
    return list(dict.fromkeys(named))


def facts_named(requires: Schema) -> list[str]:
    """The names under `known` that a precondition is about, such as "service.port"."""

    def names(schema: Any, start: str) -> Iterator[str]:
        for part in _on_the_whole(schema):
            for name in dict.fromkeys([*part.get("properties", ()), *part.get("required", ())]):
                yield start + name
                yield from names(part.get("properties", {}).get(name), f"{start}{name}.")

    found = (
        name.removeprefix(f"{KNOWN}.")
        for name in names(requires, "")
        if name.startswith(f"{KNOWN}.")
    )
    return list(dict.fromkeys(found))


def with_subjects_renamed(requires: Schema, new: Mapping[str, str]) -> Schema:
    changed: Schema = references.renamed(requires, new)
    for part in _on_the_whole(changed):
        if "properties" in part:
            part["properties"] = {new.get(k, k): v for k, v in part["properties"].items()}
        if "required" in part:
            part["required"] = [new.get(name, name) for name in part["required"]]
    return changed


def _spelled(found: Any, key: str | None) -> str:
    return re.escape(as_text(found)) if key == "pattern" else as_text(found)


def unmet(value: Any, schema: Schema, values: Mapping[str, Any]) -> str | None:
    """How `value` falls short of the condition, whose references are filled from `values`."""
    schema = copy.deepcopy(schema)
    for part in walk(schema):
        if references.is_alone(part.get("pattern")):
            part["pattern"] += "()"  # so that the result is matched as text, not run as a pattern
        kinds = [kind for kind, words in _IMPLIED.items() if part.keys() & set(words)]
        if kinds:
            part.setdefault("type", kinds[0] if len(kinds) == 1 else kinds)
    schema = references.filled(schema, values, _spelled)
    try:
        check_schema(schema, "the condition, once filled in,")
    except InputError as error:
        return str(error).removesuffix(". Correct it.")
    return violation(value, schema)
