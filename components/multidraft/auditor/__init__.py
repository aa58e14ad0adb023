"""The auditor: follows the log and polls every snapshot, and flags what should not be.

It only reports. Each flag that it raises or clears is a row on its own topic.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from multidraft.app.audit.invariants import breaches
from multidraft.auditor.flags import RaisedFlags
from multidraft.auditor.health import HealthWatch
from multidraft.formats import records as r
from multidraft.log import Entry, Row, scan
from multidraft.runtime.component import Subscription, Write, appending
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.runtime.snapshot import Snapshot
from multidraft.runtime.status import collect
from multidraft.story.story import WITHOUT_CALLS
from multidraft.topology import spec

FLAGS_IN_SNAPSHOT = 20


class Auditor:
    subscription = Subscription((r.INPUT, "action.", "tool."))
    busy = False

    def __init__(self, services: ProcessServices, instance: spec.Auditor) -> None:
        self._services = services
        self._instance = instance
        self._health = HealthWatch(instance.lag)
        self._poll: Job[list[Snapshot]] | None = None
        self._next_poll_at = 0.0
        self._raised = RaisedFlags(row.record for row in scan(services.log, instance.topic))
        self._update_snapshot()

    def handle(self, rows: Sequence[Row[Any]]) -> Iterator[Entry]:
        """Check a request against the invariants as it ends, and at each of its effects."""
        for row in rows:
            if row.request and _is_ending_or_effect(row.record):
                for flag in self._new_breaches(row.request):
                    yield Entry(self._instance.topic, flag, row.request, cause=row.id)

    def tick(self, now: float) -> Sequence[Write]:
        """Raise and clear the flags about the other components' health."""
        snapshots = self._polled_snapshots(now)
        if snapshots is None:
            return ()
        others = [snapshot for snapshot in snapshots if snapshot.name != self._services.name]
        changes = self._raised.update_health(self._health.flags(others, now))
        self._update_snapshot()
        return appending([Entry(self._instance.topic, flag) for flag in changes])

    def _new_breaches(self, request: str) -> list[r.Flagged]:
        self._services.counters["checked"] += 1
        rows = self._services.log.about([request], WITHOUT_CALLS)
        new = self._raised.add(breaches(request, rows))
        if new:
            self._update_snapshot()
        return new

    def _polled_snapshots(self, now: float) -> list[Snapshot] | None:
        """The snapshots, if a poll has just ended. It runs aside, as the silent take a second."""
        if self._poll is None and now >= self._next_poll_at:
            self._poll = self._services.jobs.start(lambda _: collect(self._services.home))
        if self._poll is None or not self._poll.done.is_set():
            return None
        snapshots = self._poll.value()
        self._poll = None
        self._next_poll_at = now + self._instance.every
        return snapshots

    def _update_snapshot(self) -> None:
        raised = self._raised.oldest_first()
        self._services.counters["flags"] = len(raised)
        self._services.flags = [
            f"{flag.rule}: {flag.subject}: {flag.message}" for flag in raised[-FLAGS_IN_SNAPSHOT:]
        ]


def _is_ending_or_effect(record: r.Record) -> bool:
    if isinstance(record, r.ToolBegan):
        return record.effect != "read"
    return isinstance(record, r.Replied | r.Cancelled)
