"""A plan in words first, and then one call a turn, to specialists or to the operator."""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from multidraft import Answer, Context, InputError, Percept, Plan, ToolError
from multidraft.base.errors import Error, ModelUnavailable, StorageError, describe
from multidraft.base.values import as_text, digest
from multidraft.formats.schemas import Schema, complaints
from multidraft.formats.traits import declare
from multidraft.reason_plan.strategies import calls
from multidraft.topology.recipes import contracts as c
from multidraft.topology.recipes.checking import check_template

TEMPLATE = """You supervise specialists, and work unattended. {task}
First state your plan. Then make one call a turn, until you call finish_task with the answer.
Specialists:
{roster}
Calls, whose input is the user's request unless you give another:
{tools}"""
VOCABULARY = {
    "invoke_specialist": "(name, input?): give one specialist a self-contained task.",
    "run_shape_llm_router": "(input?): have the best specialist for a task picked, and do it.",
    "run_shape_fan_out_fan_in": "(names, input?): give several specialists one task, and gather.",
    "request_operator_input": "(message, schema?): ask the operator what nobody else can know.",
    "finish_task": "(answer): give the final answer.",
}
BUILT_IN = {"react": "Works things out with the tools.", "model": "Answers from what it knows."}
ROUTE = 'Reply in JSON, with what the task "needs", and the "specialist" who does that.'
PLAN = "plan"
GO_ON = "Go on."


def _roster(context: Context) -> dict[str, str]:
    """A recipe's order comes first, and then the topology's."""
    known = context.specialists or BUILT_IN
    given = c.one(context.recipe, "roster", c.Roster)
    first = [name for name in (given.order if given else ()) if name in known]
    return {name: known[name] for name in (*first, *known)}


def _arguments(roster: Mapping[str, str], context: Context) -> dict[str, Schema]:
    name, task = {"enum": list(roster)}, calls.text(600)
    names = {"type": "array", "items": name, "minItems": 1, "maxItems": len(roster)}
    asking = calls.record({"message": calls.text(300)})
    kinds = calls.record({"type": {"enum": ["string", "number", "integer", "boolean"]}})
    asking["properties"]["schema"] = {"anyOf": [kinds, {"type": "object"}]}
    answer = calls.inlined(context.task.schema or {"type": "string"})
    return {
        "invoke_specialist": calls.record({"name": name}, input=task),
        "run_shape_llm_router": calls.record({}, input=task),
        "run_shape_fan_out_fan_in": calls.record({"names": names}, input=task),
        "request_operator_input": asking,
        "finish_task": calls.record({"answer": answer}),
    }


EXAMPLE = [
    ("Who signed the memo?", {PLAN: "Have the specialist that fits do it, then give its reply."}),
    (GO_ON, {"tool": "run_shape_llm_router", "args": {}}),
    ("Result: Ines", {"tool": "finish_task", "args": {"answer": "Ines"}}),
]


def _system(template: str, roster: Mapping[str, str], context: Context) -> str:
    holes = {
        "roster": "\n".join(f"- {name}: {what}" for name, what in roster.items()),
        "tools": "\n".join(f"- {name}{what}" for name, what in VOCABULARY.items()),
        "task": context.task.instruction or "",
    }
    return re.sub(r"\{(\w+)\}", lambda hole: holes[hole[1]], template)


def _history(context: Context) -> list[str]:
    """Earlier rounds' turns, from the log. One that ended its round has its steps' results."""
    said: list[str] = []
    if not (progress := context.progress):
        return said
    for call in progress.calls:
        if call.tool == PLAN and call.result:
            said = [as_text({PLAN: call.result}), GO_ON]
        elif call.tool in VOCABULARY and said:
            start = _start_of_ids(call.tool, call.args)
            steps = [s for s in progress.steps if s.id.startswith(start) and s.round == call.round]
            results = [step.result if step.state == "done" else step.reason for step in steps]
            result = call.error or (results[-1] if results else call.result)
            result = "it was not carried out" if result is None and not steps else result
            said += [
                as_text({"tool": call.tool, "args": call.args}),
                f"Result: {calls.shown(result)}",
            ]
    return said


def _start_of_ids(tool: str, args: dict[str, Any]) -> str:
    return f"{'ask' if tool == 'request_operator_input' else 'turn'}-{digest([tool, args], 4)}"


@declare(uses_model=True, validate=lambda instruction=TEMPLATE, **_: check_template(instruction))
def supervisor(
    percept: Percept,
    context: Context,
    *,
    instruction: str = TEMPLATE,
    turns: Annotated[int, Meta(ge=1, le=100)] = 8,
) -> Answer | Plan:
    roster, own = _roster(context), c.one(context.recipe, "instruction", c.Instruction)
    system = _system(own.template if own else instruction, roster, context)
    examples, shapes = EXAMPLE, _arguments(roster, context)
    said, wandering = [calls.objective(percept, context), *_history(context)], calls.Wandering()
    for call in context.progress.calls if context.progress else ():
        if call.tool in VOCABULARY and call.result is None and not call.error:
            wandering.after_a_write(call.tool, call.args)
    if len(said) == 1:
        said[0] += "".join(f"\nA draft was rejected: {why}" for _, why in context.rejected)
        asked, schema = calls.turns(system, examples, *said), calls.record({PLAN: calls.text(300)})
        plan = context.turn(PLAN, {}, lambda: context.ask(asked, schema=schema)[PLAN])
        said += [as_text({PLAN: plan}), GO_ON]
    for turn in range(turns):
        must_end = wandering.suspected or turn == turns - 1 > 0
        offered = [name for name in shapes if name == "finish_task" or not must_end]
        options = [calls.record({"tool": {"const": n}, "args": shapes[n]}) for n in offered]
        reply = context.ask(
            calls.turns(system, examples, *said), schema={"anyOf": options}, raw=True
        )
        name, args = calls.call_in(calls.read(reply) or {}) or ("", {})
        try:
            if name not in shapes:
                raise ToolError(f"that was no call. Make one of: {', '.join(shapes)}")
            if wandering.is_repeat(name, args):
                raise ToolError("you have made that call already. Finish now")
            result = context.turn(
                name,
                args,
                partial(_do, name, {"input": said[0]} | args, shapes[name], roster, context),
            )
        except ToolError as error:
            wandering.see_failure(str(error))
            said += [reply, f"Result: {error}"]
            continue
        wandering.see_failure(None)
        if name == "finish_task":
            return Answer(result, as_text(said[1]))
        if isinstance(result, Plan):
            return _as_own(result, _start_of_ids(name, args), context)
        said += [reply, f"Result: {calls.shown(result)}"]
    raise Error(f"it had not finished after {turns} turns. Raise its option turns")


def _do(
    name: str, args: dict[str, Any], shape: Schema, roster: Mapping[str, str], context: Context
) -> Any:
    if name == "finish_task" and "answer" in args:  # Action holds it to the task's schema
        return args["answer"]
    any_input = shape["properties"] | {"input": {"type": "string"}}
    for problem in complaints(args, shape | {"properties": any_input}, lambda _: False):
        raise ToolError(f"{name} is blocked: {problem}")
    if name == "request_operator_input":
        try:
            return Plan.question(args["message"], args.get("schema"))
        except InputError as error:
            raise ToolError(str(error)) from None
    if name == "invoke_specialist":
        return _consult(args["name"], args["input"], context)
    if name == "run_shape_llm_router":
        listed = "\n".join(f"- {each}: {what}" for each, what in roster.items())
        asked = f"Specialists:\n{listed}\n\nTask: {args['input']}\n\n{ROUTE}"
        form = calls.record({"needs": calls.text(100), "specialist": {"enum": list(roster)}})
        picked = context.ask(asked, schema=form)["specialist"]
        return context.turn(
            f"specialist:{picked}", {}, partial(_consult, picked, args["input"], context)
        )
    names = [each for each in roster if each in args["names"]]
    with ThreadPoolExecutor(len(names)) as pool:
        return dict(
            zip(names, pool.map(partial(_gathered, args["input"], context), names), strict=True)
        )


def _consult(name: str, goal: str, context: Context) -> Any:
    """A specialist's failure is a result to go on from, unless the model itself is gone."""
    try:
        return context.delegate(name, goal)
    except (ModelUnavailable, StorageError):
        raise
    except Exception as error:
        raise ToolError(f"{name} failed: {describe(error)}") from None


def _gathered(goal: str, context: Context, name: str) -> Any:
    try:
        reply = _consult(name, goal, context)
    except ToolError as error:
        return str(error)
    return "it needs steps to be carried out. Invoke it alone" if isinstance(reply, Plan) else reply


def _as_own(plan: Plan, start: str, context: Context) -> Plan:
    """A specialist's steps or a question, under ids by which the next round finds them."""
    ids = {s.id: calls.fresh_id(f"{start}-{n}", context) for n, s in enumerate(plan.steps, 1)}
    steps = tuple(replace(step.renamed(ids), id=ids[step.id]) for step in plan.steps)
    repairing = bool(context.progress and context.progress.failed)
    return replace(plan, steps=steps, answer=None, open=not repairing)
