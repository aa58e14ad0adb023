"""A written plan's dry run: what the gate would say to each step. Nothing is run."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

import msgspec

from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import Plan, Step
from multidraft.story.plan_state import PlanState
from multidraft.story.step_history import StepHistory
from multidraft.tools.gate import GateInputs, Ruling, rule
from multidraft.tools.settings import Settings
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import Topology


class DryRunStep(msgspec.Struct, frozen=True, kw_only=True):
    """One step, as `run --dry-run --json` prints it."""

    id: str
    goal: str | None
    tool: str | None
    delegate: str | None
    effect: str | None
    args: dict[str, Any]  # with the plan's inputs filled in
    after: list[str]
    gate: r.Policy
    reason: str
    for_each: Any = None


def dry_run(plan: Plan, topology: Topology, home: Home, read_only: bool) -> list[DryRunStep]:
    """The steps of a prepared plan, each after all those that it waits for."""
    steps = _in_running_order(plan)
    with closing(Toolbox(topology, home, calling=False)) as toolbox:
        tools = {step.id: toolbox.settings(step.tool) for step in steps if step.tool}
    untrusted = _untrusted_sources(steps, tools)
    budget = topology.budget.steps
    calling_steps = [step.id for step in steps if step.tool or step.delegate]
    beyond_budget = set(calling_steps[budget:])
    forecast = []
    for step in _by_depth(plan, steps):
        tool = tools.get(step.id)
        if step.id in beyond_budget:
            ruling = Ruling("deny", f"it is beyond the budget of {budget} steps")
        else:
            ruling = _ruling(step, tool, read_only, untrusted[step.id])
        forecast.append(_describe(step, tool, ruling, plan.inputs))
    return forecast


def _in_running_order(plan: Plan) -> list[Step]:
    state = PlanState(StepHistory())
    state.lay(plan, "", 1, None)
    return [plan_step.step for plan_step in state.in_order()]


def _by_depth(plan: Plan, running_order: list[Step]) -> list[Step]:
    """Those that wait for nothing come first. Steps of one depth stay as they were written."""
    depths: dict[str, int] = {}
    for step in running_order:
        depths[step.id] = 1 + max((depths.get(name, 0) for name in step.needs), default=0)
    positions = {step.id: position for position, step in enumerate(plan.steps)}
    return sorted(running_order, key=lambda step: (depths[step.id], positions[step.id]))


def _untrusted_sources(
    running_order: list[Step], tools: Mapping[str, Settings]
) -> dict[str, str | None]:
    """For each step, the untrusted material that its arguments derive from, if any."""
    of_arguments: dict[str, str | None] = {}
    of_results: dict[str, str] = {}
    for step in running_order:
        inherited = [of_results[name] for name in step.sources if name in of_results]
        of_arguments[step.id] = inherited[0] if inherited else None
        is_trusted = tools[step.id].trusted if step.tool else not step.delegate
        if not is_trusted:
            of_results[step.id] = f"the output of {step.tool or step.delegate} in step {step.id}"
        elif inherited:
            of_results[step.id] = inherited[0]
    return of_arguments


def _ruling(step: Step, tool: Settings | None, read_only: bool, untrusted: str | None) -> Ruling:
    if tool:
        # A written plan is one voice's, so its outcome is always unconfirmed.
        known = GateInputs(
            read_only=read_only, outcome="unconfirmed", untrusted=untrusted, confirm=step.ask
        )
        return rule(tool, known)
    if step.ask:
        return Ruling("ask", step.ask)
    return Ruling("allow", "a specialist only reads")


def _describe(
    step: Step, tool: Settings | None, ruling: Ruling, inputs: Mapping[str, Any]
) -> DryRunStep:
    return DryRunStep(
        id=step.id,
        goal=step.goal,
        tool=step.tool,
        delegate=step.delegate,
        effect=tool.effect if tool else None,
        args={name: _filled_if_known(value, inputs) for name, value in step.args.items()},
        after=[name for name in step.needs if name not in inputs],
        gate=ruling.verdict,
        reason=ruling.reason,
        for_each=_filled_if_known(step.for_each, inputs),
    )


def _filled_if_known(value: Any, inputs: Mapping[str, Any]) -> Any:
    """An argument that needs another step's result is shown as it was written."""
    try:
        return references.filled(value, inputs)
    except references.Unresolved:
        return value
