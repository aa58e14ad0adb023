"""New steps for a plan, in the light of those that the request's plan already has."""

from typing import Any

from multidraft import Context
from multidraft.story.plan_view import StepView

Step = dict[str, Any]  # as `Plan.from_dict` takes it


def earlier_steps(context: Context) -> list[StepView]:
    return context.progress.steps if context.progress else []


def failed_step(context: Context) -> StepView | None:
    """The step that this round is to repair."""
    return context.progress.failed if context.progress else None


def earlier_results(context: Context) -> dict[str, Any]:
    return context.progress.results if context.progress else {}


def fresh_id(wanted: str, context: Context) -> str:
    """An id that no step has yet: "act", or else "act-2" and so on."""
    taken = {step.id.rpartition("/")[2] for step in earlier_steps(context)}
    name = wanted
    number = 1
    while name in taken:
        number += 1
        name = f"{wanted}-{number}"
    return name
