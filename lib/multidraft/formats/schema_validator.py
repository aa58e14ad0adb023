"""jsonschema's validators, set up to fetch nothing and to match patterns under a time limit."""

import functools
from collections.abc import Iterator
from typing import Any

import jsonschema
import referencing
from jsonschema import ValidationError
from jsonschema.protocols import Validator

from multidraft.base.errors import InputError
from multidraft.formats.patterns import Pattern, PatternTimeout

Schema = dict[str, Any]

SPELLED_OUT = "x-patternProperties"  # that keyword's name in the `schema` of an error
_HOLDS_DATA = ("const", "enum", "default", "examples")
_HOLDS_NAMED_SCHEMAS = (
    "properties",
    "patternProperties",
    "$defs",
    "definitions",
    "dependentSchemas",
    "dependentRequired",
    "dependencies",
)


def errors_in(value: Any, schema: Schema) -> list[ValidationError]:
    """Each way in which `value` does not fit. A pattern that takes too long is one."""
    dialect = _with_timed_pattern(jsonschema.validators.validator_for(schema))
    try:
        validator = dialect(_prepared(schema, value), registry=referencing.Registry())
        return list(validator.iter_errors(value))
    except PatternTimeout as timeout:  # caught out here, or a `not` would turn it into a pass
        error = ValidationError(str(timeout), validator="pattern", instance=value, schema=schema)
        return [error]


def main_error(errors: list[ValidationError]) -> ValidationError | None:
    best: ValidationError | None = jsonschema.exceptions.best_match(errors)
    return best


def mistake_in(schema: Schema) -> str | None:
    """Where and why `schema` is no JSON Schema, or None if it is one."""
    formats = jsonschema.FormatChecker(formats=())
    formats.checks("regex", raises=InputError)(_is_pattern)  # `re` would refuse \p{L}
    validator: Any = jsonschema.validators.validator_for(schema)  # its stub lacks format_checker
    try:
        validator.check_schema(schema, format_checker=formats)
    except jsonschema.SchemaError as error:
        return f"at {error.json_path}, {error.message}"
    return None


def _is_pattern(source: object) -> bool:
    return not isinstance(source, str) or bool(Pattern(source))


@functools.cache
def _with_timed_pattern(dialect: type[Validator]) -> Any:
    extend: Any = jsonschema.validators.extend
    return extend(dialect, {"pattern": _pattern})


def _pattern(validator: Any, pattern: str, value: Any, schema: Schema) -> Iterator[ValidationError]:
    if isinstance(value, str) and not Pattern(pattern).search(value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _prepared(part: Any, value: Any) -> Any:
    """A copy of a schema that says the same of `value`, and never leads jsonschema to `re`."""
    if isinstance(part, list):
        return [_prepared(item, value) for item in part]
    if not isinstance(part, dict):
        return part
    copied: Schema = {}
    for keyword, inner in part.items():
        if keyword in _HOLDS_DATA:
            copied[keyword] = inner
        elif keyword in _HOLDS_NAMED_SCHEMAS and isinstance(inner, dict):
            copied[keyword] = {name: _prepared(named, value) for name, named in inner.items()}
        elif keyword == "$ref" and isinstance(inner, str):
            copied[keyword] = inner.replace("/patternProperties/", f"/{SPELLED_OUT}/")
        elif keyword != "$schema":  # at which jsonschema would go back to its own validator
            copied[keyword] = _prepared(inner, value)
    if "patternProperties" in copied:
        _spell_out_patterns(copied, sorted(_names_in(value)))
    return copied


def _spell_out_patterns(schema: Schema, names: list[str]) -> None:
    """Turns `patternProperties` into `properties`, for those of the names that match.

    To replace that keyword's rule would not do: `additionalProperties` and
    `unevaluatedProperties` run its patterns too.
    """
    schema[SPELLED_OUT] = schema.pop("patternProperties")
    properties = schema.setdefault("properties", {})
    for pattern, inner in schema[SPELLED_OUT].items():
        for name in filter(Pattern(pattern).search, names):
            properties[name] = {"allOf": [properties.get(name, {}), inner]}


def _names_in(value: Any) -> set[str]:
    """The keys of every object in a value, however deep."""
    if isinstance(value, dict):
        return set(value) | _names_in(list(value.values()))
    if isinstance(value, list):
        return set().union(*map(_names_in, value))
    return set()
