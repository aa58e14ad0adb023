"""The review queue: the rows that a person should look at."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from multidraft.app.request_store import RequestStore
from multidraft.app.rows.index import ACCEPTED_UNDER_DEMANDS, RowIndex
from multidraft.app.rows.row import NO_DEMANDS, Demands, JobRow
from multidraft.base.errors import InputError
from multidraft.formats import records as r

SPOT_CHECKS = 0.1


@dataclass(frozen=True)
class ReviewItem:
    row_id: int  # in the row index
    row: JobRow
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
    demands = Demands(require, min_confidence)
    index = store.rows()
    row_ids = rows_to_review(index, job, spot_checks, demands)
    return ReviewQueue(len(row_ids), list(review_items(index, row_ids[:limit], demands)))


def rows_to_review(
    index: RowIndex, job: str | None, spot_checks: float, demands: Demands
) -> list[int]:
    """The queue as ids for `RowIndex.with_ids`, so that its texts need not all be held at once.

    Spot checks are drawn by hash, and those that have been made count, so a second review ends.
    """
    if not 0 <= spot_checks <= 1:
        raise InputError(f"the share of spot checks is {spot_checks}. Give one from 0 to 1.")
    accepted = "rows.accepted" if demands == NO_DEMANDS else ACCEPTED_UNDER_DEMANDS
    candidates = "FROM rows WHERE reviewable AND (?3 IS NULL OR job = ?3)"
    parameters = (demands.require, demands.min_confidence, job)
    with index.tables.reading():
        counting = f"SELECT count(*) {candidates} AND {accepted} = 1"
        ((accepted_count,),) = index.tables.select(counting, *parameters)
        drawn_count = math.ceil(round(spot_checks * accepted_count, 9))  # 0.1 * 30 is over 3
        doubtful = f"SELECT id {candidates} AND {accepted} = 0"
        drawn = f"SELECT id {candidates} AND {accepted} = 1 ORDER BY lot LIMIT ?4"
        queue = f"""SELECT id FROM rows
            WHERE (id IN ({doubtful}) OR id IN ({drawn})) AND feedback IS NULL ORDER BY position"""
        return [row_id for (row_id,) in index.tables.select(queue, *parameters, drawn_count)]


def review_items(index: RowIndex, row_ids: list[int], demands: Demands) -> Iterator[ReviewItem]:
    """Each row as it is when its turn comes, with the reason that it is in the queue."""
    for row_id in row_ids:
        for row in index.with_ids([row_id], demands):
            why = "spot check" if row.status == "accepted" else row.outcome or row.state
            yield ReviewItem(row_id, row, row.request or "", why)
