"""A request that this Action holds under a lease, and writing rows for it (rule 10)."""

import time
from dataclasses import dataclass
from typing import Any, Self

from multidraft.action.moves import Move
from multidraft.formats import records as r
from multidraft.log import Entry, Row, Stage, Ticket, Transaction
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import Story
from multidraft.tools.executor import topic_for

LOOK_AGAIN_AFTER = 0.25  # with no new row, for what only time brings: a deadline, a renewal
RENEWALS_A_LEASE = 3


@dataclass
class Claim:
    services: ProcessServices
    story: Story
    fence: int
    stage: Stage  # as the queue has it
    renewed_at: float
    seconds_spent: float = 0.0  # of the request's budget
    looked_at: float | None = None  # None if the story has changed since the last look

    @classmethod
    def take(
        cls,
        services: ProcessServices,
        ticket: Ticket,
        story: Story,
        now: float,
        transaction: Transaction,
    ) -> Self | None:
        """None if another Action was quicker."""
        fence = transaction.claim(ticket, services.name, services.topology.limits.lease)
        if fence is None:
            return None
        return cls(services, story, fence, ticket.stage, renewed_at=now)

    def see(self, row: Row[Any]) -> None:
        self.story.add(row)
        self.looked_at = None

    def is_due(self, now: float) -> bool:
        return self.looked_at is None or now - self.looked_at >= LOOK_AGAIN_AFTER

    def note_look(self, now: float) -> None:
        self.looked_at = now

    @property
    def out_of_time(self) -> str | None:
        """Why the request may take no more time, once that is so."""
        budget = self.services.topology.budget.seconds
        if budget and self.seconds_spent >= budget:
            return f"the request has spent its budget of {budget:g} seconds. Raise [budget] seconds"
        return None

    @property
    def _lease(self) -> float:
        return self.services.topology.limits.lease

    def needs_renewal(self, now: float) -> bool:
        return now - self.renewed_at > self._lease / RENEWALS_A_LEASE

    def renew(self, now: float, transaction: Transaction) -> bool:
        """False if the lease is lost. Nothing may be written for the request then."""
        self.renewed_at = now
        return transaction.renew(self.story.id, self.fence, self._lease)

    def append(self, moves: list[Move], transaction: Transaction) -> bool:
        """Write the rows, and keep the queue in step. False once the request is no longer held."""
        story = self.story
        gives_up_on_reply = any(isinstance(record, r.Lapsed | r.Waiting) for record, _ in moves)
        if gives_up_on_reply and self._take_in_new_replies():
            return True  # the moves are out of date
        round_number = story.round.number
        for record, cause in moves:
            if isinstance(record, r.Opened):
                round_number += 1
            topic = topic_for(record, self.services.name)
            self.see(transaction.append(Entry(topic, record, story.id, round_number, cause)))
            if isinstance(record, r.Waiting):
                seconds = record.until - time.time() if record.until else None
                transaction.shelve(story.id, seconds)
                return False
        if story.reply:
            transaction.finish(story.id)
            return False
        stage = stage_of(story)
        if stage is not self.stage:
            transaction.renew(story.id, self.fence, self._lease, stage)
            self.stage = stage
        return True

    def _take_in_new_replies(self) -> bool:
        """Whether the operator has replied since we looked. Under the write lock, none can now."""
        known = len(self.story.step_history.replies)
        for reply in self.services.log.about([self.story.id], [r.Responded]):
            self.see(reply)
        return len(self.story.step_history.replies) > known


def stage_of(story: Story) -> Stage:
    """Where an unfinished request that is held belongs in the queue."""
    round_ = story.round
    if not round_.opening or round_.is_suspended:
        return Stage.PAUSED
    return Stage.ACTING if round_.decision else Stage.OPEN
