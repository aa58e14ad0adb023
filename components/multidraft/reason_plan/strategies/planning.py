"""One model call that lays out all of a plan's tool calls, or those of a repair."""

import itertools
import string
from collections.abc import Iterator, Mapping
from typing import Any

from multidraft import Abstain, Context, ModelError, Plan
from multidraft.base.values import as_text, preview
from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.plan import references
from multidraft.formats.schemas import Schema
from multidraft.reason_plan.strategies import calls, shapes, wording
from multidraft.reason_plan.strategies.narrowing import tools_to_offer
from multidraft.reason_plan.strategies.planning_examples import built_in_examples, proved_examples
from multidraft.reason_plan.strategies.steps import Step, earlier_results, earlier_steps
from multidraft.topology.recipes.board import REQUEST
from multidraft.topology.recipes.contracts import Planning, directive

ORDERS = (
    "Plan the fewest tool calls that do what the user asks. ${a} stands for the result of step a."
)
MAY_ASK = "Only if the request leaves out something that you need, ask one question instead."
NO_FIT = 'If no tool can do it, reply {"steps": []}.'
REPAIR = "Plan only the steps that are needed now, in place of any that went wrong."

Tools = Mapping[str, ToolInfo]


def steps_for(
    text: str, context: Context, prompt: str | None, most: int, may_ask: bool
) -> list[Step] | Plan:
    """A recipe's own steps, as written. The model plans if there are none, and for a repair."""
    if context.recipe and not context.progress:
        authored: list[Step] = context.recipe.directives.get("step", [])
        if authored:
            return authored
    planning = directive(context.recipe, "plan", Planning)
    if planning:
        prompt = planning.prompt
    return draft_steps(briefed(text, planning, context), context, prompt, most, may_ask)


def briefed(text: str, planning: Planning | None, context: Context) -> str:
    """The request, after the results of the calls that a recipe says to look at first."""
    parts = []
    for call in planning.look if planning else ():
        result = context.call(call.tool, references.filled(call.args, {REQUEST: text}))
        parts.append(f"{call.tool} {preview(call.args)} gives:\n{wording.shown(result)}")
    parts.append(context.briefing(text))
    return "\n\n".join(parts)


def draft_steps(
    text: str, context: Context, prompt: str | None, most: int, may_ask: bool
) -> list[Step] | Plan:
    """The steps that the model plans, or its question for the operator."""
    tools = tools_to_offer(context, text)
    if not tools and not context.specialists:
        raise Abstain("it has no tool to plan with")
    ids = list(itertools.islice(_unused_ids(context), most))
    may_ask = may_ask and not context.progress
    messages = wording.messages(
        _orders(context, tools, prompt, may_ask),
        built_in_examples(tools, may_ask) + proved_examples(context),
        _turns(text, context),
    )
    reply = context.ask(messages, schema=_reply_schema(context, tools, ids, may_ask), raw=True)

    written = calls.read(reply) or {}
    question = written.get("question")
    if isinstance(question, str) and question.strip():
        return Plan.question(question)
    listed = [written] if calls.call_in(written) else written.get("steps")
    if not isinstance(listed, list) or not all(isinstance(step, dict) for step in listed):
        raise ModelError(f'the reply "{preview(reply)}" is not a plan. Try another model.')
    return _in_order(listed, ids, tools)


def _unused_ids(context: Context) -> Iterator[str]:
    """a to z, then a1 to z1, and so on."""
    taken = {step.id for step in earlier_steps(context)}
    for lap in itertools.count():
        for letter in string.ascii_lowercase:
            name = f"{letter}{lap}" if lap else letter
            if name not in taken:
                yield name


def _orders(context: Context, tools: Tools, prompt: str | None, may_ask: bool) -> str:
    specialists = [f"- delegate to {name}: {what}" for name, what in context.specialists.items()]
    return wording.lines(
        context.task.instruction,
        prompt,
        ORDERS,
        MAY_ASK if may_ask else None,
        NO_FIT,
        "Tools:",
        wording.tool_list(tools.values()),
        *specialists,
    )


def _turns(text: str, context: Context) -> list[str]:
    turns = [f"{text}\n\n{REPAIR}" if context.progress else text]
    for draft, reason in context.rejected:
        if isinstance(draft, Plan):
            draft = {"steps": draft.to_dict().get("steps", [])}
        turns += [as_text(draft), f"That was rejected ({reason}). Correct it."]
    return turns


def _reply_schema(context: Context, tools: Tools, ids: list[str], may_ask: bool) -> Schema:
    """Each id has a shape of its own, so that a step can refer only to those before it."""
    done = list(earlier_results(context))
    options = []
    for number, name in enumerate(ids):
        head = {"id": {"const": name}, "goal": shapes.text(100)}
        for tool in tools.values():
            args = shapes.arguments(tool, ids[:number] + done)
            options.append(shapes.record(head | {"tool": {"const": tool.name}, "args": args}))
        if context.specialists:
            options.append(shapes.record(head | {"delegate": {"enum": list(context.specialists)}}))
    steps = {"type": "array", "items": {"anyOf": options}, "maxItems": len(ids)}
    plan = shapes.record({"steps": steps})
    if not may_ask:
        return plan
    return {"anyOf": [plan, shapes.record({"question": shapes.text(200)})]}


def _in_order(listed: list[dict[str, Any]], ids: list[str], tools: Tools) -> list[Step]:
    """A model means its steps to run in turn. Only reads are let overtake each other."""
    steps = []
    our_ids: dict[str, str] = {}  # by the id that the model wrote, where that is another
    last_write: list[str] = []
    reads_since: list[str] = []
    for name, written in zip(ids, listed, strict=False):
        step = _as_step(name, written)
        if _may_write(step, tools):
            step["after"] = last_write + reads_since
            last_write = [name]
            reads_since = []
        else:
            step["after"] = list(last_write)
            reads_since.append(name)
        steps.append(references.renamed(step, our_ids))
        written_id = written.get("id")
        if isinstance(written_id, str | int) and written_id != name:
            our_ids[str(written_id)] = name
    return steps


def _as_step(name: str, written: dict[str, Any]) -> Step:
    step: Step = {"id": name, "goal": as_text(written.get("goal", ""))}
    for key in ("why", "delegate"):
        if isinstance(written.get(key), str):
            step[key] = written[key]
    if call := calls.call_in(written):
        step |= {"tool": call.tool, "args": call.args}
    return step


def _may_write(step: Step, tools: Tools) -> bool:
    if "tool" not in step:
        return False
    tool = tools.get(step["tool"])
    return tool is None or tool.effect != "read"
