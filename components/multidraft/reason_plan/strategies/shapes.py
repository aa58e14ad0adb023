"""Schemas that hold a model's reply to a shape. The model is bound by one, but never sees it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.schemas import Schema, resolve, types_of, walk

MOST_ITEMS = 20
DEEPEST_REFERENCE = 6
_RELATIVE_PATH = "^[A-Za-z0-9_.$][A-Za-z0-9_.${}/ -]{0,120}$"  # else models invent a /home/user
_NUMBER = "[0-9]{1,12}([.][0-9]{1,6})?%?"


def record(required: Mapping[str, Any], **optional: Schema) -> Schema:
    """An object with just these fields, which the model writes in this order."""
    return {"type": "object", "properties": {**required, **optional}, "required": list(required)}


def text(most: int) -> Schema:
    return {"type": "string", "minLength": 1, "maxLength": most}


def list_of(items: Schema, most: int) -> Schema:
    return {"type": "array", "items": items, "minItems": 1, "maxItems": most}


def inlined(schema: Schema) -> Schema:
    """A copy with no `$ref`, so that it can stand inside another schema."""
    copied: Schema = _inlined(schema, schema, depth=0)
    return copied


def _inlined(part: Any, root: Schema, depth: int) -> Any:
    if isinstance(part, list):
        return [_inlined(item, root, depth) for item in part]
    if not isinstance(part, dict):
        return part
    if isinstance(part.get("$ref"), str):
        if depth >= DEEPEST_REFERENCE:
            return {}
        return _inlined(resolve(part, root), root, depth + 1)
    kept = [key for key in part if key not in ("$defs", "definitions")]
    return {key: _inlined(part[key], root, depth) for key in kept}


def arguments(tool: ToolInfo, step_ids: Iterable[str] = ()) -> Schema:
    """The schema of a tool's arguments, any of which may also be one of these steps' results."""
    schema = inlined(tool.schema)
    for part in walk(schema):
        if part.get("format") == "path":
            part["pattern"] = _RELATIVE_PATH
        if "array" in types_of(part):
            part.setdefault("maxItems", MOST_ITEMS)
    any_id = "|".join(name for name in step_ids if re.fullmatch(r"[A-Za-z0-9_]+", name))
    properties = schema.setdefault("properties", {})
    for name, part in properties.items():
        if tool.name == "calculator" and name == "expression":
            properties[name] = _expression(any_id)
        elif any_id and isinstance(part, dict) and types_of(part) != {"string"}:
            properties[name] = {"anyOf": [part, _reference(any_id)]}
    return schema | {"type": "object", "additionalProperties": False}


def _reference(any_id: str) -> Schema:
    """Such as `${a}` or `${a.files}`."""
    pattern = f"^[$][{{]({any_id})([.][A-Za-z0-9_]{{1,30}}){{0,3}}[}}]$"
    return {"type": "string", "pattern": pattern}


def _expression(any_id: str) -> Schema:
    """Such as `(14 + ${a}) * 25%`."""
    operand = f"({_NUMBER}|[$][{{]({any_id})[}}])" if any_id else _NUMBER
    chain = f"{operand}( [-+*/] {operand}){{1,5}}"
    term = f"({operand}|[(]{chain}[)])"
    return {"type": "string", "pattern": f"^{term}( [-+*/] {term}){{1,5}}$"}
