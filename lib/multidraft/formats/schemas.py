"""JSON Schema: checking one, and checking a value against one. Nothing is ever fetched."""

from collections.abc import Callable, Iterator
from typing import Any

from multidraft.base.errors import InputError

Schema = dict[str, Any]
_ONE = ("items", "additionalProperties", "not", "if", "then", "else", "contains")
_MANY = ("anyOf", "oneOf", "allOf", "prefixItems")
_NAMED = ("properties", "$defs", "definitions", "patternProperties")


def _is(schema: Schema, key: str, kind: type) -> bool:
    return isinstance(schema.get(key), kind)


def walk(schema: Any) -> Iterator[Schema]:
    """The schema and every schema inside it. The caller may change each before it is entered."""
    if isinstance(schema, dict):
        yield schema
        inner = [schema.get(key) for key in _ONE]
        inner += [each for key in _MANY if _is(schema, key, list) for each in schema[key]]
        inner += [v for key in _NAMED if _is(schema, key, dict) for v in schema[key].values()]
        for each in inner:
            yield from walk(each)


def resolve(schema: Any, root: Schema) -> Schema:
    """The schema that a local `$ref` stands for."""
    for _ in range(20):
        if not isinstance(schema, dict):
            return {}
        if "$ref" not in schema:
            return schema
        target: Any = root
        for step in schema["$ref"].split("/")[1:]:
            target = target.get(step) if isinstance(target, dict) else None
        schema = target
    return {}


def definitions(schema: Schema) -> Schema:
    """What a part of this schema needs beside it, for its references to hold."""
    return {key: schema[key] for key in ("$defs", "definitions") if key in schema}


def fields_of(schema: Schema) -> dict[str, Schema]:
    """The schema of each field, if the value is an object with named fields."""
    named = resolve(schema, schema).get("properties", {})
    return {name: resolve(part, schema) for name, part in named.items()}


def types_of(schema: Schema) -> set[str]:
    kinds = schema.get("type", ["object"] if "properties" in schema else [])
    found = {kinds} if isinstance(kinds, str) else set(kinds)
    for option in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        found |= types_of(option) if isinstance(option, dict) else set()
    return found


def check_schema(schema: Schema, place: str) -> None:
    import jsonschema

    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        raise InputError(
            f"{place} is not a JSON Schema: at {error.json_path}, {error.message}. Correct it."
        ) from None
    for part in walk(schema):
        if "$ref" in part and not (part["$ref"].startswith("#") and resolve(part, schema)):
            raise InputError(
                f'{place} refers to "{part["$ref"]}", which is not inside it or leads in a circle. '
                "Put a schema for it under $defs."
            )


def _validator(schema: Schema) -> Any:
    import jsonschema
    import referencing

    return jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())


def violation(value: Any, schema: Schema, only: str | None = None) -> str | None:
    """The main way in which `value` does not fit, with its path. `only` is the keyword to heed."""
    import jsonschema

    error = jsonschema.exceptions.best_match(
        each for each in _validator(schema).iter_errors(value) if only in (None, each.validator)
    )
    return f"{error.json_path}: {error.message[:300]}" if error else None


def complaints(value: Any, schema: Schema, unsettled: Callable[[Any], bool]) -> Iterator[str]:
    """What is wrong with a call's arguments, each with its path. `unsettled` values are let be."""
    for error in _validator(schema).iter_errors(value):
        if error.validator == "required":
            missing = [name for name in error.validator_value if name not in error.instance]
            yield from (f"{error.json_path}.{name} required" for name in missing)
        elif error.validator == "additionalProperties" and "patternProperties" not in error.schema:
            known = error.schema.get("properties", {})
            extra = [name for name in error.instance if name not in known]
            takes = f"it takes {', '.join(known) or 'none'}"
            yield from (f"{error.json_path}.{name} is no argument; {takes}" for name in extra)
        elif not unsettled(error.instance):
            yield f"{error.json_path}: {error.message[:300]}"
