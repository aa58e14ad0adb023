"""Reason/Plan: drafts for every percept of its sources, without looking at any other's draft."""

from collections.abc import Iterator, Sequence
from functools import partial
from threading import Event
from typing import Any, Literal

from multidraft.base.errors import InputError
from multidraft.base.values import storable
from multidraft.drafting.context import Context, DraftScope
from multidraft.execution.recipe_vetting import check_against
from multidraft.formats import records as r
from multidraft.formats.extension_api import Answer, Prompt
from multidraft.formats.plan.shape import Plan
from multidraft.log import Row
from multidraft.log.caller import Caller
from multidraft.memory.client import MemoryClient
from multidraft.runtime.component import Write
from multidraft.runtime.services import ProcessServices
from multidraft.runtime.worker import Work, Worker
from multidraft.story.plan_view import progress_of
from multidraft.story.story import Round, Story
from multidraft.topology import Drafter, Reader, Task
from multidraft.topology.extensions import Function, bind


class ReasonPlan:
    kinds = (r.Perceived, r.TierCalled, r.Redraft)
    busy = False

    def __init__(self, services: ProcessServices, instance: Drafter) -> None:
        self._services, self._instance = services, instance
        topology = services.topology
        self._strategy = self._bind(topology.task)
        for recipe in (each for each in topology.loaded if each.paradigm == instance.strategy):
            for mistake in check_against(recipe, services.tools.toolbox):
                raise InputError(mistake)
        self._worker = Worker(services, instance.topic, self._works)
        self.prepare, self.handle = self._worker.prepare, self._worker.handle
        percepts = [Reader(id=source).topic for source in instance.sources or ()] or ["percept."]
        self.topics = (*percepts, "action.")

    def _bind(self, task: Task) -> Function:
        instance, folder = self._instance, self._services.topology.folder
        return bind(
            "strategy",
            instance.strategy,
            folder,
            instance.options,
            {"task": task, **instance.offered},
        )

    def _works(self, row: Row[Any], story: Story) -> Iterator[Work]:
        round_ = story.rounds[row.round]
        seat = round_.seats.get(self._services.name)
        if seat is None and self._services.from_start and isinstance(row.record, r.Perceived):
            seat = self._services.topology.seat(self._instance, (r.writer_of(row.topic),))
        for slot in _called_for(row, seat, round_) if seat else ():
            if seat and not round_.has_ended(slot):  # it has, after a crash between two samples
                cause = round_.percepts[slot.source].id
                draft = partial(self._draft, story, round_, seat, slot)
                ended = partial(r.NoDraft, slot)
                closed = story.has_closed(row.round)
                yield Work(story.id, row.round, cause, draft, ended, closed)

    def tick(self, now: float) -> Sequence[Write]:
        return self._worker.late()

    def _draft(
        self, story: Story, round_: Round, seat: r.Seat, slot: r.Slot, halt: Event
    ) -> r.Drafted | None:
        cause = round_.percepts[slot.source].id
        services, given = self._services, story.submitted
        task = services.topology.for_request(given).task
        strategy = self._strategy if task is services.topology.task else self._bind(task)
        recipe = services.topology.recipe(seat.recipe)
        caller = Caller(story.id, round_.number, cause, halt, seat.model, seat.voice, slot)
        memory = MemoryClient(services, caller, story)
        scope = DraftScope(
            services.tools,
            given.read_only,
            given.plan_only,
            progress_of(story, round_.number, slot),
            recipe.tools if recipe else None,
            recipe=recipe,
            retries=given.retries,
            source=story.source_text(slot.source),
            memory=memory,
            task=task,
        )
        context = Context(
            services.model_client,
            caller,
            story.request,
            task,
            round_.rejections(slot),
            slot.sample,
            seat.temperature,
            scope,
        )
        draft = strategy(round_.percept(slot.source), context)
        return (
            None if draft is None else r.Drafted(slot, seat.voice, *_formed(draft), memory.recalled)
        )


def _formed(draft: Any) -> tuple[Literal["answer", "prompt", "plan"], Any, str | None]:
    """What a strategy returned, as its form, its value and its working."""
    if isinstance(draft, Plan):  # through from_dict, in case it was put together by hand
        return "plan", Plan.from_dict(draft.to_dict()).to_dict(), None
    if isinstance(draft, Prompt):
        if not isinstance(draft.text, str) or not draft.text.strip():
            raise InputError("the strategy returned a Prompt with no text. Give it some.")
        return "prompt", storable(draft.text), None
    answer = draft if isinstance(draft, Answer) else Answer(draft)
    working = None if answer.working is None else storable(str(answer.working))
    return "answer", storable(answer.value), working


def _called_for(row: Row[Any], seat: r.Seat, round_: Round) -> list[r.Slot]:
    """The drafts that this row asks of this seat. Each draft has exactly one such row.

    A higher tier does not wait on its percept: it moves on, and Action's call brings it back.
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
    return [r.Slot(seat.by, source, n) for source in wanted for n in range(seat.samples)]
