"""What the three memory faculties share: keeping their tables current, and answering queries."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from multidraft.formats import records as r
from multidraft.log import Entry, Row
from multidraft.log.base import Kinds
from multidraft.runtime.component import Subscription, Write
from multidraft.runtime.services import ProcessServices
from multidraft.story.projection import Projection
from multidraft.story.story import Story, stories
from multidraft.topology import Instance

STALE = 60.0  # nobody waits so long for a reply
A_TURN = 0.2
BEFORE_A_REPLY = 2.0
Answering = Callable[[Row[r.Consulted], Story], r.Recalled]


class Serving:
    def __init__(
        self, services: ProcessServices, instance: Instance, tables: Projection, answer: Answering
    ):
        self._services, self._topic, self._tables, self._answer = (
            services,
            instance.topic,
            tables,
            answer,
        )
        self.subscription = Subscription((*tables.topics, "query."))
        self.busy = True

    def handle(self, rows: Sequence[Row[Any]]) -> Iterator[Entry]:
        for row in rows:
            yield from self._handle_row(row)

    def _handle_row(self, row: Row[Any]) -> Iterator[Entry]:
        services = self._services
        if not isinstance(row.record, r.Consulted) or row.record.to != services.name:
            return
        if time.time() - row.at > STALE:
            return
        is_current = self._tables.catch_up(BEFORE_A_REPLY)
        kinds: Kinds = [r.Submitted, r.Opened, r.Perceived]
        reply = self._answer(
            row, stories(services.log, [row.request or ""], kinds)[row.request or ""]
        )
        if not is_current:
            reply = replace(reply, note=f"{services.name} was still catching up with the log")
        services.counters["queries"] += 1
        yield Entry(self._topic, reply, row.request, row.round, row.id)

    def tick(self, now: float) -> Sequence[Write]:
        self.busy = not self._tables.catch_up(A_TURN)
        if self.busy:
            self._services.nudge()
        return ()
