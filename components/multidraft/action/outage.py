"""Looking, now and then, whether the model is back, while a batch is paused (rule 9)."""

import time
from threading import Event

from multidraft.model.servers import model_server
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import Story
from multidraft.topology.models import model_uses

PROBE_EVERY = 2.0
LONGEST_PAUSE = 60.0


class OutageProbe:
    def __init__(self, services: ProcessServices) -> None:
        self._services = services
        self._probe: Job[None] | None = None
        self._next_probe_at = 0.0
        # Paused rounds, by their opening rows.
        self._for_next_probe: set[str] = set()
        self._for_this_probe: set[str] = set()
        self._cleared: set[str] = set()

    def is_over(self, story: Story, now: float) -> bool:
        """Whether a probe that began after this round was paused found every model."""
        services = self._services
        has_own_host = any(instance.ollama_host for instance in services.topology.instances)
        if services.home.store or has_own_host:
            # Another instance's server may be out of our reach, so the next round is the probe.
            return _has_paused_long_enough(story)
        paused_round = story.round.id or ""
        self._for_next_probe.add(paused_round)
        if self._probe and self._probe.done.is_set():
            self._cleared = set() if self._probe.error else self._for_this_probe
            self._probe = None
        if paused_round in self._cleared:
            return True
        if self._probe is None and now > self._next_probe_at:
            self._start_probe(now)
        return False

    def _start_probe(self, now: float) -> None:
        self._next_probe_at = now + PROBE_EVERY
        self._for_this_probe = self._for_next_probe
        self._for_next_probe = set()
        self._probe = self._services.jobs.start(self._find_every_model)

    def _find_every_model(self, halt: Event) -> None:
        topology = self._services.topology
        needed = {(use.server, use.model) for use in model_uses(topology)}
        for server, model in needed or {(topology.server_named(None), None)}:
            model_server(server).find_model(model)


def _has_paused_long_enough(story: Story) -> bool:
    """The pause doubles with each round."""
    pause = min(LONGEST_PAUSE, 2.0 ** min(len(story.rounds), 10))
    return time.time() - (story.round.decided_at or 0) > pause
