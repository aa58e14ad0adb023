"""Waiting for what comes of requests, in a topology that is running."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from multidraft.app.bounding.carrying import with_verdict
from multidraft.app.learner_watch import LearnerWatch
from multidraft.app.request_store import RequestStore
from multidraft.app.submitter import require_job
from multidraft.base.errors import Error
from multidraft.formats import records as r
from multidraft.learning.versions import TOPIC_PREFIX
from multidraft.log.base import Kinds, Stage
from multidraft.story.story import Story, stories
from multidraft.topology import Topology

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
