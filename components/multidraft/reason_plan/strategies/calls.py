"""Having a small model choose tool calls: by a schema-bound reply, not by native tool calling."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from multidraft import Context, Percept
from multidraft.base.errors import Error, InputError
from multidraft.base.values import as_text, bounded, digest, preview, storable
from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.schemas import Schema, resolve, types_of, walk
from multidraft.formats.spans import numbers_in

DEEPEST = 6
REPEATS = 3
LISTING = ("file_list", {"recursive": True})
MOST_FILES = 100
MOST_ITEMS = 20
OBSERVATION_BYTES = 2000
_WRAPPED = re.compile(r"(?s)```(?:json)?\s*(.*?)\s*```|<tool_call>\s*(.*?)\s*</tool_call>")
_RELATIVE = "^[A-Za-z0-9_.$][A-Za-z0-9_.${}/ -]{0,120}$"  # else models invent a /home/user
_NUMBER = "[0-9]{1,12}([.][0-9]{1,6})?%?"


def listed(tools: Iterable[ToolInfo]) -> str:
    """One line a tool. The schema only constrains the model, which never sees it."""
    lines = []
    for tool in tools:
        required = tool.schema.get("required", ())
        parts = tool.schema.get("properties", {})
        names = ", ".join(name + "?" * (name not in required) for name in parts)
        notes = [f"{k}: {preview(v['description'], 90)}" for k, v in parts.items() if _described(v)]
        lines.append(
            " ".join([f"- {tool.name}({names}): {preview(tool.description, 200)}", *notes])
        )
    return "\n".join(lines)


def _described(part: Any) -> bool:
    return isinstance(part, dict) and bool(part.get("description"))


def _inlined(part: Any, root: Schema, depth: int = 0) -> Any:
    """With no `$ref`, so that it can stand inside another schema."""
    if isinstance(part, list):
        return [_inlined(each, root, depth) for each in part]
    if not isinstance(part, dict):
        return part
    if isinstance(part.get("$ref"), str):
        return _inlined(resolve(part, root), root, depth + 1) if depth < DEEPEST else {}
    return {
        k: _inlined(v, root, depth) for k, v in part.items() if k not in ("$defs", "definitions")
    }


def inlined(schema: Schema) -> Schema:
    found: Schema = _inlined(schema, schema)
    return found


def at_hand(context: Context, *texts: str) -> dict[str, ToolInfo]:
    """The tools, narrowed to what the model could rightly say: that helps a small one most.

    The calculator goes if nothing hints at numbers. Where nothing can write, `file_read`
    takes only the files that there are.
    """
    tools = context.tools
    if len(tools) > 1 and not any(numbers_in(each) for each in texts) and not context.task.schema:
        tools.pop("calculator", None)
    lister, reader = tools.get("file_list"), tools.get("file_read")
    if lister and lister.free and reader and all(each.effect == "read" for each in tools.values()):
        listing = context.call(*LISTING)
        if isinstance(listing, dict) and 0 < len(listing.get("files", ())) <= MOST_FILES:
            tools["file_read"] = replace(
                reader, schema=record({"path": {"enum": listing["files"]}})
            )
    return tools


def arguments(tool: ToolInfo, results: Iterable[str] = ()) -> Schema:
    """The schema of a tool's arguments, any of which may also be one of these steps' results."""
    schema = inlined(tool.schema)
    for part in walk(schema):
        if part.get("format") == "path":
            part["pattern"] = _RELATIVE
        if "array" in types_of(part):
            part.setdefault("maxItems", MOST_ITEMS)
    names = "|".join(name for name in results if re.fullmatch(r"[A-Za-z0-9_]+", name))
    reference = f"[$][{{]({names})([.][A-Za-z0-9_]{{1,30}}){{0,3}}[}}]"
    parts = schema.setdefault("properties", {})
    for name, part in parts.items():
        if tool.name == "calculator" and name == "expression":
            one = f"({_NUMBER}|[$][{{]({names})[}}])" if names else _NUMBER
            chain = f"{one}( [-+*/] {one}){{1,5}}"
            term = f"({one}|[(]{chain}[)])"
            parts[name] = {"type": "string", "pattern": f"^{term}( [-+*/] {term}){{1,5}}$"}
        elif names and isinstance(part, dict) and types_of(part) != {"string"}:
            parts[name] = {"anyOf": [part, {"type": "string", "pattern": f"^{reference}$"}]}
    return schema | {"type": "object", "additionalProperties": False}


def record(fields: Mapping[str, Any], **optional: Schema) -> Schema:
    """An object with just these fields, which the model writes in this order."""
    return {"type": "object", "properties": {**fields, **optional}, "required": list(fields)}


def text(most: int) -> Schema:
    return {"type": "string", "minLength": 1, "maxLength": most}


def read(reply: str) -> dict[str, Any] | None:
    """The object that a reply is. JSON that is only quoted among other words is no call."""
    wrapped = _WRAPPED.fullmatch(reply.strip())
    try:
        found = storable(json.loads((wrapped[1] or wrapped[2] or "") if wrapped else reply))
    except (ValueError, RecursionError, InputError):
        return None
    return found if isinstance(found, dict) else None


def call_in(found: Mapping[str, Any]) -> tuple[str, dict[str, Any]] | None:
    """A call as we ask for it, or as models write one of their own accord."""
    inner = found["function"] if isinstance(found.get("function"), dict) else found
    name = inner.get("tool", inner.get("name"))
    args: Any = next(
        (inner[key] for key in ("args", "arguments", "parameters") if key in inner), {}
    )
    args = read(args) if isinstance(args, str) else args
    return (name, args) if isinstance(name, str) and isinstance(args, dict) else None


def turns(system: str, examples: Iterable[tuple[str, Any]], *last: str) -> list[dict[str, Any]]:
    """What every request shares comes first, for Ollama's prompt cache."""
    said = [("system", system)]
    for given, reply in examples:
        said += [("user", given), ("assistant", as_text(reply))]
    said += [("assistant" if n % 2 else "user", each) for n, each in enumerate(last)]
    return [{"role": role, "content": content} for role, content in said]


def shown(value: Any) -> str:
    """A result for a prompt, within about an eighth of a default context."""
    return as_text(bounded(value, OBSERVATION_BYTES))


class Wandering:
    """Notices activity with no progress: one call again and again, or nothing new coming back."""

    def __init__(self) -> None:
        self._calls: Counter[str] = Counter()
        self._seen: list[str] = []
        self._writes: set[str] = set()
        self.suspected = False

    def is_repeat(self, tool: str, args: Mapping[str, Any]) -> bool:
        key = digest([tool, args])
        self._calls[key] += 1
        if self._calls[key] >= REPEATS:
            raise Error(
                f"it was wandering: it chose {tool} {preview(args)} {REPEATS} times, "
                "with nothing new to go on"
            )
        self.suspected |= self._calls[key] > 1
        return self._calls[key] > 1

    def after_a_write(self, tool: str, args: Mapping[str, Any]) -> None:
        """The world has changed, so to look again is no repeat."""
        self._writes.add(digest([tool, args]))
        self._calls, self._seen = Counter(self._writes), []

    def see_failure(self, failure: str | None) -> None:
        self._seen = [*self._seen, failure] if failure else []
        if self._seen[-REPEATS:] == [failure] * REPEATS:
            raise Error(f"it was wandering: {REPEATS} calls in a row ended in: {failure}")


def fresh_id(start: str, context: Context) -> str:
    """An id that no step of the request's plan has yet."""
    taken = (
        {step.id.rpartition("/")[2] for step in context.progress.steps} if context.progress else ()
    )
    names = itertools.chain([start], (f"{start}-{n}" for n in itertools.count(2)))
    return next(name for name in names if name not in taken)


def objective(percept: Percept, context: Context) -> str:
    """The request's own words. In a later round the percept has the observation too."""
    return context.briefing((context.progress and context.progress.objective) or percept.text)
