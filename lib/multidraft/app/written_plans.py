"""A plan that a person gives: checked before it is stored, and rehearsed without running it."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from multidraft.base.errors import InputError
from multidraft.base.home import Home, StrPath
from multidraft.base.values import as_text
from multidraft.execution.vetting import vet
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import Plan, read_plan, with_inputs
from multidraft.story.plan_state import PlanState
from multidraft.story.step_history import StepHistory
from multidraft.tools.gate import GateInputs, rule
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import Topology

Given = Plan | Mapping[str, Any] | StrPath


def prepared(given: Given, inputs: Mapping[str, Any], topology: Topology, home: Home) -> Plan:
    """The plan with its inputs set, once it is known to fit the topology's tools."""
    if isinstance(given, Plan | Mapping):
        plan, place = Plan.from_dict(given.to_dict() if isinstance(given, Plan) else given), ""
    else:
        plan, place = read_plan(Path(given)), f"{given}: "
    try:
        plan = with_inputs(plan, inputs)
        check_written(plan, topology, home)
    except InputError as error:
        raise InputError(f"{place}{error}") from None
    return plan


def check_written(plan: Plan, topology: Topology, home: Home) -> None:
    if plan.replaces is not None:
        raise InputError('only a repair has "replaces". Remove it.')
    if (size := len(as_text(plan.to_dict()).encode())) > topology.limits.input_bytes:
        raise InputError(f"the plan is {size:,} bytes. Split it, or raise [limits] input_bytes.")
    with closing(Toolbox(topology, home, calling=False)) as toolbox:
        vet(plan, toolbox)


def rehearsal(plan: Plan, topology: Topology, home: Home, read_only: bool) -> list[dict[str, Any]]:
    """Each step in an order that it could run in, with what the gate would say."""
    plan_state, toolbox = PlanState(StepHistory()), Toolbox(topology, home, calling=False)
    plan_state.lay(plan, "", 1, None)
    depth: dict[str, int] = {}
    tainted: dict[str, str | None] = {}
    found, calls = {}, 0
    for each in plan_state.in_order():
        step = each.step
        depth[step.id] = 1 + max((depth.get(name, 0) for name in each.needs), default=0)
        source = next(filter(None, map(tainted.get, step.sources)), None)
        settings = toolbox.settings(step.tool) if step.tool else None
        own = f"the output of {step.tool or step.delegate} in step {step.id}"
        trusted = settings.trusted if settings else not step.delegate
        tainted[step.id] = source if trusted else own
        verdict, reason = ("ask", step.ask) if step.ask else ("allow", "a specialist only reads")
        if settings:
            ruling = rule(
                settings, GateInputs(read_only, "unconfirmed", None, source, False, step.ask)
            )
            verdict, reason = ruling.verdict, ruling.reason
        calls += bool(step.tool or step.delegate)
        if calls > topology.budget.steps and (step.tool or step.delegate):
            verdict, reason = "deny", f"it is beyond the budget of {topology.budget.steps} steps"
        found[step.id] = {
            "id": step.id,
            "goal": step.goal,
            "tool": step.tool,
            "delegate": step.delegate,
            "effect": settings.effect if settings else None,
            "args": {name: _known(value, plan.inputs) for name, value in step.args.items()},
            "after": [name for name in each.needs if name not in plan.inputs],
            "gate": verdict,
            "reason": reason,
        }
    return [found[name] for name in sorted(plan_state.steps, key=depth.__getitem__)]


def _known(value: Any, inputs: Mapping[str, Any]) -> Any:
    try:
        return references.filled(value, inputs)
    except references.Unresolved:
        return value
