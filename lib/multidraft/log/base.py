"""The interface that every store implements. tests/test_log_contract.py is its contract."""

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from msgspec import Struct

from multidraft.formats import records as r
from multidraft.formats.records import Record

R = TypeVar("R", bound=Record, covariant=True)
Kinds = Collection[type[Record]] | None  # None is every kind
Marks = Collection[tuple[str, str]]  # the topics that grew, each with a kind of row that it gained
OnCommit = Callable[[Marks], None]

PAGE = 200  # rows in one read
# What `prune` leaves of a request: who was asked, what came of it, and what was said of that.
KEPT = (
    r.Opened,
    r.Decided,
    r.Concluded,
    r.Replied,
    r.Cancelled,
    r.Feedback,
    r.Retracted,
    r.Reassessed,
    r.Forgotten,
    r.Pruned,
)


class Entry(Struct, frozen=True, gc=False):
    """A row that is yet to be appended."""

    topic: str
    record: Record
    request: str | None = None
    round: int = 0
    cause: str | None = None  # the id of the row that led to it


class Row(Struct, Generic[R], frozen=True, gc=False):
    """An entry as the log holds it, with its place, its time and its link in the hash chain."""

    topic: str
    offset: int  # dense, from 1
    at: float
    request: str | None
    round: int
    cause: str | None
    record: R
    hash: bytes
    version: int = 1  # that its record had when it was written

    @property
    def id(self) -> str:
        return f"{self.topic}:{self.offset}"


class Stage(IntEnum):
    """Where an unfinished request stands. Only OPEN and PAUSED count as open rounds (rule 9)."""

    OPEN = 0
    PAUSED = 1  # until the model is back
    ACTING = 2  # its plan is being carried out
    WAITING = 3  # for the operator. Nobody holds it, and `expires` is when the wait ends


class Ticket(Struct, frozen=True, gc=False):
    """An unfinished request's place in the queue, and the lease on it (rule 10)."""

    request: str
    holder: str | None
    fence: int  # rises whenever the lease changes hands, which shuts out the former holder
    expires: float
    expired: bool  # by the store's clock
    stage: Stage


class TablePage(NamedTuple):
    """Some rows of one of the store's tables, as they are stored."""

    table: str
    rows: Sequence[Sequence[Any]]


class ReadingKey(NamedTuple):
    """One way of reading one page."""

    file: str  # the hash of the stored file, with which the reading is pruned
    part: str  # the hash of what has the page: that file, or an attachment of it
    page: int
    method: str


class Transaction(Protocol):
    """Writes that land together or not at all. Run no user code inside one."""

    def append(self, entry: Entry) -> Row[Any]:
        """Add a row to the end of its topic. Nobody can read it before the commit.

        A submission's file is stored outside the row (rule 19). Raises InputError if it only
        names a file, and that has been pruned.
        """

    def advance(self, observer: str, topic: str, old: int, new: int) -> None:
        """Move a cursor, or raise Conflict if it is not at `old` (rule 2)."""

    # The queue

    def enqueue(self, request: str, job: str, batch: bool) -> None:
        """Put a request at the end of its job's queue. A batch's rows queue apart from the rest."""

    def claim(self, seen: Ticket, holder: str, seconds: float) -> int | None:
        """Take the lease and return its fencing number.

        Returns None if the ticket has changed since it was seen, or another's lease still runs.
        """

    def renew(self, request: str, fence: int, seconds: float, stage: Stage | None = None) -> bool:
        """Extend the lease. False means that it is lost: write nothing for the request."""

    def shelve(self, request: str, seconds: float | None) -> None:
        """Give up the lease. Nobody may take it until `wake`, or until `seconds` have passed."""

    def wake(self, request: str) -> bool:
        """Make a shelved request free to be claimed. False if the request has finished."""

    def finish(self, request: str) -> bool:
        """Take the request off the queue, fencing out its holder. False if it was off already."""

    # Readings, which `readings.Readings` puts together

    def begin_reading(self, key: ReadingKey, holder: str, seconds: float) -> None:
        """Take the turn to read a page, whoever had it. Nothing is noted of a pruned file."""

    def renew_reading(self, key: ReadingKey, holder: str, seconds: float) -> None:
        """Make the turn end `seconds` from now, if `holder` still has it."""

    def keep_reading(self, key: ReadingKey, body: bytes) -> None:
        """Store a reading that was begun, and end the turn."""

    # Upkeep

    def prune(self, request: str) -> None:
        """Remove the bodies that are not KEPT. The caller must append a `pruned` row too.

        A `retained` row stays as well, unless the request was forgotten.

        The request's file and its readings go as well, unless another request names that file.
        """

    def load(self, page: TablePage) -> None:
        """Take in a page of another log's `dump`."""


class Log(Protocol):
    """Safe to share between threads. Reading consumes nothing and never waits for a writer.

    A pruned row is read as Gone, or is left out if `kinds` are given. A pruned submission is read
    as its `pruned` row has it.
    """

    @property
    def place(self) -> str:
        """Where it is, in words that hold no secret."""

    def transaction(self, sync: bool = False) -> AbstractContextManager[Transaction]:
        """With `sync`, the commit survives a power cut; without, a crash of any process.

        Reads made inside it see every earlier commit, and no other writer runs meanwhile.
        """

    def close(self) -> None:
        """Close the idle connections."""

    # Topics

    def heads(self) -> dict[str, int]:
        """Each topic's last offset."""

    def cursors(self, observer: str) -> dict[str, int]:
        """For each topic, the last offset that the observer has handled."""

    def read(
        self, topic: str, after: int = 0, limit: int = PAGE, kinds: Kinds = None
    ) -> list[Row[Any]]:
        """The rows that follow the offset `after`, oldest first."""

    def tail(
        self, topic: str, limit: int, before: int | None = None, kinds: Kinds = None
    ) -> list[Row[Any]]:
        """The newest rows, or those just below the offset `before`, newest first."""

    def hash_at(self, topic: str, offset: int) -> bytes | None:
        """The hash of that row, or None if there is no such row."""

    # Requests

    def about(self, requests: Collection[str], kinds: Kinds = None) -> list[Row[Any]]:
        """The rows of these requests, each topic's in order."""

    def count(self, request: str, kind: type[Record]) -> int:
        """How many rows of this kind a request has, pruned ones included."""

    def requests(self, prefix: str, limit: int) -> list[str]:
        """The ids that start with `prefix`, in alphabetical order."""

    def requests_after(self, request: str, limit: int) -> list[str]:
        """The ids that follow this one in alphabetical order."""

    # Files

    def file(self, file_hash: str) -> bytes:
        """A stored file. Raises DamagedFile if it is missing or has been changed."""

    def reading(self, key: ReadingKey) -> bytes | None:
        """What was read of a page. None if nothing was, or if that has been changed since."""

    def is_being_read(self, key: ReadingKey) -> bool:
        """Whether somebody's turn to read the page still runs."""

    # The queue

    def queue(self, job: str, batch: bool, limit: int) -> list[Ticket]:
        """A job's oldest requests that are open, paused or yet to be opened."""

    def aside(self, job: str) -> list[Ticket]:
        """A job's requests that are acting, and those whose wait is over."""

    def under_way(self) -> list[str]:
        """The unfinished requests that have ever been claimed, oldest first."""

    def queued(self, requests: Collection[str]) -> dict[str, Stage]:
        """The stages of those of the requests that are unfinished."""

    def unfinished(self, job: str) -> int:
        """How many of a job's requests are in the queue, not counting a batch's rows."""

    def holds_over(self, most: int) -> bool:
        """Whether more than `most` requests are unfinished, in all jobs together."""

    # Upkeep and audit

    def prunable(self, before: float, after: str, limit: int) -> list[str]:
        """Finished requests that have bodies to remove, and no row since the time `before`.

        They come in alphabetical order, starting after the id `after`.
        """

    def size(self) -> int:
        """Its bytes on disk."""

    def compact(self) -> None:
        """Give unused space back to the disk. Writers wait meanwhile."""

    def dump(self) -> Iterator[TablePage]:
        """Everything as it was at one moment, while writers go on."""

    def topics_with_rows(self) -> list[str]:
        """The topics by the rows themselves. In a damaged log, `heads` may not know them all."""

    def verify(self, topic: str) -> int | None:
        """The first offset at which the topic's hash chain is broken, if any."""


def scan(log: Log, topic: str, after: int = 0, kinds: Kinds = None) -> Iterator[Row[Any]]:
    """All of a topic's rows, a page at a time, so that no read stays open."""
    while page := log.read(topic, after, kinds=kinds):
        yield from page
        after = page[-1].offset


def reached(page: Sequence[Row[Any]], head: int) -> int:
    """The offset at which a reader stands after `page`, given the head from before it read.

    A short page of some kinds has passed over every other row up to the head.
    """
    if not page:
        return head
    if len(page) < PAGE:
        return max(page[-1].offset, head)
    return page[-1].offset


@functools.lru_cache(4096)
def follows(patterns: tuple[str, ...], topic: str) -> bool:
    """Whether a pattern matches: a topic's name, a prefix that ends in a dot, or "" for all."""
    for pattern in patterns:
        if pattern in ("", topic):
            return True
        if pattern.endswith(".") and topic.startswith(pattern):
            return True
    return False
