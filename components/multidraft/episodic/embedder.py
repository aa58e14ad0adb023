"""Getting the vectors of queries, and of the episodes that lack one."""

import logging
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

logger = logging.getLogger(__name__)

CACHED_VECTORS = 256  # a request's text is a query first, and an episode soon after
SECONDS_AFTER_AN_OUTAGE = 15.0


class Embedder:
    def __init__(
        self, services: ProcessServices, topic: str, model: str, episodes: Episodes
    ) -> None:
        self._services = services
        self._topic = topic
        self._model = model
        self._episodes = episodes
        self._cache: OrderedDict[str, Sequence[float]] = OrderedDict()  # by the text's digest
        self._refused_requests: set[str] = set()  # tried again at the next start
        self._paused_until = 0.0

    def vector(self, text: str, request: str, cause: str) -> Sequence[float]:
        """The text's vector. A call to the model is charged to `request`."""
        key = digest(text)
        if key not in self._cache:
            self._cache[key] = self._call_model(text, request, cause)
            if len(self._cache) > CACHED_VECTORS:
                self._cache.popitem(last=False)
        return self._cache[key]

    def embed_next_episode(self, now: float) -> Entry | None:
        """The vector of the newest episode that lacks one, as an entry for the log.

        It does one at a time, since a query may be waiting.
        """
        from multidraft.memory.vectors import packed  # slow to import, and often not needed

        if now < self._paused_until:
            return None
        request = self._next_request()
        if request is None:
            return None
        story = stories(self._services.log, [request], WITHOUT_CALLS)[request]
        if story.forgotten:  # since it was listed
            self._services.nudge()
            return None

        try:
            # The request is over, so the call is not charged to it.
            vector = self.vector(story.source_text(), request="", cause=story.submission.id)
        except ModelUnavailable:
            self._paused_until = now + SECONDS_AFTER_AN_OUTAGE
            return None
        except ModelError as error:
            logger.info("request %s gets no vector: %s", request, error)
            self._refused_requests.add(request)
            self._services.nudge()
            return None
        return Entry(self._topic, r.Embedded(self._model, packed(vector)), request)

    def _next_request(self) -> str | None:
        for request in self._episodes.unembedded(len(self._refused_requests) + 1):
            if request not in self._refused_requests:
                return request
        return None

    def _call_model(self, text: str, request: str, cause: str) -> Sequence[float]:
        """A failure shows in the process's snapshot until a call succeeds."""
        caller = Caller(request, round=0, cause=cause, halt=threading.Event(), model=self._model)
        try:
            vector = self._services.model_client.embed(caller, text)
        except ModelError as error:
            self._services.error = describe(error)
            raise
        self._services.error = None
        return vector
