"""Episodic Memory: past requests with their corrections, found by their words or embeddings."""

from collections.abc import Iterable, Sequence
from typing import Any

from multidraft.base.errors import ModelError, describe
from multidraft.episodic.embedder import Embedder
from multidraft.formats import records as r
from multidraft.log import Entry, Row
from multidraft.memory.episodes import Episodes
from multidraft.runtime.component import Write
from multidraft.runtime.faculty import Serving
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import Story
from multidraft.topology import spec

MOST_EPISODES = 100


class Episodic:
    def __init__(self, services: ProcessServices, instance: spec.Episodic) -> None:
        self._services, self._instance = services, instance
        self._episodes = Episodes(services.home, services.log, services.topology, instance)
        self._serving = Serving(services, instance, self._episodes, self._answer)
        self.subscription = self._serving.subscription
        model = instance.embeddings
        self._embedder = (
            Embedder(services, instance.topic, model, self._episodes) if model else None
        )

    @property
    def busy(self) -> bool:
        return self._serving.busy

    def handle(self, rows: Sequence[Row[Any]]) -> Iterable[Entry]:
        return self._serving.handle(rows)

    def tick(self, now: float) -> Sequence[Write]:
        self._serving.tick(now)
        self._services.counters["episodes"] = self._episodes.count
        if self._embedder and not self.busy and (entry := self._embedder.next(now)):
            return [lambda transaction: transaction.append(entry)]
        return ()

    def _answer(self, query: Row[r.Consulted], story: Story) -> r.Recalled:
        text, instance = query.record.query or story.source_text(), self._instance
        asked, vector, note = query.record.most, None, None
        if (most := instance.examples if asked is None else min(asked, MOST_EPISODES)) <= 0:
            return r.Recalled({})
        try:
            vector = self._embedder.vector(text, story.id, query.id) if self._embedder else None
        except ModelError as error:
            note = f"{instance.name} searched by words alone: {describe(error)}"
        found = self._episodes.like(text, most, True, vector)
        return r.Recalled({k: v for k, v in found.items() if v >= instance.similarity}, note=note)
