"""The plan that delivers one settlement, given what was delivered of its row before."""

from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from multidraft.app.delivery.feed import change_of
from multidraft.app.request_store import RequestStore
from multidraft.app.rows.filing import file_of, names_for, origin_now
from multidraft.base.values import as_text, digest, preview
from multidraft.formats import records as r
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import Plan
from multidraft.log import Row
from multidraft.tools.toolbox import workspace_of
from multidraft.topology import Topology
from multidraft.topology.delivery import ROW, plan_for

NOTHING_TO_DO = "nothing had to be delivered"


class Delivered(NamedTuple):
    """An answer that the receiver has, or may have."""

    settlement: r.Settlement
    is_certain: bool  # whether its plan finished
    result: Any = None  # of that plan


def delivery_plan(
    store: RequestStore, topology: Topology, row: Row[r.Settlement], previous: Delivered | None
) -> Plan:
    settlement = row.record
    event = _event_for_the_receiver(settlement, previous)
    objective = f"Deliver {settlement.row} as {event or settlement.event}."
    if event is None:
        return Plan(objective=objective, answer=NOTHING_TO_DO)
    assert topology.deliver is not None
    plan = plan_for(topology.deliver, event)
    if plan is None:
        assert previous is not None
        return replace(_by_hand(settlement, event, previous), objective=objective)
    given = msgspec.to_builtins(change_of(store, row))
    del given["cursor"]
    workspace = workspace_of(topology, store.home)
    origin = origin_now(store, topology, given["origin"])
    file = file_of(origin, settlement.row, settlement.content, topology, workspace)
    given |= {
        "event": event,
        "delivery": digest([settlement.key, settlement.revision]),
        "path": workspace.name(file) if file else None,
        "file_name": file.name if file else None,
        "names": dict(names_for(settlement.answer, {})),
        "previous": previous and {"answer": previous.settlement.answer, "result": previous.result},
    }
    return replace(plan, objective=objective, inputs=plan.inputs | {ROW: given})


def _event_for_the_receiver(settlement: r.Settlement, previous: Delivered | None) -> r.Event | None:
    """It has not seen the settlements that were overtaken before their turn."""
    if previous is None:
        return None if settlement.event == "withdrawn" else "settled"
    if settlement.event == "withdrawn":
        return "withdrawn"
    is_the_same = previous.settlement.substance == settlement.substance
    return None if is_the_same and previous.is_certain else "corrected"


def _by_hand(settlement: r.Settlement, event: r.Event, previous: Delivered) -> Plan:
    """A plan that cannot tell a correction from a new row would deliver the row twice."""
    was = preview(as_text(previous.settlement.answer), 500)
    now = "withdrawn" if event == "withdrawn" else preview(as_text(settlement.answer), 500)
    message = (
        f"{settlement.row} was delivered as {was}, and is now {now}. [deliver] has no plan for "
        f"a row that is {event}. Make the change by hand, and reply with what you did."
    )
    return Plan.from_dict({"steps": [{"id": "by_hand", "ask": references.escaped(message)}]})
