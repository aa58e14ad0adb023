"""What the three memory faculties share: keeping their tables current, and answering queries."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from multidraft.formats import records as r
from multidraft.log import Entry, Row
from multidraft.runtime.component import Subscription
from multidraft.runtime.services import ProcessServices
from multidraft.story.projection import LogProjection
from multidraft.story.story import Story, stories
from multidraft.topology import Instance

STALE_QUERY_SECONDS = 60.0  # nobody waits so long for a reply

# A rebuild may take minutes. It goes on in slices, so that queries are answered meanwhile.
CATCH_UP_SECONDS_PER_TURN = 0.2
CATCH_UP_SECONDS_PER_QUERY = 2.0

# The reply to a query. The story is that of the asking request, with only its input and percepts.
Answer = Callable[[Row[r.Consulted], Story], r.Recalled]


class QueryServer:
    """The part of a faculty's component that follows the log. The faculty supplies `answer`."""

    def __init__(
        self, services: ProcessServices, instance: Instance, tables: LogProjection, answer: Answer
    ) -> None:
        # The tables read their topics themselves. Subscribing to them only wakes the process.
        self.subscription = Subscription((*tables.topics, "query."))
        self.is_behind = True
        self._services = services
        self._topic = instance.topic
        self._tables = tables
        self._answer = answer

    def replies(self, rows: Sequence[Row[Any]]) -> Iterator[Entry]:
        """A reply to each of the rows that is a fresh query to this instance."""
        for row in rows:
            if self._awaits_reply(row):
                yield Entry(self._topic, self._reply(row), row.request, row.round, row.id)

    def catch_up(self) -> None:
        """Take in a slice of what the log has gained, and ask for another turn if more is left."""
        self.is_behind = not self._tables.catch_up(CATCH_UP_SECONDS_PER_TURN)
        if self.is_behind:
            self._services.nudge()

    def _awaits_reply(self, row: Row[Any]) -> bool:
        return (
            isinstance(row.record, r.Consulted)
            and row.record.to == self._services.name
            and time.time() - row.at <= STALE_QUERY_SECONDS
        )

    def _reply(self, query: Row[r.Consulted]) -> r.Recalled:
        is_current = self._tables.catch_up(CATCH_UP_SECONDS_PER_QUERY)
        request = query.request or ""
        story = stories(self._services.log, [request], [r.Submitted, r.Opened, r.Perceived])[
            request
        ]
        reply = self._answer(query, story)
        self._services.counters["queries"] += 1
        if is_current:
            return reply
        return replace(reply, note=f"{self._services.name} was still catching up with the log")
