"""Plans every tool call before any is made, with references to results. One step sums them up."""

from typing import Annotated

from msgspec import Meta

from multidraft import Context, Percept, Plan, declare
from multidraft.reason_plan.strategies import wording
from multidraft.reason_plan.strategies.calling.manners import CASE_BY_CASE
from multidraft.reason_plan.strategies.closing import closed_plan
from multidraft.reason_plan.strategies.planning import steps_for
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
    return closed_plan(steps, request, context, summary=summary, summarizer=_summarizer(context))


def _summarizer(context: Context) -> str:
    """The quicker one, unless the topology has a say in how answers are worded."""
    has_its_own = ANSWERER in context.specialists or SUMMARIZER in context.specialists
    return ANSWERER if has_its_own or context.task.examples or context.recipe else SUMMARIZER
