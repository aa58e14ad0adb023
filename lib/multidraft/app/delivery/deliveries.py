"""Which settlements are to be delivered now, and how those stand that have been begun.

A row's settlements are delivered one at a time, and only the latest is ever begun.
"""

import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from msgspec import Struct

from multidraft.app.delivery.plans import NOTHING_TO_DO, Delivered, delivery_plan
from multidraft.app.delivery.settlements import settlement_at
from multidraft.app.request_store import RequestStore
from multidraft.base.values import digest
from multidraft.formats import records as r
from multidraft.formats.plan import references
from multidraft.story.story import WITHOUT_CALLS, Story, stories
from multidraft.topology import Topology
from multidraft.topology.delivery import ROW

MOST_OPEN = 64  # under way or to be tried again, so that a receiver that is down is not flooded
FIRST_DELAY = 2.0
DELAY_GROWTH = 4
LONGEST_DELAY = 3600.0

_IN_STAGE = "SELECT position, delivery, is_latest FROM settlements WHERE job = ? AND stage = ?"
_DUE = """
    SELECT position FROM settlements due WHERE job = ? AND stage = 'due' AND is_latest = 1
        AND NOT EXISTS (
            SELECT 1 FROM settlements INDEXED BY settlements_by_row
            WHERE row = due.row AND stage = 'under way'
        )
    ORDER BY position LIMIT ?
"""
_OF_THE_SAME_ROW = """
    SELECT requests.id FROM settlements JOIN requests ON delivers = settlements.position
    WHERE settlements.row = (SELECT row FROM settlements WHERE position = ?)
    ORDER BY requests.position DESC
"""


class Failure(Struct, frozen=True):
    position: int  # of its settlement
    id: str
    request: str
    error: str
    retry_at: float | None  # None if only a person can have it tried again


class Standing(NamedTuple):
    """A job's deliveries at one moment."""

    ready: list[int]  # the positions of the settlements to deliver now
    overtaken: list[str]  # requests that wait to deliver an answer which no longer holds
    running: int
    waiting: int  # for the operator
    failures: list[Failure]

    @property
    def is_at_rest(self) -> bool:
        return not (self.ready or self.overtaken or self.running)


class Deliveries:
    def __init__(self, store: RequestStore, topology: Topology) -> None:
        assert topology.deliver is not None
        self._store = store
        self._topology = topology
        self._retries = topology.deliver.retries
        self._failures: dict[str, Failure] = {}  # by request, so that each story is read once

    def standing(self) -> Standing:
        job = self._topology.name
        tables = self._store.rows().tables
        with tables.reading():
            under_way = tables.select(_IN_STAGE, job, "under way")
            failed = tables.select(f"{_IN_STAGE} AND is_latest = 1", job, "failed")
            due = [position for (position,) in tables.select(_DUE, job, MOST_OPEN)]
        self._failures = {
            request: self._failures.get(request) or self._failure(position, request)
            for position, request, _ in failed
        }
        retries = [failure for failure in self._failures.values() if failure.retry_at]
        ready = [failure.position for failure in retries if (failure.retry_at or 0) <= time.time()]
        ready += due[: max(0, MOST_OPEN - len(under_way) - len(retries))]

        open_stories = self._stories([request for _, request, _ in under_way])
        waiting = {story.id for story in open_stories.values() if story.waiting}
        overtaken = [
            request
            for _, request, is_latest in under_way
            if not is_latest and request in waiting and not open_stories[request].writes_begun
        ]
        running = len(under_way) - len(waiting)
        return Standing(ready, overtaken, running, len(waiting), list(self._failures.values()))

    def counts(self) -> dict[str, int]:
        """Of the rows, by the stage of their latest settlement."""
        sql = "SELECT stage, count(*) FROM settlements WHERE job = ? AND is_latest = 1 GROUP BY 1"
        return dict(self._store.rows().tables.select(sql, self._topology.name))

    def begin(self, positions: Sequence[int]) -> None:
        """Submit a delivery of each of these settlements that is still its row's latest."""
        step = partial(self._submissions, positions)
        self._store.submit_checked(step, outdated_by=[r.Settlement])

    def _submissions(self, positions: Sequence[int]) -> dict[str, r.Submitted]:
        tables = self._store.rows().tables
        sql = """SELECT 1 FROM settlements
            WHERE position = ? AND is_latest AND stage IN ('due', 'failed')"""
        return dict(
            self._submission(position) for position in positions if tables.select(sql, position)
        )

    def _submission(self, position: int) -> tuple[str, r.Submitted]:
        """Whoever begins it comes to the same id, so it is begun once."""
        found = self._store.rows().tables.select(_OF_THE_SAME_ROW, position)
        by_id = self._stories([request for (request,) in found])
        newest_first = [by_id[request] for (request,) in found]
        tries = [story for story in newest_first if story.submitted.delivers == position]
        row = settlement_at(self._store.log, position)
        plan = delivery_plan(self._store, self._topology, row, self._previous(newest_first, tries))
        submitted = r.Submitted(
            text=plan.objective,
            job=self._topology.name,
            via=f"the row {row.record.row}",
            plan=plan.to_dict(),
            delivers=position,
            retries=len(tries),
            made=tuple(sorted({write for story in tries for write in story.writes_begun})),
        )
        return digest(["delivery", row.record.key, position, len(tries)]), submitted

    def _previous(self, newest_first: list[Story], tries: list[Story]) -> Delivered | None:
        has_been_disturbed = False  # by a withdrawal that did not finish
        for story in newest_first[len(tries) :]:
            reply = story.reply.record if story.reply else r.Replied("failed")
            is_done = reply.state == "done"
            if reply.answer == NOTHING_TO_DO or not (is_done or story.writes_begun or story.pruned):
                continue
            settlement = settlement_at(self._store.log, story.submitted.delivers or 0).record
            if settlement.event != "withdrawn":
                return Delivered(settlement, is_done and not has_been_disturbed, reply.answer)
            if is_done:
                return None
            has_been_disturbed = True
        return None

    def _failure(self, position: int, request: str) -> Failure:
        story = self._stories([request])[request]
        name = settlement_at(self._store.log, position).record.row
        if story.reply is None:
            return Failure(position, name, request, "it was cancelled", None)
        tries = story.submitted.retries
        retry_at = None
        if tries < self._retries and _is_safe_to_repeat(story):
            retry_at = story.reply.at + min(FIRST_DELAY * DELAY_GROWTH**tries, LONGEST_DELAY)
        return Failure(position, name, request, _cause_of(story), retry_at)

    def _stories(self, requests: Sequence[str]) -> dict[str, Story]:
        return stories(self._store.log, requests, WITHOUT_CALLS)


def _cause_of(story: Story) -> str:
    error = (story.reply.record.error if story.reply else None) or ""
    plan = story.submitted.plan or {}
    wants_the_file = [ROW, "path"] in references.paths(plan.get("steps"))
    if wants_the_file and not story.writes_begun and plan["inputs"][ROW]["path"] is None:
        return "its file is not in the workspace as it was read. If it has moved, batch it again"
    return error


def _is_safe_to_repeat(story: Story) -> bool:
    """A call failed, each write that was begun is idempotent (rule 14), and nobody said no."""
    history = story.step_history
    calls = [row.record for row in history.calls.values()]
    has_a_failed_call = any(ending.record.error for ending in history.endings.values())
    is_refused = any(reply.record.value == "no" for reply in history.replies.values())
    is_harmless = all(call.idempotent or call.effect == "read" for call in calls)
    return has_a_failed_call and is_harmless and not is_refused
