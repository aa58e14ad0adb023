"""Checking a plan against the tools and specialists at hand, before any step of it runs."""

from collections.abc import Mapping, Sequence
from typing import Any

from multidraft.base.errors import Error, InputError, choices
from multidraft.execution.step_set import items_of
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import ITEM, Plan, Step, check_graph
from multidraft.formats.schemas import fields_of, plain, types_of
from multidraft.tools.tool import Tool
from multidraft.tools.toolbox import Toolbox
from multidraft.tools.workspace import Workspace
from multidraft.topology.specialists import roster


def vet(plan: Plan, toolbox: Toolbox) -> None:
    """For a plan that stands alone. Raises InputError, naming the step and the path."""
    check_graph(plan.steps, plan.inputs, plan.result, hint=" An input takes --set NAME=VALUE.")
    vet_steps(plan.steps, plan.inputs, toolbox)


def vet_steps(
    steps: Sequence[Step],
    inputs: Mapping[str, Any],
    toolbox: Toolbox,
    allowed: tuple[str, ...] | None = None,
) -> None:
    """`allowed` are the tools that the steps' drafter is held to, if it is held to any."""
    limit = toolbox.topology.limits.plan_steps
    if len(steps) > limit:
        raise InputError(
            f"the plan has {len(steps):,} steps, over the limit of {limit:,}. "
            "Split it, or raise [limits] plan_steps."
        )
    by_id = {step.id: step for step in steps}
    for step in steps:
        try:
            if allowed is not None:
                _refuse_other_tools(step, allowed)
            _vet_step(step, inputs, toolbox)
            if isinstance(step.for_each, str):
                _vet_listing(step.for_each, by_id, toolbox)
        except InputError as error:
            raise InputError(f'step "{step.id}": {error}') from None


def _refuse_other_tools(step: Step, allowed: tuple[str, ...]) -> None:
    others = [name for name in step.tools if name not in allowed]
    if others:
        raise InputError(f"its drafter may not use {others[0]}. {choices('', allowed)}")


def _vet_step(step: Step, inputs: Mapping[str, Any], toolbox: Toolbox) -> None:
    if step.for_each is not None:
        _vet_list(step.for_each, inputs)
        inputs = {name: value for name, value in inputs.items() if name != ITEM}
    if step.delegate:
        specialists = roster(toolbox.topology)
        if step.delegate not in specialists:
            fix = choices(step.delegate, specialists)
            raise InputError(f'unknown specialist "{step.delegate}". {fix}')
    if step.tool:
        _vet_call(toolbox.get(step.tool), step.args, inputs, toolbox.workspace)
    if step.look:
        tool = toolbox.get(step.look.tool)
        if tool.settings.writes or tool.settings.policy != "allow":
            raise InputError(f'"expect" cannot call {tool.name}. Use a read-only, allowed tool.')
        _vet_call(tool, step.look.args, inputs, toolbox.workspace)


def _vet_list(for_each: str | list[Any], inputs: Mapping[str, Any]) -> None:
    """As far as it comes from inputs that have their values."""
    if all(inputs.get(name) is not None for name in references.names(for_each)):
        try:
            items_of(for_each, inputs)
        except Error as error:
            raise InputError(f"{error}. Give it a list, in JSON.") from None


def _vet_listing(for_each: str, steps: Mapping[str, Step], toolbox: Toolbox) -> None:
    """As far as the tool of the step that it refers to says what it returns."""
    name, *parts = next(references.paths(for_each))
    source = steps.get(name)
    if source is None or source.tool is None or source.for_each is not None:
        return
    root = toolbox.get(source.tool).returns
    shape = plain(root, root)
    for part in parts:
        shape = fields_of(shape, root).get(part, {})
    if types_of(shape) and "array" not in types_of(shape):
        lists = [key for key, one in fields_of(shape, root).items() if "array" in types_of(one)]
        fix = choices("", [references.to(".".join([name, *parts, key])) for key in lists])
        raise InputError(f"for_each needs a list, and {for_each} is none. {fix}")


def _vet_call(
    tool: Tool, args: dict[str, Any], inputs: Mapping[str, Any], workspace: Workspace
) -> None:
    args = _with_inputs_filled(tool, args, inputs)
    if problem := tool.problem(args, workspace, unresolved=True):
        raise InputError(f"{problem}. Correct its args.")


def _with_inputs_filled(
    tool: Tool, args: dict[str, Any], inputs: Mapping[str, Any]
) -> dict[str, Any]:
    """Arguments that need a step's result, or an input that has no value yet, stay as written."""
    from_inputs = {
        name: value for name, value in args.items() if inputs.keys() >= set(references.names(value))
    }
    settled = {name: value for name, value in inputs.items() if value is not None}
    try:
        filled: dict[str, Any] = references.escaped(tool.resolved(from_inputs, settled))
    except references.Unresolved as error:
        if len(settled) < len(inputs):
            return args
        raise InputError(f"{error}. Correct the reference or the input.") from None
    return args | filled
