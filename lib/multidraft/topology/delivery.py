"""The plans of `[deliver]`: reading them, and which one is for which event."""

from pathlib import Path

from msgspec.structs import replace

from multidraft.base.errors import InputError
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import Plan
from multidraft.formats.plan.written import read_plan
from multidraft.formats.records import Event
from multidraft.topology.settings import Deliver

ROW = "row"  # the input that has the row


def files_of(deliver: Deliver) -> dict[Event, str]:
    named: dict[Event, str | None] = {
        "settled": deliver.plan,
        "corrected": deliver.corrected,
        "withdrawn": deliver.withdrawn,
    }
    return {event: file for event, file in named.items() if file}


def with_plans_read(deliver: Deliver, folder: Path) -> Deliver:
    plans = {event: read_plan(folder / file) for event, file in files_of(deliver).items()}
    for event, plan in plans.items():
        unset = [name for name, value in plan.inputs.items() if value is None and name != ROW]
        if unset or plan.open or plan.replaces is not None:
            raise InputError(
                f'{files_of(deliver)[event]} has "open", "replaces" or an input with no value, '
                f"and a delivery is given only ${{{ROW}}}. Remove that."
            )
    return replace(deliver, loaded={event: plan.to_dict() for event, plan in plans.items()})


def plan_for(deliver: Deliver, event: Event) -> Plan | None:
    """The main plan does for the later events only if it can tell them from the first."""
    if event in deliver.loaded:
        return Plan.from_dict(deliver.loaded[event])
    plan = Plan.from_dict(deliver.loaded["settled"])
    paths = list(references.paths([[step.args, step.for_each] for step in plan.steps]))
    return plan if [ROW] in paths or [ROW, "event"] in paths else None
