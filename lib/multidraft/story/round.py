"""One round of a request: its roster, percepts, drafts, findings and decision."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from multidraft.formats import records as r
from multidraft.formats.extension_api import Percept
from multidraft.formats.plan.shape import Plan
from multidraft.log import Row

KINDS: frozenset[type[r.Record]] = frozenset(
    {
        r.Opened,
        r.Perceived,
        r.NoPercept,
        r.Drafted,
        r.NoDraft,
        r.Judged,
        r.Imagined,
        r.Redraft,
        r.TierCalled,
        r.Decided,
    }
)


@dataclass
class Round:
    number: int
    opening: Row[r.Opened] | None = None
    seats: dict[str, r.Seat] = field(default_factory=dict)  # by instance
    percepts: dict[str, Row[r.Perceived]] = field(default_factory=dict)  # by instance
    no_percepts: dict[str, Row[r.NoPercept]] = field(default_factory=dict)
    drafts: dict[r.Slot, Row[r.Drafted]] = field(default_factory=dict)
    no_drafts: dict[r.Slot, Row[r.NoDraft]] = field(default_factory=dict)
    judged: dict[str, r.Judged] = field(default_factory=dict)  # by draft
    imagined: dict[str, Row[r.Imagined]] = field(default_factory=dict)  # by draft
    redrafts: set[r.Slot] = field(default_factory=set)
    tier: int = 0  # the highest that has been called
    decision: r.Decided | None = None
    decided_at: float | None = None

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
            self.opening = row
            self.seats = {seat.by: seat for seat in record.seats}
        elif kind is r.Decided:
            self.decision = record
            self.decided_at = row.at
        elif kind is r.NoPercept:
            self.no_percepts[r.writer_of(row.topic)] = row
        elif kind is r.NoDraft:
            self.no_drafts[record.slot] = row
        elif kind is r.Imagined:
            self.imagined.setdefault(row.cause or "", row)
        else:
            self.take(record)

    def take(self, move: r.Record) -> None:
        """Apply one of Action's moves, which need not be on record."""
        match move:
            case r.Redraft(slot=slot):
                self.redrafts.add(slot)
            case r.TierCalled(tier=tier):
                self.tier = max(self.tier, tier)
            case r.Decided():
                self.decision = move

    def with_findings(self, findings: Mapping[str, r.Judged]) -> "Round":
        """The round as it will be once these findings, by draft, are written."""
        if not findings:
            return self
        return dataclasses.replace(self, judged={**self.judged, **findings})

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
        return self.draft(self.decision.winner) if self.decision else None

    @property
    def is_paused(self) -> bool:
        """Whether it ended because the model was out of reach (rule 9)."""
        return self.decision is not None and self.decision.paused

    @property
    def is_suspended(self) -> bool:
        """Whether it ended for a cause that has nothing to do with its drafts."""
        return self.decision is not None and (self.decision.paused or self.decision.void)

    @property
    def went_well(self) -> bool:
        """Whether the input was read and no drafter broke down, though none may have answered."""
        endings = [row.record.state for row in self.no_drafts.values()]
        is_anyone_absent = self.decision is not None and bool(self.decision.absent)
        return bool(self.percepts) and "failed" not in endings and not is_anyone_absent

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
                    while self.redrafts and slot.again in self.redrafts:
                        slot = slot.again
                        yield slot, seat

    def seated_drafts(self) -> Iterator[tuple[r.Seat, Row[r.Drafted]]]:
        """The drafts that have come from the roster, in its order."""
        for slot, seat in self.slots():
            if draft := self.drafts.get(slot):
                yield seat, draft

    def draft(self, draft_id: str | None) -> Row[r.Drafted] | None:
        for draft in list(self.drafts.values()):  # a copy, since another thread may be adding
            if draft.id == draft_id:
                return draft
        return None

    def has_read(self, reader: str) -> bool:
        return reader in self.percepts or reader in self.no_percepts

    def has_ended(self, slot: r.Slot) -> bool:
        return slot in self.drafts or slot in self.no_drafts

    def percept(self, reader: str) -> Percept:
        perceived = self.percepts[reader].record
        return Percept(perceived.words, perceived.raw, perceived.intent, perceived.document)

    def answer(self, draft: Row[r.Drafted]) -> Any:
        """A draft's answer, or what Action resolved it to. A prompt or a plan has only that."""
        judged = self.judged.get(draft.id)
        if judged and judged.resolved is not None:
            return judged.resolved
        return draft.record.value if draft.record.form == "answer" else None

    def reply(self, decision: r.Decided) -> r.Replied:
        """The winning draft's answer, whole (rule 5)."""
        winner = self.draft(decision.winner)
        if winner is None:
            return r.Replied("failed", error=decision.reason)
        return r.Replied("done", self.answer(winner))

    def rejections(self, slot: r.Slot) -> list[tuple[Any, str]]:
        """The earlier attempts at this slot, each with the reason that it was rejected."""
        earlier = [self.drafts[replace(slot, attempt=number)] for number in range(slot.attempt)]
        return [(self._offered(draft), self.judged[draft.id].objection or "") for draft in earlier]

    def _offered(self, draft: Row[r.Drafted]) -> Any:
        if draft.record.form == "plan":
            return msgspec.convert(draft.record.value, Plan)
        return self.answer(draft)
