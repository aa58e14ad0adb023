"""What a client writes to the log, or reads of it, whether or not a topology is running."""

import copy
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self, TypeVar

from msgspec.structs import replace

from multidraft.app.rows.index import RowIndex
from multidraft.base.errors import Backlog, InputError
from multidraft.base.home import Home
from multidraft.base.people import login_name
from multidraft.formats import records as r
from multidraft.log import Entry, Row, Transaction, open_log
from multidraft.log.base import Kinds
from multidraft.runtime.wake import SLOW_POLL, Interest, Listener, Waker
from multidraft.story.job_identity import DeclaredTopologies
from multidraft.story.lookup import find
from multidraft.story.story import Story
from multidraft.topology import Topology

Due = TypeVar("Due")

SERVER_PATIENCE = 60.0
IDLE_LISTENERS = 2  # kept for each interest, since every writer has to connect to a new one


class _LazyIndex:
    """Opened when it is first needed, since many clients never look a row up."""

    def __init__(self, open_index: Callable[[], RowIndex]) -> None:
        self._open_index = open_index
        self._index: RowIndex | None = None
        self._opening = threading.Lock()

    def get(self) -> RowIndex:
        with self._opening:
            if self._index is None:
                self._index = self._open_index()
            return self._index

    def close(self) -> None:
        if self._index:
            self._index.close()


class RequestStore:
    """A home's log, with the row index over it. Safe to share between threads."""

    backlog: int | None = None  # with so many requests unfinished, an ask is refused

    def __init__(self, home: Home, user: str | None = None) -> None:
        """`user` is the person whose acts it records (rule 24). Default: the login name."""
        self.home = home
        self.user = user or login_name()
        self._idle_listeners: dict[Interest, list[Listener]] = defaultdict(list)
        self._waker = Waker(home)
        self.log = open_log(home, self._waker, SERVER_PATIENCE)
        self.topologies = DeclaredTopologies(self.log)
        self._index = _LazyIndex(lambda: RowIndex(home, self.log, self.topologies))

    @classmethod
    def existing(cls, home: Home, user: str | None = None) -> Self:
        """The store of a home that has been used. Any other is refused, and is not created."""
        if not home.has_log():
            raise InputError(
                f"there is no log in {home.path}. Ask something first, or name a home with --home."
            )
        return cls(home, user)

    def acting_for(self, user: str) -> Self:
        """The same store, for another person's acts. It is not to be closed itself."""
        shared = copy.copy(self)
        shared.user = user
        return shared

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._idle_listeners:
            _interest, listeners = self._idle_listeners.popitem()
            for listener in listeners:
                listener.close()
        self._index.close()
        self._waker.close()
        self.log.close()

    def rows(self) -> RowIndex:
        """The row index, caught up with the log."""
        index = self._index.get()
        index.catch_up()
        return index

    def catch_rows_up(self, seconds: float) -> bool:
        """Work on the row index for so long at most. Returns whether it has caught up."""
        return self._index.get().catch_up(seconds)

    def submit(
        self, requests: dict[str, r.Submitted], backlog: int | None = None, ahead: bool = False
    ) -> None:
        """Queue requests, by id. They are on disk on return. One that exists is left as it is.

        While `backlog` requests are unfinished, any but a batch's rows are refused. With
        `ahead`, a batch's rows are queued as an `ask` is.
        """
        with self.log.transaction(sync=True) as transaction:
            new = self._new_among(requests)
            if not all(given.batch for given in new.values()):
                self._require_room(backlog or self.backlog)
            self._enqueue(transaction, new, ahead)

    def submit_checked(
        self, step: Callable[[], dict[str, r.Submitted]], outdated_by: Kinds
    ) -> None:
        """Queue the requests that `step` finds due, however many are unfinished.

        If a row of the kinds `outdated_by` was written meanwhile, `step` is asked again.
        """

        def enqueue(transaction: Transaction, requests: dict[str, r.Submitted]) -> None:
            self._enqueue(transaction, self._new_among(requests), ahead=True)

        self._write_checked(step, enqueue, outdated_by)

    def _new_among(self, requests: dict[str, r.Submitted]) -> dict[str, r.Submitted]:
        known = {row.request for row in self.log.about(requests, [r.Submitted])}
        return {request: given for request, given in requests.items() if request not in known}

    def _enqueue(self, transaction: Transaction, new: dict[str, r.Submitted], ahead: bool) -> None:
        for request, given in new.items():
            is_nobodys = given.redraft_of or given.delivers
            signed = replace(given, user=None if is_nobodys else self.user)
            transaction.append(Entry(r.INPUT, signed, request))
            transaction.enqueue(request, given.job, given.batch and not ahead)

    def _require_room(self, backlog: int | None) -> None:
        if backlog and self.log.holds_over(backlog - 1):
            raise Backlog(
                f"{backlog:,} requests are unfinished, so this one is not taken. "
                "Wait for them, cancel some, or raise [limits] backlog."
            )

    def cancel(self, request: str) -> bool:
        """False if it had finished. Taking it off the queue stops any decision from landing."""
        with self.log.transaction(sync=True) as transaction:
            was_unfinished = transaction.finish(request)
            if was_unfinished:
                transaction.append(Entry(r.INPUT, r.Cancelled(self.user), request))
        return was_unfinished

    def append(
        self, record: r.Record, request: str | None = None, cause: str | None = None
    ) -> Row[r.Record]:
        """Write one row on the topic `input`. It is on disk on return."""
        with self.log.transaction(sync=True) as transaction:
            return transaction.append(Entry(r.INPUT, record, request, cause=cause))

    def append_checked(self, step: Callable[[], list[Entry]], outdated_by: Kinds) -> bool:
        """Write the rows that `step` finds due on `input`, all or none. False if there are none.

        If a row of the kinds `outdated_by` was written meanwhile, `step` is asked again.
        """

        def append(transaction: Transaction, entries: list[Entry]) -> None:
            for entry in entries:
                transaction.append(entry)

        return self._write_checked(step, append, outdated_by)

    def _write_checked(
        self, step: Callable[[], Due], write: Callable[[Transaction, Due], None], outdated_by: Kinds
    ) -> bool:
        while True:
            head = self.log.heads().get(r.INPUT, 0)
            due = step()
            if not due:
                return False
            with self.log.transaction(sync=True) as transaction:
                if not self.log.read(r.INPUT, head, 1, outdated_by):
                    write(transaction, due)
                    return True

    def find(self, reference: str, unique: bool = False) -> Story:
        """The story named by a request's id or its start, a log row's id, or a batch row's id.

        If several inputs have a row of that id it is the newest, or with `unique`, an error.
        """
        return find(self.log, reference, lambda name: self.rows().request_of_row(name, unique))

    def topology_of(self, story: Story) -> Topology:
        """The topology that the request's last round was opened under."""
        return self.topologies.of(story)

    def declared(self, row_id: str) -> Topology:
        """The topology that a row of the topic `topology` declared."""
        return self.topologies.at(row_id)

    def jobs(self) -> set[str]:
        """The names of the topologies that have run in this home, or have rows queued."""
        return set(self.topologies.by_job()) | self.rows().jobs()

    def changes(
        self, topics: Sequence[str], timeout: float | None = None, kinds: Kinds = None
    ) -> Iterator[None]:
        """Yield at once, then whenever there may be such a new row, until the time-out."""
        give_up = math.inf if timeout is None else time.monotonic() + timeout
        with self._listener(Interest.of(topics, kinds)) as listener:
            yield
            while (seconds_left := give_up - time.monotonic()) > 0:
                listener.wait(min(seconds_left, SLOW_POLL))
                yield

    @contextmanager
    def _listener(self, interest: Interest) -> Iterator[Listener]:
        try:
            listener = self._idle_listeners[interest].pop()
        except IndexError:
            listener = Listener(self.home, interest)
        try:
            yield listener
        finally:
            idle = self._idle_listeners.get(interest)  # None once the store is closed
            if idle is not None and len(idle) < IDLE_LISTENERS:
                idle.append(listener)
            else:
                listener.close()
