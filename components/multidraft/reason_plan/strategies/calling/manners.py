"""The wording of each question, and the manners in which a model can be asked for arguments.

Paradigms that asked in the very same words would agree whether right or wrong, so each has a manner
of its own. All of one manner's questions begin alike, for the server's prompt cache.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from multidraft.base.values import preview
from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.plan import references
from multidraft.formats.schemas import Schema, fields_of
from multidraft.reason_plan.strategies import shapes, wording
from multidraft.reason_plan.strategies.calling.made import UNKNOWN, Call

MOST_TOLD = 8  # of the earlier calls
BYTES_OF_ALL_RESULTS = 3 * wording.RESULT_BYTES
ORDERS = "You pick tools for a request, and give their arguments. Take the values from the request."


@dataclass(frozen=True)
class Manner:
    """`first` is what the model writes before the arguments, or before a sum."""

    first: Literal["nothing", "cases"]
    names_every_argument: bool  # with null for one that is not given
    before_a_sum: Literal["nothing", "method", "numbers"]
    guesses: bool = True  # what the request leaves out, where it might have asked the operator

    def schema(
        self, narrowed: Mapping[str, Schema], required: Sequence[str], least: int, most: int
    ) -> Schema:
        needed = {name: narrowed[name] for name in required}
        optional = {name: schema for name, schema in narrowed.items() if name not in needed}
        if self.names_every_argument:
            or_null = {name: {"anyOf": [one, {"type": "null"}]} for name, one in optional.items()}
            call = shapes.record({name: (needed | or_null)[name] for name in narrowed})
        else:
            call = {"type": "object", "properties": needed | optional, "required": list(needed)}
        call["additionalProperties"] = False
        calls = {"type": "array", "items": call, "minItems": least, "maxItems": most}
        if self.first == "nothing" or not least:
            return shapes.record({"calls": calls})
        cases = shapes.list_of(shapes.text(80), most)
        return shapes.record({"cases": cases, "calls": calls})

    def reply(self, tool: ToolInfo, calls: Sequence[dict[str, Any]], cases: Sequence[str]) -> str:
        """An example's reply, as the schema would have had it."""
        if self.names_every_argument:
            calls = [{name: args.get(name) for name in fields_of(tool.schema)} for args in calls]
        if self.first == "nothing" or not cases:
            return compact({"calls": calls})
        return compact({"cases": cases, "calls": calls})


IN_TURNS = Manner("nothing", names_every_argument=True, before_a_sum="method")
DIRECTLY = Manner("nothing", names_every_argument=False, before_a_sum="nothing")
CASE_BY_CASE = Manner("cases", names_every_argument=False, before_a_sum="numbers")


def compact(value: Any) -> str:
    """With no spaces, a reply has fewer tokens, and each is a more usual one."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def which_tool(request: str, made: Sequence[Call], tools: Sequence[ToolInfo], none: bool) -> str:
    listed = [f"- {tool.name}: {preview(tool.description, 200)}" for tool in tools]
    question = "Which tool is needed next" if made else "Which tool does that"
    question += ", or none?" if none else "?"
    return wording.lines("Tools:", *listed, f"Request: {request}", _so_far(made), question)


def which_arguments(request: str, made: Sequence[Call], tool: ToolInfo) -> str:
    required = tool.schema.get("required", ())
    listed = []
    for name, parameter in fields_of(tool.schema).items():
        line = f"- {name}" if name in required else f"- {name} (optional)"
        if about := parameter.get("description"):
            line += f": {preview(about, 160)}"
        listed.append(line)
    head = f"Tool {tool.name}: {preview(tool.description, 300)}"
    return wording.lines(head, *listed, _so_far(made), f"Request: {request}")


def which_others(left_over: Sequence[str]) -> str:
    return f"The request also has: {'; '.join(left_over)}. Give any further calls that it needs."


def which_sum(request: str, made: Sequence[Call]) -> str:
    return wording.lines(_so_far(made), request)


def which_answer(request: str, made: Sequence[Call], form: str = "") -> str:
    return wording.lines(_so_far(made), f"Request: {request}", form, "Give the answer.")


def _so_far(made: Sequence[Call]) -> str:
    if not made:
        return ""
    told = made[-MOST_TOLD:]
    room = min(wording.RESULT_BYTES, BYTES_OF_ALL_RESULTS // len(told))
    return wording.lines("Done so far:", *(_told(call, room) for call in told))


def _told(call: Call, room: int) -> str:
    line = f"{references.to(call.id)} = {call.tool.name} {preview(compact(call.args), 300)}"
    if call.for_each is not None:
        line += f" for each of {preview(call.for_each, 300)}"
    if call.failure:
        return f"{line} went wrong: {wording.shown(call.failure, room)}"
    if call.result is UNKNOWN:
        return line
    return f"{line} gave: {wording.shown(call.result, room)}"
