"""Checking the plans of `[deliver]` before there is a row to give them."""

from collections.abc import Iterator

from msgspec.structs import replace

from multidraft.app.delivery.feed import Change
from multidraft.base.errors import InputError, choices
from multidraft.execution.vetting import vet
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import Plan
from multidraft.formats.schemas import fields_of
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import Topology
from multidraft.topology.delivery import ROW, files_of, plan_for

KEYS_OF_A_ROW = {
    *Change.__struct_fields__,
    "delivery",
    "path",
    "file_name",
    "names",
    "previous",
} - {"cursor"}


def check_plans(topology: Topology, toolbox: Toolbox) -> None:
    """Raises InputError for the first mistake."""
    if topology.deliver is None:
        return
    for event, file in files_of(topology.deliver).items():
        plan = Plan.from_dict(topology.deliver.loaded[event])
        try:
            vet(replace(plan, inputs=plan.inputs | {ROW: None}), toolbox)
            _check_references(plan, list(fields_of(topology.task.schema or {})))
        except InputError as error:
            raise InputError(f"[deliver] {file}: {error}") from None


def warnings(topology: Topology) -> Iterator[str]:
    if topology.deliver is None:
        return
    for event in ("corrected", "withdrawn"):
        if plan_for(topology.deliver, event) is None:
            yield (
                f"a row that is {event} after its delivery will be left to the operator. "
                f"Use ${{row.event}} in the plan, or name another with [deliver] {event}."
            )


def _check_references(plan: Plan, fields: list[str]) -> None:
    uses = [[step.args, step.for_each, step.ask, step.expect] for step in plan.steps]
    for name, *parts in references.paths([uses, plan.answer]):
        if name != ROW or not parts:
            continue
        if parts[0] not in KEYS_OF_A_ROW:
            raise InputError(f'a row has no "{parts[0]}". {choices(parts[0], KEYS_OF_A_ROW)}')
        if parts[0] == "answer" and parts[1:] and fields and parts[1] not in fields:
            raise InputError(f'the answer has no field "{parts[1]}". {choices(parts[1], fields)}')
