"""The one loop behind every component: read new rows, hand them over, commit with the cursors.

It works in turns, and that is the runtime's one means to speed. A turn takes all that has come,
up to a page of each topic, and commits once. So the busier a process is, the more rows share
each read, each transaction and each wake-up.
"""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from multidraft.base.errors import LogBusy, StorageError
from multidraft.log import Entry, Row, Transaction
from multidraft.log.base import PAGE, follows, reached
from multidraft.runtime.component import Checkpoint, Component, Stopping, Subscription, Write
from multidraft.runtime.registry import Registry
from multidraft.runtime.services import ProcessServices
from multidraft.runtime.snapshot import (
    IDLE,
    STOPPING,
    WORKING,
    Cursors,
    Snapshot,
    cursors_of,
    total_lag,
)
from multidraft.runtime.wake import SLOW_POLL

logger = logging.getLogger(__name__)

BUSY_POLL = 0.1
CURSOR_DELAY = 0.1  # rows that led to nothing can be read again, so their cursors wait so long
SNAPSHOT_PATIENCE = 0.05
# A thread cannot be killed. Only a new process gets rid of code that never returns.
STUCK_SECONDS = 60.0
STUCK_THREADS = 8


@dataclass(frozen=True)
class Page:
    """A topic's next rows, and the offset that they reach past any rows of other kinds."""

    topic: str
    rows: list[Row[Any]]
    end: int


@dataclass
class Uncommitted:
    """What the next transaction is to hold (rule 2)."""

    cursors: dict[str, int] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)

    @property
    def has_output(self) -> bool:
        return bool(self.entries or self.writes)


class Runner:
    def __init__(self, kind: str, services: ProcessServices, make: Callable[[], Component]) -> None:
        self._kind = kind
        self._services = services
        self._make_component = make
        self._started_at = time.monotonic()
        self._committed_at = self._started_at
        self._is_handling = False
        self._storage_failure: str | None = None
        self._cursors_written = threading.Event()  # a snapshot clears it to ask for a commit
        self._cursors_written.set()
        self._start_from_the_log()

    def _start_from_the_log(self) -> None:
        self._cursors = self._services.log.cursors(self._services.name)
        self._uncommitted = Uncommitted()
        self._component = self._make_component()

    @property
    def subscription(self) -> Subscription:
        return self._component.subscription

    def run(self, wait: Callable[[float], None]) -> bool:
        """Until told to stop (True), or until the process should be replaced (False)."""
        services = self._services
        is_broken = False
        while not services.stopping.is_set():
            try:
                if is_broken:
                    self._start_from_the_log()
                    self._storage_failure = None
                    is_broken = False
                may_have_more = self.turn()
            except StorageError as error:
                # A failed commit may have landed, so all in memory is dropped and read again.
                self._note_storage_failure(error)
                is_broken = True
                services.jobs.abandon_all()
                services.stopping.wait(SLOW_POLL)
                continue
            is_idle = not may_have_more and not self._component.busy
            if services.supervised and self._has_stuck_threads(is_idle):
                return False
            if is_idle and not self._uncommitted.cursors:
                wait(SLOW_POLL)
            elif not may_have_more:
                wait(BUSY_POLL)
        if not is_broken:
            with suppress(StorageError):
                self._commit()
        return True

    def turn(self) -> bool:
        """Handle a page of each topic, then the timers. True if there may be more to do."""
        snapshot_waits = not self._cursors_written.is_set()
        pages = self._read_pages()
        with suppress(Stopping):
            self._hand_over(pages)
            self._uncommitted.writes += self._component.tick(time.monotonic())
        may_have_more = bool(self._uncommitted.writes) or any(
            len(page.rows) == PAGE for page in pages
        )
        cursors_are_due = snapshot_waits or time.monotonic() - self._committed_at >= CURSOR_DELAY
        if self._uncommitted.has_output or may_have_more or cursors_are_due:
            self._commit()
        if snapshot_waits:
            self._cursors_written.set()
        self._services.activity.note()
        return may_have_more

    def _read_pages(self) -> list[Page]:
        log = self._services.log
        subscription = self.subscription
        positions = self._cursors | self._uncommitted.cursors
        pages = []
        for topic, head in log.heads().items():
            position = positions.get(topic, 0)
            if head > position and follows(subscription.topics, topic):
                rows = log.read(topic, position, PAGE, subscription.kinds)
                pages.append(Page(topic, rows, reached(rows, head)))
        return pages

    def _hand_over(self, pages: Sequence[Page]) -> None:
        rows = [row for page in pages for row in page.rows]
        entries: list[Entry] = []
        self._is_handling = bool(rows)
        try:
            for output in self._component.handle(rows) if rows else ():
                if isinstance(output, Checkpoint):
                    handled = rows[: output.rows_handled]
                    self._stage(entries, {row.topic: row.offset for row in handled})
                    self._commit()
                    entries = []
                else:
                    entries.append(output)
        finally:
            self._is_handling = False
        self._stage(entries, {page.topic: page.end for page in pages})
        self._services.counters["rows"] += len(rows)

    def _stage(self, entries: list[Entry], positions: dict[str, int]) -> None:
        self._uncommitted.entries += entries
        for topic, position in positions.items():
            if position > self._cursors.get(topic, 0):
                self._uncommitted.cursors[topic] = position

    def _commit(self) -> None:
        """Keeps trying while another writer holds the log, unless the process is to stop."""
        while self._uncommitted.has_output or self._uncommitted.cursors:
            try:
                with self._services.log.transaction() as transaction:
                    self._write(transaction)
            except LogBusy as error:
                self._note_storage_failure(error)
                if self._services.stopping.is_set():
                    raise
                continue
            self._cursors |= self._uncommitted.cursors
            self._uncommitted = Uncommitted()
            self._committed_at = time.monotonic()
            self._storage_failure = None
            self._services.activity.note()

    def _write(self, transaction: Transaction) -> None:
        for topic, position in self._uncommitted.cursors.items():
            transaction.advance(self._services.name, topic, self._cursors.get(topic, 0), position)
        for entry in self._uncommitted.entries:
            transaction.append(entry)
        for write in self._uncommitted.writes:
            write(transaction)

    def _note_storage_failure(self, error: StorageError) -> None:
        if str(error) != self._storage_failure:
            logger.warning("%s cannot use the log: %s", self._services.name, error)
        self._storage_failure = str(error)

    def _has_stuck_threads(self, is_idle: bool) -> bool:
        seconds_stuck = self._services.jobs.seconds_stuck()
        if len(seconds_stuck) > STUCK_THREADS:
            return True
        return is_idle and max(seconds_stuck, default=0) > STUCK_SECONDS

    def snapshot(self) -> Snapshot:
        """Called from the control thread."""
        services = self._services
        cursors = self._current_cursors()
        snapshot = Snapshot(
            name=services.name,
            kind=self._kind,
            pid=os.getpid(),
            host=services.home.host,
            state=self._state(),
            uptime_s=round(time.monotonic() - self._started_at, 3),
            cursors=cursors,
            counters=dict(services.counters) | services.call_counts(),
            last=services.last,
            error=self._storage_failure or services.error,
            flags=list(services.flags),
            restarts=Registry(services.home).restarts(services.name),
        )
        quiet = services.activity.quiet_for()
        if quiet > services.topology.limits.stall:
            return snapshot.stalled(f"it has taken none for {quiet:.0f} s")
        return snapshot

    def _current_cursors(self) -> Cursors:
        """Rows of other kinds wake nobody, and would show as lag. So first ask for a turn."""
        services = self._services
        cursors = cursors_of(services.log, services.name, self.subscription.topics)
        if self._is_handling or not total_lag(cursors):
            return cursors
        self._cursors_written.clear()
        services.nudge()
        self._cursors_written.wait(SNAPSHOT_PATIENCE)
        return cursors_of(services.log, services.name, self.subscription.topics)

    def _state(self) -> str:
        if self._services.stopping.is_set():
            return STOPPING
        if self._is_handling or self._component.busy:
            return WORKING
        return IDLE
