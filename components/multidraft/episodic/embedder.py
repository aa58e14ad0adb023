"""Getting the vectors of queries, and of the episodes that lack one."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

from multidraft.base.errors import ModelError, ModelUnavailable, describe
from multidraft.base.values import digest
from multidraft.formats import records as r
from multidraft.log import Entry
from multidraft.log.caller import Caller
from multidraft.memory.episodes import Episodes
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import WITHOUT_CALLS, stories

KEPT = 256  # a request's text is a query first, and an episode soon after
AFTER_AN_OUTAGE = 15.0


class Embedder:
    def __init__(
        self, services: ProcessServices, topic: str, model: str, episodes: Episodes
    ) -> None:
        self._services, self._topic, self._model, self._episodes = services, topic, model, episodes
        self._recent: OrderedDict[str, Sequence[float]] = OrderedDict()
        self._refused: set[str] = set()  # tried again at the next start
        self._resting_until = 0.0

    def vector(self, text: str, request: str, cause: str) -> Sequence[float]:
        if (key := digest(text)) not in self._recent:
            caller = Caller(request, 0, cause, threading.Event(), self._model)
            try:
                self._recent[key] = self._services.model_client.embed(caller, text)
            except ModelError as error:
                self._services.error = describe(error)
                raise
            self._services.error = None
            if len(self._recent) > KEPT:
                self._recent.popitem(last=False)
        return self._recent[key]

    def next(self, now: float) -> Entry | None:
        """The newest episode's that lacks one. One at a time, since a query may be waiting."""
        if now < self._resting_until:
            return None
        lacking = self._episodes.unembedded(len(self._refused) + 1)
        if (request := next((each for each in lacking if each not in self._refused), None)) is None:
            return None
        from multidraft.memory.vectors import packed

        story = stories(self._services.log, [request], WITHOUT_CALLS)[request]
        if story.forgotten:  # since it was listed
            self._services.nudge()
            return None
        try:
            # The request is over, so the call is not charged to it.
            vector = self.vector(story.source_text(), "", story.submission.id)
        except ModelUnavailable:
            self._resting_until = now + AFTER_AN_OUTAGE
            return None
        except ModelError:
            self._refused.add(request)
            self._services.nudge()
            return None
        return Entry(self._topic, r.Embedded(self._model, packed(vector)), request)
