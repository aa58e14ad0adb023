"""Running a plan's ready steps side by side, each on a thread of its own."""

from dataclasses import replace
from functools import partial
from threading import Event
from typing import Any

from multidraft.action.delegation import Delegation, progress_within
from multidraft.action.gate_inputs import (
    gate_inputs_of,
    steps_left_for_a_set,
    unapproved,
    writes_elsewhere,
)
from multidraft.base.errors import Halted
from multidraft.execution.step_policy import StepPolicy
from multidraft.execution.stepping import advance_step
from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.log.caller import Caller
from multidraft.memory.client import MemoryClient
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.story.plan_state import PlanState
from multidraft.story.plan_step import PlanStep
from multidraft.story.plan_view import Progress
from multidraft.story.story import Story
from multidraft.tools.invocation import WATCH

Rows = list[Row[Any]]


class StepRunner:
    """Driven by one thread. With `trial`, it runs that draft's steps as far as they only read."""

    def __init__(
        self,
        services: ProcessServices,
        story: Story,
        fence: int | None,
        trial: str | None = None,
    ) -> None:
        self._services = services
        self._story = story
        self._fence = fence
        self._trial = trial
        self._jobs: dict[r.StepId, Job[Rows]] = {}
        self._not_again: set[r.StepId] = set()  # halted, or as far as a trial may take them
        self._a_job_ended = Event()

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def advance(self, plan_state: PlanState, start: bool = True) -> None:
        """Take in the steps that have come to rest, and start those that are ready."""
        self._collect(plan_state)
        plan_state.expand()
        if start:
            self._start_ready_steps(plan_state)

    def run(self, plan_state: PlanState, halt: Event) -> None:
        """Advance until no step can go on."""
        try:
            while not halt.is_set():
                self._a_job_ended.clear()
                troubled = {plan_step.draft for plan_step, _ in plan_state.troubles()}
                self.advance(plan_state, start=self._trial not in troubled)
                if not self.busy:
                    return
                self._a_job_ended.wait(WATCH)
            raise Halted
        finally:
            self.halt()

    def halt(self) -> None:
        """Reads stop. A write that is under way runs to its end, and is recorded."""
        for job in self._jobs.values():
            job.halt.set()

    def _collect(self, plan_state: PlanState) -> None:
        for step_id, job in list(self._jobs.items()):
            if not job.done.is_set():
                continue
            del self._jobs[step_id]
            rows = job.value()
            if job.error and not isinstance(job.error, Halted):
                raise job.error
            plan_state.step_history.extend(rows or ())
            if self._trial or job.error:
                self._not_again.add(step_id)

    def _start_ready_steps(self, plan_state: PlanState) -> None:
        most = self._services.topology.limits.concurrent_steps
        if len(self._jobs) >= most:
            return
        for plan_step in plan_state.ready():
            if self._may_start(plan_step):
                self._jobs[plan_step.place] = self._start(plan_state, plan_step)
                if len(self._jobs) >= most:
                    return

    def _may_start(self, plan_step: PlanStep) -> bool:
        if self._trial and plan_step.draft != self._trial:
            return False
        return plan_step.place not in self._jobs and plan_step.place not in self._not_again

    def _start(self, plan_state: PlanState, plan_step: PlanStep) -> Job[Rows]:
        """All that the thread needs is copied here, since the story goes on changing."""
        story = self._story
        executor = self._services.tools
        toolbox = executor.toolbox
        writes = toolbox.writes(plan_step.step.tool)
        policy = StepPolicy(
            plan_step=plan_step,
            values={name: plan_state[name] for name in plan_step.needs},
            step_history=plan_state.step_history.only(plan_step.place),
            gate_inputs=gate_inputs_of(story, plan_state, plan_step, writes),
            find_tool=toolbox.get,
            workspace=toolbox.workspace,
            topology=executor.topology,
            writes_elsewhere=writes_elsewhere(story, plan_step) if writes else frozenset(),
            unapproved=unapproved(story, plan_step),
            trial=bool(self._trial),
        )
        if plan_step.step.for_each is not None:
            steps_left = steps_left_for_a_set(story, plan_state, executor.topology)
            policy = replace(policy, steps_left=steps_left)
        task = partial(self._run_step, policy, progress_within(plan_state, plan_step))
        return self._services.jobs.start(task, self._a_job_ended.set)

    def _run_step(self, policy: StepPolicy, progress: Progress | None, halt: Event) -> Rows:
        """Runs on a job's thread, until the step ends or waits. Returns the rows that it wrote."""
        plan_step = policy.plan_step
        caller = Caller(
            self._story.id,
            plan_step.round,
            plan_step.scope,
            halt,
            place=plan_step.place,
            fence=self._fence,
            delivers=self._story.submitted.delivers,
        )
        delegation = Delegation(self._services, self._story, plan_step, caller, progress)
        memory = MemoryClient(self._services, caller)
        policy = replace(policy, find_tool=delegation.find_tool, known=memory.known)
        return advance_step(policy, self._services.tools, caller)
