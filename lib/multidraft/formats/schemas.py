"""JSON Schema: reading one, checking one, and checking a value against one."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from multidraft.base.errors import InputError

if TYPE_CHECKING:
    from jsonschema import ValidationError

Schema = dict[str, Any]

_HOLDS_A_SCHEMA = ("items", "additionalProperties", "not", "if", "then", "else", "contains")
_HOLDS_A_LIST = ("anyOf", "oneOf", "allOf", "prefixItems")
_HOLDS_A_TABLE = ("properties", "$defs", "definitions", "patternProperties")
_MOST_REFERENCES = 20  # in a row; more are taken for a circle
_MESSAGE_CHARACTERS = 300
_ANY_TYPE = {"array", "boolean", "number", "object", "string"}


def walk(schema: Any) -> Iterator[Schema]:
    """The schema and every schema inside it. The caller may change each before it is entered."""
    if not isinstance(schema, dict):
        return
    yield schema
    for inner in _directly_inside(schema):
        yield from walk(inner)


def _directly_inside(schema: Schema) -> list[Any]:
    inner = [schema.get(keyword) for keyword in _HOLDS_A_SCHEMA]
    for keyword in _HOLDS_A_LIST:
        if isinstance(schema.get(keyword), list):
            inner += schema[keyword]
    for keyword in _HOLDS_A_TABLE:
        if isinstance(schema.get(keyword), dict):
            inner += schema[keyword].values()
    return inner


def resolve(schema: Any, root: Schema) -> Schema:
    """The schema that a local `$ref` stands for. It is empty if the reference leads nowhere."""
    return _followed(schema, root) or {}


def _followed(schema: Any, root: Schema) -> Schema | None:
    """None if its references lead nowhere, or in a circle. Keywords beside one are kept."""
    beside: Schema = {}
    for _ in range(_MOST_REFERENCES):
        if isinstance(schema, bool):
            return beside
        if not isinstance(schema, dict):
            return None
        if "$ref" not in schema:
            return schema | beside if beside else schema
        beside = _without(schema, "$ref") | beside
        schema = _target(schema["$ref"], root)
    return None


def _target(reference: str, root: Schema) -> Any:
    """What a JSON Pointer, such as "#/$defs/a/anyOf/0", points to."""
    target: Any = root
    for escaped in unquote(reference).split("/")[1:]:
        step = escaped.replace("~1", "/").replace("~0", "~")
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        if not isinstance(target, dict):
            return None
        target = target.get(step)
    return target


def plain(schema: Any, root: Schema) -> Schema:
    """The schema of the value itself, however a generator has wrapped it.

    Pydantic writes an optional date as `anyOf` a date and null. That comes out as the date's own
    schema, with "null" among its types.
    """
    resolved = resolve(schema, root)
    for keyword in ("anyOf", "oneOf", "allOf"):
        options = [resolve(option, root) for option in resolved.get(keyword, ())]
        real = [option for option in options if option.get("type") != "null"]
        if len(real) != 1:
            continue
        unwrapped = real[0] | _without(resolved, keyword)
        if len(options) > 1:
            unwrapped["type"] = sorted((types_of(real[0]) or _ANY_TYPE) | {"null"})
            if "enum" in unwrapped:
                unwrapped["enum"] = [*unwrapped["enum"], None]
        return unwrapped
    return resolved


def _without(schema: Schema, keyword: str) -> Schema:
    return {name: value for name, value in schema.items() if name != keyword}


def definitions(schema: Schema) -> Schema:
    """What a part of this schema needs beside it, for its references to hold."""
    return {key: schema[key] for key in ("$defs", "definitions") if key in schema}


def fields_of(schema: Schema, root: Schema | None = None) -> dict[str, Schema]:
    """The plain schema of each field, if the value is an object with named fields."""
    root = root or schema
    named = plain(schema, root).get("properties", {})
    return {name: plain(part, root) for name, part in named.items()}


def types_of(schema: Schema) -> set[str]:
    """The JSON types that the schema names, those of its alternatives included."""
    implied = ["object"] if "properties" in schema else []
    stated = schema.get("type", implied)
    types = {stated} if isinstance(stated, str) else set(stated)
    for option in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        if isinstance(option, dict):
            types |= types_of(option)
    return types


def check_schema(schema: Schema, place: str) -> None:
    """Raises InputError, which begins with `place`, for a schema that cannot be used."""
    from multidraft.formats import schema_validator  # slow to import, and seldom needed

    if mistake := schema_validator.mistake_in(schema):
        raise InputError(f"{place} is not a JSON Schema: {mistake}. Correct it.")
    for part in walk(schema):
        if "$ref" not in part:
            continue
        is_local = part["$ref"].startswith("#")
        if not is_local or _followed(part, schema) is None:
            raise InputError(
                f'{place} refers to "{part["$ref"]}", which is not inside it or leads in a circle. '
                "Put a schema for it under $defs."
            )


def violation(value: Any, schema: Schema, only: str | None = None) -> str | None:
    """The main way in which `value` does not fit, with its path. `only` is the keyword to heed."""
    from multidraft.formats import schema_validator  # slow to import, and seldom needed

    errors = schema_validator.errors_in(value, schema)
    if only is not None:
        errors = [error for error in errors if error.validator == only]
    error = schema_validator.main_error(errors)
    return _in_words(error) if error else None


def complaints(value: Any, schema: Schema, unsettled: Callable[[Any], bool]) -> Iterator[str]:
    """What is wrong with a call's arguments, each with its path. `unsettled` values are let be."""
    from multidraft.formats import schema_validator  # slow to import, and seldom needed

    for error in schema_validator.errors_in(value, schema):
        part: Any = error.schema
        given: Any = error.instance
        if error.validator == "required":
            missing = [name for name in part["required"] if name not in given]
            yield from (f"{error.json_path}.{name} required" for name in missing)
        elif error.validator == "additionalProperties" and schema_validator.SPELLED_OUT not in part:
            known = part.get("properties", {})
            extra = [name for name in given if name not in known]
            takes = f"it takes {', '.join(known) or 'none'}"
            yield from (f"{error.json_path}.{name} is no argument; {takes}" for name in extra)
        elif not unsettled(given):
            yield _in_words(error)


def _in_words(error: "ValidationError") -> str:
    return f"{error.json_path}: {error.message[:_MESSAGE_CHARACTERS]}"
