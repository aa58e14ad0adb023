"""The one snapshot, and collecting it from every component of a home."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

import msgspec

from multidraft.base.errors import StorageError, Unreachable
from multidraft.base.home import Home
from multidraft.log import Log, open_log
from multidraft.log.base import follows
from multidraft.runtime import control
from multidraft.runtime.peers import Peers
from multidraft.runtime.registry import SUPERVISOR, ProcessInfo, Registry
from multidraft.topology.spec import INSTANCE_KINDS

KIND_ORDER = tuple(INSTANCE_KINDS)
STALLED = "stalled"


class Snapshot(msgspec.Struct, kw_only=True):
    version: int = 1
    name: str
    kind: str
    pid: int | None
    host: str
    state: str
    uptime_s: float | None = None
    cursors: dict[str, dict[str, int]] = {}
    counters: dict[str, int] = {}
    last: dict[str, Any] = {}
    error: str | None = None
    flags: list[str] = []


def stall_flags(cursors: dict[str, dict[str, int]], why: str) -> list[str]:
    lag = sum(cursor["lag"] for cursor in cursors.values())
    return [f"{STALLED}: rows wait for it ({lag}), and {why}"] if lag else []


def cursors_of(log: Log, name: str, topics: Sequence[str]) -> dict[str, dict[str, int]]:
    with suppress(StorageError):
        at = log.cursors(name)  # before the heads, so that no lag is below zero
        heads = {topic: 0 for topic in topics if topic and not topic.endswith(".")} | log.heads()
        return {
            topic: {"at": at.get(topic, 0), "lag": head - at.get(topic, 0)}
            for topic, head in heads.items()
            if follows(tuple(topics), topic)
        }
    return {}


def collect(home: Home, only: str | None = None) -> list[Snapshot]:
    """Each component's snapshot. For one that is dead or silent, what the home knows of it."""
    if not (home.exists() or home.store):
        return []
    peers = Peers(home)
    registry, own = peers.here, peers.here.running()
    names = {
        name for name in (*registry.names(), *(own.names if own else ())) if only in (None, name)
    }
    replies = control.call(
        [process_info for process_info in registry.live_processes() if process_info.name in names],
        "status",
    )
    found = [
        msgspec.convert(replies[name], Snapshot) if name in replies else _absent(registry, name)
        for name in names
    ]
    if peers.members or (own and own.only):
        others = {each.name: each for each in _elsewhere(peers) if only in (None, each.name)}
        found = [e for e in found if e.name not in others or e.state not in ("dead", "stopped")]
        found += [each for name, each in others.items() if name not in {e.name for e in found}]
    order = {kind: n for n, kind in enumerate(KIND_ORDER)}
    return sorted(found, key=lambda each: (order.get(each.kind, len(order)), each.name))


def _absent(registry: Registry, name: str) -> Snapshot:
    process_info, down = registry.process_info(name), registry.down(name)
    state, error = "starting", None
    if registry.alive(name):
        if process_info:
            state, error = "unresponsive", "it holds its name but did not answer within 1 s"
    elif down:
        state, error = ("stopped", None) if down.asked else ("dead", down.reason)
    elif process_info:
        state, error = "dead", "its process is gone"
    return _silent(registry.home, name, process_info, state, error, socket.gethostname())


def _elsewhere(peers: Peers) -> Iterator[Snapshot]:
    home, own = peers.here.home, peers.here.running()
    try:
        members, called = peers.members.roll_call(1.0) if peers.members else ([], 0.0)
        running, downs = peers.running(), peers.downs()
    except Unreachable as error:
        if own is None:
            raise
        for name in {each.name for each in own.topology.instances} - {*own.names}:
            yield _silent(home, name, None, "unresponsive", str(error))
        return
    known = {each.name: each for each in members if each.process_info.kind != SUPERVISOR}
    declared = {each.name for each in running.topology.instances} if running else set()
    for name in known.keys() | (declared - {*(own.names if own else ()), *peers.here.names()}):
        member, down = known.get(name), downs.get(name)
        process_info = member.process_info if member else None
        if member and member.seen >= called:
            yield msgspec.json.decode(member.report, type=Snapshot)
        elif down:
            state, why = ("stopped", None) if down.asked else ("dead", down.reason)
            yield _silent(home, name, process_info, state, why)
        elif member:
            why = f"it has not been heard from for {member.silent:.0f} s"
            yield _silent(home, name, process_info, "unresponsive", why)
        else:
            why = f"no host runs it. Have {name} in some home's `spawn --only`"
            yield _silent(home, name, None, "dead", why)


def _silent(
    home: Home,
    name: str,
    process_info: ProcessInfo | None,
    state: str,
    error: str | None,
    host: str = "",
) -> Snapshot:
    cursors = {}
    with suppress(Unreachable), closing(open_log(home)) as log:
        cursors = cursors_of(
            log, name, process_info.topics if process_info else list(log.cursors(name))
        )
    return Snapshot(
        name=name,
        kind=process_info.kind
        if process_info
        else next((k for k in KIND_ORDER if name.startswith(k)), name),
        pid=process_info.pid if process_info else None,
        host=process_info.host if process_info else host,
        state=state,
        cursors=cursors,
        error=error,
        flags=stall_flags(cursors, "it does not answer") if state == "unresponsive" else [],
    )
