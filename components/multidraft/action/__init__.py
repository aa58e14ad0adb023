"""Action: claims requests under a lease, opens their rounds, judges the drafts, decides and acts.

All that it knows of a request is its story, so any instance can take over from any other.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from multidraft.action.acting import Acting
from multidraft.action.clock import Clock, seconds_on_record
from multidraft.action.judging import Judging
from multidraft.action.outage import Outage
from multidraft.action.roster import WRITTEN, Roster
from multidraft.base.pace import Pace
from multidraft.base.values import preview
from multidraft.checks import Judge
from multidraft.deciding.policy import Move, next_moves
from multidraft.formats import records as r
from multidraft.learning.track_records import learn_from, track_record
from multidraft.log import Entry, Row, Stage, Ticket, Transaction
from multidraft.runtime.component import Subscription, Write
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import WITHOUT_CALLS, Story, declared_at, stories
from multidraft.tools.commands import program
from multidraft.tools.executor import topic_for
from multidraft.topology import spec

MOST_ACTING = 32  # plans under way at once, beyond which no new request is opened
MOST_ROUNDS = 400
LOOK_EVERY = 0.05  # at the queue and at a request with no news, for deadlines and leases
MANY = 32  # so many requests are looked at ten times less often
OWN = (r.Opened, r.Judged, r.TierCalled, r.Redraft)  # a holder has these in its story already


@dataclass
class Claim:
    story: Story
    fence: int
    stage: Stage  # as the queue has it
    renewed: float
    seconds: float = 0.0  # of the request's budget
    acting: Acting | None = None
    looked: float = float("-inf")
    unwritten: list[Move] = field(default_factory=list)  # findings that wait for a decision's write


class Action:
    subscription = Subscription(
        (r.INPUT, "percept.", "candidate.", "action.", "call.", "tool.", "imagination."),
        tuple(kind for kind in r.KINDS.values() if kind not in OWN),
    )

    def __init__(self, services: ProcessServices, instance: spec.Action) -> None:
        self._services, self._topology = services, services.topology
        self._judge = Judge(services.topology)
        services.tools.toolbox  # noqa: B018  # a tool that cannot be used stops the start
        if notify := self._topology.operator.notify:
            program(notify, self._topology.folder)
        self._judging, self._roster = Judging(services, self._judge), Roster(services)
        self._clock, self._outage = Clock(), Outage(services)
        self._track = track_record(services.log, any(c.proves for c in self._topology.check))
        self._claims: dict[str, Claim] = {}
        self._declared: str | None = None
        self._alike: dict[str, bool] = {}
        self._queue: list[Ticket] = []
        self._looked = float("-inf")
        limits, users = self._topology.limits, self._topology.model_users()
        self._pace = Pace(limits.least_rounds, MOST_ROUNDS, 0.5)
        # Once a model is in use, any open round may be slow, and an `ask` would wait for them all.
        self._is_paced = not limits.open_rounds and all(":" in use for use, _ in users)

    @property
    def busy(self) -> bool:
        return bool(self._claims)

    def handle(self, rows: Sequence[Row[Any]]) -> Iterable[Entry]:
        for row in rows:
            self._handle_row(row)
        return ()

    def _handle_row(self, row: Row[Any]) -> None:
        self._clock.see(row)
        learn_from(self._track, self._services.log, row)
        if claim := self._claims.get(row.request or ""):
            claim.story.add(row)
            if not isinstance(row.record, r.Perceived):
                claim.looked = float("-inf")
        if row.topic == r.INPUT or type(row.record) is r.Replied:
            self._looked = float("-inf")
        elif type(row.record) is r.CallBegan:
            self._is_paced = False

    def tick(self, now: float) -> Sequence[Write]:
        if self._declared is None:
            return [self._declare]
        if now - self._looked < LOOK_EVERY:
            self._clock.tick(now, self._queue)
            return self._advance_all(now)
        log, job = self._services.log, self._topology.name
        room = self._pace.room if self._is_paced else self._topology.limits.least_rounds
        asks, batch = log.queue(job, False, room), log.queue(job, True, room)
        self._looked, self._queue = now, [*batch, *asks]
        self._clock.tick(now, self._queue)
        writes = self._advance_all(now)
        # While an `ask` is open no new batch row is, so it waits only for those already under way.
        wanted = [*asks, *(ticket for ticket in batch if ticket.holder or not asks)]
        if len(aside := log.aside(job)) >= MOST_ACTING:
            wanted = [ticket for ticket in wanted if ticket.holder]
        wanted += aside
        free = [ticket for ticket in wanted if self._may_claim(ticket)]
        found = stories(log, [ticket.request for ticket in free], WITHOUT_CALLS) if free else {}
        return writes + [partial(self._claim, each, found[each.request], now) for each in free]

    def _advance_all(self, now: float) -> list[Write]:
        return [w for claim in list(self._claims.values()) if (w := self._advance(claim, now))]

    def _declare(self, transaction: Transaction) -> None:
        last = self._services.log.tail(r.TOPOLOGY, 1)
        if last and last[0].record.digest == self._topology.digest:
            self._declared = last[0].id
        else:
            declared = r.Declared(self._topology.digest, self._topology.to_dict())
            self._declared = transaction.append(Entry(r.TOPOLOGY, declared)).id

    def _is_ours(self, declared: str) -> bool:
        """On another host, the same topology may have been declared from another folder."""
        if declared != self._declared and declared not in self._alike:
            theirs = self._services.home.store and declared_at(self._services.log, declared)
            self._alike[declared] = bool(theirs and theirs.portable == self._topology.portable)
        return declared == self._declared or self._alike[declared]

    def _may_claim(self, ticket: Ticket) -> bool:
        # One process at a time holds a name, so a lease under our own is a dead predecessor's.
        mine = ticket.holder == self._services.name
        return ticket.request not in self._claims and (ticket.expired or mine)

    def _claim(self, ticket: Ticket, story: Story, now: float, transaction: Transaction) -> None:
        fence = transaction.claim(ticket, self._services.name, self._topology.limits.lease)
        if fence is not None:
            claim = self._claims[story.id] = Claim(story, fence, ticket.stage, now)
            self._services.counters["claims"] += 1
            if self._topology.budget.seconds:
                calls = self._services.log.about([story.id], [r.CallEnded, r.ToolEnded])
                claim.seconds = seconds_on_record(calls)
            moves = [] if story.round.opening else self._opening(story)
            self._append(claim, moves, now, transaction)

    def _advance(self, claim: Claim, now: float) -> Write | None:
        story, most = claim.story, self._topology.budget.seconds
        if story.finished:
            self._drop(claim)
            return None
        if most:
            claim.seconds += self._clock.charge(story.id, _stage(story) is Stage.ACTING)
        is_news, rest = claim.looked < 0, LOOK_EVERY * (10 if len(self._claims) > MANY else 1)
        if now - claim.looked < rest and not (claim.acting or self._judging.has_work(story.id)):
            return None
        claim.looked, spent = now, None
        if most and claim.seconds >= most:
            spent = f"the request has spent its budget of {most:g} seconds. Raise [budget] seconds"
        moves = self._round_moves(claim, now, spent)
        if not moves and story.committed():
            claim.acting = claim.acting or Acting(
                self._services, self._judge, story, claim.fence, partial(self._opening, story)
            )
            moves = claim.acting.moves(spent)
        is_due = now - claim.renewed > self._topology.limits.lease / 3
        if moves or is_due or (claim.unwritten and not is_news):
            return partial(self._write, claim, moves, now)
        return None

    def _round_moves(self, claim: Claim, now: float, spent: str | None) -> list[Move]:
        story, round_, rules = claim.story, claim.story.round, self._topology.decide
        if round_.decision:
            if round_.decision.paused and not self._outage.is_over(story, now):
                return []
            again = round_.is_suspended or not story.committed()
            return self._opening(story, round_.observation) if again else []
        if not round_.opening:
            return self._opening(story)
        if not self._is_ours(round_.opening.cause or ""):
            void = r.Decided("the topology changed while the round was open", void=True)
            return [(void, round_.id)]
        claim.unwritten += self._judging.at_once(story)
        if judged := self._judging.advance(story, claim.fence):
            return judged
        overdue = spent
        if self._clock.worked(story.id) >= rules.deadline:
            overdue = f"no answer by the deadline of {rules.deadline:g} s"
        down = self._roster.down(now)
        moves = next_moves(round_, self._topology, story.submitted, self._track, down, overdue)
        if moves and isinstance(decision := moves[0][0], r.Decided) and not decision.paused:
            won = story.draft(decision.winner or "")
            acts = won and won.record.form == "plan" and not story.submitted.plan_only
            if not (acts or round_.observation):
                moves.append((round_.reply(decision), decision.winner))
        return moves

    def _opening(self, story: Story, why: r.Observation | None = None) -> list[Move]:
        opened = self._roster.opening(story.submitted, why)
        moves: list[Move] = [(opened, self._declared)] if opened else []
        if opened and opened.seats == (WRITTEN,):
            slot = r.Slot(WRITTEN.by, WRITTEN.sources[0])
            moves.append((r.Drafted(slot, WRITTEN.voice, "plan", None), story.submission.id))
        return moves

    def _write(self, claim: Claim, moves: list[Move], now: float, transaction: Transaction) -> None:
        """Every write for a request renews its lease first, which checks the fencing number."""
        story, lease = claim.story, self._topology.limits.lease
        if transaction.renew(story.id, claim.fence, lease):
            self._append(claim, moves, now, transaction)
        else:
            self._drop(claim)

    def _append(
        self, claim: Claim, moves: list[Move], now: float, transaction: Transaction
    ) -> None:
        story, name, self._looked = claim.story, self._services.name, float("-inf")
        claim.renewed = now
        if any(isinstance(m, (r.Lapsed, r.Waiting)) for m, _ in moves) and self._has_news(story):
            return
        moves, claim.unwritten = [*claim.unwritten, *moves], []
        is_opening = bool(moves) and isinstance(moves[-1][0], r.Opened) and not claim.acting
        claim.looked = now if is_opening else float("-inf")
        number = story.round.number
        for record, cause in moves:
            number += isinstance(record, r.Opened)
            entry = Entry(topic_for(record, name), record, story.id, number, cause)
            story.add(transaction.append(entry))
            if isinstance(record, r.Decided):
                self._end_round(story.id)
            elif isinstance(record, r.Waiting):
                transaction.shelve(story.id, record.until and record.until - time.time())
                self._drop(claim)
                return
        if story.reply:
            transaction.finish(story.id)
            self._drop(claim)
            self._note(story, story.reply.record)
        elif (stage := _stage(story)) is not claim.stage:
            transaction.renew(story.id, claim.fence, self._topology.limits.lease, stage)
            claim.stage = stage

    def _has_news(self, story: Story) -> bool:
        """Whether a reply has come since we looked. Under the write lock, none can come now."""
        known = len(story.step_history.replies)
        story.step_history.extend(self._services.log.about([story.id], [r.Responded]))
        return len(story.step_history.replies) > known

    def _note(self, story: Story, reply: r.Replied) -> None:
        self._pace.note()
        self._services.counters[reply.state] += 1
        text = preview(reply.error or reply.answer)
        outcome = story.decision.outcome
        self._services.last = {"request": story.id, "outcome": outcome, "text": text}

    def _end_round(self, request: str) -> None:
        self._judging.forget(request)
        self._clock.forget(request)

    def _drop(self, claim: Claim) -> None:
        self._claims.pop(claim.story.id, None)
        self._looked = float("-inf")
        self._end_round(claim.story.id)
        if claim.acting:
            claim.acting.close()


def _stage(story: Story) -> Stage:
    round_ = story.round
    if not round_.opening or round_.is_suspended:
        return Stage.PAUSED
    return Stage.ACTING if round_.decision else Stage.OPEN
