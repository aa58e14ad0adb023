"""One request's rows, joined. Rows may be added in any order, and more than once."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from multidraft.base.values import preview
from multidraft.formats import records as r
from multidraft.formats.extension_api import Percept, Request
from multidraft.formats.plan.shape import Plan
from multidraft.log import Log, Row, scan
from multidraft.log.base import PAGE, Kinds
from multidraft.story.plan_state import PlanState
from multidraft.story.step_history import KINDS as OF_A_PLAN
from multidraft.story.step_history import StepHistory
from multidraft.topology import Topology

WITHOUT_CALLS = [
    kind
    for kind in r.KINDS.values()
    if kind not in (r.CallBegan, r.CallEnded, r.Embedded, r.Consulted, r.Recalled)
]
PROGRESS: Kinds = [  # enough for a state
    *(r.Submitted, r.Opened, r.Decided, r.Replied, r.Cancelled),
    *(r.Waiting, r.Responded, r.Lapsed),
]
_OF_A_ROUND = {r.Opened, r.Perceived, r.NoPercept, r.Drafted, r.NoDraft, r.Judged, r.Imagined}
_OF_A_ROUND |= {r.Redraft, r.TierCalled, r.Decided}


@dataclass
class Round:
    number: int
    opening: Row[r.Opened] | None = None
    percepts: dict[str, Row[r.Perceived]] = field(default_factory=dict)
    no_percepts: dict[str, Row[r.NoPercept]] = field(default_factory=dict)
    drafts: dict[r.Slot, Row[r.Drafted]] = field(default_factory=dict)
    no_drafts: dict[r.Slot, Row[r.NoDraft]] = field(default_factory=dict)
    judged: dict[str, r.Judged] = field(default_factory=dict)
    imagined: dict[str, Row[r.Imagined]] = field(default_factory=dict)
    redrafts: set[r.Slot] = field(default_factory=set)
    tier: int = 0
    decision: r.Decided | None = None
    decided_at: float | None = None
    seats: dict[str, r.Seat] = field(default_factory=dict)

    @property
    def id(self) -> str | None:
        return self.opening.id if self.opening else None

    @property
    def readers(self) -> tuple[str, ...]:
        return self.opening.record.readers if self.opening else ()

    @property
    def observation(self) -> r.Observation | None:
        return self.opening.record.observation if self.opening else None

    @property
    def winner(self) -> Row[r.Drafted] | None:
        chosen = self.decision.winner if self.decision else None
        return next((row for row in self.drafts.values() if row.id == chosen), None)

    @property
    def is_suspended(self) -> bool:
        """Whether it ended for a cause that has nothing to do with its drafts."""
        return bool(self.decision and (self.decision.paused or self.decision.void))

    @property
    def has_unjudged(self) -> bool:
        return len(self.judged) < len(self.drafts)

    @property
    def counted(self) -> set[str]:
        """The drafts that were in time for the decision."""
        return {ballot.draft for ballot in self.decision.ballots} if self.decision else set()

    def slots(self) -> Iterator[tuple[r.Slot, r.Seat]]:
        """Every draft that the roster promises or Action has asked for again, in roster order."""
        for seat in self.seats.values():
            for source in seat.sources:
                for sample in range(seat.samples):
                    slot = r.Slot(seat.by, source, sample)
                    yield slot, seat
                    while self.redrafts and (slot := slot.again) in self.redrafts:
                        yield slot, seat

    def add(self, row: Row[Any]) -> None:
        record = row.record
        kind = type(record)  # every row passes here, and this is cheaper than `match`
        if kind is r.Drafted:
            self.drafts[record.slot] = row
        elif kind is r.Judged:
            if record.imagined or row.cause not in self.judged:
                self.judged[row.cause or ""] = record
        elif kind is r.Perceived:
            self.percepts[r.writer_of(row.topic)] = row
        elif kind is r.Opened:
            self.opening, self.seats = row, {seat.by: seat for seat in record.seats}
        elif kind is r.NoPercept:
            self.no_percepts[r.writer_of(row.topic)] = row
        elif kind is r.NoDraft:
            self.no_drafts[record.slot] = row
        elif kind is r.Imagined:
            self.imagined.setdefault(row.cause or "", row)
        else:
            self.take(record)
            self.decided_at = row.at if kind is r.Decided else self.decided_at

    def take(self, move: r.Record) -> None:
        """Apply one of Action's moves."""
        match move:
            case r.Redraft(slot=slot):
                self.redrafts.add(slot)
            case r.TierCalled(tier=tier):
                self.tier = max(self.tier, tier)
            case r.Decided():
                self.decision = move

    def reply(self, decision: r.Decided) -> r.Replied:
        """The winning draft's answer, whole."""
        won = next((row for row in self.drafts.values() if row.id == decision.winner), None)
        return (
            r.Replied("done", self.answer(won))
            if won
            else r.Replied("failed", error=decision.reason)
        )

    def has_read(self, reader: str) -> bool:
        return reader in self.percepts or reader in self.no_percepts

    def has_ended(self, slot: r.Slot) -> bool:
        return slot in self.drafts or slot in self.no_drafts

    def percept(self, reader: str) -> Percept:
        seen = self.percepts[reader].record
        return Percept(seen.words, seen.raw, seen.intent)

    def answer(self, draft: Row[r.Drafted]) -> Any:
        """A draft's answer. For a prompt or a plan, that is what Action made of it, if anything."""
        if draft.record.form == "answer":
            return draft.record.value
        return self.judged[draft.id].resolved if draft.id in self.judged else None

    def rejections(self, slot: r.Slot) -> list[tuple[Any, str]]:
        """The earlier attempts at this slot, each with the reason that it was rejected."""
        earlier = [self.drafts[replace(slot, attempt=n)] for n in range(slot.attempt)]
        return [(self._offered(row), self.judged[row.id].objection or "") for row in earlier]

    def _offered(self, draft: Row[r.Drafted]) -> Any:
        is_plan = draft.record.form == "plan"
        return msgspec.convert(draft.record.value, Plan) if is_plan else self.answer(draft)


class Story:
    def __init__(self, submission: Row[r.Submitted], rows: Iterable[Row[Any]] = ()) -> None:
        self.id = submission.request or ""
        self.submission = submission
        self.submitted = submission.record
        self.rounds: dict[int, Round] = {}
        self.reply: Row[r.Replied] | None = None
        self.pruned = self.forgotten = bool(self.submitted.pruned)
        self.cancelled = False
        self.feedback: Row[r.Feedback] | None = None
        self.calls: dict[str, Row[r.CallBegan]] = {}
        self.call_endings: dict[str, r.CallEnded] = {}
        self.concluded: dict[str, r.Judged] = {}  # by the plan's last draft
        self._plans: dict[str, Plan] = {}
        for row in rows:
            self.add(row)

    @cached_property
    def step_history(self) -> StepHistory:
        return StepHistory()

    def add(self, row: Row[Any]) -> None:
        if type(row.record) in _OF_A_ROUND:
            if row.round not in self.rounds:
                self.rounds[row.round] = Round(row.round)
            self.rounds[row.round].add(row)
            return
        match row.record:
            case r.Submitted():
                pass
            case r.Replied():
                self.reply = row
            case r.Cancelled():
                self.cancelled = True
            case r.Forgotten():
                self.forgotten = True
            case r.Feedback():
                if self.feedback is None or self.feedback.offset < row.offset:
                    self.feedback = row
            case r.CallBegan():
                self.calls[row.id] = row
            case r.CallEnded():
                self.call_endings[row.cause or ""] = row.record
            case r.Concluded(judged=judged):
                self.concluded[row.cause or ""] = judged
            case _ if isinstance(row.record, OF_A_PLAN):
                self.step_history.add(row)

    @property
    def round(self) -> Round:
        """The latest round. Before the first, an empty one with the number 0."""
        return self.rounds[max(self.rounds)] if self.rounds else Round(0)

    @property
    def finished(self) -> bool:
        return self.cancelled or self.reply is not None

    @property
    def waiting(self) -> bool:
        return not self.finished and self.step_history.waiting

    @property
    def decision(self) -> r.Decided:
        """The decision behind the answer. Where a plan ran, its conclusion gives the figures."""
        last = self.round.decision or r.Decided("")
        if self.reply and (end := self.reply.record.conclusion):
            won = [e.decision for e in self.decided() if e.decision and e.decision.winner]
            return replace(won[-1] if won else last, **msgspec.structs.asdict(end))
        return last if self.reply else replace(last, outcome=None, confidence=None)

    def decided(self) -> list[Round]:
        return [self.rounds[n] for n in sorted(self.rounds) if self.rounds[n].decision]

    def draft(self, draft_id: str) -> Row[r.Drafted] | None:
        every = (row for each in list(self.rounds.values()) for row in list(each.drafts.values()))
        return next((row for row in every if row.id == draft_id), None)

    def plan_of(self, draft: Row[r.Drafted]) -> Plan:
        if draft.id not in self._plans:
            self._plans[draft.id] = msgspec.convert(draft.record.value or self.submitted.plan, Plan)
        return self._plans[draft.id]

    def committed(self) -> list[Row[r.Drafted]]:
        """The plans that won their rounds, and so are to be carried out."""
        won = [] if self.submitted.plan_only else [each.winner for each in self.decided()]
        return [row for row in won if row and row.record.form == "plan"]

    def plan_state(self, before: int | None = None) -> PlanState:
        """The plan as it stands, or as it stood before a round. With no plan, it is false."""
        plan_state = PlanState(self.step_history)
        for row in self.committed():
            if before is None or row.round < before:
                plan_state.lay(
                    self.plan_of(row), row.id, row.round, self.rounds[row.round].observation
                )
        plan_state.objective = plan_state.objective or preview(self.submitted.text, 200)
        return plan_state

    def has_closed(self, number: int) -> bool:
        return self.finished or self.rounds[number].decision is not None

    @property
    def request(self) -> Request:
        given = self.submitted
        is_turn = bool(given.conversation or given.history)
        return Request(self.id, given.text, given.name, given.media, given.data, is_turn=is_turn)

    def source_text(self, reader: str | None = None) -> str:
        """The words of the input. A PDF or an image has them only as a reader took them down."""
        of_input = [self.rounds[n] for n in sorted(self.rounds) if not self.rounds[n].observation]
        round_ = of_input[-1] if of_input else Round(0)
        percepts = round_.percepts
        if self.submitted.data is None or not percepts:
            return self.submitted.text
        whole = [name for name in sorted(percepts) if percepts[name].record.raw is not None]
        name = reader if reader in whole else next(iter(whole), reader)
        percept = round_.percept(name if name in percepts else min(percepts))
        return percept.raw or percept.text


def stories(log: Log, requests: Collection[str], kinds: Kinds = None) -> dict[str, Story]:
    """The stories of those requests that exist, in the order in which they were submitted."""
    rows = log.about(requests, kinds) if requests else []
    found = {row.request or "": Story(row) for row in rows if isinstance(row.record, r.Submitted)}
    for row in rows:
        found[row.request or ""].add(row)
    return found


def declared_at(log: Log, row_id: str) -> Topology:
    (row,) = log.read(r.TOPOLOGY, int(row_id.rpartition(":")[2]) - 1, 1)
    return msgspec.convert(row.record.topology, Topology)


def every_story(log: Log, job: str | None = None, kinds: Kinds = None) -> Iterator[Story]:
    """All stories, or one job's, oldest first and a page at a time."""
    page: list[str] = []
    for row in scan(log, r.INPUT, kinds=[r.Submitted]):
        if job in (None, row.record.job):
            page.append(row.request or "")
        if len(page) == PAGE:
            yield from stories(log, page, kinds).values()
            page = []
    yield from stories(log, page, kinds).values()
