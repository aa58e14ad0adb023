"""Work that a server hands to another process, so that it neither slows nor kills the server."""

import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Generic, NamedTuple, ParamSpec, TypeVar

from multidraft.base.errors import Error, describe
from multidraft.formats import records as r
from multidraft.log import Log
from multidraft.log.base import follows

P = ParamSpec("P")
T = TypeVar("T")

_DECISIVE_TOPICS = (r.INPUT, "action.", "learner.")
PATIENCE = 0.3  # for a figure that is being worked out, before its last value is given


class WorkerProcess:
    """One process, which does one thing at a time. It is started when it is needed."""

    def __init__(self, niceness: int = 0) -> None:
        self._niceness = niceness
        self._pool: ProcessPoolExecutor | None = None
        self._pid: Future[int] | None = None
        self._lock = threading.Lock()

    def submit(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Whatever goes wrong, the future's exception is an Error."""
        with self._lock:
            try:
                running = self._started().submit(work, *args, **kwargs)
            except BrokenProcessPool:
                self._pool = None
                running = self._started().submit(work, *args, **kwargs)
        outcome: Future[T] = Future()
        running.add_done_callback(lambda done: _pass_on(done, outcome))
        return outcome

    def abandon(self) -> None:
        """Give up the work that is under way."""
        with self._lock:
            if self._pool and self._pid and self._pid.done() and not self._pid.exception():
                for child in multiprocessing.active_children():
                    if child.pid == self._pid.result():
                        child.kill()
            self._pool = None

    def _started(self) -> ProcessPoolExecutor:
        if self._pool is None:
            context = multiprocessing.get_context("spawn")  # a fork would copy the log's locks
            self._pool = ProcessPoolExecutor(1, context, _begin, (self._niceness,))
            self._pid = self._pool.submit(os.getpid)
        return self._pool


def _begin(niceness: int) -> None:
    os.nice(niceness)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _pass_on(done: Future[T], outcome: Future[T]) -> None:
    error = done.exception()
    if error is None:
        outcome.set_result(done.result())
    elif isinstance(error, BrokenProcessPool):
        outcome.set_exception(Error("the process that worked on it died. Try again."))
    else:
        outcome.set_exception(error if isinstance(error, Error) else Error(describe(error)))


def news_in(log: Log) -> dict[str, int]:
    """Changes with each row that can change an answer, a verdict or a figure."""
    return {topic: head for topic, head in log.heads().items() if follows(_DECISIVE_TOPICS, topic)}


class Latest(NamedTuple, Generic[T]):
    value: T | None
    is_current: bool
    problem: str | None


class Figure(Generic[T]):
    """A value that takes long to work out, and is worked out again when the log has grown."""

    def __init__(self, log: Log, start: Callable[[], Future[T]]) -> None:
        self._log = log
        self._start = start
        self._lock = threading.Lock()
        self._value: T | None = None
        self._problem: str | None = None
        self._working: Future[T] | None = None
        self._news: object = None
        self._rest_until = 0.0

    def refresh(self) -> None:
        """It rests for as long as it worked, so that an open page cannot take a whole core."""
        news = news_in(self._log)
        with self._lock:
            self._take_in()
            if self._working or news == self._news or time.monotonic() < self._rest_until:
                return
            started = time.monotonic()
            self._news = news
            self._working = self._start()
            self._working.add_done_callback(lambda _: self._rest_after(started))

    def latest(self, patience: float = PATIENCE) -> Latest[T]:
        self.refresh()
        if working := self._working:
            wait([working], patience)
        with self._lock:
            self._take_in()
            is_current = self._working is None and self._news == news_in(self._log)
            return Latest(self._value, is_current, self._problem)

    def _rest_after(self, started: float) -> None:
        now = time.monotonic()
        self._rest_until = now + (now - started)

    def _take_in(self) -> None:
        if self._working is None or not self._working.done():
            return
        try:
            self._value = self._working.result()
            self._problem = None
        except Error as error:
            self._problem = describe(error)
        self._working = None
