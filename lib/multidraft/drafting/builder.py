"""Building the Context for each kind of work on a request, and the request for its checks."""

from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Protocol

from multidraft.checks.request import check_request
from multidraft.drafting.context import Context
from multidraft.drafting.scope import DraftScope
from multidraft.formats import records as r
from multidraft.formats.extension_api import Request
from multidraft.learning.guessing import Guesser
from multidraft.log import Row
from multidraft.log.caller import Caller
from multidraft.log.readings import Readings
from multidraft.memory.client import Asker, MemoryClient
from multidraft.model.client import ModelClient
from multidraft.story.plan_view import observation_in_words, progress_of
from multidraft.story.round import Round
from multidraft.story.story import Story
from multidraft.topology import Task

if TYPE_CHECKING:  # slow to import, and a reader has no tools
    from multidraft.tools.executor import ToolExecutor


class DraftingServices(Asker, Protocol):
    """What a process must offer for drafting."""

    model_client: ModelClient

    @property
    def tools(self) -> "ToolExecutor": ...


@dataclass(frozen=True)
class ContextBuilder:
    """For one request. `halt` is set once the round no longer needs the work."""

    services: DraftingServices
    story: Story

    @property
    def task(self) -> Task:
        """The topology's task, with the instruction and the schema that the request brought."""
        return self.services.topology.for_request(self.story.submitted).task

    def for_reader(self, opening: Row[r.Opened], model: str | None, halt: Event) -> Context:
        """Its `request` is the input or, in a plan's later round, what the plan observed."""
        request = self.story.request
        if progress := progress_of(self.story, opening.round):
            request = Request(self.story.id, observation_in_words(progress))
        caller = Caller(self.story.id, opening.round, opening.id, halt, model)
        scope = DraftScope()
        if file := self.story.submitted.file:
            scope = DraftScope(readings=partial(Readings, self.services.log, file.hash, halt))
        return Context(self.services.model_client, caller, request, self.task, scope=scope)

    def for_strategy(
        self, round_: Round, seat: r.Seat, slot: r.Slot, halt: Event, guesser: Guesser | None = None
    ) -> tuple[Context, MemoryClient]:
        """Also gives the client that notes what the strategy recalls."""
        submitted = self.story.submitted
        percept = round_.percepts[slot.source]
        recipe = self.services.topology.recipe(seat.recipe)
        task = self.task
        caller = Caller(self.story.id, round_.number, percept.id, halt, slot=slot).in_seat(seat)
        memory = MemoryClient(self.services, caller, self.story)
        scope = DraftScope(
            tools=self.services.tools,
            allowed_tools=recipe.tools if recipe else None,
            read_only=submitted.read_only,
            plan_only=submitted.plan_only,
            progress=progress_of(self.story, round_.number, slot),
            recipe=recipe,
            memory=memory,
            check_request=partial(self.request_for_checks, slot.source, memory),
            request_task=task,
            retries=submitted.retries,
            guess=partial(guesser.answer, round_) if guesser else None,
        )
        return self._seated(round_, seat, slot, caller, self.story.request, task, scope), memory

    def for_prompt(
        self, round_: Round, seat: r.Seat, draft: Row[r.Drafted], halt: Event
    ) -> Context:
        """For Action, which has the model answer a draft that is a prompt."""
        slot = draft.record.slot
        caller = Caller(self.story.id, round_.number, draft.id, halt).in_seat(seat)
        scope = DraftScope(retries=self.story.submitted.retries)
        return self._seated(round_, seat, slot, caller, self.story.request, self.task, scope)

    def for_delegated_step(self, caller: Caller, allowed_tools: tuple[str, ...] | None) -> Context:
        """For Action, which hands a plan's step to a specialist."""
        scope = DraftScope(
            tools=self.services.tools,
            allowed_tools=allowed_tools,
            read_only=self.story.submitted.read_only,
            request_task=self.task,
        )
        model_client = self.services.model_client
        return Context(model_client, caller, self.story.request, self.task, scope=scope)

    def request_for_checks(
        self, reader: str | None = None, memory: MemoryClient | None = None
    ) -> Request:
        """`reader` is the Perception instance whose words the answer is held against."""
        story = self.story
        workspace = self.services.tools.toolbox.workspace.root
        if not self.services.topology.representation:
            return check_request(story, reader, workspace)
        if memory is None:
            caller = Caller(story.id, story.round.number, story.submission.id, Event())
            memory = MemoryClient(self.services, caller)
        return check_request(story, reader, workspace, memory.known)

    def _seated(
        self,
        round_: Round,
        seat: r.Seat,
        slot: r.Slot,
        caller: Caller,
        request: Request,
        task: Task,
        scope: DraftScope,
    ) -> Context:
        return Context(
            self.services.model_client,
            caller,
            request,
            task,
            rejected=round_.rejections(slot),
            sample=slot.sample,
            temperature=seat.temperature,
            scope=scope,
        )
