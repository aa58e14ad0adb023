"""Reading a tool call out of a reply. Small models do better so than by native tool calling."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from multidraft import InputError
from multidraft.base.values import storable

_WRAPPED = re.compile(r"(?s)```(?:json)?\s*(.*?)\s*```|<tool_call>\s*(.*?)\s*</tool_call>")


class ToolCall(NamedTuple):
    tool: str
    args: dict[str, Any]


def read(reply: str) -> dict[str, Any] | None:
    """The object that a reply is. JSON that is only quoted among other words is no call."""
    wrapped = _WRAPPED.fullmatch(reply.strip())
    if wrapped:
        reply = wrapped[1] or wrapped[2] or ""
    try:
        value = storable(json.loads(reply))
    except (ValueError, RecursionError, InputError):
        return None
    return value if isinstance(value, dict) else None


def call_in(reply: Mapping[str, Any]) -> ToolCall | None:
    """A call as we ask for it, or as models write one of their own accord."""
    if isinstance(reply.get("function"), dict):
        reply = reply["function"]
    tool = reply.get("tool", reply.get("name"))
    args = _arguments_in(reply)
    if isinstance(tool, str) and isinstance(args, dict):
        return ToolCall(tool, args)
    return None


def _arguments_in(call: Mapping[str, Any]) -> Any:
    for key in ("args", "arguments", "parameters"):
        if key in call:
            args = call[key]
            return read(args) if isinstance(args, str) else args
    return {}
