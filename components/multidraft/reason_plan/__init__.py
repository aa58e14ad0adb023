"""Reason/Plan: drafts for every percept of its sources, without looking at any other's draft."""

from collections.abc import Iterator, Sequence
from functools import partial
from threading import Event
from typing import Any

from msgspec.structs import replace

from multidraft.base.errors import InputError
from multidraft.base.values import storable, within
from multidraft.drafting.builder import ContextBuilder
from multidraft.execution.recipe_vetting import check_against
from multidraft.formats import records as r
from multidraft.formats.extension_api import Answer, Prompt
from multidraft.formats.plan.shape import Plan
from multidraft.formats.validation import convert
from multidraft.learning.guessing import Guesser
from multidraft.learning.versions import Versions
from multidraft.log import Entry, Row
from multidraft.reason_plan.carrying import carried_draft
from multidraft.runtime.component import Checkpoint, Subscription, Write
from multidraft.runtime.services import ProcessServices
from multidraft.runtime.worker import Work, Worker
from multidraft.story.round import Round
from multidraft.story.story import Story
from multidraft.topology import Drafter, Task
from multidraft.topology.extensions import Function, bind
from multidraft.topology.table import Share
from multidraft.topology.voices import Voices


class ReasonPlan:
    busy = False

    def __init__(self, services: ProcessServices, instance: Drafter) -> None:
        self._services = services
        self._instance = instance
        self._strategy = self._bind(services.topology.task)
        self._uses_model = Voices(services.topology).traits(instance).uses_model
        self._require_sound_recipes()
        self._guesser = None
        if services.topology.learner:
            versions = Versions(services.log, services.topology)
            self._guesser = Guesser(services.home, services.topology, versions)
        self._worker = Worker(services, instance.topic, self._work_for, self._drafts_at_once)
        percept_topics = [reader.topic for reader in instance.readers(services.topology.perception)]
        topics = (*(percept_topics or ["percept."]), "action.")
        self.subscription = Subscription(topics, (r.Perceived, r.TierCalled, r.Redraft))

    def handle(self, rows: Sequence[Row[Any]]) -> Iterator[Entry | Checkpoint]:
        return self._worker.handle(rows)

    def tick(self, now: float) -> Sequence[Write]:
        return self._worker.late_output()

    def _drafts_at_once(self) -> int:
        """As many as the server has slots, if the strategy is known to wait for it."""
        if not self._uses_model:
            return 1
        return self._services.model_client.slots(self._instance.model)

    def _work_for(self, row: Row[Any], story: Story) -> Iterator[Work]:
        round_ = story.rounds[row.round]
        seat = self._seat(row, round_)
        if seat is None:
            return
        for slot in _slots_called_for(row, seat, round_):
            if round_.has_ended(slot):  # it has, after a crash between two samples
                continue
            percept = round_.percepts[slot.source]
            draft = partial(self._draft, story, round_, seat, slot)
            yield Work(story, row.round, percept.id, draft, partial(r.NoDraft, slot))

    def _seat(self, row: Row[Any], round_: Round) -> r.Seat | None:
        """Its place on the roster. With --from-start it also drafts where it has none."""
        services = self._services
        seat = round_.seats.get(services.name)
        if seat is None and services.from_start and isinstance(row.record, r.Perceived):
            return Voices(services.topology).seat(self._instance, (r.writer_of(row.topic),))
        return seat

    def _draft(
        self, story: Story, round_: Round, seat: r.Seat, slot: r.Slot, halt: Event
    ) -> r.Drafted | None:
        topology = self._services.topology
        if seat.model and (draft := carried_draft(self._services.log, story, round_, seat, slot)):
            return draft
        builder = ContextBuilder(self._services, story)
        context, memory = builder.for_strategy(round_, seat, slot, halt, self._guesser)
        strategy = self._strategy if context.task is topology.task else self._bind(context.task)
        returned = strategy(round_.percept(slot.source), context)
        if returned is None:
            return None
        draft = _as_record(returned, slot, seat.voice)
        for part in (draft.value, draft.working or ""):
            within(part, "the draft", topology.limits.draft_bytes, "Raise [limits] draft_bytes.")
        return replace(draft, recalled=memory.recalled) if memory.recalled else draft

    def _bind(self, task: Task) -> Function:
        instance = self._instance
        folder = self._services.topology.folder
        offered = {"task": task, **instance.offered}
        return bind("strategy", instance.strategy, folder, instance.options, offered)

    def _require_sound_recipes(self) -> None:
        for recipe in self._services.topology.loaded:
            if recipe.paradigm != self._instance.strategy:
                continue
            if mistakes := check_against(recipe, self._services.tools.toolbox):
                raise InputError(mistakes[0])


def _slots_called_for(row: Row[Any], seat: r.Seat, round_: Round) -> list[r.Slot]:
    """The drafts that this row asks of this seat. Each draft has exactly one such row.

    A higher tier does not wait on its percept: it moves on, and Action's call brings it back
    (rule 7).
    """
    match row.record:
        case r.Perceived() if seat.tier == 0:
            sources = [r.writer_of(row.topic)]
        case r.TierCalled(tier=tier) if tier == seat.tier:
            sources = [source for source in seat.sources if source in round_.percepts]
        case r.Redraft(slot=slot) if slot.by == seat.by:
            return [slot]
        case _:
            return []
    wanted = [source for source in sources if source in seat.sources]
    return [r.Slot(seat.by, source, sample) for source in wanted for sample in range(seat.samples)]


def _as_record(returned: Any, slot: r.Slot, voice: str) -> r.Drafted:
    """What a strategy returned, as it is stored."""
    if isinstance(returned, Plan):
        checked = Plan.from_dict(returned.to_dict())  # it may have been put together by hand
        return r.Drafted(slot, voice, "plan", checked.to_dict())
    if isinstance(returned, Prompt):
        if not isinstance(returned.text, str) or not returned.text.strip():
            raise InputError("the strategy returned a Prompt with no text. Give it some.")
        return r.Drafted(slot, voice, "prompt", storable(returned.text))
    answer = returned if isinstance(returned, Answer) else Answer(returned)
    working = None if answer.working is None else storable(str(answer.working))
    value = storable(answer.value)
    sureness = convert(answer.sureness or {}, dict[str, Share], "the answer's sureness")
    learned = convert(answer.learned, str | None, "the answer's version")
    likelihood = convert(answer.likelihood or {}, dict[str, Share], "the answer's likelihood")
    return r.Drafted(
        slot,
        voice,
        "answer",
        value,
        working,
        sureness=sureness,
        learned=learned,
        likelihood=likelihood,
    )
