"""Waiting for many requests at once, on one thread that follows the log."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import NamedTuple

from multidraft.app.running_job import DECISION_TOPICS, RESTS, RunningJob
from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.log import Stage, scan
from multidraft.log.base import follows


class _Waiter(NamedTuple):
    future: Future[str]
    for_operator: bool


class Resting:
    """Safe to share between threads. Its own thread runs only while something is awaited."""

    def __init__(self, job: RunningJob) -> None:
        self._job = job
        self._log = job.store.log
        self._lock = threading.RLock()
        self._waiters: dict[str, list[_Waiter]] = defaultdict(list)
        self._thread: threading.Thread | None = None

    def of(self, request: str, for_operator: bool = False) -> Future[str]:
        """Gives the request's id once it has finished, or only the operator can move it."""
        waiter = _Waiter(Future(), for_operator)
        with self._lock:
            self._waiters[request].append(waiter)
            if self._thread is None:
                heads = self._log.heads()
                self._thread = threading.Thread(target=self._follow, args=(heads,), daemon=True)
                self._thread.start()
        waiter.future.add_done_callback(lambda _: self._drop(request, waiter))
        stage = self._log.queued([request]).get(request)
        if stage in (None, Stage.WAITING):
            self._tell(request, has_finished=stage is None)
        return waiter.future

    def close(self) -> None:
        thread = self._thread
        self._fail(InputError("this Mind was closed. Get another from multidraft.open."))
        if thread:
            thread.join()

    def _follow(self, positions: dict[str, int]) -> None:
        try:
            for _ in self._job.progress(DECISION_TOPICS, kinds=RESTS):
                self._take_in(positions)
                with self._lock:
                    if not self._waiters:
                        self._thread = None
                        return
        except Exception as error:
            with self._lock:
                self._fail(error)
                self._thread = None

    def _take_in(self, positions: dict[str, int]) -> None:
        for topic, head in self._log.heads().items():
            if follows(DECISION_TOPICS, topic) and head > positions.get(topic, 0):
                for row in scan(self._log, topic, positions.get(topic, 0), RESTS):
                    self._tell(row.request or "", not isinstance(row.record, r.Waiting))
                positions[topic] = head

    def _tell(self, request: str, has_finished: bool) -> None:
        for waiter in self._waiting_for([request]):
            if has_finished or not waiter.for_operator:
                with suppress(InvalidStateError):  # it was cancelled, or told by another thread
                    waiter.future.set_result(request)

    def _fail(self, error: Exception) -> None:
        with self._lock:
            for waiter in self._waiting_for(self._waiters):
                with suppress(InvalidStateError):
                    waiter.future.set_exception(error)

    def _waiting_for(self, requests: Iterable[str]) -> list[_Waiter]:
        with self._lock:
            return [waiter for request in requests for waiter in self._waiters.get(request, ())]

    def _drop(self, request: str, waiter: _Waiter) -> None:
        with self._lock:
            self._waiters[request].remove(waiter)
            if not self._waiters[request]:
                del self._waiters[request]
