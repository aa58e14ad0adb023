"""How long each round has been worked on, which is what its deadline limits.

Open rounds share the drafters and the model, so wall time would charge one round for another's
work. Time goes to the rounds that have a model call under way, and if none has, to the oldest.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from multidraft.formats import records as r
from multidraft.log import Row, Stage, Ticket

LONGEST_TICK = 1.0  # a longer gap means that this process, or the machine, was not running


class Clock:
    def __init__(self) -> None:
        self._worked: dict[str, float] = defaultdict(float)
        self._calls: dict[str, str] = {}
        self._running: set[str] = set()
        self._charged: set[str] = set()
        self._last = self._step = 0.0

    def see(self, row: Row[Any]) -> None:
        if isinstance(row.record, r.CallBegan):
            self._calls[row.id] = row.request or ""
        elif isinstance(row.record, r.CallEnded):
            self._calls.pop(row.cause or "", None)

    def tick(self, now: float, queue: Sequence[Ticket]) -> None:
        self._step = min(now - self._last, LONGEST_TICK)
        for request in self._running:
            self._worked[request] += self._step
        self._charged = self._running
        open_ = [ticket.request for ticket in queue if ticket.holder and ticket.stage is Stage.OPEN]
        self._calls = {call: request for call, request in self._calls.items() if request in open_}
        self._worked = defaultdict(float, {k: v for k, v in self._worked.items() if k in open_})
        self._running, self._last = set(self._calls.values()) or set(open_[:1]), now

    def charge(self, request: str, acting: bool) -> float:
        """The seconds that the last tick adds to a request's budget of time."""
        return self._step if acting or request in self._charged else 0.0

    def worked(self, request: str) -> float:
        return self._worked.get(request, 0.0)

    def forget(self, request: str) -> None:
        self._worked.pop(request, None)
        self._running.discard(request)
        self._calls = {call: owner for call, owner in self._calls.items() if owner != request}


def seconds_on_record(rows: Sequence[Row[Any]]) -> float:
    """How long at least one of these model calls or tool calls was under way."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted((row.at - row.record.seconds, row.at) for row in rows):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total
