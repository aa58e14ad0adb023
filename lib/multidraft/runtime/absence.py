"""Whether the processes that a request needs are there, so that a client does not wait in vain."""

from collections.abc import Mapping, Sequence

from multidraft.base.errors import Unreachable
from multidraft.runtime.peers import Peers
from multidraft.runtime.registry import SUPERVISOR, Down, ProcessInfo
from multidraft.topology import Drafter, Reader, Topology
from multidraft.topology.spec import Action


def why_nothing_decides(peers: Peers, topology: Topology) -> str | None:
    """Why no request can be decided now, or None if one can."""
    try:
        processes = peers.live_processes()
        downs = peers.downs()
        supervised = peers.supervised_names()
    except Unreachable:
        return None  # the next read of the log waits for the server, or says so
    has_action = any(process.kind == Action.kind for process in processes)
    if supervised or peers.here.alive(SUPERVISOR):
        return None if has_action else _why_no_action_will_start(topology, downs, supervised)
    if not has_action:
        return "the topology has stopped"
    return _why_nothing_drafts(processes)


def _why_no_action_will_start(
    topology: Topology, downs: Mapping[str, Down], supervised: set[str]
) -> str | None:
    reasons = []
    for action in topology.action:
        down = downs.get(action.name)
        if down and down.final:
            reasons.append(f"{action.name} is down: {down.reason}")
        elif not down and supervised and action.name not in supervised:
            reasons.append(f"no host runs {action.name}")
        else:
            return None
    return reasons[0]


def _why_nothing_drafts(by_hand: Sequence[ProcessInfo]) -> str | None:
    readers = {process.instance["id"] for process in by_hand if process.kind == Reader.kind}
    drafters = [process for process in by_hand if process.kind == Drafter.kind]
    for drafter in drafters:
        sources = drafter.instance.get("sources") or readers
        if readers.intersection(sources):
            return None
    return (
        "no running Reason/Plan instance has a running Perception instance "
        f"({', '.join(sorted(readers)) or 'there is none'}) as a source. Start one that does"
    )
