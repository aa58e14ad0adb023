"""Slow or untrusted work, on threads that can be left behind if it never returns."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from multidraft.base.errors import StorageError
from multidraft.base.threads import run_aside

T = TypeVar("T")
Task = Callable[[threading.Event], T]  # the event is set once its result is no longer wanted


class Job(Generic[T]):
    def __init__(self, task: Task[T]) -> None:
        self.halt = threading.Event()
        self.done = threading.Event()
        self.error: BaseException | None = None
        self.abandoned_at: float | None = None
        self._task = task
        self._value: T | None = None

    def run(self) -> None:
        try:
            self._value = self._task(self.halt)
        except BaseException as error:
            self.error = error
        self.done.set()

    def value(self) -> T | None:
        """What the task returned, or None if it raised. The log's failures are not the task's."""
        if isinstance(self.error, StorageError):
            raise self.error
        return self._value

    def abandon(self) -> None:
        """Ask the task to end. Nobody waits for it from now on."""
        self.halt.set()
        self.abandoned_at = self.abandoned_at or time.monotonic()


class Jobs:
    """A process's unfinished jobs. `wake_runner` ends the runner's wait."""

    def __init__(self, wake_runner: Callable[[], None]) -> None:
        self._wake_runner = wake_runner
        self._unfinished: set[Job[Any]] = set()
        self._mutex = threading.Lock()  # a job may start jobs

    def start(self, task: Task[T], on_done: Callable[[], None] | None = None) -> Job[T]:
        """Begin a task on a thread of its own. The runner is woken when it ends."""
        job = self._register(task)

        def run() -> None:
            self._run(job)
            if on_done:
                on_done()
            self._wake_runner()

        run_aside(run)
        return job

    def start_in_turn(self, tasks: Iterable[Task[T]], seconds: float) -> list[Job[T]]:
        """Do tasks one after another on one thread, for about so many seconds.

        Returns the jobs that were begun, the first task's in any case. All but the last are done.
        The caller is to watch that one: it wakes the runner only if it has been abandoned.
        """
        waiting = iter(tasks)
        begun = [self._register(next(waiting))]
        has_ended = threading.Event()
        admission = threading.Lock()  # no task begins once `has_ended` is set

        def begin_next() -> Job[T] | None:
            with admission:
                task = None if has_ended.is_set() else next(waiting, None)
                if task is None:
                    return None
                begun.append(self._register(task))
                return begun[-1]

        def run_all(job: Job[T] | None) -> None:
            while job:
                self._run(job)
                if job.abandoned_at:
                    self._wake_runner()
                job = begin_next()
            has_ended.set()

        first = begun[0]
        run_aside(lambda: run_all(first))
        has_ended.wait(seconds)
        with admission:
            has_ended.set()
        return begun

    def abandon_all(self, patience: float = 0.0) -> None:
        """Ask every job to end, and give them so many seconds in all to do so."""
        give_up = time.monotonic() + patience
        for job in self._listed():
            job.abandon()
        for job in self._listed():
            job.done.wait(max(0.0, give_up - time.monotonic()))

    def seconds_stuck(self) -> list[float]:
        """How long each job that was asked to end has gone on regardless."""
        now = time.monotonic()
        return [now - job.abandoned_at for job in self._listed() if job.abandoned_at]

    def _register(self, task: Task[T]) -> Job[T]:
        job = Job(task)
        with self._mutex:
            self._unfinished.add(job)
        return job

    def _run(self, job: Job[Any]) -> None:
        job.run()
        with self._mutex:
            self._unfinished.discard(job)

    def _listed(self) -> list[Job[Any]]:
        with self._mutex:
            return list(self._unfinished)
