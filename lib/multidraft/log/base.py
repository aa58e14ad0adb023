"""The interface that every store implements. tests/test_log_contract.py is its contract."""

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import Any, Generic, Protocol, TypeVar

from msgspec import Struct

from multidraft.formats import records as r
from multidraft.formats.records import Record

R = TypeVar("R", bound=Record, covariant=True)
Kinds = Collection[type[Record]] | None
Marks = Collection[tuple[str, str]]  # the topics that grew, each with a kind of row
OnCommit = Callable[[Marks], None]
Table = tuple[str, Sequence[Sequence[Any]]]  # its name, and a page of it
PAGE = 200
# What `prune` leaves of a request: who was asked, what came of it, and what was said of that.
KEPT = (r.Opened, r.Decided, r.Concluded, r.Replied, r.Cancelled, r.Feedback, r.Forgotten, r.Pruned)


class Entry(Struct, frozen=True, gc=False):
    """A row that is yet to be appended."""

    topic: str
    record: Record
    request: str | None = None
    round: int = 0
    cause: str | None = None


class Row(Struct, Generic[R], frozen=True, gc=False):
    topic: str
    offset: int  # dense, from 1
    at: float
    request: str | None
    round: int
    cause: str | None
    record: R
    hash: bytes

    @property
    def id(self) -> str:
        return f"{self.topic}:{self.offset}"


class Stage(IntEnum):
    """Only the first two take up one of the places for open rounds."""

    OPEN = 0
    PAUSED = 1
    ACTING = 2  # its plan is being carried out
    WAITING = 3  # for the operator. Nobody holds it, and its lease's end is its next expiry


class Ticket(Struct, frozen=True, gc=False):
    """An unfinished request's place in the queue, and the lease on it. It hides no row."""

    request: str
    holder: str | None
    fence: int
    expires: float
    expired: bool  # by the store's clock
    stage: Stage


class Transaction(Protocol):
    """Writes that land together or not at all. Run no user code inside one."""

    def append(self, entry: Entry) -> Row[Any]: ...

    def advance(self, observer: str, topic: str, old: int, new: int) -> None:
        """Move a cursor, or raise Conflict if it is not at `old`."""

    def enqueue(self, request: str, job: str, batch: bool) -> None: ...

    def claim(self, seen: Ticket, holder: str, seconds: float) -> int | None:
        """Take the lease and return its fencing number, unless it changed since it was seen."""

    def renew(self, request: str, fence: int, seconds: float, stage: Stage | None = None) -> bool:
        """Extend the lease. False means that it is lost: write nothing for the request."""

    def shelve(self, request: str, seconds: float | None) -> None:
        """Give up the lease, and let nobody take it for so long, or until `wake`."""

    def wake(self, request: str) -> bool:
        """Make a shelved request free to be claimed. False if the request has finished."""

    def finish(self, request: str) -> bool:
        """Take the request off the queue, fencing out its holder. False if it was off already."""

    def prune(self, request: str) -> None:
        """Remove the bodies that are not KEPT. Append its `pruned` row too."""

    def load(self, table: Table) -> None:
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

    def heads(self) -> dict[str, int]:
        """Each topic's last offset."""

    def cursors(self, observer: str) -> dict[str, int]: ...

    def read(
        self, topic: str, after: int = 0, limit: int = PAGE, kinds: Kinds = None
    ) -> list[Row[Any]]: ...

    def tail(
        self, topic: str, limit: int, before: int | None = None, kinds: Kinds = None
    ) -> list[Row[Any]]:
        """The newest rows, newest first."""

    def about(self, requests: Collection[str], kinds: Kinds = None) -> list[Row[Any]]:
        """The rows of these requests, each topic's in order."""

    def requests(self, prefix: str, limit: int) -> list[str]: ...

    def queue(self, job: str, batch: bool, limit: int) -> list[Ticket]:
        """A job's oldest requests that are open, paused or yet to be opened."""

    def aside(self, job: str) -> list[Ticket]:
        """A job's requests that are acting, and those whose wait is over."""

    def under_way(self) -> list[str]:
        """The unfinished requests that have ever been claimed, oldest first."""

    def queued(self, requests: Collection[str]) -> dict[str, Stage]:
        """Those of the requests that are unfinished."""

    def holds_over(self, most: int) -> bool:
        """Whether there are more unfinished requests than that."""

    def prunable(self, before: float, after: str, limit: int) -> list[str]:
        """Finished requests with bodies to remove and no later row, alphabetically from `after`."""

    def size(self) -> int:
        """Its bytes on disk."""

    def compact(self) -> None:
        """Give unused space back to the disk. Writers wait meanwhile."""

    def dump(self) -> Iterator[Table]:
        """Everything as it was at one moment, while writers go on."""

    def requests_after(self, request: str, limit: int) -> list[str]:
        """The ids of all requests that have a row, in their alphabetical order."""

    def topics_with_rows(self) -> list[str]:
        """Whether or not `heads` knows them."""

    def hash_at(self, topic: str, offset: int) -> bytes | None: ...

    def unfinished(self, job: str) -> int:
        """How many of a job's requests, a batch's rows aside, are in the queue."""

    def count(self, request: str, kind: type[Record]) -> int: ...

    def verify(self, topic: str) -> int | None:
        """The first offset at which the topic's hash chain is broken, if any."""

    def close(self) -> None: ...


def reached(page: Sequence[Row[Any]], head: int) -> int:
    """Where a reader stands after a page of some kinds: a short one has passed all to `head`."""
    return max(page[-1].offset if page else 0, head * (len(page) < PAGE))


def scan(log: Log, topic: str, after: int = 0, kinds: Kinds = None) -> Iterator[Row[Any]]:
    """All of a topic's rows, a page at a time, so that no read stays open."""
    while page := log.read(topic, after, kinds=kinds):
        yield from page
        after = page[-1].offset


@functools.lru_cache(4096)
def follows(patterns: tuple[str, ...], topic: str) -> bool:
    """A pattern is a topic, or a prefix that ends in a dot, or empty for every topic."""
    return any(topic == p or (p[-1:] in (".", "") and topic.startswith(p)) for p in patterns)
