"""Doing a round's work one piece at a time: the part that Perception and Reason/Plan share."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Any

from multidraft.base.errors import Abstain, Error, Halted, ModelUnavailable, describe
from multidraft.base.values import preview
from multidraft.formats import records as r
from multidraft.log import Entry, Log, Row
from multidraft.runtime.component import Checkpoint, Stopping, Write, appending
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import WITHOUT_CALLS, Story, stories

logger = logging.getLogger(__name__)

QUICK = 0.01  # work that takes longer has what came before it committed
STORY_LIFE = 0.2  # after so long, a round may have ended since its story was read
WATCH_EVERY = 0.1
TIME_TO_HALT = 0.25

Output = r.Perceived | r.Drafted
NoOutput = r.NoPercept | r.NoDraft


@dataclass(frozen=True)
class Work:
    """One percept or one draft that a round asks for. It always ends in one row (rule 6)."""

    story: Story
    round: int
    cause: str
    do: Callable[[Event], Output | None]  # None abstains
    no_output: Callable[[r.Ending, str | None, bool], NoOutput]  # from state, reason and outage


WorkFor = Callable[[Row[Any], Story], Iterable[Work]]


class Worker:
    """`work_for` says what a row asks of this instance, and `at_once` how much may be under way."""

    def __init__(
        self,
        services: ProcessServices,
        topic: str,
        work_for: WorkFor,
        at_once: Callable[[], int] = lambda: 1,
    ) -> None:
        self._at_once = at_once
        self._services = services
        self._topic = topic
        self._work_for = work_for
        self._abandoned: list[tuple[Work, Job[Output | None]]] = []

    def handle(self, rows: Sequence[Row[Any]]) -> Iterator[Entry | Checkpoint]:
        read_at = time.monotonic()
        todo = deque(self._numbered_work(rows))
        if len(todo) > 1 and (width := self._width(todo)) > 1:
            yield from self._side_by_side(todo, width, read_at)
        while todo:
            if self._services.stopping.is_set():
                yield Checkpoint(rows_handled=todo[0][0])
                raise Stopping
            tasks = (partial(self._attempt, work, read_at) for _, work in todo)
            for job in self._services.jobs.start_in_turn(tasks, QUICK):
                row_number, work = todo.popleft()
                if not job.done.wait(QUICK):
                    yield Checkpoint(rows_handled=row_number)
                    self._wait_while_wanted(work, job)
                record = self._outcome(work, job)
                self._report(work, record)
                yield self._entry(work, record)

    def _width(self, todo: Iterable[tuple[int, Work]]) -> int:
        """A request that was under way at a death is worked on alone, so no other is blamed."""
        strikes = self._services.crashes.strikes
        if any(work.story.id in strikes for _, work in todo):
            return 1
        return self._at_once()

    def _side_by_side(
        self, todo: deque[tuple[int, Work]], width: int, read_at: float
    ) -> Iterator[Entry | Checkpoint]:
        """Empties `todo`. The output keeps its order, since a checkpoint counts rows."""
        begun: deque[tuple[int, Work, Job[Output | None]]] = deque()
        while todo or begun:
            while todo and len(begun) < width:
                row_number, work = todo.popleft()
                job = self._services.jobs.start(partial(self._attempt, work, read_at))
                begun.append((row_number, work, job))
            row_number, work, job = begun.popleft()
            yield Checkpoint(rows_handled=row_number)
            if self._services.stopping.is_set():
                raise Stopping
            self._wait_while_wanted(work, job)
            record = self._outcome(work, job)
            self._report(work, record)
            yield self._entry(work, record)

    def late_output(self) -> Sequence[Write]:
        """What abandoned work has produced after all. It is kept, and counts as late (rule 11)."""
        entries = []
        still_running = []
        for work, job in self._abandoned:
            if not job.done.is_set():
                still_running.append((work, job))
            elif record := job.value():
                entries.append(self._entry(work, record))
        self._abandoned = still_running
        return appending(entries)

    def _numbered_work(self, rows: Sequence[Row[Any]]) -> Iterator[tuple[int, Work]]:
        """Each piece of work, after the place in `rows` of the row that asks for it."""
        services = self._services
        found = stories(services.log, {row.request for row in rows if row.request}, WITHOUT_CALLS)
        for number, row in enumerate(rows):
            story = found.get(row.request or "")
            if story and story.submitted.job == services.topology.name and not story.pruned:
                for work in self._work_for(row, story):
                    yield number, work

    def _attempt(self, work: Work, read_at: float, halt: Event) -> Output | None:
        """Runs on a job's thread."""
        services = self._services
        has_ended = work.story.has_closed(work.round)
        if not has_ended and time.monotonic() - read_at > STORY_LIFE:
            has_ended = round_has_ended(services.log, work.story.id, work.round)
        if has_ended and not services.from_start:
            raise Halted
        if verdict := services.crashes.verdict(work.story.id, services.name):
            raise Error(verdict)
        with services.crashes.on(work.story.id):
            return work.do(halt)

    def _wait_while_wanted(self, work: Work, job: Job[Output | None]) -> None:
        services = self._services
        while not job.done.wait(WATCH_EVERY):
            if services.stopping.is_set():
                raise Stopping
            if services.from_start and work.story.has_closed(work.round):
                continue  # it was taken on although its round was over
            if round_has_ended(services.log, work.story.id, work.round):
                job.abandon()
                job.done.wait(TIME_TO_HALT)
                return

    def _outcome(self, work: Work, job: Job[Output | None]) -> Output | NoOutput:
        if not job.done.is_set():
            self._abandoned.append((work, job))
            return work.no_output("cancelled", "the round had ended", False)
        output = job.value()
        match job.error:
            case None:
                self._services.error = None
                return output or work.no_output("passed", None, False)
            case Halted():
                return work.no_output("cancelled", "the round had ended", False)
            case Abstain() as abstention:
                return work.no_output("passed", describe(abstention), False)
            case error:
                if not isinstance(error, Error):  # its author finds this in the output file
                    logger.error("work on request %s failed", work.story.id, exc_info=error)
                self._services.error = describe(error)
                is_outage = isinstance(error, ModelUnavailable)
                return work.no_output("failed", describe(error), is_outage)

    def _report(self, work: Work, record: Output | NoOutput) -> None:
        """Bring the snapshot up to date."""
        counters = self._services.counters
        if isinstance(record, r.Perceived):
            counters["percepts"] += 1
            text = record.words
        elif isinstance(record, r.Drafted):
            counters["drafts"] += 1
            text = record.value
        else:
            counters[record.state] += 1
            text = record.reason or record.state
        self._services.last = {"request": work.story.id, "kind": record.kind, "text": preview(text)}

    def _entry(self, work: Work, record: r.Record) -> Entry:
        return Entry(self._topic, record, work.story.id, work.round, work.cause)


def round_has_ended(log: Log, request: str, round_number: int) -> bool:
    """Whether the round has been decided, or its request cancelled."""
    endings = log.about([request], [r.Decided, r.Cancelled])
    return any(isinstance(row.record, r.Cancelled) or row.round == round_number for row in endings)
