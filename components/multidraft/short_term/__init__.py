"""Short Term: the most recent percepts, and the recent turns of each named conversation."""

from collections.abc import Iterable, Sequence
from typing import Any

from multidraft import records as r
from multidraft.log import Entry, Row
from multidraft.memory.serving import Serving
from multidraft.memory.turns import Turns
from multidraft.runtime.component import Station, Write
from multidraft.story import Story
from multidraft.topology import spec
from multidraft.values import preview


class ShortTerm:
    def __init__(self, station: Station, instance: spec.ShortTerm) -> None:
        self._station, self._size = station, instance.window
        self._tokens, self._turns = (
            instance.tokens,
            Turns(station.home, station.log, station.topology, instance),
        )
        self._serving = Serving(station, instance, self._turns, self._answer)
        self.topics = ("percept.", *self._serving.topics)
        self._window: list[tuple[float, str, dict[str, Any]]] = []
        for topic, at in station.log.cursors(station.name).items():
            if topic.startswith("percept."):
                for row in station.log.tail(topic, self._size, at + 1, [r.Perceived]):
                    self._keep(row)

    @property
    def busy(self) -> bool:
        return self._serving.busy

    def handle(self, row: Row[Any]) -> Iterable[Entry]:
        if isinstance(row.record, r.Perceived):
            self._station.counters["percepts"] += 1
            self._keep(row)
        return self._serving.handle(row)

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
        self._station.last = {**items[-1], "window": items}
