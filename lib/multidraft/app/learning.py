"""Waiting for a job to learn, and putting what it has learned to use on the rows that wait."""

from collections.abc import Collection, Sequence

from multidraft.app.forecasting import Forecaster, Outlook
from multidraft.app.redrafting import Redrafter
from multidraft.app.session import DECISION_TOPICS, RESTS, Session
from multidraft.log import Stage


def catch_up(session: Session) -> None:
    """Return once every label so far is learned. A job with no Learner has nothing to wait for."""
    session.wait_until_learned()


def outlooks(session: Session, requests: Sequence[str]) -> dict[str, Outlook]:
    """What the newest version would make of these requests' rows. It costs no row in the log."""
    return Forecaster(session.store, session.topology).outlooks(requests)


def redraft(session: Session, requests: Sequence[str]) -> None:
    """Draft again those of these requests' rows that still wait, and wait for their answers."""
    _wait_for(session, Redrafter(session.store, session.topology).submit(requests))


def refresh(session: Session) -> None:
    """Catch up, and draft again the waiting rows that would gain by it."""
    if session.topology.learner:
        catch_up(session)
        _wait_for(session, Redrafter(session.store, session.topology).submit_those_due())


def _wait_for(session: Session, requests: Collection[str]) -> None:
    """They are worked on in order, so it is enough to watch the last that is unfinished."""
    pending = list(requests)
    for _ in session.progress(DECISION_TOPICS, kinds=RESTS):
        while pending and not _is_under_way(session, pending[-1]):
            pending.pop()
        if not pending:
            return


def _is_under_way(session: Session, request: str) -> bool:
    return session.store.log.queued([request]).get(request) not in (None, Stage.WAITING)
