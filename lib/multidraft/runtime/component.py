"""What a component is, and what its process gives it. A test can supply both without a process."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from multidraft.errors import StorageError
from multidraft.home import Home
from multidraft.log import Entry, Log, Row, Transaction
from multidraft.model.door import Door
from multidraft.runtime.blame import Blame
from multidraft.runtime.peers import Peers
from multidraft.threads import run_aside
from multidraft.topology import Topology

if TYPE_CHECKING:
    from multidraft.tools.door import ToolDoor

T = TypeVar("T")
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


class Job(Generic[T]):
    """Slow or untrusted code, on a thread that can be left behind if it never returns."""

    def __init__(
        self, work: Callable[[threading.Event], T], on_done: Callable[["Job[T]"], None]
    ) -> None:
        self.halt = threading.Event()
        self.done = threading.Event()
        self._value: T
        self.error: BaseException | None = None
        self.left_at: float | None = None
        self._work, self._on_done = work, on_done

    def run(self) -> None:
        try:
            self._value = self._work(self.halt)
        except BaseException as error:
            self.error = error
        self.done.set()
        self._on_done(self)

    def value(self) -> T | None:
        """What the work returned, or None if it raised. The log's failures are not the work's."""
        if isinstance(self.error, StorageError):
            raise self.error
        return None if self.error else self._value


@dataclass
class Station:
    """One instance's place in a home."""

    name: str
    home: Home
    log: Log
    topology: Topology
    supervised: bool = False
    from_start: bool = False  # also work on rounds that do not ask this instance
    stopping: threading.Event = field(default_factory=threading.Event)
    nudge: Callable[[], None] = lambda: None  # ends the runner's wait
    flush: Callable[[], None] = lambda: None  # commits what is complete, ahead of slow work
    counters: Counter[str] = field(default_factory=Counter)
    last: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    flags: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.blame = Blame(self.home, self.name)
        self.peers = Peers(self.home)
        self.door = Door(self.name, self.home, self.log, self.topology)
        self._jobs: set[Job[Any]] = set()
        self._mutex = threading.Lock()  # a job may start jobs

    @cached_property
    def tools(self) -> "ToolDoor":
        from multidraft.tools.door import ToolDoor

        return ToolDoor(self.name, self.home, self.log, self.topology, self.door.activity)

    def tool_calls(self) -> dict[str, int]:
        return {"tool_calls": self.tools.calls} if "tools" in vars(self) else {}

    def _unfinished(self) -> list[Job[Any]]:
        with self._mutex:
            return list(self._jobs)

    def start(
        self, work: Callable[[threading.Event], T], on_done: Callable[[], None] = lambda: None
    ) -> Job[T]:
        def done(job: Job[T]) -> None:
            self._forget(job)
            on_done()
            self.nudge()

        with self._mutex:
            self._jobs.add(job := Job(work, done))
        run_aside(job.run)
        return job

    def start_several(
        self, works: Iterable[Callable[[threading.Event], T]], seconds: float
    ) -> list[Job[T]]:
        """Do these in turn on one thread, since a hand-over costs more than quick work does.

        Returns those that were begun within `seconds`, and the first in any case. The caller is
        to watch them: only one that it has left wakes the runner.
        """
        jobs = [Job(work, self._forget) for work in works]
        with self._mutex:
            self._jobs.update(jobs)
        later = deque(jobs[1:])

        def run_all(job: Job[T]) -> None:
            with suppress(IndexError):
                while True:
                    job.run()
                    job = later.popleft()

        run_aside(partial(run_all, jobs[0]))
        jobs[-1].done.wait(seconds)
        with suppress(IndexError):
            while True:
                self._forget(later.pop())
                jobs.pop()
        return jobs

    def _forget(self, job: Job[Any]) -> None:
        with self._mutex:
            self._jobs.discard(job)
        if job.left_at:
            self.nudge()

    def leave(self, job: Job[Any]) -> None:
        """Ask a job to end, and stop waiting for it."""
        job.halt.set()
        job.left_at = job.left_at or time.monotonic()

    def leave_all(self, patience: float = 0.0) -> None:
        give_up = time.monotonic() + patience
        for job in self._unfinished():
            self.leave(job)
        for job in self._unfinished():
            job.done.wait(max(0.0, give_up - time.monotonic()))

    def stuck_for(self) -> list[float]:
        """How long each job that was asked to end has gone on regardless."""
        return [time.monotonic() - job.left_at for job in self._unfinished() if job.left_at]
