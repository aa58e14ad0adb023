"""Episodic Memory: past requests with their corrections, found by their words or embeddings."""

from collections.abc import Iterable, Sequence
from typing import Any

from multidraft.base.errors import ModelError, describe
from multidraft.episodic.embedder import Embedder
from multidraft.formats import records as r
from multidraft.log import Entry, Row
from multidraft.memory.episodes import Episodes
from multidraft.runtime.component import Write, appending
from multidraft.runtime.faculty import QueryServer
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import Story
from multidraft.topology import spec

MOST_EPISODES = 100  # in one reply
MOST_PLANS = 20


class Episodic:
    def __init__(self, services: ProcessServices, instance: spec.Episodic) -> None:
        self._services = services
        self._instance = instance
        self._episodes = Episodes(services.home, services.log, services.topology, instance)
        self._server = QueryServer(services, instance, self._episodes, self._answer)
        self._embedder: Embedder | None = None
        if instance.embeddings:
            self._embedder = Embedder(services, instance.topic, instance.embeddings, self._episodes)
        self.subscription = self._server.subscription

    @property
    def busy(self) -> bool:
        return self._server.is_behind

    def handle(self, rows: Sequence[Row[Any]]) -> Iterable[Entry]:
        return self._server.replies(rows)

    def tick(self, now: float) -> Sequence[Write]:
        self._server.catch_up()
        self._services.counters["episodes"] = self._episodes.count
        # Tables that are behind would list episodes whose vectors are in the log already.
        if self._embedder is None or self._server.is_behind:
            return []
        embedded = self._embedder.embed_next_episode(now)
        return appending([embedded]) if embedded else []

    def _answer(self, query: Row[r.Consulted], story: Story) -> r.Recalled:
        if query.record.plans:
            return r.Recalled(self._episodes.plans_like(story.source_text(), MOST_PLANS))
        most = self._instance.examples
        if query.record.most is not None:
            most = min(query.record.most, MOST_EPISODES)
        if most <= 0:
            return r.Recalled()

        text = query.record.query or story.source_text()
        vector = None
        note = None
        if self._embedder:
            try:
                vector = self._embedder.vector(text, story.id, cause=query.id)
            except ModelError as error:
                note = f"{self._instance.name} searched by words alone: {describe(error)}"

        found = self._episodes.like(text, most, confirmed=True, vector=vector)
        similar_enough = {
            request: similarity
            for request, similarity in found.items()
            if similarity >= self._instance.similarity
        }
        return r.Recalled(similar_enough, note=note)
