"""Action: claims requests under a lease, opens their rounds, judges the drafts, decides and acts.

All that it knows of a request is its story, so any instance can take over from any other.
`round_moves` and `plan_moves` say what is to be written next, as pure functions. This module
finds out what they need to know, and writes what they say.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from multidraft.action.admission import Admission
from multidraft.action.claim import Claim
from multidraft.action.clock import Clock, seconds_on_record
from multidraft.action.declaration import Declaration
from multidraft.action.judging import Judging
from multidraft.action.moves import Move, OpenRound
from multidraft.action.outage import OutageProbe
from multidraft.action.plan_run import PlanRun
from multidraft.action.roster import WRITTEN, Roster
from multidraft.action.round_moves import moves_after_round, moves_in_round, void
from multidraft.base.values import preview
from multidraft.checks import Judge
from multidraft.formats import records as r
from multidraft.learning.track_records import LiveTrackRecord
from multidraft.learning.versions import Versions
from multidraft.log import Entry, Row, Stage, Ticket, Transaction
from multidraft.runtime.component import Subscription, Write
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import WITHOUT_CALLS, Story, stories
from multidraft.topology import spec

# Only a request's holder writes these, and it adds them to its story as it does.
HOLDERS_OWN = (r.Opened, r.Judged, r.TierCalled, r.Redraft)


class Action:
    subscription = Subscription(
        topics=(r.INPUT, "percept.", "candidate.", "action.", "call.", "tool.", "imagination."),
        kinds=tuple(kind for kind in r.KINDS.values() if kind not in HOLDERS_OWN),
    )

    def __init__(self, services: ProcessServices, instance: spec.Action) -> None:
        self._services = services
        self._topology = services.topology
        self._judge = Judge(self._topology)
        PlanRun.require_tools(services)
        self._declaration = Declaration(services)
        self._admission = Admission(services)
        self._versions = Versions(services.log, self._topology)
        self._roster = Roster(services, self._versions)
        self._judging = Judging(services, self._judge)
        self._clock = Clock()
        self._outage = OutageProbe(services)
        self._track = LiveTrackRecord(services.home, services.log, self._topology)
        self._claims: dict[str, Claim] = {}
        self._plan_runs: dict[str, PlanRun] = {}

    @property
    def busy(self) -> bool:
        return bool(self._claims)

    def handle(self, rows: Sequence[Row[Any]]) -> Iterable[Entry]:
        """Action only takes note of rows here. It writes in `tick`, under its leases."""
        for row in rows:
            self._clock.see(row)
            self._admission.see(row)
            self._track.notice(row)
            if claim := self._claims.get(row.request or ""):
                claim.see(row)
        return ()

    def tick(self, now: float) -> Sequence[Write]:
        """Move each claimed request on, then claim as many more as there is room for."""
        if self._declaration.row is None:
            return [self._declaration.write]
        queue = self._admission.read_queue()
        self._clock.tick(now, queue.rounds)
        writes = []
        for claim in list(self._claims.values()):
            if write := self._advance(claim, now):
                writes.append(write)
        tickets = queue.to_claim(self._services.name, self._claims)
        found = stories(self._services.log, [ticket.request for ticket in tickets], WITHOUT_CALLS)
        for ticket in tickets:
            writes.append(partial(self._claim, ticket, found[ticket.request], now))
        return writes

    def _claim(self, ticket: Ticket, story: Story, now: float, transaction: Transaction) -> None:
        claim = Claim.take(self._services, ticket, story, now, transaction)
        if claim is None:
            return
        self._claims[story.id] = claim
        self._services.counters["claims"] += 1
        if self._topology.budget.seconds:
            calls = self._services.log.about([story.id], [r.CallEnded, r.ToolEnded])
            claim.seconds_spent = seconds_on_record(calls)
        if not story.round.opening:
            self._append(claim, self._opening(story), transaction)

    def _advance(self, claim: Claim, now: float) -> Write | None:
        request = claim.story.id
        if claim.story.finished:
            self._release(claim)
            return None
        if self._topology.budget.seconds:
            claim.seconds_spent += self._clock.charge(request, claim.stage is Stage.ACTING)
        has_work_under_way = request in self._plan_runs or self._judging.has_work(request)
        if not (claim.is_due(now) or has_work_under_way):
            return None
        claim.note_look(now)
        moves = self._next_moves(claim, now)
        if moves or claim.needs_renewal(now):
            return partial(self._write, claim, moves, now)
        return None

    def _next_moves(self, claim: Claim, now: float) -> list[Move]:
        """The round comes first. A committed plan goes on while a later round drafts its repair."""
        story = claim.story
        moves = self._round_moves(claim, now)
        if moves or not story.committed():
            return moves
        if story.id not in self._plan_runs:
            open_round = partial(self._opening, story)
            run = PlanRun(self._services, self._judge, story, claim.fence, open_round)
            self._plan_runs[story.id] = run
        return self._plan_runs[story.id].next_moves(claim.out_of_time)

    def _round_moves(self, claim: Claim, now: float) -> list[Move]:
        story = claim.story
        round_ = story.round
        if round_.decision or not round_.opening:
            model_is_back = round_.is_paused and self._outage.is_over(story, now)
            match moves_after_round(story, model_is_back):
                case OpenRound(observation):
                    return self._opening(story, observation)
                case None:
                    return []
        if not self._declaration.is_same_as(round_.opening.cause):
            return void(round_)
        learned = self._versions.used_in(round_)
        return moves_in_round(
            story,
            self._topology,
            self._track.current(),
            findings=self._judging.advance(story, claim.fence),
            down=self._roster.down(now),
            seconds_worked=self._clock.worked(story.id),
            out_of_time=claim.out_of_time,
            scorer=learned.scorer if learned else None,
        )

    def _opening(self, story: Story, observation: r.Observation | None = None) -> list[Move]:
        """The rows that open a round, or none while instances are still missing (rule 6)."""
        opened = self._roster.opening(story.submitted, observation, self._rounds_unread_by)
        if opened is None:
            return []
        moves: list[Move] = [(opened, self._declaration.row)]
        if opened.seats == (WRITTEN,):  # a written plan is its round's one draft
            slot = r.Slot(WRITTEN.by, WRITTEN.sources[0])
            moves.append((r.Drafted(slot, WRITTEN.voice, "plan", None), story.submission.id))
        return moves

    def _rounds_unread_by(self, reader: str) -> int:
        rounds = (claim.story.round for claim in self._claims.values())
        return sum(reader in one.readers and not one.has_read(reader) for one in rounds)

    def _write(self, claim: Claim, moves: list[Move], now: float, transaction: Transaction) -> None:
        """Every write for a request renews its lease first, which checks the fence (rule 10)."""
        if claim.renew(now, transaction):
            self._append(claim, moves, transaction)
        else:
            self._release(claim)

    def _append(self, claim: Claim, moves: list[Move], transaction: Transaction) -> None:
        is_still_held = claim.append(moves, transaction)
        if claim.story.round.decision:
            self._forget_round(claim.story.id)
        if not is_still_held:
            self._release(claim)
        if claim.story.reply:
            self._report(claim.story, claim.story.reply.record)

    def _forget_round(self, request: str) -> None:
        self._judging.forget(request)
        self._clock.forget(request)

    def _release(self, claim: Claim) -> None:
        request = claim.story.id
        self._claims.pop(request, None)
        self._forget_round(request)
        if run := self._plan_runs.pop(request, None):
            run.close()

    def _report(self, story: Story, reply: r.Replied) -> None:
        self._admission.note_finished()
        self._services.counters[reply.state] += 1
        self._services.last = {
            "request": story.id,
            "outcome": story.decision.outcome,
            "text": preview(reply.error or reply.answer),
        }
