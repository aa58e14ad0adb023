"""The one loop behind every component: read new rows, hand them over, commit with the cursors."""

import os
import socket
import time
from collections.abc import Callable, Sequence
from functools import partial

from multidraft.errors import LogBusy, StorageError
from multidraft.log import Entry, Transaction
from multidraft.runtime.component import Component, Station, Stopping, Write
from multidraft.runtime.status import Snapshot, cursors_of, stall_flags
from multidraft.runtime.wake import SLOW_POLL, follows

BUSY_POLL = 0.1
# A thread cannot be killed. Only a new process gets rid of code that never returns.
STUCK_SECONDS = 60.0
STUCK_THREADS = 8


def _append(entry: Entry, transaction: Transaction) -> None:
    transaction.append(entry)


class Runner:
    def __init__(self, kind: str, station: Station, make: Callable[[], Component]) -> None:
        self._kind, self._station, self._make = kind, station, make
        self._started = time.monotonic()
        self._handling = False
        self._failure: str | None = None
        station.flush = self._commit
        self._reset()

    def _reset(self) -> None:
        self._at = self._station.log.cursors(self._station.name)
        self._reached: dict[str, int] = {}
        self._writes: list[Write] = []
        self._component = self._make()

    @property
    def topics(self) -> Sequence[str]:
        return self._component.topics

    def turn(self) -> bool:
        """Handle a page of each topic, then the timers. True if there may be more to do."""
        log, component, progressed = self._station.log, self._component, False
        try:
            for topic, head in log.heads().items():
                if head > self._at.get(topic, 0) and follows(component.topics, topic):
                    self._handling = progressed = True
                    for row in log.read(topic, self._at.get(topic, 0)):
                        for entry in component.handle(row):
                            self._writes.append(partial(_append, entry))
                        self._reached[topic] = row.offset
                        self._station.counters["rows"] += 1
            self._writes += component.tick(time.monotonic())
        except Stopping:
            pass
        finally:
            self._handling = False
        progressed |= bool(self._writes)
        self._commit()
        self._station.door.activity.note()
        return progressed

    def _commit(self) -> None:
        while self._writes or self._reached:
            try:
                with self._station.log.transaction() as transaction:
                    for topic, offset in self._reached.items():
                        old = self._at.get(topic, 0)
                        transaction.advance(self._station.name, topic, old, offset)
                    for write in self._writes:
                        write(transaction)
            except LogBusy as error:
                self._failure = str(error)
                if self._station.stopping.is_set():
                    raise
            else:
                self._station.door.activity.note()
                self._at |= self._reached
                self._writes, self._reached, self._failure = [], {}, None

    def run(self, wait: Callable[[float], None]) -> bool:
        """Until told to stop (True), or until the process should be replaced (False)."""
        station, broken = self._station, False
        while not station.stopping.is_set():
            try:
                if broken:
                    self._reset()
                    broken = False
                progressed = self.turn()
            except StorageError as error:
                # A failed commit may have landed, so all in memory is dropped and read again.
                self._failure, broken = str(error), True
                station.leave_all()
                station.stopping.wait(SLOW_POLL)
                continue
            idle = not progressed and not self._component.busy
            if station.supervised and self._is_worn(idle):
                return False
            if not progressed:
                wait(SLOW_POLL if idle else BUSY_POLL)
        return True

    def _is_worn(self, idle: bool) -> bool:
        stuck = self._station.stuck_for()
        return len(stuck) > STUCK_THREADS or (idle and max(stuck, default=0) > STUCK_SECONDS)

    def snapshot(self) -> Snapshot:
        """Called from the control thread."""
        station = self._station
        state = "working" if self._handling or self._component.busy else "idle"
        cursors, quiet = (
            cursors_of(station.log, station.name, self.topics),
            station.door.activity.quiet_for(),
        )
        stalled = stall_flags(cursors, f"it has taken none for {quiet:.0f} s")
        return Snapshot(
            name=station.name,
            kind=self._kind,
            pid=os.getpid(),
            host=socket.gethostname(),
            state="stopping" if station.stopping.is_set() else state,
            uptime_s=round(time.monotonic() - self._started, 3),
            cursors=cursors,
            counters=dict(station.counters)
            | {"model_calls": station.door.calls}
            | station.tool_calls(),
            last=station.last,
            error=self._failure or station.error,
            flags=(stalled if quiet > station.topology.limits.stall else []) + station.flags,
        )
