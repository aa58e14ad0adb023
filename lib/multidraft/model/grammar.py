"""Fitting a JSON Schema to the grammar that llama.cpp makes of it, in Ollama or on its own."""

import copy
import re

from multidraft.formats.schemas import Schema, walk

_MISHANDLED_KEYWORDS = ("not", "if", "then", "else", "format", "$schema", "$id")
_ANNOTATIONS = {"title", "description"}
_JSON_TYPES = ("string", "number", "boolean", "null", "array", "object")

_SHORTHANDS = {"d": "0-9", "w": "A-Za-z0-9_", "s": " "}
_TOKEN = re.compile(r"\\.|.", re.DOTALL)
_BEYOND_THE_GRAMMAR = re.compile(
    r"""
      \(\?                            # a look-around, a flag or another special group
    | [*+?}]\?                        # a lazy repeat
    | \\[^dws.+*?()\[\]{}|\\$^/-]     # an escape that is neither a shorthand nor punctuation
    """,
    re.VERBOSE,
)


def fit_schema(schema: Schema) -> Schema:
    """A copy without what that mishandles. Replies are validated against the original."""
    fitted = copy.deepcopy(schema)
    for part in walk(fitted):
        for keyword in _MISHANDLED_KEYWORDS:
            part.pop(keyword, None)
        if "pattern" in part:
            pattern = _plain_pattern(part.pop("pattern"))
            if pattern is not None:
                part["pattern"] = pattern
        if part.keys() <= _ANNOTATIONS:  # it allows any value, but is read as an object
            part["anyOf"] = [{"type": json_type} for json_type in _JSON_TYPES]
    return fitted


def _plain_pattern(pattern: str) -> str | None:
    """The pattern with no escapes, or None if it cannot be had. `\\d` crashes Ollama's runner."""
    is_anchored = pattern.startswith("^") and pattern.endswith("$")
    if not is_anchored or _BEYOND_THE_GRAMMAR.search(pattern):
        return None

    plain = ""
    in_brackets = False
    for token in _TOKEN.findall(pattern[1:-1]):
        is_escape = len(token) == 2
        if is_escape:
            characters = _escaped_characters(token[1], in_brackets)
            if characters is None:
                return None
            plain += characters if in_brackets else f"[{characters}]"
            continue
        if token in '."^$' and not in_brackets:  # a bare dot would let the model write a quote
            return None
        if token in "[]":
            in_brackets = token == "["
        plain += token
    return f"^{plain}$"


def _escaped_characters(escaped: str, in_brackets: bool) -> str | None:
    """What an escape stands for, as written between brackets. None if that needs an escape too."""
    if escaped in _SHORTHANDS:
        return _SHORTHANDS[escaped]
    if escaped in "[]\\^":
        return None
    if escaped == "-" and in_brackets:
        return None
    return escaped
