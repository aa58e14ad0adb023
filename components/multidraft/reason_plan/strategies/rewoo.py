"""One call plans every tool call, with references to earlier results. One more sums them up."""

from typing import Annotated

from msgspec import Meta

from multidraft import Context, Percept, Plan
from multidraft.formats.traits import declare
from multidraft.reason_plan.strategies import calls, closing
from multidraft.reason_plan.strategies.planning import authored_steps, briefed, draft_steps
from multidraft.topology.recipes.contracts import Planning, Say, one


@declare(uses_model=True)
def rewoo(
    percept: Percept,
    context: Context,
    *,
    prompt: str | None = None,
    most_steps: Annotated[int, Meta(ge=1, le=26)] = 6,
) -> Plan:
    planning, synthesize = (
        one(context.recipe, "plan", Planning),
        one(context.recipe, "synthesize", Say),
    )
    steps = authored_steps(context) or draft_steps(
        briefed(percept.text, planning, context),
        context,
        planning.prompt if planning else prompt,
        most_steps,
        may_ask=False,
    )
    if isinstance(steps, Plan):
        return steps
    text = calls.objective(percept, context)
    return closing.closed(steps, text, context, None, synthesize.prompt if synthesize else "")
