"""Laying out a plan's steps, or those of a repair, one call at a time. None of them is run."""

from dataclasses import replace

from multidraft import Abstain, Context, Plan
from multidraft.base.values import as_text, preview
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import ITEM
from multidraft.formats.schemas import types_of
from multidraft.reason_plan.strategies import wording
from multidraft.reason_plan.strategies.calling.briefs import brief_for, news_in, past_calls
from multidraft.reason_plan.strategies.calling.caller import Caller
from multidraft.reason_plan.strategies.calling.caution import question_about
from multidraft.reason_plan.strategies.calling.coverage import gap_in
from multidraft.reason_plan.strategies.calling.made import Call
from multidraft.reason_plan.strategies.calling.manners import Manner
from multidraft.reason_plan.strategies.calling.material import leaves_in
from multidraft.reason_plan.strategies.calling.routing import as_tools
from multidraft.reason_plan.strategies.calling.situation import Brief
from multidraft.reason_plan.strategies.calling.workspace import PEEK_AT_ANSWERS
from multidraft.reason_plan.strategies.steps import Step, earlier_steps, failed_step
from multidraft.topology.recipes.board import REQUEST
from multidraft.topology.recipes.contracts import Planning, directive

MOST_HITS = 10_000
SOME = {"minItems": 1}


def steps_for(
    text: str, context: Context, manner: Manner, prompt: str | None, most: int
) -> list[Step] | Plan:
    """A recipe's own steps, as written. The model plans if there are none, and for a repair."""
    if context.recipe and not context.progress:
        authored: list[Step] = context.recipe.directives.get("step", [])
        if authored:
            return authored
    planning = directive(context.recipe, "plan", Planning)
    if planning:
        prompt = planning.prompt
    request = context.progress.objective if context.progress else text
    shown = wording.lines(briefed(request, planning, context), news_in(text, context))
    brief = brief_for(request, shown, prompt or "", context)
    looked = tuple(call.tool for call in planning.look if not call.args) if planning else ()
    return draft_steps(replace(brief, shown_whole=looked), context, manner, most)


def briefed(text: str, planning: Planning | None, context: Context) -> str:
    """The request, after the results of the calls that a recipe says to look at first."""
    parts = []
    for call in planning.look if planning else ():
        result = context.call(call.tool, references.filled(call.args, {REQUEST: text}))
        parts.append(f"{call.tool} {preview(call.args)} gives:\n{wording.shown(result)}")
    parts.append(context.briefing(text))
    return "\n\n".join(parts)


def draft_steps(brief: Brief, context: Context, manner: Manner, most: int) -> list[Step] | Plan:
    """The steps that the model plans, or a question for the operator."""
    tools = as_tools(context.specialists) | context.tools
    if not tools:
        raise Abstain("it has no tool to plan with")
    if context.progress:
        manner = replace(manner, guesses=True)
    earlier = earlier_steps(context)
    caller = Caller(context, brief, manner, tools, taken_ids=[step.id for step in earlier])
    caller.made += [call for _, call in past_calls(context)]
    # A repair takes one step's place. The steps that waited for that one still stand.
    is_repair = failed_step(context) is not None
    needs_a_call = directive(context.recipe, "plan", Planning) is not None

    planned: list[Call] = []
    while len(planned) < most:
        proposal = caller.next(must_call=needs_a_call and not planned)
        if proposal.lacking and not planned and not manner.guesses:
            return Plan.question(proposal.lacking)
        new = [call for call in proposal.calls if not any(map(call.is_same_as, planned))]
        if not new or _only_repeats(proposal.calls, planned):
            break
        planned += proposal.calls if proposal.calls[-1].sources else new
        caller.made = [*caller.made, *(call for call in planned if call not in caller.made)]
        if is_repair and _can_stand_in(planned[-1], context):
            break
    return steps_of(planned, caller, context)


def _only_repeats(calls: list[Call], planned: list[Call]) -> bool:
    """The same work over the same list again, though under new ids."""
    done = [(call.tool, call.args) for call in planned]
    return all((call.tool, call.args) in done for call in calls)


def _can_stand_in(call: Call, context: Context) -> bool:
    """A read does not mend a write, but may come before the one that does."""
    failed = failed_step(context)
    tool = context.tools.get(failed.tool or "") if failed else None
    return call.tool.effect != "read" or tool is None or tool.effect == "read"


def steps_of(calls: list[Call], caller: Caller, context: Context) -> list[Step]:
    """Calls are meant to run in turn. Only reads are let overtake each other."""
    material = caller.material
    all_calls = [*(call for call in caller.made if call not in calls), *calls]
    steps = []
    last_write: list[str] = []
    reads_since: list[str] = []
    for call in calls:
        step = _as_step(call, calls, context)
        if question := question_about(call, all_calls, material):
            step["ask"] = references.escaped(question)
        if gap := gap_in(call, all_calls, material):
            step["doubt"] = gap
        if call.tool.effect != "read":
            step["after"] = last_write + reads_since
            last_write = [call.id]
            reads_since = []
        else:
            step["after"] = list(last_write)
            reads_since.append(call.id)
        steps.append(step)
    return steps


def _as_step(call: Call, calls: list[Call], context: Context) -> Step:
    if call.tool.name in context.specialists and call.tool.name not in context.tools:
        return {"id": call.id, "delegate": call.tool.name, "goal": call.args.get("goal", "")}
    values = [as_text(value) for value in leaves_in(call.args)]
    goal = preview(f"{call.tool.name}: {', '.join(values)}" if values else call.tool.name, 100)
    step: Step = {"id": call.id, "goal": goal, "tool": call.tool.name, "args": call.args}
    if call.for_each is not None:
        step["for_each"] = call.for_each
    if call.lists_a_pattern:  # to do nothing for a mistyped one would pass for success
        is_a_list = "array" in types_of(call.tool.returns)
        step["expect"] = SOME if is_a_list else {"properties": {"files": SOME}}
    if any(one.tool.name == PEEK_AT_ANSWERS.tool and one.id in call.sources for one in calls):
        step["goal"] = f"{call.tool.name}, for each document whose answer is settled, and no other"
    if call.tool.name == "file_search" and _gives_files_to_work_on(call, calls):
        step["args"] = call.args | {"first_only": True, "most": MOST_HITS}
    return step


def _gives_files_to_work_on(search: Call, calls: list[Call]) -> bool:
    """Then each file is wanted once, and none may be left out."""
    over_it = [call for call in calls if call.for_each == references.to(search.id)]
    return any(references.to(f"{ITEM}.path") in call.args.values() for call in over_it)
