"""Looking, now and then, whether the model is back, while a batch is paused."""

import time

from multidraft.model import server
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import Story

EVERY = 2.0
LONGEST = 60.0


class Outage:
    def __init__(self, services: ProcessServices) -> None:
        self._services = services
        self._probe: Job[object] | None = None
        self._began = float("-inf")
        self._waiting: set[str] = set()  # the rounds that were paused when the probe began
        self._cleared: set[str] = set()
        self._seen: set[str] = set()

    def is_over(self, story: Story, now: float) -> bool:
        """Whether a probe that began after this round was paused found every model."""
        services, paused = self._services, story.round
        if services.home.store or not services.topology.has_one_ollama:
            # Another instance's Ollama may be out of our reach, so the round itself is the probe.
            pause = min(LONGEST, EVERY ** min(len(story.rounds), 10))
            return time.time() - (paused.decided_at or 0) > pause
        name = paused.id or ""
        self._seen.add(name)
        if self._probe and self._probe.done.is_set():
            self._cleared = set() if self._probe.error else self._waiting
            self._probe = None
        if self._probe is None and now - self._began > EVERY and name not in self._cleared:
            self._began, self._waiting, self._seen = now, self._seen, set()
            self._probe = self._services.jobs.start(
                lambda _: [server.find(m) for m in self._models()]
            )
        return name in self._cleared

    def _models(self) -> set[str | None]:
        return {model for _, model in self._services.topology.model_users()} or {None}
