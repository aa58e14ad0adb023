"""The review queue: the rows that a person should look at."""

from dataclasses import dataclass

from multidraft.app.intake.answers import Answers, Standing, to_review
from multidraft.app.request_store import RequestStore
from multidraft.formats import records as r

SPOT_CHECKS = 0.1


@dataclass(frozen=True)
class ReviewItem:
    row: Standing
    request: str
    why: str


@dataclass(frozen=True)
class ReviewQueue:
    count: int  # of the whole queue, whatever the limit
    items: list[ReviewItem]


def review_queue(
    store: RequestStore,
    job: str | None,
    *,
    spot_checks: float = SPOT_CHECKS,
    require: r.Outcome | None = None,
    min_confidence: float | None = None,
    limit: int | None = None,
) -> ReviewQueue:
    """The doubtful rows, and a share of the accepted ones, in their own order."""
    answers = Answers(store, require, min_confidence).current(job, pruned=False)
    items = [
        ReviewItem(row, row.request or "", _why(row)) for row in to_review(answers, spot_checks)
    ]
    return ReviewQueue(len(items), items[:limit])


def _why(row: Standing) -> str:
    if row.status == "accepted":
        return "spot check"
    return row.outcome or row.state
