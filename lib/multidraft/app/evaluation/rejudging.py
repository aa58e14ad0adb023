"""Filling a round of another topology with the drafts that a request has on record."""

from collections import Counter
from typing import Any, NamedTuple

from msgspec.structs import replace

from multidraft.app.evaluation.past_facts import PastFacts
from multidraft.app.request_store import RequestStore
from multidraft.checks import Judge
from multidraft.checks.request import check_request
from multidraft.formats import records as r
from multidraft.formats.extension_api import Request
from multidraft.learning.renaming import Renaming
from multidraft.log import Row
from multidraft.memory.facts import Facts
from multidraft.story.round import Round
from multidraft.story.story import Story
from multidraft.tools.toolbox import workspace_of
from multidraft.topology import Topology
from multidraft.topology.recipes.choice import choose
from multidraft.topology.voices import NAMING, Voices


class _Voices(NamedTuple):
    """The task is part of a voice, but the drafts for the former task are all that there is."""

    present: Voices
    with_former_task: Voices


class Rejudging:
    """For one request at a time: `open` its round, then `reveal` drafts until it is decided."""

    def __init__(self, store: RequestStore, topology: Topology) -> None:
        self._store = store
        self._topology = topology
        self._digest = topology.digest
        self._judge = Judge(topology)
        self._workspace = workspace_of(topology, store.home).root
        self._renaming = Renaming(store.log, Voices(topology).renamed_by_defaults())
        self._stand_ins: dict[str, str] = {}  # for each seat, whose stored drafts it gets
        self._voices: dict[str, _Voices] = {}  # by the digest of the former topology
        self._facts: Facts | None = None
        self.missing: Counter[str] = Counter()  # by instance, the requests with no draft for it

    def open(self, story: Story) -> Round:
        """A round with the topology's roster, the stored percepts, and no draft yet."""
        stored = story.round
        assert stored.opening
        topology = self._topology
        voices = self._voices_for(stored)
        declared = [reader.name for reader in topology.perception]
        readers = tuple(name for name in declared if name in stored.percepts)
        seats = []
        self._stand_ins = {}
        for drafter in topology.reason_plan:
            choice = choose(topology, drafter, story.submitted)
            if choice is None:
                continue
            recipe, reason = choice
            seats.append(voices.present.seat(drafter, readers, recipe, reason))
            self._find_stand_in(stored, drafter.name, voices.with_former_task.name(drafter, recipe))
        opened = r.Opened(self._digest, readers, tuple(seats), naming=NAMING)
        round_ = Round(stored.number, percepts={name: stored.percepts[name] for name in readers})
        round_.add(replace(stored.opening, record=opened))
        return round_

    def reveal(self, story: Story, round_: Round) -> None:
        """Judge the stored draft of each slot that is due. One that came late stays out."""
        stored = story.round
        lacking = set()
        for slot, seat in round_.slots():
            if seat.tier > round_.tier or round_.has_ended(slot):
                continue
            stored_slot = replace(slot, by=self._stand_ins.get(slot.by, ""))
            draft = stored.drafts.get(stored_slot)
            if draft and _is_usable(draft, stored) and draft.id not in round_.judged:
                round_.drafts[slot] = draft
                round_.judged[draft.id] = self._findings(story, draft)
            elif stored_slot in stored.no_drafts:
                round_.no_drafts[slot] = stored.no_drafts[stored_slot]
            else:
                round_.no_drafts[slot] = _nothing_stored(story, slot)
                lacking.add(slot.by)
        self.missing.update(lacking)

    def close(self) -> None:
        if self._facts:
            self._facts.close()

    def _voices_for(self, stored: Round) -> _Voices:
        """A topology that names no model has the one that the round was drafted with."""
        assert stored.opening
        key = stored.opening.record.topology
        if key not in self._voices:
            former = self._renaming.topology(stored)
            topology = self._topology.with_model(self._topology.model or former.model)
            with_former_task = replace(topology, task=former.task)
            self._voices[key] = _Voices(Voices(topology), Voices(with_former_task))
        return self._voices[key]

    def _find_stand_in(self, stored: Round, drafter: str, voice: str) -> None:
        """Of the stored seats with the drafter's voice, that of its own name, else the first."""
        names = self._renaming.names(stored)
        alike = [seat.by for seat in stored.seats.values() if names[seat.voice] == voice]
        if drafter in alike:
            self._stand_ins[drafter] = drafter
        elif alike:
            self._stand_ins[drafter] = alike[0]

    def _findings(self, story: Story, draft: Row[r.Drafted]) -> r.Judged:
        """A draft that came to no answer keeps the findings that it had."""
        stored = story.round.judged[draft.id]
        failed_before_the_checks = stored.error and not stored.checks
        is_unrun_plan = stored.pending or (draft.record.form == "plan" and not stored.key)
        if failed_before_the_checks or is_unrun_plan:
            return stored
        judge = self._judge.for_request(story.submitted)
        request = self._request(story, draft)
        if draft.record.form == "answer":
            return judge.judge(draft.record.value, request)
        return judge.judge_resolved(stored.resolved, request)

    def _request(self, story: Story, draft: Row[r.Drafted]) -> Request:
        known = None
        if self._topology.representation:
            known = PastFacts(self._store.log, draft, self._present_facts).known
        return check_request(story, draft.record.slot.source, self._workspace, known)

    def _present_facts(self, name: str) -> list[r.Fact]:
        if self._facts is None:
            instance = self._topology.representation[0]
            self._facts = Facts(self._store.home, self._store.log, self._topology, instance)
            self._facts.catch_up()
        return self._facts.about(name)


def _is_usable(draft: Row[r.Drafted], stored: Round) -> bool:
    return draft.id in stored.counted and draft.id in stored.judged


def _nothing_stored(story: Story, slot: r.Slot) -> Row[Any]:
    row: Row[Any] = story.submission
    return replace(row, record=r.NoDraft(slot, "skipped", "no draft is stored"))
