"""New steps for a plan, in the light of those that the request's plan already has."""

from typing import Any

from multidraft import Context
from multidraft.formats.plan import references
from multidraft.story.plan_view import StepView

Step = dict[str, Any]  # as `Plan.from_dict` takes it


def earlier_steps(context: Context) -> list[StepView]:
    return context.progress.steps if context.progress else []


def failed_step(context: Context) -> StepView | None:
    """The step that this round is to repair."""
    return context.progress.failed if context.progress else None


def earlier_results(context: Context) -> dict[str, Any]:
    return context.progress.results if context.progress else {}


def result_of(step_id: str) -> str:
    """The reference that stands for a step's result, such as `${a}`."""
    return "${" + step_id + "}"


def fresh_id(wanted: str, context: Context) -> str:
    """An id that no step has yet: "act", or else "act-2" and so on."""
    taken = {step.id.rpartition("/")[2] for step in earlier_steps(context)}
    name = wanted
    number = 1
    while name in taken:
        number += 1
        name = f"{wanted}-{number}"
    return name


def held_to_expectation(steps: list[Step], context: Context) -> list[Step]:
    """A repair must come to what the step that it replaces was to, or it repairs nothing."""
    failed = failed_step(context)
    if not steps or failed is None or not failed.expect:
        return steps
    *others, last = steps
    expect = references.renamed(failed.expect, {failed.id: last["id"]})
    return [*others, last | {"expect": expect}]
