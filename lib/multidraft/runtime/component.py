"""What a component is, and what its process gives it. A test can supply both without a process."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from multidraft.log import Entry, Row, Transaction

Write = Callable[[Transaction], object]


class Component(Protocol):
    """Turns new rows and timers into new rows. It may be dropped and made anew at any time.

    It may also have `kinds`, the only kinds of row that it is handed; `urgent`, the kinds that are
    worth a wake-up; `prepare`, which sees each turn's rows before they are handled; and
    `is_settled`, which says that what `tick` has just written calls for no further tick.
    """

    @property
    def topics(self) -> Sequence[str]:
        """What it observes: topics, or prefixes that end in a dot."""

    @property
    def busy(self) -> bool:
        """Whether it has work under way, and so wants `tick` several times a second."""

    def handle(self, row: Row[Any]) -> Iterable[Entry]:
        """The rows that follow from `row`. They commit together with the cursor."""

    def tick(self, now: float) -> Sequence[Write]:
        """Called after each page of rows, and on a timer. `now` is monotonic."""


class Stopping(BaseException):
    """Raised by a component to leave a row unhandled, because its process is to stop."""
