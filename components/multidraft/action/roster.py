"""Who is to answer a round, and who of them is down for good."""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import msgspec

from multidraft.formats.records import Observation, Opened, Seat, Submitted
from multidraft.learning.versions import Versions
from multidraft.runtime.registry import ProcessInfo
from multidraft.runtime.services import ProcessServices
from multidraft.topology import Drafter, Instance, Reader
from multidraft.topology.recipes.choice import choose
from multidraft.topology.voices import NAMING, Voices

S = TypeVar("S", bound=Instance)
CENSUS_SECONDS = 0.05  # taking one reads several files, so the rounds of one moment share it
WRITTEN = Seat("client", "written", ("input",))  # the one voice of a plan that `run` was given


class Roster:
    """The supervised instances, alive or not, and any that were started by hand and are alive."""

    def __init__(self, services: ProcessServices, versions: Versions) -> None:
        self._services = services
        self._versions = versions
        self._topology = services.topology
        self._digest = services.topology.digest
        self._voices = Voices(services.topology)
        self._census = _Census(services)
        for drafter in services.topology.reason_plan:
            self._voices.traits(drafter)  # imports its strategy now, so that no request waits

    def opening(
        self, submitted: Submitted, observation: Observation | None, unread: Callable[[str], int]
    ) -> Opened | None:
        """None while instances that are started by hand are still missing.

        `unread` gives the number of open rounds that a Perception instance has yet to read.
        """
        if submitted.plan is not None and observation is None:
            return Opened(self._digest, (), (WRITTEN,), naming=NAMING)
        census = self._recent_census(time.monotonic())
        addressed = [reader for reader in census.readers if submitted.to in (None, reader.id)]
        readers = _one_of_each_group(addressed, census, unread)
        if submitted.taught:
            return Opened(self._digest, readers, (), naming=NAMING) if readers else None
        seats = []
        for drafter in census.drafters:
            seat = self._seat(drafter, readers, submitted)
            if seat and self._is_of_use(drafter, submitted, observation):
                seats.append(seat)
        if seats or census.is_supervised or observation:
            learned = None if observation else self._version_for(submitted)
            return Opened(self._digest, readers, tuple(seats), observation, NAMING, learned)
        return None

    def down(self, now: float) -> dict[str, str]:
        """Why each instance that will not come back is down."""
        return self._recent_census(now).down

    def _version_for(self, submitted: Submitted) -> str | None:
        """What the job has learned says nothing about a request that brings its own task."""
        if submitted.schema is not None or submitted.instruction is not None:
            return None
        latest = self._versions.latest()
        return latest.id if latest else None

    def _seat(
        self, drafter: Drafter, readers: tuple[str, ...], submitted: Submitted
    ) -> Seat | None:
        choice = choose(self._topology, drafter, submitted)
        if choice is None:
            return None
        seat = self._voices.seat(drafter, readers, *choice)
        return seat if seat.sources else None

    def _is_of_use(
        self, drafter: Drafter, submitted: Submitted, observation: Observation | None
    ) -> bool:
        """A round that only a plan can win leaves out those who would draft none."""
        if submitted.delivers:  # what it does is for its author to say, and for no model
            return False
        if observation:
            return self._voices.traits(drafter).plans == "freely"
        if submitted.plan_only:
            return self._voices.traits(drafter).plans != "never"
        return True

    def _recent_census(self, now: float) -> "_Census":
        if now - self._census.taken > CENSUS_SECONDS:
            self._census = _Census(self._services)
        return self._census


def _one_of_each_group(
    readers: list[Reader], census: "_Census", unread: Callable[[str], int]
) -> tuple[str, ...]:
    """Of instances that share their inputs out, the live one with the least to do."""
    groups: dict[str, list[str]] = defaultdict(list)
    for reader in readers:
        groups[reader.shares_with or reader.id].append(reader.name)

    def burden(name: str) -> tuple[bool, int]:
        return name not in census.live_names, unread(name)

    return tuple(min(names, key=burden) if names[1:] else names[0] for names in groups.values())


class _Census:
    """Who is running at one moment. Each part is read when it is first asked for."""

    def __init__(self, services: ProcessServices) -> None:
        self._services = services
        self.taken = time.monotonic()

    @cached_property
    def is_supervised(self) -> bool:
        return self._services.supervised or self._services.peers.running() is not None

    @cached_property
    def readers(self) -> list[Reader]:
        return self._present(Reader, self._services.topology.perception)

    @cached_property
    def drafters(self) -> list[Drafter]:
        return self._present(Drafter, self._services.topology.reason_plan)

    @cached_property
    def down(self) -> dict[str, str]:
        marks = self._services.peers.downs()
        return {name: f"it is down: {mark.reason}" for name, mark in marks.items() if mark.final}

    @cached_property
    def live_names(self) -> set[str]:
        return {process.name for process in self._live_processes}

    @cached_property
    def _live_processes(self) -> list[ProcessInfo]:
        return self._services.peers.live_processes()

    def _present(self, spec: type[S], declared: tuple[S, ...]) -> list[S]:
        """A live process counts as it was started, which may differ from its table."""
        present: dict[str, S] = {}
        if self.is_supervised:
            present = {instance.name: instance for instance in declared}
        for process in self._live_processes:
            if process.kind == spec.kind:
                present[process.name] = msgspec.convert(process.instance, spec)
        return list(present.values())
