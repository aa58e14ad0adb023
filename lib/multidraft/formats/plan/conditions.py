"""A step's `requires` and `expect`: JSON Schemas that are made so that they can fail."""

import copy
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from multidraft.base.errors import InputError, choices
from multidraft.base.values import as_text
from multidraft.formats.plan import references
from multidraft.formats.schemas import Schema, check_schema, violation, walk

KNOWN = "known"  # in `requires`, what Representation knows

# JSON Schema lets text pass `minimum`. In a condition, that would be a check that cannot fail.
_KEYWORDS_OF_TYPE = {
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
    "string": {"pattern", "minLength", "maxLength"},
    "array": {"items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"},
    "object": {"properties", "required", "minProperties", "maxProperties"},
}
_JOINING = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_OTHER_KEYWORDS = {
    "$comment",
    "$defs",
    "$ref",
    "$schema",
    "additionalProperties",
    "const",
    "default",
    "definitions",
    "dependentRequired",
    "description",
    "enum",
    "examples",
    "format",
    "maxContains",
    "minContains",
    "patternProperties",
    "propertyNames",
    "title",
    "type",
}
KEYWORDS = set(chain(*_KEYWORDS_OF_TYPE.values(), _JOINING, _OTHER_KEYWORDS))


def check(schema: Any, place: str) -> None:
    """Raises InputError unless this is a condition. A misspelled keyword would always hold."""
    if not isinstance(schema, dict):
        raise InputError(f'{place} is not a JSON Schema. For one value, write {{"const": ...}}.')
    literal = copy.deepcopy(schema)
    for part in walk(literal):
        for key in list(part):
            if key not in KEYWORDS:
                fix = choices(key, KEYWORDS)
                raise InputError(f'{place} has the unknown keyword "{key}". {fix}')
            if isinstance(part[key], str) and references.names(part[key]):
                del part[key]  # it is checked once it is filled in
    check_schema(literal, place)


def unmet(value: Any, schema: Schema, values: Mapping[str, Any]) -> str | None:
    """How `value` falls short of the condition, whose references are filled from `values`."""
    schema = copy.deepcopy(schema)
    for part in walk(schema):
        _imply_type(part)
        if references.is_alone(part.get("pattern")):
            part["pattern"] += "()"  # so that the result is matched as text, not run as a pattern
    schema = references.filled(schema, values, _spelled)
    try:
        check_schema(schema, "the condition, once filled in,")
    except InputError as error:
        return str(error).removesuffix(". Correct it.")
    return violation(value, schema)


def is_short_form(requires: Schema) -> bool:
    """Whether it is written as `{"a.size": SCHEMA}`, and not as one schema."""
    return requires.keys().isdisjoint({"type", "properties", "required", *_JOINING})


def long_form(requires: Schema) -> Schema:
    """A precondition as one schema on the object of all results."""
    if not is_short_form(requires):
        return requires
    parts = []
    for path, schema in requires.items():
        for name in reversed(path.split(".")):
            schema = {"properties": {name: schema}, "required": [name]}
        parts.append(schema)
    return parts[0] if len(parts) == 1 else {"allOf": parts}


def subjects(requires: Schema | None) -> list[str]:
    """The steps and inputs that a precondition is about."""
    names: list[str] = []
    for part in _parts_on_the_same_value(requires):
        names += _field_names(part)
    return list(dict.fromkeys(names))


def facts_named(requires: Schema) -> list[str]:
    """The names under `known` that a precondition is about, such as "service.port"."""
    names = [".".join(rest) for first, *rest in _field_paths(requires) if first == KNOWN and rest]
    return list(dict.fromkeys(names))


def with_subjects_renamed(requires: Schema, new_names: Mapping[str, str]) -> Schema:
    changed: Schema = references.renamed(requires, new_names)
    for part in _parts_on_the_same_value(changed):
        if "properties" in part:
            fields = part["properties"].items()
            part["properties"] = {new_names.get(name, name): field for name, field in fields}
        if "required" in part:
            part["required"] = [new_names.get(name, name) for name in part["required"]]
    return changed


def _imply_type(part: Schema) -> None:
    kinds = [kind for kind, keywords in _KEYWORDS_OF_TYPE.items() if part.keys() & keywords]
    if kinds:
        part.setdefault("type", kinds[0] if len(kinds) == 1 else kinds)


def _spelled(value: Any, key: str | None) -> str:
    return re.escape(as_text(value)) if key == "pattern" else as_text(value)


def _parts_on_the_same_value(schema: Any) -> Iterator[Schema]:
    """The schema, and those that it joins with `allOf`, `not` and the like."""
    if isinstance(schema, list):
        for part in schema:
            yield from _parts_on_the_same_value(part)
    elif isinstance(schema, dict):
        yield schema
        for key in _JOINING:
            yield from _parts_on_the_same_value(schema.get(key))


def _field_names(part: Schema) -> list[str]:
    return list(dict.fromkeys([*part.get("properties", ()), *part.get("required", ())]))


def _field_paths(schema: Any) -> Iterator[list[str]]:
    """The path to each field that the schema names, at any depth."""
    for part in _parts_on_the_same_value(schema):
        for name in _field_names(part):
            yield [name]
            for rest in _field_paths(part.get("properties", {}).get(name)):
                yield [name, *rest]
