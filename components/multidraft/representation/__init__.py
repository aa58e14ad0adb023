"""Representation: facts with their source and time. Facts that conflict both stay."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from multidraft.formats import records as r
from multidraft.log import Entry, Row
from multidraft.memory.facts import Facts
from multidraft.runtime.component import Write
from multidraft.runtime.faculty import Serving
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import Story
from multidraft.topology import spec

MOST_NAMES = 8
MOST_WITNESSES = 5


class Representation:
    def __init__(self, services: ProcessServices, instance: spec.Representation) -> None:
        self._facts = Facts(services.home, services.log, services.topology, instance)
        self._serving = Serving(services, instance, self._facts, self._answer)
        self.subscription = self._serving.subscription

    @property
    def busy(self) -> bool:
        return self._serving.busy

    def handle(self, rows: Sequence[Row[Any]]) -> Iterable[Entry]:
        return self._serving.handle(rows)

    def tick(self, now: float) -> Sequence[Write]:
        return self._serving.tick(now)

    def _answer(self, query: Row[r.Consulted], story: Story) -> r.Recalled:
        """Facts that were asked for by name come back under that name."""
        asked = query.record
        names = asked.names or self._facts.bearing_on(
            asked.query or story.source_text(), MOST_NAMES
        )
        found = [
            replace(
                fact, name=name if asked.names else fact.name, support=fact.support[:MOST_WITNESSES]
            )
            for name in names
            for fact in self._facts.about(name)
            if fact.standing
        ]
        return r.Recalled(facts=tuple(found))
