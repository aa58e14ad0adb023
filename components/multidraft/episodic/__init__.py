"""Episodic Memory: past requests with their corrections, found by their words or embeddings."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any

from multidraft import records as r
from multidraft.errors import ModelError, describe
from multidraft.log import Entry, Row
from multidraft.memory.episodes import EMBEDDED_CHARACTERS, Episodes
from multidraft.memory.serving import Serving
from multidraft.model.door import Caller
from multidraft.runtime.component import Station, Write
from multidraft.story import WITHOUT_CALLS, Story, stories
from multidraft.topology import spec

AT_ONCE = 8
AFTER_A_FAILURE = 15.0


class Episodic:
    def __init__(self, station: Station, instance: spec.Episodic) -> None:
        self._station, self._instance = station, instance
        self._episodes = Episodes(station.home, station.log, station.topology, instance)
        self._serving = Serving(station, instance, self._episodes, self._answer)
        self.topics = self._serving.topics
        self._resting_until = 0.0
        self._embedded_at = -1  # how many episodes there were when none lacked its vector
        self._last_vector: tuple[str, Sequence[float]] = ("", ())

    @property
    def busy(self) -> bool:
        return self._serving.busy

    def handle(self, row: Row[Any]) -> Iterable[Entry]:
        return self._serving.handle(row)

    def tick(self, now: float) -> Sequence[Write]:
        self._serving.tick(now)
        self._station.counters["episodes"] = count = self._episodes.count
        if not self._instance.embeddings or self.busy or now < self._resting_until:
            return ()
        if count == self._embedded_at or not (lacking := self._episodes.unembedded(AT_ONCE)):
            self._embedded_at = count
            return ()
        from multidraft.memory.vectors import packed

        told = list(stories(self._station.log, lacking, WITHOUT_CALLS).values())
        try:
            vectors = self._embed("", "", [story.source_text() for story in told])
        except ModelError:
            self._resting_until = now + AFTER_A_FAILURE
            return ()
        entries = [
            Entry(
                self._instance.topic,
                r.Embedded(self._instance.embeddings, packed(vector)),
                story.id,
            )
            for story, vector in zip(told, vectors, strict=True)
        ]
        return [lambda transaction: [transaction.append(each) for each in entries]]

    def _embed(self, request: str, cause: str, texts: list[str]) -> Sequence[Sequence[float]]:
        caller = Caller(request, 0, cause, threading.Event(), self._instance.embeddings)
        try:
            vectors = self._station.door.embed(
                caller, [t[:EMBEDDED_CHARACTERS] or " " for t in texts]
            )
        except ModelError as error:
            self._station.error = describe(error)
            raise
        self._station.error = None
        return vectors

    def _answer(self, query: Row[r.Consulted], story: Story) -> r.Recalled:
        text, instance, note = query.record.query or story.source_text(), self._instance, None
        most = instance.examples if query.record.most is None else min(query.record.most, 100)
        if instance.embeddings and most and self._last_vector[0] != text:
            try:
                self._last_vector = (text, self._embed(story.id, query.id, [text])[0])
            except ModelError as error:
                note = f"{instance.name} searched by words alone: {describe(error)}"
        vector = self._last_vector[1] if self._last_vector[0] == text else None
        found = self._episodes.like(text, most, True, vector) if most > 0 else {}
        return r.Recalled({k: v for k, v in found.items() if v >= instance.similarity}, note=note)
