"""Who is to answer a round, and who of them is down for good."""

import time
from typing import TypeVar

import msgspec

from multidraft.formats.records import Observation, Opened, Seat, Submitted
from multidraft.runtime.registry import ProcessInfo
from multidraft.runtime.services import ProcessServices
from multidraft.topology import Drafter, Instance, Reader
from multidraft.topology.recipes.choice import choose
from multidraft.topology.spec import ANSWERING, CALCULATING

S = TypeVar("S", bound=Instance)
REFRESH = 0.2
SAME_ROSTER = 0.05
WRITTEN = Seat("client", "written", ("input",))  # the one voice of a plan that `run` was given


class Roster:
    """The supervised instances, alive or not, and any that were started by hand and are alive."""

    def __init__(self, services: ProcessServices) -> None:
        self._services, self._peers = services, services.peers
        self._digest = services.topology.digest
        self._down: dict[str, str] = {}
        self._looked = self._seated = float("-inf")
        self._openings: dict[object, Opened | None] = {}

    def opening(self, given: Submitted, why: Observation | None = None) -> Opened | None:
        """None while instances that are started by hand are still missing."""
        if given.plan is not None and not why:
            return Opened(self._digest, (), (WRITTEN,))
        if why or self._services.topology.loaded:  # a recipe is chosen by the request's words
            return self._opening(given, why)
        if time.monotonic() - self._seated > SAME_ROSTER:
            self._openings, self._seated = {}, time.monotonic()
        if (key := (given.to, given.plan_only, given.recipe, given.family)) not in self._openings:
            self._openings[key] = self._opening(given, None)
        return self._openings[key]

    def _opening(self, given: Submitted, why: Observation | None) -> Opened | None:
        topology, cards = self._services.topology, self._peers.live_processes()
        supervised = self._services.supervised or self._peers.running() is not None
        readers = _present(Reader, topology.perception if supervised else (), cards)
        drafters = _present(Drafter, topology.reason_plan if supervised else (), cards)
        idle = ANSWERING | CALCULATING if why else ANSWERING if given.plan_only else ()
        drafters = [each for each in drafters if each.strategy not in idle]
        names = tuple(reader.name for reader in readers if given.to in (None, reader.id))
        chosen = [(each, choose(topology, each, given)) for each in drafters]
        every = (topology.seat(each, names, *choice) for each, choice in chosen if choice)
        seats = tuple(seat for seat in every if seat.sources)
        self._looked = float("-inf")
        return Opened(self._digest, names, seats, why) if seats or supervised or why else None

    def down(self, now: float) -> dict[str, str]:
        if now - self._looked > REFRESH:
            marks = self._peers.downs()
            self._down = {n: f"it is down: {m.reason}" for n, m in marks.items() if m.final}
            self._looked = now
        return self._down


def _present(spec: type[S], declared: tuple[S, ...], cards: list[ProcessInfo]) -> list[S]:
    live = [
        msgspec.convert(process_info.instance, spec)
        for process_info in cards
        if process_info.kind == spec.kind
    ]
    return list({instance.name: instance for instance in (*declared, *live)}.values())
