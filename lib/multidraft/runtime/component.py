"""What a component is: it turns new rows and timers into new rows (rule 17)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from multidraft.log import Entry, Row, Transaction
from multidraft.log.base import Kinds

Write = Callable[[Transaction], object]


@dataclass(frozen=True)
class Subscription:
    """The rows that a component is handed."""

    topics: tuple[str, ...]  # whole names, or prefixes that end in a dot
    kinds: Kinds = None  # None is every kind


@dataclass(frozen=True)
class Checkpoint:
    """Asks the runner to commit what has been yielded so far, ahead of slow work or a stop."""

    rows_handled: int  # how many of the turn's rows need nothing more


class Stopping(BaseException):
    """Raised by a component whose process is to stop. All since its last Checkpoint is dropped."""


class Component(Protocol):
    """It may be dropped and made anew at any time, so all that it knows must be in the log."""

    @property
    def subscription(self) -> Subscription: ...

    @property
    def busy(self) -> bool:
        """Whether it has work under way, and so wants `tick` several times a second."""

    def handle(self, rows: Sequence[Row[Any]]) -> Iterable[Entry | Checkpoint]:
        """The entries that follow from a turn's new rows. They commit with the cursors."""

    def tick(self, now: float) -> Sequence[Write]:
        """Called at the end of each turn, whether or not rows came. `now` is monotonic."""


def appending(entries: Sequence[Entry]) -> list[Write]:
    """For a `tick` that only appends."""

    def append_all(transaction: Transaction) -> None:
        for entry in entries:
            transaction.append(entry)

    return [append_all] if entries else []
