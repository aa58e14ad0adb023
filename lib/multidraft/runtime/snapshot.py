"""The one snapshot that every component gives of itself."""

from collections.abc import Sequence
from typing import Any

import msgspec

from multidraft.base.errors import StorageError
from multidraft.log import Log
from multidraft.log.base import follows
from multidraft.runtime.registry import Restarts

# What a component reports of itself.
IDLE = "idle"
WORKING = "working"
STOPPING = "stopping"
# What is reported for one that gives no answer.
STARTING = "starting"
UNRESPONSIVE = "unresponsive"
DEAD = "dead"
STOPPED = "stopped"

Cursors = dict[str, dict[str, int]]  # by topic: {"at": 7, "lag": 0}


class Snapshot(msgspec.Struct, kw_only=True):
    version: int = 1
    name: str
    kind: str
    pid: int | None
    host: str
    state: str
    uptime_s: float | None = None
    cursors: Cursors = {}
    counters: dict[str, int] = {}
    last: dict[str, Any] = {}
    error: str | None = None
    flags: list[str] = []
    stall: str | None = None  # why it counts as stalled, if it does
    given_up: bool = False  # it kept dying, so the supervisor no longer starts it
    restarts: Restarts | None = None

    @property
    def lag(self) -> int:
        """How many rows it has yet to handle."""
        return total_lag(self.cursors)

    def stalled(self, why: str) -> "Snapshot":
        """This snapshot, for a component that takes no rows. That is no stall if none waits."""
        if not self.lag:
            return self
        stall = f"rows wait for it ({self.lag}), and {why}"
        return msgspec.structs.replace(self, stall=stall, flags=[f"stalled: {stall}", *self.flags])


def total_lag(cursors: Cursors) -> int:
    return sum(cursor["lag"] for cursor in cursors.values())


def cursors_of(log: Log, name: str, topics: Sequence[str]) -> Cursors:
    """Where an observer is in each topic that it follows. Empty if the log cannot be read."""
    try:
        positions = log.cursors(name)  # before the heads, so that no lag is below zero
        heads = log.heads()
    except StorageError:
        return {}
    # A topic that is followed by its whole name is shown even before it has a row.
    named = {topic: 0 for topic in topics if topic and not topic.endswith(".")}
    cursors = {}
    for topic, head in (named | heads).items():
        if follows(tuple(topics), topic):
            position = positions.get(topic, 0)
            cursors[topic] = {"at": position, "lag": head - position}
    return cursors
