"""The one executor: it runs a plan's ready steps side by side, each on a thread of its own."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from multidraft.action.gate_inputs import (
    allowed_to,
    gate_inputs_of,
    seat_of,
    unapproved,
    writes_elsewhere,
)
from multidraft.base.errors import Error, Halted, describe
from multidraft.base.values import as_text
from multidraft.drafting.builder import ContextBuilder
from multidraft.execution.step_policy import Orphan, StepPolicy
from multidraft.execution.vetting import vet_steps
from multidraft.formats import records as r
from multidraft.formats.plan.shape import Plan, check_graph
from multidraft.log import Row
from multidraft.log.caller import Caller
from multidraft.memory.client import MemoryClient
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.story.plan_state import PlanState, PlanStep
from multidraft.story.plan_view import Progress, step_view
from multidraft.story.story import Story
from multidraft.tools.executor import AuthorisedCall, Spent
from multidraft.tools.invocation import WATCH, Invocation, Unknown
from multidraft.tools.toolbox import Tool, own_work
from multidraft.topology.specialists import narrowed, roster

Rows = list[Row[Any]]


class StepRunner:
    """For one thread. With `trial`, it runs that draft's steps as far as they only read."""

    def __init__(
        self,
        services: ProcessServices,
        story: Story,
        fence: int | None,
        trial: str | None = None,
    ) -> None:
        self._services, self._story, self._fence, self._trial = services, story, fence, trial
        self._executor = services.tools
        self._jobs: dict[r.StepId, Job[Rows]] = {}
        self._held: set[r.StepId] = set()
        self._changed = threading.Event()

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def advance(self, plan_state: PlanState, start: bool = True) -> None:
        """Take in the steps that have come to rest, and start those that are ready."""
        for place, job in list(self._jobs.items()):
            if job.done.is_set():
                del self._jobs[place]
                if job.value() is None and not isinstance(job.error, Halted):
                    raise job.error or AssertionError
                plan_state.step_history.extend(job.value() or ())
                if self._trial or job.error:  # else a reply is what lets it go on
                    self._held.add(place)
        plan_state.expand()
        room = self._services.topology.limits.concurrent_steps - len(self._jobs)
        for each in plan_state.ready() if start and room else ():
            mine = self._trial in (None, each.draft)
            if mine and each.place not in self._jobs and each.place not in self._held:
                self._jobs[each.place] = self._start(plan_state, each)
                if not (room := room - 1):
                    break

    def run(self, plan_state: PlanState, halt: threading.Event) -> None:
        """Until no step can go on."""
        try:
            while not halt.is_set():
                self._changed.clear()
                self.advance(
                    plan_state,
                    start=not any(p.draft == self._trial for p, _ in plan_state.troubles()),
                )
                if not self.busy:
                    return
                self._changed.wait(WATCH)
            raise Halted
        finally:
            self.halt()

    def halt(self) -> None:
        """Reads stop. A write that is under way runs to its end, and is recorded."""
        for job in self._jobs.values():
            job.halt.set()

    def _start(self, plan_state: PlanState, plan_step: PlanStep) -> Job[Rows]:
        """All that the thread needs is copied here, since the story goes on changing."""
        story, toolbox = self._story, self._executor.toolbox
        writes = toolbox.writes(plan_step.step.tool)
        policy = StepPolicy(
            plan_step,
            {name: plan_state[name] for name in plan_step.needs},
            plan_state.step_history.only(plan_step.place),
            gate_inputs_of(story, plan_state, plan_step, writes),
            writes_elsewhere(story, plan_step) if writes else frozenset(),
            unapproved(story, plan_step),
            toolbox.get,
            toolbox.workspace,
            self._executor.topology,
            trial=bool(self._trial),
        )
        work = partial(self._work, policy, _progress_within(plan_state, plan_step))
        return self._services.jobs.start(work, self._changed.set)

    def _work(self, policy: StepPolicy, progress: Progress | None, halt: threading.Event) -> Rows:
        plan_step, executor, rows = policy.plan_step, self._executor, Rows()
        caller = Caller(
            self._story.id,
            plan_step.round,
            plan_step.scope,
            halt,
            place=plan_step.place,
            fence=self._fence,
        )
        policy = replace(
            policy,
            tool=self._finder(plan_step, caller, progress),
            known=MemoryClient(self._services, caller).known,
        )
        while then := policy.next(time.time()):
            try:
                if isinstance(then, AuthorisedCall):
                    new = executor.call(caller, then)
                elif isinstance(then, Orphan):
                    new = executor.settle(caller, then.began, then.timeout)
                else:
                    new = executor.write(caller, *then)
            except Spent as spent:
                ended = r.StepEnded(plan_step.place, "blocked", str(spent), fatal=True)
                new = executor.write(caller, (ended, plan_step.scope))
            policy.step_history.extend(new)
            rows += new
        return rows

    def _finder(
        self, plan_step: PlanStep, caller: Caller, progress: Progress | None
    ) -> Callable[[str], Tool]:
        """A delegated step is called like a tool that only reads."""
        topology, step = self._services.topology, plan_step.step
        name = f"specialist:{step.delegate}"
        consult = partial(self._consult, plan_step, caller, progress)
        specialist = own_work(name, consult, topology.decide.deadline)
        return lambda wanted: specialist if wanted == name else self._executor.toolbox.get(wanted)

    def _consult(
        self, plan_step: PlanStep, caller: Caller, progress: Progress | None, call: Invocation
    ) -> Any:
        services, story, step = self._services, self._story, plan_step.step
        if verdict := services.crashes.verdict(story.id, services.name):
            raise Error(verdict)
        if seat := seat_of(story, plan_step.author):
            caller = replace(caller, model=seat.model, voice=seat.voice)
        allowed = allowed_to(story, plan_step.author, services.topology)
        given = call.args["given"]
        goal = call.args["goal"] + (f"\n\nGiven: {as_text(given)}" if given else "")

        def work(halt: threading.Event) -> Any:
            own = replace(caller, halt=halt)
            context = ContextBuilder(services, story).for_delegated_step(own, allowed)
            with services.crashes.on(story.id):
                return context.delegate(step.delegate or "", goal, step.reply, progress=progress)

        job, give_up = services.jobs.start(work), time.monotonic() + call.timeout
        while not job.done.wait(WATCH):
            if call.halt.is_set() or time.monotonic() > give_up:
                job.abandon()
                if call.halt.is_set():
                    raise Unknown("it was stopped")
                raise Error(f"it did not finish within the deadline of {call.timeout:g} s")
        reply = job.value()
        if job.error:
            raise job.error if isinstance(job.error, Error) else Error(describe(job.error))
        if isinstance(reply, Plan):
            earlier = [each.id.rpartition("/")[2] for each in progress.steps] if progress else []
            check_graph(reply.steps, [*reply.inputs, *earlier], reply.result)
            allowed = narrowed(allowed, roster(services.topology)[step.delegate or ""])
            vet_steps(reply.steps, reply.inputs, self._executor.toolbox, allowed)
        return reply


def _progress_within(plan_state: PlanState, plan_step: PlanStep) -> Progress | None:
    """For a specialist that is called again: the steps that it gave before, which are now done."""
    if not (plan_step.resumed and plan_step.step.delegate):
        return None
    own = [each for each in plan_state.steps.values() if each.parent == plan_step.step.id]
    steps = [step_view(plan_state, each) for each in own]
    return Progress(objective="", steps=steps, trigger="its steps are done", surprise=False)
