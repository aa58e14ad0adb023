"""Doing one piece of a round's work at a time: the part that Perception and Reason/Plan share."""

import time
import traceback
from collections.abc import Callable, Sequence
from itertools import islice
from threading import Event
from typing import Any, NamedTuple

from multidraft import records as r
from multidraft.errors import Error, Halted, ModelUnavailable, Passed, describe
from multidraft.log import Entry, Row
from multidraft.runtime.component import Job, Station, Stopping, Write
from multidraft.story import WITHOUT_CALLS, Story, stories
from multidraft.values import preview

QUICK = 0.01
FRESH = 0.1  # how long a story that was read ahead is good for
TOGETHER = 200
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


class Worker:
    def __init__(self, station: Station, topic: str) -> None:
        self._station, self._topic = station, topic
        self._left_behind: list[tuple[Work, Job[r.Record | None]]] = []
        self._ahead: dict[str, None] = {}
        self._stories: dict[str, Story] = {}
        self._loaded = 0.0

    def prepare(self, rows: Sequence[Row[Any]]) -> None:
        """Quick work gets its stories in one read."""
        self._ahead, self._stories = dict.fromkeys(row.request or "" for row in rows), {}

    def story(self, request: str | None) -> Story | None:
        """The request's story, if it is for this topology."""
        self._ahead.pop(request := request or "", None)
        if request not in self._stories or time.monotonic() - self._loaded > FRESH:
            wanted = [request, *islice(self._ahead, TOGETHER)]
            self._stories = stories(self._station.log, wanted, WITHOUT_CALLS)
            self._loaded = time.monotonic()
        if (story := self._stories.get(request)) and story.pruned:
            return None
        return story if story and story.submitted.job == self._station.topology.name else None

    def do(self, work: Work) -> Entry:
        """Always ends in one row: the output, or why there is none."""
        record = self._record(work)
        match record:
            case r.NoPercept() | r.NoDraft():
                counter, text = str(record.state), record.reason or record.state
            case r.Drafted():
                counter, text = "drafts", record.value
            case _:
                counter, text = "percepts", getattr(record, "words", "")
        self._station.counters[counter] += 1
        self._station.last = {"request": work.request, "kind": record.kind, "text": preview(text)}
        return self._entry(work, record)

    def late(self) -> Sequence[Write]:
        """What work that was left behind has produced after all. It is kept, as late."""
        done = [pair for pair in self._left_behind if pair[1].done.is_set()]
        self._left_behind = [pair for pair in self._left_behind if pair not in done]
        entries = [self._entry(work, record) for work, job in done if (record := job.value())]
        return [lambda transaction: [transaction.append(e) for e in entries]] if entries else []

    def _entry(self, work: Work, record: r.Record) -> Entry:
        return Entry(self._topic, record, work.request, work.round, work.cause)

    def _record(self, work: Work) -> r.Record:
        station = self._station
        if station.stopping.is_set():
            raise Stopping
        if work.closed and not station.from_start:
            return work.ended("cancelled", CLOSED, False)
        if verdict := station.blame.verdict(work.request, station.name):
            return work.ended("failed", verdict, False)
        with station.blame.on(work.request):
            job = station.start(work.do, watched=True)
            self._watch(work, job)
        if not job.done.is_set():
            self._left_behind.append((work, job))
            return work.ended("cancelled", CLOSED, False)
        record, error = job.value(), job.error
        if isinstance(error, Halted):
            return work.ended("cancelled", CLOSED, False)
        if isinstance(error, Passed):
            return work.ended("passed", describe(error), False)
        station.error = describe(error) if error else None
        if error and not isinstance(error, Error):
            traceback.print_exception(error)  # into the instance's output file, for its author
        if error:
            return work.ended("failed", station.error, isinstance(error, ModelUnavailable))
        return record or work.ended("passed", None, False)

    def _watch(self, work: Work, job: Job[r.Record | None]) -> None:
        """Wait until the job is done, or is no longer wanted."""
        if job.done.wait(QUICK):
            return
        self._station.flush()
        while not job.done.wait(WATCH):
            if self._station.stopping.is_set():
                raise Stopping
            if not work.closed and self._has_closed(work):
                self._station.leave(job)
                job.done.wait(GRACE)
                return

    def _has_closed(self, work: Work) -> bool:
        ends = self._station.log.about([work.request], [r.Decided, r.Cancelled])
        return any(isinstance(row.record, r.Cancelled) or row.round == work.round for row in ends)
