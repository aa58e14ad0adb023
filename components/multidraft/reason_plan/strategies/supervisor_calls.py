"""The five calls that a supervisor can make: their arguments, and carrying them out."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from multidraft import Context, InputError, Plan, ToolError
from multidraft.base.errors import ModelUnavailable, StorageError, describe
from multidraft.formats.schemas import Schema, complaints
from multidraft.reason_plan.strategies import shapes
from multidraft.reason_plan.strategies.calling.relevance import words_in
from multidraft.reason_plan.strategies.calling.replies import ToolCall
from multidraft.reason_plan.strategies.calling.routing import route
from multidraft.topology.recipes.contracts import Roster, directive
from multidraft.topology.specialists import DEFAULT_TEAM

INVOKE = "invoke_specialist"
ROUTE = "run_shape_llm_router"
FAN_OUT = "run_shape_fan_out_fan_in"
ASK = "request_operator_input"
FINISH = "finish_task"
DESCRIPTIONS = {
    INVOKE: "(name, input?): give one specialist a self-contained task.",
    ROUTE: "(input?): have the best specialist for a task picked, and do it.",
    FAN_OUT: "(names, input?): give several specialists one task, and gather.",
    ASK: "(message, schema?): ask the operator what nobody else can know.",
    FINISH: "(answer): give the final answer.",
}


class Team:
    """A supervisor's specialists."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._roster = _roster(context)

    def arguments(self, call: str, among: Sequence[str] = ()) -> Schema:
        """The schema of a call's arguments, for these specialists or else for all."""
        return _arguments(list(among or self._roster), self._context.task.schema)[call]

    def in_words(self) -> str:
        return "\n".join(f"- {name}: {what}" for name, what in self._roster.items())

    def named_in(self, request: str) -> list[str]:
        words = words_in(request)
        return [name for name in self._roster if words_in(name) and words_in(name) <= words]

    def carry_out(self, call: ToolCall, default_input: str) -> Any:
        """The call's result, or a Plan. A ToolError is something for the model to go on from."""
        args: dict[str, Any] = {"input": default_input} | call.args
        if call.tool == FINISH and "answer" in args:  # Action holds it to the task's schema
            return args["answer"]
        self._require_sound(call.tool, args)
        if call.tool == ASK:
            return _question(args["message"], args.get("schema"))
        if call.tool == INVOKE:
            return self._consult(args["name"], args["input"])
        if call.tool == ROUTE:
            return self._route(args["input"])
        return self._fan_out(args["names"], args["input"])

    def _require_sound(self, name: str, args: dict[str, Any]) -> None:
        schema = self.arguments(name)
        properties = schema["properties"] | {"input": {"type": "string"}}  # of any length
        problems = list(complaints(args, schema | {"properties": properties}, lambda value: False))
        if problems:
            raise ToolError(f"{name} is blocked: {problems[0]}")

    def _consult(self, name: str, goal: str) -> Any:
        """A specialist's failure is a result to go on from, unless the model itself is gone."""
        try:
            return self._context.delegate(name, goal)
        except (ModelUnavailable, StorageError):
            raise
        except Exception as error:
            raise ToolError(f"{name} failed: {describe(error)}") from None

    def _route(self, goal: str) -> Any:
        name = route(goal, self._roster, self._context)
        return self._context.turn(f"specialist:{name}", {}, partial(self._consult, name, goal))

    def _fan_out(self, wanted: list[str], goal: str) -> dict[str, Any]:
        names = [name for name in self._roster if name in wanted]
        with ThreadPoolExecutor(len(names)) as pool:
            replies = pool.map(partial(self._reply_or_excuse, goal), names)
            return dict(zip(names, replies, strict=True))

    def _reply_or_excuse(self, goal: str, name: str) -> Any:
        try:
            reply = self._consult(name, goal)
        except ToolError as error:
            return str(error)
        if isinstance(reply, Plan):
            return "it needs steps to be carried out. Invoke it alone"
        return reply


def _roster(context: Context) -> dict[str, str]:
    """Each specialist's description. A recipe's order comes first, and then the topology's."""
    known = context.specialists or DEFAULT_TEAM
    given = directive(context.recipe, "roster", Roster)
    first = given.order if given else ()
    return {name: known[name] for name in (*first, *known) if name in known}


def _arguments(names: list[str], answer_schema: Schema | None) -> dict[str, Schema]:
    name = {"enum": names}
    task = shapes.text(600)
    simple_schema = shapes.record({"type": {"enum": ["string", "number", "integer", "boolean"]}})
    reply_schema = {"anyOf": [simple_schema, {"type": "object"}]}
    return {
        INVOKE: shapes.record({"name": name}, input=task),
        ROUTE: shapes.record({}, input=task),
        FAN_OUT: shapes.record({"names": shapes.list_of(name, len(names))}, input=task),
        ASK: shapes.record({"message": shapes.text(300)}, schema=reply_schema),
        FINISH: shapes.record({"answer": shapes.inlined(answer_schema or {"type": "string"})}),
    }


def _question(message: str, schema: Schema | None) -> Plan:
    try:
        return Plan.question(message, schema)
    except InputError as error:
        raise ToolError(str(error)) from None
