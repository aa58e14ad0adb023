"""The auditor: polls every snapshot and follows the log, and flags what should not be."""

from collections.abc import Iterator, Sequence
from typing import Any

from multidraft.app.audit.invariants import breaches
from multidraft.auditor.watch import RULES, Watch
from multidraft.formats import records as r
from multidraft.log import Entry, Row, scan
from multidraft.runtime.component import Subscription, Write
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.runtime.status import Snapshot, collect
from multidraft.story.story import WITHOUT_CALLS
from multidraft.topology import spec

SHOWN = 20


class Auditor:
    subscription = Subscription((r.INPUT, "action.", "tool."))
    busy = False

    def __init__(self, services: ProcessServices, instance: spec.Auditor) -> None:
        self._services, self._instance, self._watch = services, instance, Watch(instance.lag)
        self._raised: dict[tuple[str, ...], r.Flagged] = {}
        self._poll: Job[list[Snapshot]] | None = None
        self._due = 0.0
        for row in scan(services.log, instance.topic):
            self._note(row.record)

    def handle(self, rows: Sequence[Row[Any]]) -> Iterator[Entry]:
        for row in rows:
            yield from self._handle_row(row)

    def _handle_row(self, row: Row[Any]) -> Iterator[Entry]:
        record = row.record
        is_effect = isinstance(record, r.ToolBegan) and record.effect != "read"
        if row.request and (is_effect or isinstance(record, r.Replied | r.Cancelled)):
            self._services.counters["checked"] += 1
            for flag in breaches(
                row.request, self._services.log.about([row.request], WITHOUT_CALLS)
            ):
                if _key(flag) not in self._raised:
                    self._note(flag)
                    yield Entry(self._instance.topic, flag, row.request, 0, row.id)

    def tick(self, now: float) -> Sequence[Write]:
        if self._poll is None and now >= self._due:
            self._poll = self._services.jobs.start(lambda _: collect(self._services.home))
        if self._poll is None or not self._poll.done.is_set():
            return ()
        snapshots, self._poll, self._due = self._poll.value(), None, now + self._instance.every
        others = [each for each in snapshots or () if each.name != self._services.name]
        found = {_key(flag): flag for flag in self._watch.flags(others, now)}
        over = [f for key, f in self._raised.items() if f.rule in RULES and key not in found]
        changes = [flag for key, flag in found.items() if key not in self._raised]
        changes += [r.Flagged(f.rule, f.subject, f.message, cleared=True) for f in over]
        for flag in changes:
            self._note(flag)
        entries = [Entry(self._instance.topic, flag) for flag in changes]
        return [lambda transaction: [transaction.append(e) for e in entries]] if entries else ()

    def _note(self, flag: r.Flagged) -> None:
        if flag.cleared:
            self._raised.pop(_key(flag), None)
        else:
            self._raised[_key(flag)] = flag
        newest = list(self._raised.values())[-SHOWN:]
        self._services.flags = [f"{each.rule}: {each.subject}: {each.message}" for each in newest]
        self._services.counters["flags"] = len(self._raised)


def _key(flag: r.Flagged) -> tuple[str, ...]:
    """A component has one flag for each rule, whose figures change. A request may have several."""
    return (flag.rule, flag.subject, "" if flag.rule in RULES else flag.message)
