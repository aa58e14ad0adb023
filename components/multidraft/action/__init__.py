"""Action: claims requests under a lease, opens their rounds, judges the drafts, and decides.

All that it knows of a request is its story, so any instance can take over from any other.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from multidraft import records as r
from multidraft.action.clock import Clock
from multidraft.action.judging import Judging
from multidraft.action.outage import Outage
from multidraft.action.roster import Roster
from multidraft.deciding.policy import Move, next_moves
from multidraft.learned import learn_from, track_record
from multidraft.log import Entry, Row, Ticket, Transaction
from multidraft.runtime.component import Station, Write
from multidraft.story import WITHOUT_CALLS, Story, stories
from multidraft.topology import spec
from multidraft.values import preview


@dataclass
class Claim:
    story: Story
    fence: int
    renewed: float


class Action:
    topics = (r.INPUT, "percept.", "candidate.", "action.", "call.")

    def __init__(self, station: Station, instance: spec.Action) -> None:
        self._station, self._topic, self._topology = station, instance.topic, station.topology
        self._judging, self._roster = Judging(station), Roster(station)
        self._clock, self._outage = Clock(), Outage(station)
        self._track = track_record(station.log, any(c.proves for c in self._topology.check))
        self._claims: dict[str, Claim] = {}
        self._declared: str | None = None

    @property
    def busy(self) -> bool:
        return bool(self._claims)

    def handle(self, row: Row[Any]) -> Iterable[Entry]:
        self._clock.see(row)
        learn_from(self._track, self._station.log, row)
        if claim := self._claims.get(row.request or ""):
            claim.story.add(row)
        return ()

    def tick(self, now: float) -> Sequence[Write]:
        if self._declared is None:
            return [self._declare]
        log, job, room = self._station.log, self._topology.name, self._topology.limits.open_rounds
        asks, batch = log.queue(job, False, room), log.queue(job, True, room)
        self._clock.tick(now, [*batch, *asks])
        writes = [w for claim in list(self._claims.values()) if (w := self._advance(claim, now))]
        # While an `ask` is open no new batch row is, so it waits only for those already under way.
        wanted = [*asks, *(ticket for ticket in batch if ticket.holder or not asks)]
        free = [ticket for ticket in wanted if self._may_claim(ticket)]
        found = stories(log, [ticket.request for ticket in free], WITHOUT_CALLS) if free else {}
        return writes + [partial(self._claim, each, found[each.request], now) for each in free]

    def _declare(self, transaction: Transaction) -> None:
        last = self._station.log.tail(r.TOPOLOGY, 1)
        if last and last[0].record.digest == self._topology.digest:
            self._declared = last[0].id
        else:
            declared = r.Declared(self._topology.digest, self._topology.to_dict())
            self._declared = transaction.append(Entry(r.TOPOLOGY, declared)).id

    def _may_claim(self, ticket: Ticket) -> bool:
        # One process at a time holds a name, so a lease under our own is a dead predecessor's.
        mine = ticket.holder == self._station.name
        return ticket.request not in self._claims and (ticket.expired or mine)

    def _claim(self, ticket: Ticket, story: Story, now: float, transaction: Transaction) -> None:
        fence = transaction.claim(ticket, self._station.name, self._topology.limits.lease)
        if fence is not None:
            claim = self._claims[story.id] = Claim(story, fence, now)
            self._station.counters["claims"] += 1
            if not story.round.opening:
                self._write(claim, self._opening(story), now, transaction)

    def _advance(self, claim: Claim, now: float) -> Write | None:
        if claim.story.finished:
            self._drop(claim)
            return None
        moves = self._moves(claim.story, now)
        if moves or now - claim.renewed > self._topology.limits.lease / 3:
            return partial(self._write, claim, moves, now)
        return None

    def _moves(self, story: Story, now: float) -> list[Move]:
        round_ = story.round
        if round_.decision and round_.decision.paused and not self._outage.is_over(round_, now):
            return []
        if round_.decision or not round_.opening:
            return self._opening(story)
        if round_.opening.cause != self._declared:
            return [(r.Decided("the topology changed while the round was open"), round_.opening.id)]
        if judged := self._judging.advance(story):
            return judged
        overdue = self._clock.worked(story.id) >= self._topology.decide.deadline
        down = self._roster.down(now)
        moves = next_moves(round_, self._topology, story.submitted, self._track, down, overdue)
        if moves and isinstance(decision := moves[0][0], r.Decided) and not decision.paused:
            moves.append((round_.reply(decision), decision.winner))
        return moves

    def _opening(self, story: Story) -> list[Move]:
        opened = self._roster.opening(story.submitted.to)
        return [(opened, self._declared)] if opened else []

    def _write(self, claim: Claim, moves: list[Move], now: float, transaction: Transaction) -> None:
        """Every write for a request renews its lease first, which checks the fencing number."""
        story, lease = claim.story, self._topology.limits.lease
        if not transaction.renew(story.id, claim.fence, lease):
            self._drop(claim)
            return
        claim.renewed = now
        for record, cause in moves:
            number = story.round.number + isinstance(record, r.Opened)
            story.add(transaction.append(Entry(self._topic, record, story.id, number, cause)))
            if isinstance(record, r.Decided):
                self._end_round(story.id)
        if story.reply:
            transaction.finish(story.id)
            self._drop(claim)
            self._note(story, story.reply.record)
        elif story.round.decision or not story.round.opening:
            transaction.renew(story.id, claim.fence, lease, parked=True)

    def _note(self, story: Story, reply: r.Replied) -> None:
        self._station.counters[reply.state] += 1
        text = preview(reply.error or reply.answer)
        outcome = story.round.decision and story.round.decision.outcome
        self._station.last = {"request": story.id, "outcome": outcome, "text": text}

    def _end_round(self, request: str) -> None:
        self._judging.forget(request)
        self._clock.forget(request)

    def _drop(self, claim: Claim) -> None:
        self._claims.pop(claim.story.id, None)
        self._end_round(claim.story.id)
