"""A repair's steps as a plan. Siblings that failed alike are mended as the first of them is."""

from collections.abc import Sequence
from typing import Any

from multidraft import Abstain, Context
from multidraft.formats.plan import references
from multidraft.reason_plan.strategies.analogy import Change, applied
from multidraft.reason_plan.strategies.calling.lifting import over_items
from multidraft.reason_plan.strategies.steps import Step, failed_step
from multidraft.story.plan_view import StepView


def repair_of(steps: list[Step], context: Context) -> dict[str, Any]:
    """As `Plan.from_dict` takes it. The steps were drafted for the first failed step alone."""
    failed = failed_step(context)
    if failed is None or not steps or context.progress is None:
        return {"steps": steps}
    steps = _held_to_expectation(steps, failed)
    *others, last = steps
    if _drops_items(last, failed):
        raise Abstain(f'its repair would not cover every item of step "{failed.id}"')
    mended = _for_siblings(last, failed, context.progress.alike)
    if not mended:
        return {"steps": steps}
    args, items = over_items([last["args"], *mended.values()])
    goal = f"mend {len(items)} steps that failed alike"
    whole = last | {"args": args, "for_each": items, "goal": goal}
    return {"steps": [*others, whole], "replaces": [failed.id, *mended]}


def _drops_items(step: Step, failed: StepView) -> bool:
    """A set that failed as a whole is mended only by a set, and not by one that is shorter."""
    items = step.get("for_each")
    if failed.for_each is None or isinstance(items, str):
        return False
    return isinstance(failed.for_each, str) or len(items or [None]) < len(failed.for_each)


def _held_to_expectation(steps: list[Step], failed: StepView) -> list[Step]:
    """A repair must come to what the step that it replaces was to, or it repairs nothing."""
    if not failed.expect:
        return steps
    *others, last = steps
    expect = references.renamed(failed.expect, {failed.id: last["id"]})
    return [*others, last | {"expect": expect}]


def _for_siblings(
    step: Step, failed: StepView, siblings: Sequence[StepView]
) -> dict[str, dict[str, Any]]:
    """By id, the step's arguments as they would be for each sibling that they can be told for."""
    if "tool" not in step or "for_each" in step:
        return {}
    mended = {}
    for sibling in siblings:
        if sibling.expect != failed.expect or sibling.args.keys() != failed.args.keys():
            continue
        changes = [Change(old, sibling.args[name]) for name, old in failed.args.items()]
        args = applied(changes, step["args"])
        if args is not None and args != step["args"]:
            mended[sibling.id] = args
    return mended
