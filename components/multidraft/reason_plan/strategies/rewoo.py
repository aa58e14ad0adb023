"""Plans every tool call before any is made, with references to results. One step sums them up."""

from typing import Annotated

from msgspec import Meta

from multidraft import Context, Percept, Plan, declare
from multidraft.reason_plan.strategies import wording
from multidraft.reason_plan.strategies.calling.manners import CASE_BY_CASE
from multidraft.reason_plan.strategies.calling.sums import CALCULATOR
from multidraft.reason_plan.strategies.closing import closed_plan
from multidraft.reason_plan.strategies.planning import steps_for
from multidraft.reason_plan.strategies.steps import Step
from multidraft.topology.recipes.contracts import prompt_of
from multidraft.topology.specialists import ANSWERER, SUMMARIZER


@declare(uses_model=True)
def rewoo(
    percept: Percept,
    context: Context,
    *,
    prompt: str | None = None,
    most_steps: Annotated[int, Meta(ge=1, le=26)] = 6,
) -> Plan:
    steps = steps_for(percept.text, context, CASE_BY_CASE, prompt, most_steps)
    if isinstance(steps, Plan):
        return steps
    summary = prompt_of(context.recipe, "synthesize") or ""
    request = wording.objective(percept, context)
    summarizer = _summarizer(steps, context)
    return closed_plan(steps, request, context, summary=summary, summarizer=summarizer)


def _summarizer(steps: list[Step], context: Context) -> str:
    """The quicker one, unless the topology has a say in how answers are worded."""
    if steps and steps[-1].get("tool") == CALCULATOR:  # a sum is asked for with other examples
        return ANSWERER
    has_its_own = ANSWERER in context.specialists or SUMMARIZER in context.specialists
    return ANSWERER if has_its_own or context.task.examples or context.recipe else SUMMARIZER
