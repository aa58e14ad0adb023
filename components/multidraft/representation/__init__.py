"""Representation: facts with their source and time. Facts that conflict both stay."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from multidraft.formats import records as r
from multidraft.log import Entry, Row
from multidraft.memory.facts import Facts
from multidraft.runtime.component import Write
from multidraft.runtime.faculty import QueryServer
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import Story
from multidraft.topology import spec

# In one reply.
MOST_NAMES = 8
MOST_WITNESSES = 5  # of each fact


class Representation:
    def __init__(self, services: ProcessServices, instance: spec.Representation) -> None:
        self._facts = Facts(services.home, services.log, services.topology, instance)
        self._server = QueryServer(services, instance, self._facts, self._answer)
        self.subscription = self._server.subscription

    @property
    def busy(self) -> bool:
        return self._server.is_behind

    def handle(self, rows: Sequence[Row[Any]]) -> Iterable[Entry]:
        return self._server.replies(rows)

    def tick(self, now: float) -> Sequence[Write]:
        self._server.catch_up()
        return []

    def _answer(self, query: Row[r.Consulted], story: Story) -> r.Recalled:
        facts: list[r.Fact] = []
        if query.record.names:
            # They come back under the names as they were asked for, however those were first spelt.
            for name in query.record.names:
                facts += [replace(fact, name=name) for fact in self._standing(name)]
        else:
            text = query.record.query or story.source_text()
            for name in self._facts.bearing_on(text, MOST_NAMES):
                facts += self._standing(name)
        return r.Recalled(facts=tuple(facts))

    def _standing(self, name: str) -> list[r.Fact]:
        return [
            replace(fact, support=fact.support[:MOST_WITNESSES])
            for fact in self._facts.about(name)
            if fact.standing
        ]
