"""A review that waits for learning and drafting, and ends when nothing more is needed."""

import time
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from multidraft.app import learning
from multidraft.app.bounding.auditing import AuditState, chances_in, freezing
from multidraft.app.bounding.pile import Answer, AuditEntry, Pile
from multidraft.app.bounding.settling import settle
from multidraft.app.bounding.verdicts import record
from multidraft.app.redrafting import Redrafter
from multidraft.app.reviewing.choosing import least_sure, most_instructive
from multidraft.app.reviewing.prospects import Prospect, on_record, prospects_of, stale_outlooks
from multidraft.app.rows.review import SPOT_CHECKS, ReviewItem, rows_to_review
from multidraft.app.rows.row import NO_DEMANDS, UNSEEN, Demands, JobRow
from multidraft.app.running_job import DECISION_TOPICS, RESTS, RunningJob
from multidraft.base.errors import ModelUnavailable
from multidraft.learning.bound.audit import risk_of_attempt
from multidraft.learning.bound.planner import (
    Move,
    forecast_before_audit,
    next_in_audit,
    rows_before_audit,
)
from multidraft.learning.versions import Versions
from multidraft.log import Entry, Stage

LEAST_TURN = 50  # a job that learns asks for no more rows at once, or for half of its examples
WORTH_WAITING_FOR = 10  # rows, while others are being drafted
UNSURE = 2  # times the bound: such a row needs a person, whatever the rest of its pile is like
LOOK_INTERVAL = 0.5


class _Choice(NamedTuple):
    rows: Sequence[Prospect]
    why: str | None = None  # None leaves it to each row


class Review:
    """Each method that returns None has changed something, so that the pile is looked at again."""

    def __init__(
        self,
        session: RunningJob,
        demands: Demands = NO_DEMANDS,
        spot_checks: float = SPOT_CHECKS,
        on_waiting: Callable[[int], None] = lambda _rows: None,
    ) -> None:
        """`on_waiting` is told how many rows are being drafted, when it has to wait for them."""
        self._skipped: Container[int] = ()
        self._is_early = False
        self.seconds_waited = 0.0  # for rows that were being drafted
        self.is_out_of_reach = False  # at the last look, no audit was likely to show the bound
        self._session = session
        self._store = session.store
        self._topology = session.topology
        self._job = session.topology.name
        self._learns = bool(session.topology.learner)
        self._demands = demands
        self._spot_checks = spot_checks
        self._on_waiting = on_waiting
        self._versions = Versions(session.store.log, session.topology)

    @property
    def examples(self) -> int:
        latest = self._versions.latest()
        return latest.record.examples if latest else 0

    def next(
        self, most: int, skipped: Container[int] = (), is_early: bool = False
    ) -> list[ReviewItem]:
        """Up to so many rows that need a person now. It is empty only if none is left.

        `skipped` are the ids of rows that are not to be offered. With `is_early`, labels are
        still coming: the last few need not have been learned, and skipped rows may yet be judged.
        No audit is then begun or given up, so the list may be empty too soon.
        """
        self._skipped = skipped
        self._is_early = is_early
        self.is_out_of_reach = False
        while True:
            if not is_early or not self.examples:
                self._session.wait_until_learned()
            count = min(most, max(LEAST_TURN, self.examples // 2)) if self._learns else most
            max_error = self._topology.accept.max_error
            if max_error is None:
                choice = self._with_no_bound(count)
            else:
                choice = self._under_the_bound(max_error, count)
            if choice is None:
                continue
            items = self._items(choice)
            if items or not choice.rows:
                return items

    def _with_no_bound(self, count: int) -> _Choice | None:
        pile = self._pile()
        under_way = pile.count_under_way()
        row_ids = rows_to_review(pile.index, self._job, self._spot_checks, self._demands)
        prospects = self._prospects(pile.waiting_among(row_ids), may_sample=True)
        outlooks = stale_outlooks(prospects)
        if due := Redrafter(self._store, self._topology).due(outlooks, self.examples):
            learning.redraft(self._session, due, ahead=True)
            return None
        if under_way and len(prospects) < min(count, WORTH_WAITING_FOR):
            self._wait_for_rows(under_way, count)
            return None
        chosen = self._instructive(pile, prospects, count)
        if not under_way:
            chosen += self._first(pile.not_waiting_among(row_ids), count - len(chosen))
        return _Choice(chosen)

    def _under_the_bound(self, max_error: float, count: int) -> _Choice | None:
        under_way = self._pile().count_under_way()  # first, so that no row ends unnoticed
        settle(self._store, self._job, self._topology.accept)
        pile = self._pile()
        if checks := self._first([one for one in pile.spot_checks() if one.is_unseen], count):
            return _Choice(checks, "spot check")
        if audit := pile.open_audit():
            return self._in_audit(pile, audit, max_error, count)
        prospects = self._prospects(pile.waiting(), may_sample=True)
        if under_way:
            return self._while_drafting(pile, prospects, UNSURE * max_error, count, under_way)
        return self._before_audit(pile, prospects, max_error, count)

    def _while_drafting(
        self, pile: Pile, prospects: list[Prospect], unsure: float, count: int, under_way: int
    ) -> _Choice | None:
        """The size of the pile is not known yet, so neither is how sure a row has to be."""
        chances = chances_in(pile, [one.score for one in prospects])
        needed = [
            one
            for one, chance in zip(prospects, chances, strict=True)
            if chance > unsure or not one.auditable
        ]
        needed = least_sure(needed, max(len(prospects) // 2, WORTH_WAITING_FOR))
        if len(needed) < min(count, WORTH_WAITING_FOR):
            self._wait_for_rows(under_way, count)
            return None
        return _Choice(self._instructive(pile, needed, count))

    def _before_audit(
        self, pile: Pile, prospects: list[Prospect], max_error: float, count: int
    ) -> _Choice | None:
        auditable = [one for one in prospects if one.auditable]
        barred = [one for one in prospects if not one.auditable]
        assurance = self._topology.accept.assurance
        risk = risk_of_attempt(assurance, pile.attempts_on([one.row_id for one in auditable]))
        chances = chances_in(pile, [one.score for one in auditable for _ in range(one.stands_for)])
        plan = forecast_before_audit(chances, max_error, risk, self._learns)
        self.is_out_of_reach = bool(auditable) and not plan.unseen
        unsure = rows_before_audit(chances, max_error, risk, self._learns)
        if barred or unsure or not auditable:
            count = min(count, len(barred) + unsure)
            return _Choice(self._instructive(pile, prospects if unsure else barred, count))
        if self._is_early:
            return _Choice([])
        if any(one.stands_for > 1 for one in prospects):  # an audit is of every row
            everyone = self._prospects(pile.waiting(), may_sample=False)
            return self._before_audit(pile, everyone, max_error, count)
        learning.redraft(self._session, list(stale_outlooks(auditable)))
        row_ids = [one.row_id for one in auditable]
        record(self._store, self._job, lambda now: freezing(now, row_ids, max_error, assurance))
        return None

    def _in_audit(
        self, pile: Pile, entry: AuditEntry, max_error: float, count: int
    ) -> _Choice | None:
        audit = AuditState(pile, entry)
        if awaited := self._first(audit.awaited, count):
            return _Choice(awaited, "audit")
        skipped = sum(row_id in self._skipped for row_id in audit.unseen.row_ids)
        if skipped == len(audit.unseen):
            return _Choice([])
        chances = chances_in(pile, audit.unseen.scores)
        next_risk = risk_of_attempt(entry.assurance, entry.attempt + 1)
        evidence = audit.evidence_if_awaited_are_right if self._is_early else audit.evidence
        move, rows = next_in_audit(evidence, chances, max_error, next_risk, self._learns, count)
        has_chosen_rows_out = skipped > 0
        if self._is_early and (has_chosen_rows_out or move in (Move.ACCEPT, Move.RESTART)):
            return _Choice([])
        if move is Move.CHOOSE:
            return _Choice(least_sure(map(on_record, self._unskipped(audit.unseen)), rows))

        def step(now: Pile) -> list[Entry]:
            current = AuditState(now, entry)
            if now.open_audit() != entry or len(current.gone) != len(audit.gone):
                return []  # another reviewer was first
            if move is Move.RESTART:
                return current.giving_up("its checks found more errors than had been expected")
            return current.drawing(max(1, rows))

        record(self._store, self._job, step)
        return None

    def _instructive(self, pile: Pile, prospects: list[Prospect], count: int) -> list[Prospect]:
        if self._learns:
            return most_instructive(pile.index, prospects, count)
        return least_sure(prospects, count)

    def _items(self, choice: _Choice) -> list[ReviewItem]:
        """With the newest answers, on record, so that a reviewer's "right" is about those."""
        learning.redraft(self._session, list(stale_outlooks(choice.rows)), ahead=True)
        index = self._store.rows()
        items = []
        for prospect in choice.rows:
            (row,) = index.with_ids([prospect.row_id], self._demands)
            if row.status in UNSEEN:
                why = choice.why or _why(row)
                items.append(ReviewItem(prospect.row_id, row, row.request or "", why))
        return items

    def _wait_for_rows(self, under_way: int, count: int) -> None:
        """Until a good part of them has ended, since each look at the pile takes time."""
        self._on_waiting(under_way)
        enough = max(0, under_way - max(min(count, WORTH_WAITING_FOR), under_way // 20))
        started = time.monotonic()
        for _ in self._session.progress(DECISION_TOPICS, kinds=RESTS):
            if self._pile().count_under_way() <= enough:
                self.seconds_waited += time.monotonic() - started
                return
            self._refuse_to_wait_for_the_model()
            time.sleep(LOOK_INTERVAL)

    def _refuse_to_wait_for_the_model(self) -> None:
        for ticket in self._store.log.queue(self._job, True, 1):
            decision = self._store.find(ticket.request).round.decision
            if ticket.stage == Stage.PAUSED and decision and decision.paused:
                raise ModelUnavailable(f"the rows that are queued are paused: {decision.reason}")

    def _prospects(self, answers: Iterable[Answer], may_sample: bool) -> list[Prospect]:
        return prospects_of(self._store, self._topology, self._unskipped(answers), may_sample)

    def _first(self, answers: Iterable[Answer], count: int) -> list[Prospect]:
        return [on_record(answer) for answer in islice(self._unskipped(answers), count)]

    def _unskipped(self, answers: Iterable[Answer]) -> Iterator[Answer]:
        return (answer for answer in answers if answer.row_id not in self._skipped)

    def _pile(self) -> Pile:
        return Pile(self._store.rows(), self._job)


def _why(row: JobRow) -> str:
    if row.status == "accepted":
        return "spot check"
    if row.outcome is None:
        return "no answer"
    return "unsure" if row.outcome in ("agreed", "verified") else row.outcome
