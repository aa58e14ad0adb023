"""How long each round has been worked on, which is what its deadline limits (rule 9).

Open rounds share the drafters and the model, so wall time would charge one round for another's
work. Time goes to the rounds that have a model call under way, and if none has, to the oldest.
"""

from collections.abc import Sequence
from typing import Any

from multidraft.formats import records as r
from multidraft.log import Row, Stage, Ticket

LONGEST_TICK = 1.0  # a longer gap means that this process, or the machine, was not running


class Clock:
    """It knows a round by its request."""

    def __init__(self) -> None:
        self._seconds_worked: dict[str, float] = {}
        self._calls: dict[str, str] = {}  # each model call under way, with its request
        self._running: set[str] = set()  # those that time goes to from now
        self._charged: set[str] = set()  # those that the last tick's time went to
        self._ticked_at = 0.0
        self._tick_seconds = 0.0

    def see(self, row: Row[Any]) -> None:
        if isinstance(row.record, r.CallBegan):
            self._calls[row.id] = row.request or ""
        elif isinstance(row.record, r.CallEnded):
            self._calls.pop(row.cause or "", None)

    def tick(self, now: float, queue: Sequence[Ticket]) -> None:
        """Charge the time since the last tick, and work out whose the next stretch is."""
        self._tick_seconds = min(now - self._ticked_at, LONGEST_TICK)
        self._ticked_at = now
        self._charged = self._running
        for request in self._charged:
            self._seconds_worked[request] = self.worked(request) + self._tick_seconds
        open_rounds = [
            ticket.request for ticket in queue if ticket.holder and ticket.stage is Stage.OPEN
        ]
        for request in {*self._seconds_worked, *self._calls.values()}.difference(open_rounds):
            self._drop(request)
        self._running = set(self._calls.values()) or set(open_rounds[:1])

    def charge(self, request: str, is_acting: bool) -> float:
        """The seconds that the last tick adds to a request's budget of time."""
        return self._tick_seconds if is_acting or request in self._charged else 0.0

    def worked(self, request: str) -> float:
        return self._seconds_worked.get(request, 0.0)

    def forget(self, request: str) -> None:
        """The request's round has ended, so its next one starts from nothing."""
        self._drop(request)
        self._running.discard(request)

    def _drop(self, request: str) -> None:
        self._seconds_worked.pop(request, None)
        self._calls = {call: owner for call, owner in self._calls.items() if owner != request}


def seconds_on_record(endings: Sequence[Row[Any]]) -> float:
    """How long at least one of these model calls or tool calls was under way."""
    spans = sorted((row.at - row.record.seconds, row.at) for row in endings)
    total = 0.0
    counted_until = 0.0
    for start, end in spans:
        total += max(0.0, end - max(start, counted_until))
        counted_until = max(counted_until, end)
    return total
