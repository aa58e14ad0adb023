"""Short Term: an independent observer of every percept, which keeps only the most recent."""

from collections.abc import Iterable, Sequence
from typing import Any

from multidraft import records as r
from multidraft.log import Entry, Row
from multidraft.runtime.component import Station, Write
from multidraft.runtime.wake import follows
from multidraft.topology import spec
from multidraft.values import preview


class ShortTerm:
    topics = ("percept.",)
    busy = False

    def __init__(self, station: Station, instance: spec.ShortTerm) -> None:
        self._station, self._size = station, instance.window
        self._window: list[tuple[float, str, dict[str, Any]]] = []
        for topic, at in station.log.cursors(station.name).items():
            if follows(self.topics, topic):
                for row in station.log.tail(topic, self._size, at + 1, [r.Perceived]):
                    self._keep(row)

    def handle(self, row: Row[Any]) -> Iterable[Entry]:
        if isinstance(row.record, r.Perceived):
            self._station.counters["percepts"] += 1
            self._keep(row)
        return ()

    def tick(self, now: float) -> Sequence[Write]:
        return ()

    def _keep(self, row: Row[r.Perceived]) -> None:
        # Ordered by the rows' own times, so that a restart rebuilds the very same window.
        item = {"id": row.id, "request": row.request, "text": preview(row.record.words, 200)}
        self._window = sorted([*self._window, (row.at, row.id, item)])[-self._size :]
        items = [item for _, _, item in self._window]
        self._station.last = {**items[-1], "window": items}
