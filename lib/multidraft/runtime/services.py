"""What a process gives its component."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from multidraft.base.home import Home
from multidraft.base.threads import run_aside
from multidraft.log import Log
from multidraft.model.client import ModelClient
from multidraft.runtime.crashes import CrashCounter
from multidraft.runtime.jobs import Job, T
from multidraft.runtime.peers import Peers
from multidraft.topology import Topology

if TYPE_CHECKING:
    from multidraft.tools.executor import ToolExecutor


@dataclass
class ProcessServices:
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
        self.crashes = CrashCounter(self.home, self.name)
        self.peers = Peers(self.home)
        self.model_client = ModelClient(self.name, self.home, self.log, self.topology)
        self._jobs: set[Job[Any]] = set()
        self._mutex = threading.Lock()  # a job may start jobs

    @cached_property
    def tools(self) -> "ToolExecutor":
        from multidraft.tools.executor import ToolExecutor

        return ToolExecutor(
            self.name, self.home, self.log, self.topology, self.model_client.activity
        )

    def is_alive(self, instance: str) -> bool:
        return self.peers.alive(instance)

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
