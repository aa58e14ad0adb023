"""Schemas that hold a model's reply to a shape. The model is bound by one, but never sees it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from multidraft.formats.schemas import Schema, resolve

DEEPEST_REFERENCE = 6
MOST_OPERANDS = 40
MOST_OPERATIONS = 5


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


def expression_over(operands: Sequence[str], or_else: str | None = None) -> str:
    """A pattern for those operands joined by signs, with no more of them than there are."""
    distinct = list(dict.fromkeys(operands))[:MOST_OPERANDS]
    operand = "(" + re.sub(r"[.${}]", r"[\g<0>]", "|".join(distinct)) + ")"
    sign = "[-+*/]"
    most = min(MOST_OPERATIONS, len(operands) - 1)
    forms = [f"{operand}({sign}{operand}){{1,{most}}}"]
    if most > 1:
        more = f"({sign}{operand}){{1,{most - 1}}}"
        forms.append(f"[(]{operand}{more}[)]{more}")
        forms.append(f"{operand}{sign}[(]{operand}{more}[)]")
    if or_else:
        forms.append(or_else)
    return f"^({'|'.join(forms)})$"
