"""The steps that take one step's place: its specialist's, or one for each of its items."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import structs

from multidraft.formats import records as r
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import Plan, Step
from multidraft.log import Row
from multidraft.story.plan_step import Membership, PlanStep


class Expansion(NamedTuple):
    steps: list[PlanStep]  # the last keeps the id of the step that they replace
    inputs: dict[str, Any]


def of_delegated(
    delegated: PlanStep, plan: Plan, scope: str, live: Mapping[str, PlanStep]
) -> Expansion:
    """The delegated step waits for the new steps, and then goes on.

    If their plan is open, its specialist is called again. Else it takes their answer.
    """
    ids = _full_ids(delegated, plan, live)
    inputs = {ids[name]: value for name, value in plan.inputs.items()}
    steps = [structs.replace(step.renamed(ids), id=ids[step.id]) for step in plan.steps]
    children = [
        replace(delegated, step=step, scope=scope, parent=delegated.step.id, resumed=0)
        for step in steps
    ]
    after = (*delegated.step.after, *(step.id for step in steps))
    waiting = structs.replace(delegated.step, after=after)
    if not plan.open:
        args = {"value": references.renamed(plan.result, ids)}
        waiting = structs.replace(waiting, delegate=None, ask=None, args=args, requires=None)
    resumed = replace(delegated, step=waiting, scope=scope, resumed=delegated.resumed + 1)
    return Expansion([*children, resumed], inputs)


def of_set(whole: PlanStep, row: Row[r.Expanded]) -> Expansion:
    """The step with `for_each` waits for a new step for each item, and lists their results."""
    written = whole.step
    expanded = row.record
    members = []
    inputs = {}
    for number, item in enumerate(expanded.items, 1):
        step = written.for_item(number)
        inputs[step.item_input] = item
        binding = expanded.approved[number - 1] if expanded.approval else None
        member = Membership(written.id, tuple(whole.sources), expanded.approval, binding)
        members.append(replace(whole, step=step, scope=row.id, member=member))
    results = [references.to(member.step.id) for member in members]
    gathering = Step(
        id=written.id,
        goal=written.goal,
        why=written.why,
        task=written.task,
        args={"value": results},
        after=tuple(whole.needs),
    )
    gatherer = replace(whole, step=gathering, scope=row.id, gathers_for=whole)
    return Expansion([*members, gatherer], inputs)


def _full_ids(delegated: PlanStep, plan: Plan, live: Mapping[str, PlanStep]) -> dict[str, str]:
    """A specialist's step `a` is `d/1/a` in its first plan for step `d`. Earlier ones stay."""
    ids = {
        name.rpartition("/")[2]: name
        for name, plan_step in live.items()
        if plan_step.parent == delegated.step.id
    }
    for name in (*plan.inputs, *(step.id for step in plan.steps)):
        ids[name] = f"{delegated.step.id}/{delegated.resumed + 1}/{name}"
    return ids
