"""The job as a whole: who is logged in, the overview, the components and the history."""

from typing import Any

from litestar import Request, get
from litestar.params import FromQuery

from multidraft.app.history import Scope, newest_acts
from multidraft.app.overview import standing_of
from multidraft.app.questions import open_questions
from multidraft.gateway.guards import WITHOUT_THE_INDEX
from multidraft.gateway.logins import Caller
from multidraft.gateway.parameters import Before, Store, TheService
from multidraft.runtime.registry import Registry
from multidraft.runtime.status import collect
from multidraft.topology import Topology

ACTS_ON_A_PAGE = 50


@get("/pages/session", opt=WITHOUT_THE_INDEX, sync_to_thread=True)
def session(service: TheService, request: Request[Caller, Any, Any]) -> dict[str, Any]:
    """Every open page asks for this each few seconds."""
    caller = request.user
    topology = service.topology
    if caller.may("reviewer") and service.store.catch_rows_up(seconds=0.2):
        service.workbench.warm_up()
    service.workbench.dispatcher.keep_verdicts_up()
    registry = Registry(service.home)
    restarts = [registry.restarts(instance.name) for instance in topology.instances]
    return {
        "job": topology.name,
        "user": caller.name,
        "role": caller.role,
        "questions": len(open_questions(service.store.log)),
        "restarts": sum(one.count for one in restarts if one),
        "file_bytes": topology.limits.file_bytes,
    }


@get("/pages/overview", sync_to_thread=True)
def overview(service: TheService) -> dict[str, Any]:
    workbench = service.workbench
    return {
        "standing": standing_of(service.store, service.topology),
        "voices": workbench.voices.latest(patience=0.1)._asdict(),
        "report": workbench.report.latest(patience=0.2)._asdict(),
    }


@get("/pages/topology", opt=WITHOUT_THE_INDEX, sync_to_thread=True)
def components(service: TheService) -> dict[str, Any]:
    topology = service.topology
    readers = {reader.name: reader.reader for reader in topology.perception}
    strategies = {drafter.name: drafter.strategy for drafter in topology.reason_plan}
    return {
        "model": topology.model,
        "roles": readers | strategies,
        "edges": _edges(topology),
        "status": collect(service.home),
    }


def _edges(topology: Topology) -> list[tuple[str, str]]:
    """From each drafter's sources to it, and from it to each Action."""
    readers = tuple(reader.name for reader in topology.perception)
    edges = []
    for drafter in topology.reason_plan:
        edges += [
            (source, drafter.name) for source in drafter.sources_among(readers, topology.perception)
        ]
        edges += [(drafter.name, action.name) for action in topology.action]
    return edges


@get("/pages/history", sync_to_thread=True)
def history(
    store: Store, by: FromQuery[str] = "", row: Before = None, before: Before = None
) -> dict[str, Any]:
    scope = Scope(row, user=by.strip() or None)
    acts, older = newest_acts(store, scope, ACTS_ON_A_PAGE, before)
    return {"acts": acts, "before": older}


ROUTES = (session, overview, components, history)
