"""A plan that a person gives, read and checked before it is stored."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from multidraft.base.errors import InputError
from multidraft.base.home import Home, StrPath
from multidraft.base.values import within
from multidraft.execution.vetting import vet
from multidraft.formats.plan.shape import Plan
from multidraft.formats.plan.written import read_plan, with_inputs
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import Topology


def prepare_plan(
    given: Plan | Mapping[str, Any] | StrPath,
    inputs: Mapping[str, Any],
    topology: Topology,
    home: Home,
) -> Plan:
    """The plan, or that file's, with its inputs set. It is known to fit the topology's tools."""
    file_prefix = ""
    if isinstance(given, Plan):
        plan = Plan.from_dict(given.to_dict())  # one that was built in code is not yet checked
    elif isinstance(given, Mapping):
        plan = Plan.from_dict(given)
    else:
        plan = read_plan(Path(given))
        file_prefix = f"{given}: "
    try:
        plan = with_inputs(plan, inputs)
        check_written(plan, topology, home)
    except InputError as error:
        raise InputError(f"{file_prefix}{error}") from None
    return plan


def check_written(plan: Plan, topology: Topology, home: Home) -> None:
    """Raise InputError unless the topology could carry out the plan."""
    if plan.replaces is not None:
        raise InputError('only a repair has "replaces". Remove it.')
    fix = "Split it, or raise [limits] input_bytes."
    within(plan.to_dict(), "the plan", topology.limits.input_bytes, fix)
    with closing(Toolbox(topology, home, calling=False)) as toolbox:
        vet(plan, toolbox)
