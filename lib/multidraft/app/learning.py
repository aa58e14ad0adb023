"""Putting what a job has learned to use on the rows that wait."""

from collections.abc import Collection, Sequence

from multidraft.app.redrafting import Redrafter
from multidraft.app.running_job import DECISION_TOPICS, RESTS, RunningJob
from multidraft.log import Stage


def redraft(session: RunningJob, requests: Sequence[str], ahead: bool = False) -> None:
    """Draft again those of these requests' rows that still wait, and wait for their answers.

    With `ahead`, they come before the rows that a batch has queued.
    """
    _wait_for(session, Redrafter(session.store, session.topology).submit(requests, ahead))


def refresh(session: RunningJob) -> None:
    """Wait until every label is learned, and draft again the waiting rows that would gain by it."""
    if session.topology.learner:
        session.wait_until_learned()
        _wait_for(session, Redrafter(session.store, session.topology).submit_those_due())


def _wait_for(session: RunningJob, requests: Collection[str]) -> None:
    """They are worked on in order, so it is enough to watch the last that is unfinished."""
    pending = list(requests)
    for _ in session.progress(DECISION_TOPICS, kinds=RESTS):
        while pending and not _is_under_way(session, pending[-1]):
            pending.pop()
        if not pending:
            return


def _is_under_way(session: RunningJob, request: str) -> bool:
    return session.store.log.queued([request]).get(request) not in (None, Stage.WAITING)
