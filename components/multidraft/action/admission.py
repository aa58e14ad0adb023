"""Which requests Action takes on: enough to keep the drafters busy, `ask` first (rule 9)."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from multidraft.base.pace import Pace
from multidraft.formats import records as r
from multidraft.log import Row, Ticket
from multidraft.runtime.services import ProcessServices
from multidraft.topology.models import model_uses

MOST_PLANS = 32  # under way at once, beyond which no new request is opened
MOST_ROUNDS = 400
ROUNDS_FOR_A_SLOT = 2  # so that work is waiting when a slot comes free
SECONDS_OF_WORK = 0.5  # where rounds are quick, as many are open as finish in this time


@dataclass(frozen=True)
class Queue:
    """The front of one job's queue."""

    asks: list[Ticket]
    batch: list[Ticket]
    plans: list[Ticket]  # being carried out, or done with waiting for the operator

    @property
    def rounds(self) -> list[Ticket]:
        return [*self.batch, *self.asks]

    def to_claim(self, action: str, held: Container[str]) -> list[Ticket]:
        """The tickets that the Action of this name should take, beside the requests it holds."""
        wanted = [*self.asks, *self.batch]
        if len(self.plans) >= MOST_PLANS:
            wanted = _begun(wanted)
        elif self.asks:  # so an `ask` waits only for the batch rows that are under way
            wanted = [*self.asks, *_begun(self.batch)]
        # One process at a time holds a name, so a lease under our own is a dead predecessor's.
        return [
            ticket
            for ticket in (*wanted, *self.plans)
            if ticket.request not in held and (ticket.expired or ticket.holder == action)
        ]


def _begun(tickets: list[Ticket]) -> list[Ticket]:
    return [ticket for ticket in tickets if ticket.holder]


class Admission:
    def __init__(self, services: ProcessServices) -> None:
        self._log = services.log
        self._topology = services.topology
        for_readers = ROUNDS_FOR_A_SLOT * self._topology.most_sharing
        self._least_rounds = max(self._topology.limits.least_rounds, for_readers)
        self._pace = Pace(self._least_rounds, MOST_ROUNDS, SECONDS_OF_WORK)
        self._uses_model = any(use.certain for use in model_uses(self._topology))
        self._slots = 1

    def see(self, row: Row[Any]) -> None:
        if isinstance(row.record, r.CallBegan):
            self._uses_model = True
            self._slots = max(self._slots, row.record.slots)

    def note_finished(self) -> None:
        self._pace.note()

    def read_queue(self) -> Queue:
        job = self._topology.name
        most = self._most_rounds()
        return Queue(
            asks=self._log.queue(job, False, most),
            batch=self._log.queue(job, True, most),
            plans=self._log.aside(job),
        )

    def _most_rounds(self) -> int:
        """With a model in use any open round may be slow, and an `ask` would wait for them all."""
        limits = self._topology.limits
        if limits.open_rounds:
            return limits.open_rounds
        if self._uses_model:
            return max(self._least_rounds, ROUNDS_FOR_A_SLOT * self._slots)
        return self._pace.room
