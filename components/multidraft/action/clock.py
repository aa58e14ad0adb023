"""How long each round has been worked on, which is what its deadline limits.

Open rounds share the drafters and the model, so wall time would charge one round for another's
work. Time goes to the rounds that have a model call under way, and if none has, to the oldest.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from multidraft import records as r
from multidraft.log import Row, Ticket

LONGEST_TICK = 1.0  # a longer gap means that this process, or the machine, was not running


class Clock:
    def __init__(self) -> None:
        self._worked: dict[str, float] = defaultdict(float)
        self._calls: dict[str, str] = {}
        self._running: set[str] = set()
        self._last = 0.0

    def see(self, row: Row[Any]) -> None:
        if isinstance(row.record, r.CallBegan):
            self._calls[row.id] = row.request or ""
        elif isinstance(row.record, r.CallEnded):
            self._calls.pop(row.cause or "", None)

    def tick(self, now: float, queue: Sequence[Ticket]) -> None:
        for request in self._running:
            self._worked[request] += min(now - self._last, LONGEST_TICK)
        open_ = [ticket.request for ticket in queue if ticket.holder and not ticket.parked]
        self._calls = {call: request for call, request in self._calls.items() if request in open_}
        self._worked = defaultdict(float, {k: v for k, v in self._worked.items() if k in open_})
        self._running, self._last = set(self._calls.values()) or set(open_[:1]), now

    def worked(self, request: str) -> float:
        return self._worked.get(request, 0.0)

    def forget(self, request: str) -> None:
        self._worked.pop(request, None)
        self._running.discard(request)
        self._calls = {call: owner for call, owner in self._calls.items() if owner != request}
