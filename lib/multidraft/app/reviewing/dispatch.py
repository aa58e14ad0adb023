"""Handing rows to several reviewers at once, with no wait between two rows.

Choosing rows can take long: it waits for learning, and looks at the whole pile. So it is done
elsewhere, while people work through the rows that were chosen before.
"""

import math
import threading
import time
from collections.abc import Collection
from concurrent.futures import Future, wait
from typing import Literal, NamedTuple

from msgspec import Struct

from multidraft.app.background import WorkerProcess, news_in
from multidraft.app.bounding.pile import Pile
from multidraft.app.request_store import RequestStore
from multidraft.app.reviewing.claims import Claim, Claims
from multidraft.app.reviewing.turns import Turn, choose_turn, settle_job, size_of_a_turn
from multidraft.base.errors import Error, describe
from multidraft.topology import Topology

CLAIM_SECONDS = 90.0
PATIENCE = 1.0  # for a choice, before the reviewer is told to ask again
SECONDS_A_ROW = 2.0  # the pace of a quick reviewer
SECONDS_A_FORECAST = 0.002
LEAST_RESERVE = 2
MOST_RESERVE = 200
RETRY_AFTER = 5.0


class Offer(Struct, frozen=True):
    """A row, or why there is none. Only "done" and "skipped" cannot change by waiting."""

    state: Literal["row", "choosing", "drafting", "with others", "skipped", "done"]
    row: int | None = None
    likely_next: int | None = None  # for this person, if the others keep pace
    drafting: int = 0
    warning: str | None = None


class _Question(NamedTuple):
    """All that a choice depends on. The same one is not asked twice."""

    news: object
    in_hand: frozenset[int]
    is_early: bool


class Dispatcher:
    """Safe to share between threads."""

    def __init__(self, store: RequestStore, topology: Topology, background: WorkerProcess) -> None:
        self.claims = Claims(store.home, CLAIM_SECONDS)
        self._store = store
        self._topology = topology
        self._background = background
        self._lock = threading.Lock()
        self._queue: dict[int, str] = {}  # each row with the status that it was chosen for
        self._last_turn = Turn()
        self._waiting = 0  # the rows of the pile, at the last choice
        self._asked: _Question | None = None
        self._asked_at = 0.0
        self._choosing: Future[Turn] | None = None
        self._settling: Future[None] | None = None
        self._settled: object = None
        self._rows_at_warm_up: int | None = None  # until the first row is asked for

    def next(self, claim: Claim, skipped: Collection[int]) -> Offer:
        """The row is claimed for the seat. `skipped` are those that this person does not want."""
        give_up = time.monotonic() + PATIENCE
        while True:
            with self._lock:
                offer = self._offer(claim, set(skipped))
                choosing = self._choosing
            patience = give_up - time.monotonic()
            if offer.row or choosing is None or patience <= 0:
                return offer
            wait([choosing], patience)

    def warm_up(self) -> None:
        """Choose the first rows before anyone asks. This begins no audit."""
        with self._lock:
            if self._asked is None:
                self._rows_at_warm_up = self._count_rows()
                self._choose(people=1, is_early=True)

    def keep_verdicts_up(self) -> None:
        """Have the verdicts written that new labels and new rows have earned or undone."""
        if self._topology.accept.max_error is None:
            return
        news = news_in(self._store.log)
        with self._lock:
            is_busy = self._settling is not None and not self._settling.done()
            if not is_busy and news != self._settled:
                self._settled = news
                self._settling = self._background.submit(
                    settle_job, self._store.home, self._topology
                )

    def _offer(self, claim: Claim, skipped: set[int]) -> Offer:
        self._drop_an_outdated_warm_up()
        self._take_in_the_choice()
        self._drop_what_is_settled()
        self.claims.release(claim.seat)
        held = self.claims.all()
        free = [row for row in self._queue if row not in skipped and row not in held]
        people = len(held) + 1
        if len(free) <= self._reserve(people):
            self._choose(people, is_early=bool(free or held.keys() & self._queue.keys()))
        unreadable = self._unreadable(len(skipped) + len(held) + 1)
        for place, row in enumerate([*free, *unreadable]):
            if row not in skipped and self.claims.take(row, claim):
                likely_next = next(iter(free[place + people :]), None)
                return Offer("row", row, likely_next, warning=self._last_turn.warning)
        return self._why_none({*self._queue, *unreadable}, skipped)

    def _why_none(self, needed: set[int], skipped: set[int]) -> Offer:
        drafting = Pile(self._store.rows(), self._topology.name).count_under_way()
        warning = self._last_turn.warning
        if drafting:
            return Offer("drafting", drafting=drafting, warning=warning)
        if self._choosing or self._last_turn.failed:
            return Offer("choosing", warning=warning)
        if needed - skipped:
            return Offer("with others", warning=warning)
        return Offer("skipped" if needed else "done", warning=warning)

    def _reserve(self, people: int) -> int:
        """The rows that they will get through while more are chosen."""
        seconds = self._last_turn.seconds
        if self._topology.learner:  # the next choice may be the first to forecast the whole pile
            seconds = max(seconds, self._waiting * SECONDS_A_FORECAST)
        rows_each = math.ceil(seconds / SECONDS_A_ROW) + LEAST_RESERVE
        return min(people * rows_each, MOST_RESERVE)

    def _choose(self, people: int, is_early: bool) -> None:
        question = _Question(news_in(self._store.log), frozenset(self._queue), is_early)
        may_retry = self._last_turn.failed and time.monotonic() - self._asked_at > RETRY_AFTER
        if self._choosing or (question == self._asked and not may_retry):
            return
        self._asked = question
        self._asked_at = time.monotonic()
        self._waiting = self._store.rows().counts(self._topology.name).get("to review", 0)
        count = max(people * size_of_a_turn(self._last_turn.examples), self._reserve(people))
        self._choosing = self._background.submit(
            choose_turn, self._store.home, self._topology, count, question.in_hand, is_early
        )

    def _drop_an_outdated_warm_up(self) -> None:
        """Of a pile that was still being uploaded, every row may have seemed to need a person."""
        if self._rows_at_warm_up is not None and self._rows_at_warm_up != self._count_rows():
            self._choosing = None
        self._rows_at_warm_up = None

    def _count_rows(self) -> int:
        return sum(self._store.rows().counts(self._topology.name).values())

    def _take_in_the_choice(self) -> None:
        if self._choosing is None or not self._choosing.done():
            return
        choosing = self._choosing
        self._choosing = None
        try:
            self._last_turn = choosing.result()
        except Error as error:
            self._last_turn = Turn(warning=describe(error), failed=True)
        self._queue |= self._last_turn.rows

    def _drop_what_is_settled(self) -> None:
        """A row that is being drafted again is dropped too, and is chosen anew if need be."""
        statuses = self._store.rows().statuses(list(self._queue))
        self._queue = {row: then for row, then in self._queue.items() if statuses.get(row) == then}

    def _unreadable(self, most: int) -> list[int]:
        sql = "SELECT id FROM rows WHERE status = 'unreadable' AND job = ? ORDER BY id LIMIT ?"
        found = self._store.rows().tables.select(sql, self._topology.name, most)
        return [row_id for (row_id,) in found]
