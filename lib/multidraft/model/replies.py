"""Fitting a schema to what Ollama can enforce, and reading the value out of a reply."""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any

from multidraft.base.errors import InputError, ModelError
from multidraft.base.values import preview, storable
from multidraft.formats.schemas import Schema, definitions, resolve, types_of, violation, walk
from multidraft.formats.typed_values import coerce

_CLASSES = {"d": "0-9", "w": "A-Za-z0-9_", "s": " "}
_LEFT_OUT = ("not", "if", "then", "else", "format", "$schema", "$id")
_ANY = [{"type": kind} for kind in ("string", "number", "boolean", "null", "array", "object")]


class Unfit(ModelError):
    """The reply is not what the schema asks for. `value` is the best reading of it."""

    def __init__(self, value: Any, problem: str) -> None:
        super().__init__(f"the reply {preview(value)} does not fit the schema: {problem}")
        self.value = value


def split_thinking(text: str) -> tuple[str, str]:
    """A reply without its leading think block, and the block. Some templates open it themselves."""
    thinking, closed, answer = text.partition("</think>")
    if thinking.lstrip().startswith("<think>") or (
        closed and "<think>" not in thinking and not _is_json(text)
    ):
        return answer.strip(), thinking.replace("<think>", "", 1).strip()
    return text.strip(), ""


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _plain_pattern(pattern: str) -> str | None:
    """The pattern as Ollama's grammar can take it, or None. `\\d` alone crashes its runner."""
    if not (pattern.startswith("^") and pattern.endswith("$")):
        return None
    if re.search(r"\(\?|[*+?}]\?|\\[^dws.+*?()\[\]{}|\\$^/-]", pattern):
        return None
    plain, in_class = "", False
    for token in re.findall(r"\\.|.", pattern[1:-1], re.DOTALL):
        if token[1:] in _CLASSES:
            token = _CLASSES[token[1]] if in_class else f"[{_CLASSES[token[1]]}]"
        elif token[1:] and token[1] in "[]\\^" + ("-" if in_class else ""):
            return None
        elif token[1:]:
            token = token[1] if in_class else f"[{token[1]}]"
        elif token in "[]":
            in_class = token == "["
        elif token in '."^$' and not in_class:  # a bare dot would let the model write a quote
            return None
        plain += token
    return f"^{plain}$"


def for_ollama(schema: Schema) -> Schema:
    """A copy without what Ollama mishandles. Replies are validated against the original."""
    adapted = copy.deepcopy(schema)
    for part in walk(adapted):
        for key in _LEFT_OUT:
            part.pop(key, None)
        if "pattern" in part and (plain := _plain_pattern(part.pop("pattern"))):
            part["pattern"] = plain
        if not part.keys() - {"title", "description"}:  # Ollama reads {} as an object
            part["anyOf"] = copy.deepcopy(_ANY)
    return adapted


def boxed(schema: Schema) -> Schema:
    """An object's schema as it is; any other inside {"answer": ...}, which models end cleanly."""
    if types_of(resolve(schema, schema)) == {"object"}:
        return schema
    shared = definitions(schema)
    inner = {key: value for key, value in schema.items() if key not in shared}
    return {"type": "object", "properties": {"answer": inner}, "required": ["answer"], **shared}


def _readings(text: str, schema: Schema) -> Iterator[Any]:
    fenced = re.findall(r"```(?:json)?\s*(.*?)```", text, re.DOTALL)
    for candidate in (text, *reversed(fenced)):
        try:
            value = storable(json.loads(candidate))
        except (ValueError, RecursionError, InputError):
            continue
        if boxed(schema) is not schema and isinstance(value, dict) and "answer" in value:
            yield value["answer"]
        yield value
    yield text


def read_value(text: str, schema: Schema) -> Any:
    """The value in a reply, which may be boxed, bare or in a fenced block."""
    readings = list(_readings(text, schema))
    for value in readings:
        if violation(fitted := coerce(value, schema), schema) is None:
            return fitted
    raise Unfit(readings[0], violation(readings[0], schema) or "")
