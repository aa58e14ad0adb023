"""One model call that lays out all of a plan's tool calls, or those of a repair."""

import string
from collections.abc import Mapping
from typing import Any

from multidraft import Context, ModelError, Plan
from multidraft.base.errors import Abstain
from multidraft.base.values import as_text, preview
from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.plan import references
from multidraft.formats.schemas import Schema
from multidraft.reason_plan.strategies import calls
from multidraft.topology.recipes.board import REQUEST
from multidraft.topology.recipes.contracts import Planning

ORDERS = (
    "Plan the fewest tool calls that do what the user asks. ${a} stands for the result of step a."
)
MAY_ASK = "Only if the request leaves out something that you need, ask one question instead."
NO_FIT = 'If no tool can do it, reply {"steps": []}.'
REPAIR = "Plan only the steps that are needed now, in place of any that went wrong."


def _sum(name: str, goal: str, expression: str) -> dict[str, Any]:
    return {"id": name, "goal": goal, "tool": "calculator", "args": {"expression": expression}}


SUMS = (
    (
        "Multiply 14 by 6, then take 25 percent of that.",
        [_sum("a", "multiply", "14 * 6"), _sum("b", "take the percentage", "${a} * 25%")],
    ),
    (
        "A shelf holds 14 mugs and 9 plates. Nora takes 5 mugs. How many mugs are left?",
        [_sum("a", "mugs at first minus mugs taken", "14 - 5")],
    ),
    (
        "Add up parcels of 35, 18, 7 and 60 kg, and share the weight among 4 vans.",
        [_sum("a", "add the parcels", "35 + 18 + 7 + 60"), _sum("b", "share it", "${a} / 4")],
    ),
)
FILES = {
    "file_read": ("What does notes/todo.txt say?", "read the file", {"path": "notes/todo.txt"}),
    "file_search": ("Where is load_user used?", "find the name", {"text": "load_user"}),
    "file_write": (
        "Save the word hello in a.txt",
        "write it",
        {"path": "a.txt", "content": "hello"},
    ),
}
_FORECAST = {"goal": "get the forecast", "tool": "forecast"}
ANY_TOOLS: tuple[tuple[str, Any], ...] = (  # for tools that have no example of their own
    (
        "What will the weather be in Lima and in Oslo?",
        {
            "steps": [
                {"id": n, **_FORECAST, "args": {"city": c}}
                for n, c in (("a", "Lima"), ("b", "Oslo"))
            ]
        },
    ),
    ("Who painted the Night Watch?", {"steps": []}),
    ("Will it rain in Rome?", {"steps": [{"id": "a", **_FORECAST, "args": {"city": "Rome"}}]}),
)
UNCLEAR = ("Work out the total of those.", {"question": "Which amounts should be added up?"})


def _shown(tools: Mapping[str, ToolInfo], may_ask: bool) -> list[tuple[str, Any]]:
    shown: list[tuple[str, Any]] = [
        (asked, {"steps": [{"id": "a", "goal": goal, "tool": name, "args": args}]})
        for name, (asked, goal, args) in FILES.items()
        if name in tools
    ]
    if "calculator" in tools:
        shown += [(asked, {"steps": steps}) for asked, steps in SUMS[: 3 if len(tools) == 1 else 1]]
    shown = shown or list(ANY_TOOLS)
    return [*shown[:-1], *[UNCLEAR] * may_ask, *shown[-1:]]


def _proved(context: Context) -> list[tuple[str, Any]]:
    """Like requests whose plans were proved, as examples."""
    keys, found = ("id", "goal", "tool", "args"), list[tuple[str, Any]]()
    for each in reversed(context.recall()):
        steps = [step for step in (each.plan or {}).get("steps", ()) if "tool" in step]
        shown = {
            "steps": [
                {key: step.get(key, {} if key == "args" else "") for key in keys} for step in steps
            ]
        }
        usable = steps and all(step["tool"] in context.tools for step in steps)
        if usable and len(each.text) + len(as_text(shown)) < calls.OBSERVATION_BYTES:
            found.append((each.text, shown))
    return found


def _schema(
    context: Context, tools: Mapping[str, ToolInfo], ids: list[str], may_ask: bool
) -> Schema:
    """Each id has a shape of its own, so that a step can refer only to those before it."""
    done, options = list(context.progress.results) if context.progress else [], []
    for number, name in enumerate(ids):
        start, known = {"id": {"const": name}, "goal": calls.text(100)}, ids[:number] + done
        options += [
            calls.record(
                start | {"tool": {"const": tool.name}, "args": calls.arguments(tool, known)}
            )
            for tool in tools.values()
        ]
        if context.specialists:
            options.append(calls.record(start | {"delegate": {"enum": list(context.specialists)}}))
    steps = calls.record(
        {"steps": {"type": "array", "items": {"anyOf": options}, "maxItems": len(ids)}}
    )
    return {"anyOf": [steps, calls.record({"question": calls.text(200)})]} if may_ask else steps


def draft_steps(
    text: str, context: Context, prompt: str | None, most: int, may_ask: bool
) -> list[dict[str, Any]] | Plan:
    """The steps, or a question for the operator."""
    progress, tools = context.progress, calls.at_hand(context, text)
    if not (tools or context.specialists):
        raise Abstain("it has no tool to plan with")
    taken = [step.id for step in progress.steps] if progress else []
    fresh = (
        f"{letter}{n or ''}" for n in range(len(taken) + 1) for letter in string.ascii_lowercase
    )
    ids = [name for name in fresh if name not in taken][:most]
    may_ask = may_ask and not progress
    orders = [context.task.instruction, prompt, ORDERS, MAY_ASK if may_ask else None, NO_FIT]
    orders += ["Tools:", calls.listed(tools.values())]
    orders += [f"- delegate to {name}: {what}" for name, what in context.specialists.items()]
    last = [f"{text}\n\n{REPAIR}" if progress else text]
    for earlier, reason in context.rejected:
        steps = (
            {"steps": earlier.to_dict().get("steps", [])} if isinstance(earlier, Plan) else earlier
        )
        last += [as_text(steps), f"That was rejected ({reason}). Correct it."]
    reply = context.ask(
        calls.turns(
            "\n".join(filter(None, orders)), [*_shown(tools, may_ask), *_proved(context)], *last
        ),
        schema=_schema(context, tools, ids, may_ask),
        raw=True,
    )
    found = calls.read(reply) or {}
    if isinstance(question := found.get("question"), str) and question.strip():
        return Plan.question(question)
    listed = [found] if calls.call_in(found) else found.get("steps")
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise ModelError(f'the reply "{preview(reply)}" is not a plan. Try another model.')
    return _in_order(listed[:most], ids, tools)


def _in_order(
    listed: list[dict[str, Any]], ids: list[str], tools: Mapping[str, ToolInfo]
) -> list[dict[str, Any]]:
    """A model means its steps to run in turn. Only reads are let overtake each other."""
    steps: list[dict[str, Any]] = []
    meant: dict[str, str] = {}
    since_write: list[str] = []
    last_write: list[str] = []
    for name, each in zip(ids, listed, strict=False):
        step: dict[str, Any] = {"id": name, "goal": as_text(each.get("goal", ""))}
        step |= {key: each[key] for key in ("why", "delegate") if isinstance(each.get(key), str)}
        writes = False
        if call := calls.call_in(each):
            step |= {"tool": call[0], "args": call[1]}
            writes = call[0] not in tools or tools[call[0]].effect != "read"
        step["after"] = [*last_write, *(since_write if writes else ())]
        steps.append(references.renamed(step, meant))
        last_write, since_write = ([name], []) if writes else (last_write, [*since_write, name])
        if isinstance(own := each.get("id"), str | int) and own != name:
            meant[str(own)] = name
    return steps


def holding_to_expectations(steps: list[dict[str, Any]], context: Context) -> list[dict[str, Any]]:
    """A repair must come to what the step that it replaces was to, or it repairs nothing."""
    failed = context.progress and context.progress.failed
    if not (steps and failed and failed.expect):
        return steps
    expect = references.renamed(failed.expect, {failed.id: steps[-1]["id"]})
    return [*steps[:-1], steps[-1] | {"expect": expect}]


def briefed(text: str, planning: Planning | None, context: Context) -> str:
    """The request, after the results of the calls that a recipe says to look at first."""
    seen = [
        f"{call.tool} {preview(call.args)} gives:\n"
        + calls.shown(context.call(call.tool, references.filled(call.args, {REQUEST: text})))
        for call in (planning.look if planning else ())
    ]
    return "\n\n".join([*seen, context.briefing(text)])


def authored_steps(context: Context) -> list[dict[str, Any]]:
    """A recipe's own steps. They stand as written, so no model is asked for any."""
    return (
        [] if context.progress or not context.recipe else context.recipe.directives.get("step", [])
    )
