"""A client's time with a running topology: submitting to it, and waiting for what comes of that."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Self

from multidraft.app.bounding.carrying import with_verdict
from multidraft.app.bounding.settling import settle
from multidraft.app.learner_watch import LearnerStuck, LearnerWatch
from multidraft.app.request_store import RequestStore
from multidraft.app.submitter import Submitter, require_job
from multidraft.base.errors import Error
from multidraft.base.home import Home, StrPath
from multidraft.formats import records as r
from multidraft.learning.versions import TOPIC_PREFIX
from multidraft.log.base import Kinds, Stage
from multidraft.runtime.attachment import Attachment
from multidraft.story.story import Story, stories
from multidraft.topology import Topology

logger = logging.getLogger(__name__)

ABSENCE_CHECK_INTERVAL = 0.5
ABSENCE_PATIENCE = 3.0  # long enough for a process that has died to be restarted

# The rows with which a request comes to rest: it has ended, or only the operator can move it.
RESTS = (r.Replied, r.Cancelled, r.Waiting)
DECISION_TOPICS = (r.INPUT, "action.")
ALL_TOPICS = (*DECISION_TOPICS, "percept.", "candidate.")


class RunningJob:
    """A topology that something else keeps running. `absence` says why it does not, if so."""

    def __init__(
        self, store: RequestStore, topology: Topology, absence: Callable[[], str | None]
    ) -> None:
        self.store = store
        self.topology = topology
        self._absence = absence

    def progress(
        self, topics: Sequence[str], timeout: float | None = None, kinds: Kinds = None
    ) -> Iterator[None]:
        """As `RequestStore.changes`, but raises once nothing runs that could decide a request."""
        present_at = time.monotonic()
        for _ in self.store.changes(topics, timeout, kinds):
            yield
            if time.monotonic() - present_at < ABSENCE_CHECK_INTERVAL:
                continue
            absence = self._absence()
            if absence is None:
                present_at = time.monotonic()
            elif time.monotonic() - present_at > ABSENCE_PATIENCE:
                raise Error(
                    f"{absence}. What was submitted is kept; "
                    "`multidraft spawn --detach` resumes it."
                )

    def wait(
        self,
        request: str,
        timeout: float | None = None,
        on_change: Callable[[Story], None] | None = None,
        for_operator: bool = False,
    ) -> Story:
        """Return the request's story once it has finished, or only the operator can move it.

        With `for_operator` it waits through questions too. `on_change` is given the story at
        once, and then whenever it may have grown. After `timeout` it raises TimeoutError.
        """
        if on_change:
            changes = self.progress(ALL_TOPICS, timeout)
        else:
            changes = self.progress(DECISION_TOPICS, timeout, RESTS)
        story = None
        for _ in changes:
            # Any request's end wakes this, and the queue is cheaper to ask than a story to read.
            if story and not on_change and self._is_under_way(request):
                continue
            story = stories(self.store.log, [request])[request]
            if not story.finished:
                require_job(story, self.topology)
            if on_change:
                on_change(story)
            if story.finished or (story.waiting and not for_operator):
                return with_verdict(self.store, self.topology, story)
        raise TimeoutError(f"request {request} is not finished after {timeout:g} s. It goes on.")

    def wait_until_learned(self) -> None:
        """Return once every label so far is learned. Raises LearnerStuck if none will be."""
        if not self.topology.learner:
            return
        with closing(LearnerWatch(self.store, self.topology)) as watch:
            for _ in self.store.changes([TOPIC_PREFIX]):
                if watch.is_learned():
                    return
                watch.require_progress()

    def _is_under_way(self, request: str) -> bool:
        stage = self.store.log.queued([request]).get(request)
        return stage is not None and stage != Stage.WAITING


class Session(RunningJob):
    """Joins the topology that runs in a home, and starts it if none does."""

    def __init__(
        self, home: Home, file: StrPath | None, model: str | None, user: str | None = None
    ) -> None:
        with ExitStack() as on_failure:
            self.attachment = Attachment(home, file, model)
            on_failure.callback(self.attachment.close)
            store = RequestStore(home, user)
            on_failure.callback(store.close)
            super().__init__(store, self.attachment.topology, self.attachment.absence)
            if self.attachment.has_started:  # else it might stop again before it had learned
                self._learn_if_possible()
            if self.topology.accept.max_error is not None:  # it may be new, or tighter
                settle(self.store, self.topology.name, self.topology.accept)
            on_failure.pop_all()
        self.submitter = Submitter(self.store, self.topology)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()
        self.attachment.close()

    def _learn_if_possible(self) -> None:
        try:
            self.wait_until_learned()
        except LearnerStuck as error:
            logger.warning("%s", error)
