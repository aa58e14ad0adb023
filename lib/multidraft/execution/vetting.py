"""Checking a plan against the tools at hand, and naming what it would do."""

from collections.abc import Mapping, Sequence
from typing import Any

from multidraft.base.errors import InputError, choices
from multidraft.base.values import digest
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import Plan, Step, check_graph
from multidraft.story.plan_state import PlanState
from multidraft.tools.toolbox import Tool, Toolbox
from multidraft.topology.specialists import roster


def vet(plan: Plan, toolbox: Toolbox) -> None:
    """For a plan that stands alone. Raises InputError, naming the step and the path."""
    check_graph(plan.steps, plan.inputs, plan.result, " An input takes --set NAME=VALUE.")
    vet_steps(plan.steps, plan.inputs, toolbox)


def vet_steps(
    steps: Sequence[Step],
    inputs: Mapping[str, Any],
    toolbox: Toolbox,
    allowed: tuple[str, ...] | None = None,
) -> None:
    if len(steps) > (most := toolbox.topology.limits.plan_steps):
        raise InputError(
            f"the plan has {len(steps):,} steps, over the limit of {most:,}. "
            "Split it, or raise [limits] plan_steps."
        )
    for step in steps:
        try:
            for name in filter(None, (step.tool, step.look.tool if step.look else None)):
                if allowed is not None and name not in allowed:
                    raise InputError(f"its drafter may not use {name}. {choices('', allowed)}")
            _vet(step, inputs, toolbox)
        except InputError as error:
            raise InputError(f'step "{step.id}": {error}') from None


def _vet(step: Step, inputs: Mapping[str, Any], toolbox: Toolbox) -> None:
    if step.delegate and step.delegate not in (known := roster(toolbox.topology)):
        raise InputError(f'unknown specialist "{step.delegate}". {choices(step.delegate, known)}')
    if step.tool:
        _vet_call(toolbox.get(step.tool), step.args, inputs, toolbox)
    if look := step.look:
        tool = toolbox.get(look.tool)
        if (tool.settings.effect, tool.settings.policy) != ("read", "allow"):
            raise InputError(f'"expect" cannot call {tool.name}. Use a read-only, allowed tool.')
        _vet_call(tool, look.args, inputs, toolbox)


def _vet_call(tool: Tool, args: dict[str, Any], inputs: Mapping[str, Any], box: Toolbox) -> None:
    given = {k: v for k, v in args.items() if all(n in inputs for n in references.names(v))}
    settled = {k: v for k, v in inputs.items() if v is not None}
    try:
        args = args | references.escaped(tool.resolved(given, settled))
    except references.Unresolved as error:
        if len(settled) == len(inputs):
            raise InputError(f"{error}. Correct the reference or the input.") from None
    if problem := tool.problem(args, box.workspace, unresolved=True):
        raise InputError(f"{problem}. Correct its args.")


def intent_key(plan_state: PlanState, toolbox: Toolbox) -> str:
    """Equal for plans that would do the same, whatever their steps are called.

    That is the writes that are left, with their arguments and order; with none, the other calls.
    """
    calls: dict[str, str] = {}
    before: dict[str, frozenset[str]] = {}
    writes, others = [], []

    def argument(value: Any) -> Any:
        try:
            return references.escaped(references.filled(value, plan_state))
        except references.Unresolved:
            return references.renamed(value, calls)

    for each in plan_state.in_order():
        step, name = each.step, each.step.id
        args = {key: argument(value) for key, value in step.args.items()}
        if step.tool:
            args = toolbox.get(step.tool).plain(args, toolbox.workspace)
        calls[name] = (
            digest([step.tool, step.delegate, args]) if not step.ask or step.tool else "ask"
        )
        before[name] = frozenset().union(*(before.get(need, ()) for need in each.needs))
        if toolbox.writes(step.tool) and not plan_state.is_done(name):
            writes.append(digest([calls[name], sorted(before[name])]))
            before[name] = frozenset(writes[-1:])
        elif not plan_state.is_done(name) or plan_state.open:
            others.append(calls[name])
    return digest(["plan", sorted(writes) or sorted(others)])
