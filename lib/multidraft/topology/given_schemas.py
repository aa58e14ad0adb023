"""A schema that is given by name: a JSON Schema in a file, or a class in a module."""

import json
from pathlib import Path
from typing import Any

import msgspec

from multidraft.base.errors import InputError, describe
from multidraft.base.modules import load_module
from multidraft.base.text import read_text
from multidraft.base.values import storable
from multidraft.formats.schemas import Schema, check_schema, resolve, types_of, walk


def names_a_class(named: str, folder: Path) -> bool:
    return ":" in named and not (folder / named).exists()


def read_schema(named: str, folder: Path = Path()) -> Schema:
    if names_a_class(named, folder):
        return usable(schema_of_class(class_named(named, folder)), named)
    return usable(schema_in_file(folder / named), named)


def usable(schema: Schema, name: str) -> Schema:
    """Checked, and with its fields at the top."""
    check_schema(schema, name)
    return resolve(schema, schema)


def schema_of_class(described: Any) -> Schema:
    """For a Pydantic model, a dataclass, a TypedDict or a msgspec Struct. A Decimal is money."""
    try:
        if hasattr(described, "model_json_schema"):  # Pydantic need not be installed
            schema: Schema = described.model_json_schema()
        else:
            schema = msgspec.json.schema(described)
    except Exception as error:
        raise InputError(
            f"{described!r} gives no schema: {describe(error)}. "
            "Name a Pydantic model, a dataclass or a msgspec Struct."
        ) from None
    for part in walk(schema):
        types = types_of(part)
        if part.get("format") == "decimal" or types - {"null"} == {"number", "string"}:
            part.pop("anyOf", None)
            part["type"] = ["number", "null"] if "null" in types else "number"
            part["format"] = "money"
    plain_json: Schema = storable(schema, "its schema")
    return plain_json


def class_named(named: str, folder: Path) -> Any:
    module, _, name = named.rpartition(":")
    file = folder / module.removesuffix(".py")
    try:
        members = vars(load_module(file.name, file.parent.resolve()))
    except Exception as error:
        raise InputError(f"cannot import {module}: {describe(error)}. Mend or rename it.") from None
    if not isinstance(members.get(name), type):
        raise InputError(f'{module} has no class "{name}". Name one that it defines.')
    return members[name]


def schema_in_file(path: Path) -> Schema:
    try:
        schema = storable(json.loads(read_text(path)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"the schema {path} is not JSON: {error}. Correct it there.") from None
    if not isinstance(schema, dict):
        raise InputError(f"{path} is not a JSON Schema, which is an object. Name another file.")
    return schema
