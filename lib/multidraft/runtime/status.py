"""The one snapshot, and collecting it from every component of a home."""

import socket
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

import msgspec

from multidraft.errors import StorageError
from multidraft.home import Home
from multidraft.log import Log, open_log
from multidraft.runtime import control
from multidraft.runtime.registry import Registry
from multidraft.runtime.wake import follows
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
            if follows(topics, topic)
        }
    return {}


def collect(home: Home, only: str | None = None) -> list[Snapshot]:
    """Each component's snapshot. For one that is dead or silent, what the home knows of it."""
    if not home.exists():
        return []
    registry = Registry(home)
    running = registry.running()
    names = {*registry.names(), *(i.name for i in (running.topology.instances if running else ()))}
    names &= {only} if only else names
    replies = control.call([card for card in registry.live_cards() if card.name in names], "status")
    found = [
        msgspec.convert(replies[name], Snapshot) if name in replies else _absent(registry, name)
        for name in names
    ]
    order = {kind: n for n, kind in enumerate(KIND_ORDER)}
    return sorted(found, key=lambda each: (order.get(each.kind, len(order)), each.name))


def _absent(registry: Registry, name: str) -> Snapshot:
    card, down = registry.card(name), registry.down(name)
    state, error = "starting", None
    if registry.alive(name):
        if card:
            state, error = "unresponsive", "it holds its name but did not answer within 1 s"
    elif down:
        state, error = ("stopped", None) if down.asked else ("dead", down.reason)
    elif card:
        state, error = "dead", "its process is gone"
    with closing(open_log(registry.home)) as log:
        cursors = cursors_of(log, name, card.topics if card else list(log.cursors(name)))
    return Snapshot(
        name=name,
        kind=card.kind if card else next((k for k in KIND_ORDER if name.startswith(k)), name),
        pid=card.pid if card else None,
        host=card.host if card else socket.gethostname(),
        state=state,
        cursors=cursors,
        error=error,
        flags=stall_flags(cursors, "it does not answer") if state == "unresponsive" else [],
    )
