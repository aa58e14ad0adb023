"""Short Term: the most recent percepts, and the recent turns of each named conversation."""

from collections.abc import Iterable, Sequence
from typing import Any

from multidraft.base.values import preview
from multidraft.formats import records as r
from multidraft.log import Entry, Row
from multidraft.runtime.component import Subscription, Write
from multidraft.runtime.faculty import Serving
from multidraft.runtime.services import ProcessServices
from multidraft.short_term.turns import Turns
from multidraft.story.story import Story
from multidraft.topology import spec


class ShortTerm:
    def __init__(self, services: ProcessServices, instance: spec.ShortTerm) -> None:
        self._services, self._size = services, instance.window
        self._tokens, self._turns = (
            instance.tokens,
            Turns(services.home, services.log, services.topology, instance),
        )
        self._serving = Serving(services, instance, self._turns, self._answer)
        self.subscription = Subscription(("percept.", *self._serving.subscription.topics))
        self._window: list[tuple[float, str, dict[str, Any]]] = []
        for topic, at in services.log.cursors(services.name).items():
            if topic.startswith("percept."):
                for row in services.log.tail(topic, self._size, at + 1, [r.Perceived]):
                    self._keep(row)

    @property
    def busy(self) -> bool:
        return self._serving.busy

    def handle(self, rows: Sequence[Row[Any]]) -> Iterable[Entry]:
        for row in rows:
            if isinstance(row.record, r.Perceived):
                self._services.counters["percepts"] += 1
                self._keep(row)
        return self._serving.handle(rows)

    def tick(self, now: float) -> Sequence[Write]:
        return self._serving.tick(now)

    def _answer(self, query: Row[r.Consulted], story: Story) -> r.Recalled:
        kept, left_out = self._turns.before(story, self._tokens)
        none_fits = f"the last turn is over the budget of {self._tokens} tokens"
        return r.Recalled(
            dict.fromkeys(kept, 1.0), note=none_fits if left_out and not kept else None
        )

    def _keep(self, row: Row[r.Perceived]) -> None:
        # Ordered by the rows' own times, so that a restart rebuilds the very same window.
        item = {"id": row.id, "request": row.request, "text": preview(row.record.words, 200)}
        self._window = sorted([*self._window, (row.at, row.id, item)])[-self._size :]
        items = [item for _, _, item in self._window]
        self._services.last = {**items[-1], "window": items}
