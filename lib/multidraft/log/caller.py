"""On whose behalf a call to the model or to a tool goes on record."""

import threading
from dataclasses import dataclass

from multidraft.formats import records as r


@dataclass(frozen=True)
class Caller:
    """On whose behalf a call is made."""

    request: str
    round: int
    cause: str
    halt: threading.Event
    model: str | None = None
    voice: str | None = None
    slot: r.Slot | None = None
    place: r.StepId | None = None
    fence: int | None = None  # Action's, where it acts for a request
