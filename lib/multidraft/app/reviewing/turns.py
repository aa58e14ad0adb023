"""A turn: the rows that people are asked about before the job learns again.

These functions open the home themselves, so that they can run in another process.
"""

import time
from collections.abc import Set
from functools import partial
from typing import NamedTuple

from multidraft.app.bounding.settling import settle
from multidraft.app.request_store import RequestStore
from multidraft.app.rows.review import SPOT_CHECKS, rows_to_review
from multidraft.app.rows.row import NO_DEMANDS, UNSEEN
from multidraft.app.running_job import RunningJob
from multidraft.base.errors import Error, describe
from multidraft.base.home import Home
from multidraft.runtime.absence import why_nothing_decides
from multidraft.runtime.peers import Peers
from multidraft.topology import Topology

FEWEST_IN_A_TURN = 5
MOST_IN_A_TURN = 25
STANDING_TURN = 200  # where no label changes what else is asked


class Turn(NamedTuple):
    rows: dict[int, str] = {}  # by their ids in the row index, each with its status
    examples: int = 0
    seconds: float = 0.0  # that it took to choose them
    warning: str | None = None
    failed: bool = False


def size_of_a_turn(examples: int) -> int:
    """A label teaches more, the fewer there are."""
    return max(FEWEST_IN_A_TURN, min(MOST_IN_A_TURN, examples // 5))


def settle_job(home: Home, topology: Topology) -> None:
    with RequestStore(home) as store:
        settle(store, topology.name, topology.accept)


def choose_turn(
    home: Home, topology: Topology, count: int, in_hand: Set[int], is_early: bool
) -> Turn:
    """Rows other than those `in_hand`. For `is_early`, see `Review.next`."""
    with RequestStore(home) as store:
        if not topology.learner and topology.accept.max_error is None:
            return Turn(_standing(store, topology, STANDING_TURN, in_hand, SPOT_CHECKS))
        try:
            return _planned(store, topology, count, in_hand, is_early)
        except Error as error:  # people can go on, though the job cannot
            rows = _standing(store, topology, count, in_hand, spot_checks=0)
            return Turn(rows, warning=describe(error), failed=True)


def _planned(
    store: RequestStore, topology: Topology, count: int, in_hand: Set[int], is_early: bool
) -> Turn:
    from multidraft.app.reviewing.review import Review  # with all that the learned voices need

    started = time.monotonic()
    job = RunningJob(store, topology, partial(why_nothing_decides, Peers(store.home), topology))
    review = Review(job)
    items = review.next(count, in_hand, is_early=True)
    if not items and not is_early:
        items = review.next(count, in_hand)
    rows: dict[int, str] = {item.row_id: item.row.status for item in items}
    return Turn(rows, review.examples, time.monotonic() - started - review.seconds_waited)


def _standing(
    store: RequestStore, topology: Topology, count: int, in_hand: Set[int], spot_checks: float
) -> dict[int, str]:
    index = store.rows()
    queue = rows_to_review(index, topology.name, spot_checks, NO_DEMANDS)
    row_ids = [row_id for row_id in queue if row_id not in in_hand][:count]
    statuses = index.statuses(row_ids)
    return {row_id: statuses[row_id] for row_id in row_ids if statuses.get(row_id) in UNSEEN}
