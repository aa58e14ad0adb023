"""The model writes the whole plan before anything runs, from the tools at hand."""

from typing import Annotated

from msgspec import Meta

from multidraft import Context, Percept, Plan
from multidraft.errors import Passed
from multidraft.reason_plan.strategies.planning import draft_steps, holding_to_expectations


def planner(
    percept: Percept,
    context: Context,
    *,
    prompt: str | None = None,
    most_steps: Annotated[int, Meta(ge=1, le=26)] = 6,
    questions: bool = True,
) -> Plan:
    steps = draft_steps(percept.text, context, prompt, most_steps, questions)
    if isinstance(steps, Plan):
        return steps
    if not steps:
        raise Passed("it found no tool that fits")
    return Plan.from_dict({"steps": holding_to_expectations(steps, context)})
