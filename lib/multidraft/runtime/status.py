"""Collecting the snapshot of every component on a log, and making one up for each silent one."""

import socket
from collections.abc import Iterable
from contextlib import closing, suppress

import msgspec

from multidraft.base.errors import Unreachable
from multidraft.base.home import Home
from multidraft.log import open_log
from multidraft.runtime import control
from multidraft.runtime.members import Member, RollCall
from multidraft.runtime.peers import Peers
from multidraft.runtime.registry import Down, ProcessInfo, Registry, Running
from multidraft.runtime.snapshot import (
    DEAD,
    STARTING,
    STOPPED,
    UNRESPONSIVE,
    Cursors,
    Snapshot,
    cursors_of,
)
from multidraft.topology.spec import DELIVERER, INSTANCE_KINDS

KINDS = (*INSTANCE_KINDS, DELIVERER.kind)
ANSWER_PATIENCE = 1.0


def collect(home: Home, only: str | None = None) -> list[Snapshot]:
    """Each component's snapshot. For one that is dead or silent, what the home knows of it."""
    if not home.exists() and not home.store:
        return []
    peers = Peers(home)
    own = peers.here.running()
    snapshots = _snapshots_here(peers.here, own, only)
    if peers.members or (own and own.only):
        for remote in _snapshots_elsewhere(peers, own):
            local = snapshots.get(remote.name)
            is_gone_here = local is None or local.state in (DEAD, STOPPED)
            if is_gone_here and only in (None, remote.name):
                snapshots[remote.name] = remote
    return sorted(snapshots.values(), key=_place_in_listing)


def _place_in_listing(snapshot: Snapshot) -> tuple[int, str]:
    rank = KINDS.index(snapshot.kind) if snapshot.kind in KINDS else len(KINDS)
    return rank, snapshot.name


def _snapshots_here(
    registry: Registry, own: Running | None, only: str | None
) -> dict[str, Snapshot]:
    names = set(registry.names())
    if own:
        names.update(own.names)
    if only is not None:
        names &= {only}
    live = [process for process in registry.live_processes() if process.name in names]
    replies = control.call(live, "status", ANSWER_PATIENCE)
    snapshots = {name: msgspec.convert(reply, Snapshot) for name, reply in replies.items()}
    for name in names - replies.keys():
        snapshots[name] = _silent_here(registry, name)
    return snapshots


def _silent_here(registry: Registry, name: str) -> Snapshot:
    process = registry.process_info(name)
    down = registry.down(name)
    is_alive = registry.alive(name)
    snapshot = _made_up(registry.home, name, process, socket.gethostname())
    if is_alive and process:
        why = f"it holds its name but did not answer within {ANSWER_PATIENCE:g} s"
        return _unresponsive(snapshot, why)
    if not is_alive and down:
        return _down(snapshot, down)
    if not is_alive and process:
        return _dead(snapshot, "its process is gone")
    return snapshot


def _snapshots_elsewhere(peers: Peers, own: Running | None) -> list[Snapshot]:
    home = peers.here.home
    try:
        roll_call = peers.members.roll_call(ANSWER_PATIENCE) if peers.members else RollCall([], 0)
        running = peers.running()
        downs = peers.downs()
    except Unreachable as error:
        if own is None:
            raise
        remote_names = _declared_names(own, but=own.names)
        return [_unresponsive(_made_up(home, name), str(error)) for name in remote_names]

    members = {member.name: member for member in roll_call.members if not member.is_supervisor}
    names = set(members)
    if running:
        own_names = own.names if own else ()
        names |= _declared_names(running, but=[*own_names, *peers.here.names()])
    snapshots = []
    for name in names:
        member = members.get(name)
        if member and roll_call.has_answered(member):
            snapshots.append(msgspec.json.decode(member.report, type=Snapshot))
        else:
            snapshots.append(_silent_elsewhere(home, name, member, downs.get(name)))
    return snapshots


def _declared_names(running: Running, but: Iterable[str]) -> set[str]:
    return {instance.name for instance in running.topology.instances} - set(but)


def _silent_elsewhere(home: Home, name: str, member: Member | None, down: Down | None) -> Snapshot:
    snapshot = _made_up(home, name, member.process_info if member else None)
    if down:
        return _down(snapshot, down)
    if member:
        return _unresponsive(snapshot, f"it has not been heard from for {member.silent_for:.0f} s")
    return _dead(snapshot, f"no host runs it. Have {name} in some home's `spawn --only`")


def _made_up(home: Home, name: str, process: ProcessInfo | None = None, host: str = "") -> Snapshot:
    """What is known of a component without asking it. Until more is, it counts as starting."""
    return Snapshot(
        name=name,
        kind=process.kind if process else _kind_in(name),
        pid=process.pid if process else None,
        host=process.host if process else host,
        state=STARTING,
        cursors=_cursors_in_the_log(home, name, process),
        restarts=Registry(home).restarts(name),
    )


def _kind_in(name: str) -> str:
    return next((kind for kind in KINDS if name.startswith(kind)), name)


def _cursors_in_the_log(home: Home, name: str, process: ProcessInfo | None) -> Cursors:
    with suppress(Unreachable), closing(open_log(home)) as log:
        topics = process.topics if process else tuple(log.cursors(name))
        return cursors_of(log, name, topics)
    return {}


def _unresponsive(snapshot: Snapshot, why: str) -> Snapshot:
    stalled = snapshot.stalled("it does not answer")
    return msgspec.structs.replace(stalled, state=UNRESPONSIVE, error=why)


def _dead(snapshot: Snapshot, why: str) -> Snapshot:
    return msgspec.structs.replace(snapshot, state=DEAD, error=why)


def _down(snapshot: Snapshot, down: Down) -> Snapshot:
    if down.asked:
        return msgspec.structs.replace(snapshot, state=STOPPED)
    return msgspec.structs.replace(_dead(snapshot, down.reason), given_up=down.final)
