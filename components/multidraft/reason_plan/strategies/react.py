"""Reason, act, observe. Reads happen here; a write ends the draft, as a plan for Action."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta

from multidraft import Answer, Context, Percept, Plan, ToolError
from multidraft.base.errors import Abstain, Error
from multidraft.base.values import as_text, preview
from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.plan import references
from multidraft.formats.schemas import Schema
from multidraft.formats.traits import declare
from multidraft.reason_plan.strategies import calls
from multidraft.reason_plan.strategies.planning import holding_to_expectations
from multidraft.topology.recipes.contracts import Say, one

ORDERS = (
    "Work in turns. In each, give a short thought, and then one tool call or, once you know it, "
    "the answer. If no tool fits, answer at once."
)
SHORT = 300
AGAIN = "You have made that call already. Give the answer now."
LAST = "No more calls can be made. Give the answer now."
NO_ACTION = "That was neither a call nor an answer. Reply with one JSON object and nothing else."


def _call(thought: str, tool: str, **args: Any) -> dict[str, Any]:
    return {"thought": thought, "tool": tool, "args": args}


EXAMPLES: dict[str, list[tuple[str, Any]]] = {
    "file_read": [
        (
            "Who signed notes/memo.txt?",
            _call("I must read it.", "file_read", path="notes/memo.txt"),
        ),
        (
            "Observation: Lunch is at noon. Signed, Ines",
            {"thought": "It says so.", "answer": "Ines"},
        ),
    ],
    "calculator": [
        (
            "A van carries 6 crates of 12 bottles. How many bottles is that?",
            _call("Bottles = crates * bottles in each.", "calculator", expression="6 * 12"),
        ),
        ("Observation: 72", {"thought": "That is the number of bottles.", "answer": 72}),
        (
            "A shelf holds 14 mugs and 9 plates. Nora takes 5 mugs. How many mugs are left?",
            _call("Mugs left = mugs at first - mugs taken.", "calculator", expression="14 - 5"),
        ),
        ("Observation: 9", {"thought": "That is the mugs left.", "answer": 9}),
    ],
}
ANY_TOOLS = [  # for tools that have no example of their own
    ("Who painted the Night Watch?", {"thought": "No tool fits.", "answer": "Rembrandt"}),
    ("Will it rain in Rome?", _call("I need the forecast.", "forecast", city="Rome")),
    ("Observation: dry", {"thought": "That is all I need.", "answer": "No, it will be dry."}),
]


def _schema(
    context: Context, tools: Mapping[str, ToolInfo], may_call: bool, may_answer: bool
) -> Schema:
    thought = {"thought": calls.text(160)}
    answer = calls.inlined(
        context.task.schema or {"type": ["string", "number"] if "calculator" in tools else "string"}
    )
    options = [
        calls.record(thought | {"tool": {"const": name}, "args": calls.arguments(tool)})
        for name, tool in (tools if may_call else {}).items()
    ]
    options += [calls.record(thought | {"answer": answer})] * (may_answer or not options)
    return {"anyOf": options}


def _history(percept: Percept, context: Context, wandering: calls.Wandering) -> list[str]:
    """The turns of earlier rounds: this voice's reads, and the plan's steps."""
    if not (progress := context.progress):
        return []
    events = [(c.round, 0, c.tool, c.args, c.error or c.result) for c in progress.calls]
    events = [each for each in events if each[2:4] != calls.LISTING]
    events += [
        (s.round, 1, s.tool, s.args, s.reason if s.state != "done" else s.result)
        for s in progress.steps
        if s.tool and s.state != "pending"
    ]
    turns = []
    for _, is_step, tool, args, seen in sorted(events, key=lambda event: event[:2]):
        if is_step:
            wandering.after_a_write(tool, args)
        turns += [
            as_text(_call("This is next.", tool) | {"args": args}),
            f"Observation: {calls.shown(seen)}",
        ]
    read = percept.text.removeprefix(progress.objective).strip() if progress.objective else ""
    told_already = progress.steps[-1].tool and not progress.surprise and read != percept.text
    if read and not told_already:
        turns += [as_text({"thought": "I need to know how that went."}), calls.shown(read)]
    return turns


@declare(uses_model=True)
def react(
    percept: Percept,
    context: Context,
    *,
    prompt: str | None = None,
    turns: Annotated[int, Meta(ge=1, le=100)] = 6,
    must_call: bool = False,
) -> Answer | Plan:
    goal, wandering = one(context.recipe, "goal", Say), calls.Wandering()
    said = [calls.objective(percept, context), *_history(percept, context, wandering)]
    tools = calls.at_hand(context, *said)
    orders = [context.task.instruction, goal.prompt if goal else None, prompt, ORDERS, "Tools:"]
    system = "\n".join(filter(None, [*orders, calls.listed(tools.values())]))
    examples = [each for name in EXAMPLES if name in tools for each in EXAMPLES[name]] or ANY_TOOLS
    for earlier, reason in context.rejected:
        offered = earlier.to_dict() if isinstance(earlier, Plan) else {"answer": earlier}
        said += [as_text(offered), f"That was rejected ({reason}). Try again."]
    repairing = bool(context.progress and context.progress.surprise and context.progress.failed)
    remind = len(said[0]) < SHORT and "file_read" in tools  # a long observation would bury it
    working: list[str] = []
    last_read: dict[str, Any] | None = None
    for turn in range(turns):
        may_call = not wandering.suspected and (turn < turns - 1 or turns == 1)
        if turn and not may_call and not wandering.suspected:
            said[-1] += f"\n{LAST}"
        schema = _schema(context, tools, may_call, len(said) > 1 or not must_call)
        last = (
            [*said[:-1], f"{said[-1]}\n\nThe request: {said[0]}"] if remind and said[1:] else said
        )
        reply = context.ask(calls.turns(system, examples, *last), schema=schema, raw=True)
        found = calls.read(reply) or {}
        working += [as_text(found["thought"])] if found.get("thought") else []
        if not (call := calls.call_in(found)):
            if "answer" not in found:
                wandering.see_failure("a reply that was neither a call nor an answer")
                said += [reply, NO_ACTION]
                continue
            if repairing:
                return _repair(last_read, context)
            return Answer(found["answer"], " ".join(working) or None)
        name, args = call
        step: dict[str, Any] = {"id": calls.fresh_id("act", context), "tool": name}
        step |= {"goal": preview(found.get("thought", name), 160), "args": references.escaped(args)}
        if wandering.is_repeat(name, args):
            said += [reply, AGAIN]
        elif name in tools and not tools[name].free:
            steps = holding_to_expectations([step], context)
            return Plan.from_dict({"steps": steps, "open": not repairing})
        else:
            try:
                seen, failure, last_read = context.call(name, args), None, step
            except ToolError as error:
                seen = failure = str(error)
            wandering.see_failure(failure)
            said += [reply, f"Observation: {calls.shown(seen)}"]
    raise Error(f"it had no answer after {turns} turns. Raise its option turns")


def _repair(last_read: dict[str, Any] | None, context: Context) -> Plan:
    """An answer repairs no step, but the read that led to it may stand in for one that read."""
    failed = context.progress and context.progress.failed
    was = context.tools.get(failed.tool or "") if failed else None
    if last_read is None or was is None or was.effect != "read":
        raise Abstain("it found no call to put in the failed step's place")
    return Plan.from_dict({"steps": holding_to_expectations([last_read], context)})
