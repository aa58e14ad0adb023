"""Doing one piece of a round's work at a time: the part that Perception and Reason/Plan share."""

import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, takewhile
from threading import Event
from typing import Any, NamedTuple

from multidraft.base.errors import Error, Halted, ModelUnavailable, Passed, describe
from multidraft.base.values import preview
from multidraft.formats import records as r
from multidraft.log import Entry, Row
from multidraft.runtime.component import Stopping, Write
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import WITHOUT_CALLS, Story, stories

QUICK = 0.01
FRESH = 0.2  # after so long, a round may have ended since its story was read
TOGETHER = 50
WATCH = 0.1
GRACE = 0.25
CLOSED = "the round had ended"


class Work(NamedTuple):
    request: str
    round: int
    cause: str
    do: Callable[[Event], r.Record | None]  # None passes
    ended: Callable[[r.Ending, str | None, bool], r.Record]  # state, reason, outage
    closed: bool = False


Works = Callable[[Row[Any], Story], Iterable[Work]]


class Worker:
    """`works` says what a row asks of this instance."""

    def __init__(self, services: ProcessServices, topic: str, works: Works) -> None:
        self._services, self._topic, self._works = services, topic, works
        self._left_behind: list[tuple[Work, Job[r.Record | None]]] = []
        self._todo: deque[tuple[Row[Any], Work]] = deque()
        self._begun: deque[Job[r.Record | None]] = deque()  # of the first of `_todo`
        self._loaded = 0.0

    def prepare(self, rows: Sequence[Row[Any]]) -> None:
        services, self._loaded = self._services, time.monotonic()
        found = stories(services.log, {row.request or "" for row in rows}, WITHOUT_CALLS)
        self._begun.clear()
        self._todo = deque(
            (row, work)
            for row in rows
            if (story := found.get(row.request or ""))
            and story.submitted.job == services.topology.name
            and not story.pruned
            for work in self._works(row, story)
        )

    def handle(self, row: Row[Any]) -> Iterator[Entry]:
        while self._todo and self._todo[0][0] is row:
            yield self._do(self._todo.popleft()[1])

    def _do(self, work: Work) -> Entry:
        """Always ends in one row: the output, or why there is none."""
        record = self._record(work)
        match record:
            case r.NoPercept() | r.NoDraft():
                counter, text = str(record.state), record.reason or record.state
            case r.Drafted():
                counter, text = "drafts", record.value
            case _:
                counter, text = "percepts", getattr(record, "words", "")
        self._services.counters[counter] += 1
        self._services.last = {"request": work.request, "kind": record.kind, "text": preview(text)}
        return self._entry(work, record)

    def late(self) -> Sequence[Write]:
        """What work that was left behind has produced after all. It is kept, as late."""
        done = [pair for pair in self._left_behind if pair[1].done.is_set()]
        self._left_behind = [pair for pair in self._left_behind if pair not in done]
        entries = [self._entry(work, record) for work, job in done if (record := job.value())]
        return [lambda transaction: [transaction.append(e) for e in entries]] if entries else []

    def _entry(self, work: Work, record: r.Record) -> Entry:
        return Entry(self._topic, record, work.request, work.round, work.cause)

    def _refusal(self, work: Work) -> r.Record | None:
        services = self._services
        if work.closed and not services.from_start:
            return work.ended("cancelled", CLOSED, False)
        verdict = services.crashes.verdict(work.request, services.name)
        return work.ended("failed", verdict, False) if verdict else None

    def _blamed(self, work: Work, halt: Event) -> r.Record | None:
        with self._services.crashes.on(work.request):
            return work.do(halt)

    def _record(self, work: Work) -> r.Record:
        services = self._services
        if not self._begun:
            if services.stopping.is_set():
                raise Stopping
            is_fresh = time.monotonic() - self._loaded < FRESH
            work = work if is_fresh or work.closed else work._replace(closed=self._has_closed(work))
            if refusal := self._refusal(work):
                return refusal
            ahead = (each for _, each in islice(self._todo, TOGETHER * is_fresh))
            works = (work, *takewhile(lambda each: not self._refusal(each), ahead))
            self._begun += services.start_several((partial(self._blamed, w) for w in works), QUICK)
        self._watch(work, job := self._begun.popleft())
        if not job.done.is_set():
            self._left_behind.append((work, job))
            return work.ended("cancelled", CLOSED, False)
        record, error = job.value(), job.error
        if isinstance(error, Halted):
            return work.ended("cancelled", CLOSED, False)
        if isinstance(error, Passed):
            return work.ended("passed", describe(error), False)
        services.error = describe(error) if error else None
        if error and not isinstance(error, Error):
            traceback.print_exception(error)  # into the instance's output file, for its author
        if error:
            return work.ended("failed", services.error, isinstance(error, ModelUnavailable))
        return record or work.ended("passed", None, False)

    def _watch(self, work: Work, job: Job[r.Record | None]) -> None:
        """Wait until the job is done, or is no longer wanted."""
        if job.done.is_set() or job.done.wait(QUICK):
            return
        self._services.flush()
        while not job.done.wait(WATCH):
            if self._services.stopping.is_set():
                raise Stopping
            if not work.closed and self._has_closed(work):
                self._services.leave(job)
                job.done.wait(GRACE)
                return

    def _has_closed(self, work: Work) -> bool:
        ends = self._services.log.about([work.request], [r.Decided, r.Cancelled])
        return any(isinstance(row.record, r.Cancelled) or row.round == work.round for row in ends)
