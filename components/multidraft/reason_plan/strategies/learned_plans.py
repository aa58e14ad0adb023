"""A plan that was approved or proved, drafted again with a like request's values."""

import posixpath
from typing import Any

from multidraft import Context, InputError, Plan
from multidraft.base.values import digest
from multidraft.formats.plan import references
from multidraft.memory.episode import PastPlan
from multidraft.reason_plan.strategies.analogy import applied, changes_between
from multidraft.reason_plan.strategies.calling.material import Material, leaves_in
from multidraft.reason_plan.strategies.calling.workspace import WorkspaceView
from multidraft.reason_plan.strategies.steps import Step
from multidraft.topology.recipes.contracts import CLOSING_STEP_ID

_WITH_VALUES = ("args", "for_each", "expect", "requires")
_WITH_WORDS = ("goal", "why", "ask")


def learned_plan(text: str, context: Context) -> Plan | None:
    """That of the newest request that this one lines up with, unless it was refused since."""
    refused = set()
    for past in context.past_plans():
        plan = _for_this_request(past, text, context)
        if plan is None or _what_it_does(plan) in refused:
            continue
        if past.refused:
            refused.add(_what_it_does(plan))
        elif all(name in context.tools for step in plan.steps for name in step.tools):
            return plan
    return None


def _for_this_request(past: PastPlan, text: str, context: Context) -> Plan | None:
    changes = changes_between(past.text, text, context.task.conventions)
    if changes is None:
        return None
    plan = _without_closing_steps(past.plan, context)
    steps: list[Step] = plan["steps"]
    values = [[step.get(key) for key in _WITH_VALUES] for step in steps]
    values.append([plan.get("inputs"), [step["goal"] for step in steps if "delegate" in step]])
    is_the_same = all(change.old == change.new for change in changes)
    if past.improvised and not (past.proved and is_the_same):
        asked = Material(past.text, context.task.conventions)
        if not all(map(asked.states, _literals(steps))):
            return None  # they may have come from what was read then

    changeable = [{key: step[key] for key in _keys_to_change(step)} for step in steps]
    changed = applied(changes, values, also_in=[changeable, plan.get("inputs", {})])
    if changed is None:
        return None
    if _has_a_stale_folder(changed, text, context):
        return None
    new_steps = [step | new | {"doubt": None} for step, new in zip(steps, changed[0], strict=True)]
    try:
        return Plan.from_dict(plan | {"steps": new_steps, "inputs": changed[1]})
    except InputError:
        return None


def _has_a_stale_folder(values: Any, text: str, context: Context) -> bool:
    """The folder in which a bare name was found then need not be that of the new name."""
    paths = [leaf for leaf in leaves_in(values) if isinstance(leaf, str) and "/" in leaf]
    named = Material(text, context.task.conventions)
    placed = {posixpath.basename(path) for path in paths}.intersection(named.paths + named.quoted)
    workspace = WorkspaceView(context)
    for name in placed:
        files = [file for file in workspace.files if posixpath.basename(file) == name]
        in_named_folders = [file for file in files if named.states(posixpath.dirname(file))]
        meant = in_named_folders or [file for file in files if file == name] or files
        if meant and not set(meant).intersection(leaves_in(values)):
            return True
    return False


def _keys_to_change(step: Step) -> list[str]:
    return [key for key in (*_WITH_VALUES, *_WITH_WORDS) if key in step]


def _literals(steps: list[Step]) -> list[Any]:
    """The values that stand in the calls, without their references."""
    args = [step.get("args") for step in steps]
    lists = [step.get("for_each") for step in steps]
    values = [leaf for leaf in leaves_in([args, lists]) if not isinstance(leaf, bool)]
    texts = [references.without(value) if isinstance(value, str) else value for value in values]
    return [value for value in texts if not isinstance(value, str) or value.strip("./ \n")]


def _without_closing_steps(plan: dict[str, Any], context: Context) -> dict[str, Any]:
    """Those that only put a plan's writes into words would need a model."""
    steps: list[Step] = plan["steps"]
    tools = [context.tools.get(step.get("tool", "")) for step in steps]
    if all(tool is None or tool.effect == "read" for tool in tools):
        return plan
    is_closing = [
        bool(step.get("delegate") and CLOSING_STEP_ID.fullmatch(step["id"])) for step in steps
    ]
    if not any(is_closing):
        return plan
    kept = [step for step, closing in zip(steps, is_closing, strict=True) if not closing]
    return plan | {"steps": kept, "answer": None}


def _what_it_does(plan: Plan) -> str:
    return digest([[step.tool, step.delegate, step.args, step.for_each] for step in plan.steps])
