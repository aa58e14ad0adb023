"""A schema from what `--fields` or `--labels` lists."""

import re
from collections import Counter

from multidraft.app.intake.answers import label_key
from multidraft.base.errors import InputError, choices
from multidraft.formats.schemas import Schema

TYPES: dict[str, Schema] = {
    "text": {"type": "string"},
    "name": {"type": "string", "format": "name"},
    "identifier": {"type": "string", "format": "identifier"},
    "date": {"type": "string", "format": "date"},
    "money": {"type": "number", "format": "money"},
    "number": {"type": "number"},
    "integer": {"type": "integer"},
    "boolean": {"type": "boolean"},
}
_SYNONYMS = {
    "string": "text",
    "str": "text",
    "id": "identifier",
    "amount": "money",
    "float": "number",
    "int": "integer",
    "bool": "boolean",
}
_SEPARATORS = ",;\n，、"  # noqa: RUF001
_EXAMPLE = '"supplier:name, date:date, due:date?, total:money"'


def schema_of_labels(listed: str) -> Schema:
    return _choice(re.split(f"[{_SEPARATORS}]", listed), "--labels")


def schema_of_fields(listed: str) -> Schema:
    """`listed` is such as "number:id, due:date?, kind:bill|credit, lines:[item, amount:money]"."""
    fields = [_field(entry) for entry in _entries(listed)]
    if not fields:
        raise InputError(f"--fields names no field. Write it like {_EXAMPLE}.")
    _refuse_repeats([name for name, _ in fields], "--fields")
    return object_of(dict(fields))


def object_of(fields: dict[str, Schema]) -> Schema:
    """Every answer has every field, so that exports have the same columns. See `optional`."""
    return {"type": "object", "required": list(fields), "properties": fields}


def optional(schema: Schema) -> Schema:
    if schema.get("type") == "array":  # it may be empty
        return schema
    if "enum" in schema:
        return {"anyOf": [schema, {"type": "null"}]}
    return schema | {"type": [schema["type"], "null"]}


def _entries(listed: str) -> list[str]:
    """Split at the separators that are in no brackets."""
    entries = [""]
    depth = 0
    for character in listed:
        depth += (character == "[") - (character == "]")
        if not 0 <= depth <= 2:
            break
        if character in _SEPARATORS and not depth:
            entries.append("")
        else:
            entries[-1] += character
    if depth:
        raise InputError("the brackets in --fields do not pair up, or nest too deeply. Mend them.")
    return [entry.strip() for entry in entries if entry.strip()]


def _field(entry: str) -> tuple[str, Schema]:
    name, _, stated = (part.strip() for part in entry.partition(":"))
    is_optional = name.endswith("?") or stated.endswith("?")
    name = name.removesuffix("?").strip()
    stated = stated.removesuffix("?").strip()
    if not name or re.search(r"[.\[\]|]", name):
        raise InputError(
            f'"{entry}" has no name, or has . | [ or ] in it. Write fields like {_EXAMPLE}.'
        )
    schema = _type(stated or _implied_type(name), name)
    return name, optional(schema) if is_optional else schema


def _implied_type(name: str) -> str:
    """A field called "date" is one."""
    return "date" if name.casefold() == "date" else "text"


def _type(stated: str, name: str) -> Schema:
    if stated.endswith("[]"):
        return {"type": "array", "items": _type(stated[:-2].strip() or "text", name)}
    if stated.startswith("[") and stated.endswith("]"):
        return {"type": "array", "items": schema_of_fields(stated[1:-1])}
    if "|" in stated:
        return _choice(stated.split("|"), f'the field "{name}"')
    word = _SYNONYMS.get(stated.lower(), stated.lower())
    if word not in TYPES:
        raise InputError(
            f'the field "{name}" has the unknown type "{stated}". {choices(word, TYPES)}'
        )
    return TYPES[word]


def _choice(listed: list[str], place: str) -> Schema:
    labels = [label.strip() for label in listed if label.strip()]
    if len(labels) < 2:
        raise InputError(f"{place} has fewer than two labels. List all that an input can have.")
    _refuse_repeats(labels, place)
    return {"type": "string", "enum": labels}


def _refuse_repeats(names: list[str], place: str) -> None:
    counts = Counter(map(label_key, names))
    if repeated := [name for name in names if counts[label_key(name)] > 1]:
        raise InputError(f'{place} has "{repeated[0]}" twice. Remove one.')
