"""The one loop behind every component: read new rows, hand them over, commit with the cursors."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from multidraft.base.errors import LogBusy, StorageError
from multidraft.log import Entry, Row
from multidraft.log.base import PAGE, Kinds, follows, reached
from multidraft.runtime.component import Component, Stopping, Write
from multidraft.runtime.services import ProcessServices
from multidraft.runtime.status import Snapshot, cursors_of, stall_flags
from multidraft.runtime.wake import SLOW_POLL, Interest

BUSY_POLL = 0.1
CATCHING_UP = 0.05
# A thread cannot be killed. Only a new process gets rid of code that never returns.
STUCK_SECONDS = 60.0
STUCK_THREADS = 8


class Runner:
    def __init__(self, kind: str, services: ProcessServices, make: Callable[[], Component]) -> None:
        self._kind, self._services, self._make = kind, services, make
        self._started = self._committed = time.monotonic()
        self._handling = False
        self._failure: str | None = None
        self._current = threading.Event()  # cleared by a snapshot that wants the cursors written
        self._current.set()
        services.flush = self._commit
        self._reset()

    def _reset(self) -> None:
        self._at = self._services.log.cursors(self._services.name)
        self._reached: dict[str, int] = {}
        self._entries: list[Entry] = []
        self._writes: list[Write] = []
        self._component = self._make()
        self.topics = tuple(self._component.topics)
        self._kinds: Kinds = getattr(self._component, "kinds", None)

    @property
    def interest(self) -> Interest:
        return Interest.of(self.topics, getattr(self._component, "urgent", self._kinds))

    def _pages(self) -> Iterator[tuple[str, list[Row[Any]], int]]:
        """Each topic's next rows, and the offset that they reach, past rows of other kinds."""
        log = self._services.log
        for topic, head in log.heads().items():
            at = self._reached.get(topic) or self._at.get(topic, 0)
            if head > at and follows(self.topics, topic):
                rows = log.read(topic, at, PAGE, self._kinds)
                yield topic, rows, reached(rows, head)

    def turn(self) -> bool:
        """Handle a page of each topic, then the timers. True if there may be more to do."""
        component, counters, asked = (
            self._component,
            self._services.counters,
            not self._current.is_set(),
        )
        pages = list(self._pages())
        try:
            self._handling = any(rows for _, rows, _ in pages)
            if prepare := getattr(component, "prepare", None):
                prepare([row for _, rows, _ in pages for row in rows])
            for topic, rows, end in pages:
                for row in rows:
                    for entry in component.handle(row):
                        self._entries.append(entry)
                    self._reached[topic] = row.offset
                    counters["rows"] += 1
                self._reached[topic] = end
            self._writes += component.tick(time.monotonic())
        except Stopping:
            pass
        finally:
            self._handling = False
        wrote, more = bool(self._writes), any(len(rows) == PAGE for _, rows, _ in pages)
        # Rows that led to nothing can be read again, so their cursors need not hurry.
        if (
            wrote
            or more
            or asked
            or self._entries
            or time.monotonic() - self._committed >= BUSY_POLL
        ):
            self._commit()
        if asked:
            self._current.set()
        self._services.model_client.activity.note()
        return more or (wrote and not getattr(component, "is_settled", False))

    def _commit(self) -> None:
        while self._entries or self._writes or self._reached:
            try:
                with self._services.log.transaction() as transaction:
                    for topic, offset in self._reached.items():
                        old = self._at.get(topic, 0)
                        transaction.advance(self._services.name, topic, old, offset)
                    for entry in self._entries:
                        transaction.append(entry)
                    for write in self._writes:
                        write(transaction)
            except LogBusy as error:
                self._failure = str(error)
                if self._services.stopping.is_set():
                    raise
            else:
                self._services.model_client.activity.note()
                self._at |= self._reached
                self._entries, self._writes, self._reached = [], [], {}
                self._failure, self._committed = None, time.monotonic()

    def run(self, wait: Callable[[float], None]) -> bool:
        """Until told to stop (True), or until the process should be replaced (False)."""
        services, broken = self._services, False
        while not services.stopping.is_set():
            try:
                if broken:
                    self._reset()
                    self._failure, broken = None, False
                progressed = self.turn()
            except StorageError as error:
                # A failed commit may have landed, so all in memory is dropped and read again.
                self._failure, broken = str(error), True
                services.leave_all()
                services.stopping.wait(SLOW_POLL)
                continue
            idle = not progressed and not self._component.busy
            if services.supervised and self._is_worn(idle):
                return False
            if not progressed:
                wait(SLOW_POLL if idle and not self._reached else BUSY_POLL)
        with suppress(StorageError):
            if not broken:
                self._commit()
        return True

    def _is_worn(self, idle: bool) -> bool:
        stuck = self._services.stuck_for()
        return len(stuck) > STUCK_THREADS or (idle and max(stuck, default=0) > STUCK_SECONDS)

    def snapshot(self) -> Snapshot:
        """Called from the control thread."""
        services = self._services
        cursors = cursors_of(services.log, services.name, self.topics)
        if not self._handling and any(cursor["lag"] for cursor in cursors.values()):
            self._current.clear()  # rows that are worth no wake-up would show as lag
            services.nudge()
            self._current.wait(CATCHING_UP)
            cursors = cursors_of(services.log, services.name, self.topics)
        state = "working" if self._handling or self._component.busy else "idle"
        quiet = services.model_client.activity.quiet_for()
        stalled = stall_flags(cursors, f"it has taken none for {quiet:.0f} s")
        return Snapshot(
            name=services.name,
            kind=self._kind,
            pid=os.getpid(),
            host=services.home.host,
            state="stopping" if services.stopping.is_set() else state,
            uptime_s=round(time.monotonic() - self._started, 3),
            cursors=cursors,
            counters=dict(services.counters)
            | {"model_calls": services.model_client.calls}
            | services.tool_calls(),
            last=services.last,
            error=self._failure or services.error,
            flags=(stalled if quiet > services.topology.limits.stall else []) + services.flags,
        )
