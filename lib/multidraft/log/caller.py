"""On whose behalf a call to the model, a tool or a faculty goes on record."""

import threading
from dataclasses import dataclass, replace

from multidraft.formats import records as r


@dataclass(frozen=True)
class Caller:
    """What a call's rows carry, and how the call is stopped."""

    request: str  # empty for a call that belongs to no request
    round: int
    cause: str  # the id of the row that led to the call
    halt: threading.Event  # set once the result is no longer needed
    model: str | None = None
    voice: str | None = None
    slot: r.Slot | None = None  # the draft that it serves
    place: r.StepId | None = None  # the step that it serves
    fence: int | None = None  # Action's, where it acts for a request
    server: str | None = None  # None is the process's own
    thinking_tokens: int = 0
    delivers: int | None = None  # its request's. All tries of a delivery have the same keys

    def in_seat(self, seat: r.Seat) -> "Caller":
        """Calling as that drafter's voice does."""
        return replace(
            self,
            model=seat.model,
            voice=seat.voice,
            server=seat.server,
            thinking_tokens=seat.thinking_tokens,
        )
