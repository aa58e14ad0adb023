"""Naming what a plan would do, so that plans which would do the same can agree (rule 12)."""

from collections.abc import Mapping
from typing import Any

from multidraft.base.values import digest
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import ITEM, Step
from multidraft.story.plan_state import PlanState
from multidraft.tools.toolbox import Toolbox


def intent_key(plan_state: PlanState, toolbox: Toolbox) -> str:
    """Equal for plans that would do the same, whatever their steps are called.

    That is the writes that are left, with their arguments and order; with none, the other calls.
    """
    call_keys: dict[str, str] = {}
    last_writes: dict[str, set[str]] = {}  # for a step, the nearest writes up to and with it
    writes = []
    other_calls = []
    for plan_step in plan_state.in_order():
        step = plan_step.step
        own_calls = _keys_of_calls(step, plan_state, call_keys, toolbox)
        call_keys[step.id] = own_calls[0] if step.for_each is None else digest(own_calls)
        earlier_writes: set[str] = set()
        for name in plan_step.needs:
            earlier_writes.update(last_writes.get(name, ()))
        last_writes[step.id] = earlier_writes

        is_left = not plan_state.is_done(step.id)
        if is_left and toolbox.writes(step.tool):
            own_writes = [digest([call, sorted(earlier_writes)]) for call in own_calls]
            writes += own_writes
            last_writes[step.id] = set(own_writes) or earlier_writes
        elif is_left or plan_state.open:
            other_calls.append(call_keys[step.id])
    return digest(["plan", sorted(writes or other_calls)])


def _keys_of_calls(
    step: Step, plan_state: PlanState, call_keys: Mapping[str, str], toolbox: Toolbox
) -> list[str]:
    """One for each item of a `for_each` whose list is known, and else just one."""
    if step.for_each is None:
        return [_call_key(step, plan_state, call_keys, toolbox)]
    known = {name: plan_state[name] for name in step.sources if plan_state.is_done(name)}
    items = _argument(step.for_each, known, call_keys)
    if not isinstance(items, list):
        return [digest([items, _call_key(step, known, call_keys, toolbox)])]
    return [_call_key(step, known | {ITEM: item}, call_keys, toolbox) for item in items]


def _call_key(
    step: Step, values: Mapping[str, Any], call_keys: Mapping[str, str], toolbox: Toolbox
) -> str:
    if step.ask and not step.tool:
        return "ask"
    args = {name: _argument(value, values, call_keys) for name, value in step.args.items()}
    if step.tool:
        args = toolbox.get(step.tool).normalised(args, toolbox.workspace)
    return digest([step.tool, step.delegate, args])


def _argument(value: Any, values: Mapping[str, Any], call_keys: Mapping[str, str]) -> Any:
    """Its value if that is known. Else its references name calls in place of steps."""
    try:
        return references.escaped(references.filled(value, values))
    except references.Unresolved:
        return references.renamed(value, call_keys)
