"""Keeping a reply's keys in the schema's order, on a server that sorts them.

A model writes a reply from left to right, so an answer that is sorted before its reasoning has
none. Ollama does this from 0.30, and so do some proxies. A space sorts before any letter, and
changes little for the model, so keys get as many leading spaces as put them in order.
"""

import copy
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from multidraft.formats.schemas import Schema, walk


def was_sorted(text: str, schema: Schema) -> bool:
    """Whether some object of the reply has its keys sorted, where the schema has them otherwise."""
    try:
        reply = json.loads(text)
    except (ValueError, RecursionError):
        return False
    shapes = [part for part in walk(schema) if isinstance(part.get("properties"), dict)]
    for keys in _keys_of_each_object(reply):
        fitting = [shape for shape in shapes if shape["properties"].keys() >= set(keys)]
        if fitting and all(_shows_sorting(keys, shape) for shape in fitting):
            return True
    return False


def _keys_of_each_object(value: Any) -> Iterator[list[str]]:
    if isinstance(value, dict):
        yield list(value)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _keys_of_each_object(item)


def _shows_sorting(keys: list[str], shape: Schema) -> bool:
    """A grammar has the required keys first, whatever order they came in."""
    required = shape.get("required", ())

    def required_first(names: list[str]) -> list[str]:
        return sorted(names, key=lambda name: name not in required)

    as_meant = [name for name in shape["properties"] if name in keys]
    if keys in (as_meant, required_first(as_meant)):
        return False
    return keys in (sorted(keys), required_first(sorted(keys)))


@dataclass(frozen=True)
class Padded:
    """A schema that sorting leaves as it is."""

    schema: Schema
    names: dict[str, str]  # each padded key, with the key as it was

    @classmethod
    def of(cls, schema: Schema) -> "Padded":
        padded = copy.deepcopy(schema)
        names: dict[str, str] = {}
        for part in walk(padded):
            if not isinstance(part.get("properties"), dict):
                continue
            new = _in_sorted_order(list(part["properties"]))
            part["properties"] = {new[name]: inner for name, inner in part["properties"].items()}
            if "required" in part:
                part["required"] = [new.get(name, name) for name in part["required"]]
            names |= {key: name for name, key in new.items() if key != name}
        return cls(padded, names)

    def restored(self, text: str) -> str:
        """A reply, or a part of one, with the keys as they were."""
        for key, name in self.names.items():
            as_a_key = rf"(?<=[{{,\s]){re.escape(_spelled(key))}(?=\s*:)"
            text = _spelled(name).join(re.split(as_a_key, text))
        return text


def _in_sorted_order(names: list[str]) -> dict[str, str]:
    padded: dict[str, str] = {}
    following = None
    for name in reversed(names):
        key = name
        while following and key >= following:
            key = f" {key}"
        padded[name] = following = key
    return padded


def _spelled(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
