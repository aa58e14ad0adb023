"""The one snapshot that every component gives of itself."""

from collections.abc import Sequence
from typing import Any

import msgspec

from multidraft.base.errors import StorageError
from multidraft.log import Log
from multidraft.log.base import follows
from multidraft.runtime.registry import GIVEN_UP

# What a component reports of itself.
IDLE = "idle"
WORKING = "working"
STOPPING = "stopping"
# What is reported for one that gives no answer.
STARTING = "starting"
UNRESPONSIVE = "unresponsive"
DEAD = "dead"
STOPPED = "stopped"

_STALL_PREFIX = "stalled: "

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

    @property
    def lag(self) -> int:
        """How many rows it has yet to handle."""
        return total_lag(self.cursors)

    @property
    def stall(self) -> str | None:
        """Why it is flagged as stalled, if it is."""
        for flag in self.flags:
            if flag.startswith(_STALL_PREFIX):
                return flag.removeprefix(_STALL_PREFIX)
        return None

    @property
    def given_up(self) -> bool:
        """Whether it kept dying, so that the supervisor no longer starts it."""
        return self.state == DEAD and (self.error or "").startswith(GIVEN_UP)


def total_lag(cursors: Cursors) -> int:
    return sum(cursor["lag"] for cursor in cursors.values())


def stall_flags(cursors: Cursors, why: str) -> list[str]:
    """The flag of a component that takes no rows. There is none if no row waits."""
    lag = total_lag(cursors)
    if not lag:
        return []
    return [f"{_STALL_PREFIX}rows wait for it ({lag}), and {why}"]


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
