"""A step that is delegated to a specialist. It is called like a tool that only reads."""

import time
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import Any

from multidraft.action.gate_inputs import allowed_tools
from multidraft.base.errors import Error, describe
from multidraft.base.values import as_text
from multidraft.drafting.builder import ContextBuilder
from multidraft.execution.vetting import vet_steps
from multidraft.formats.plan.shape import Plan, check_graph
from multidraft.log.caller import Caller
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.story.plan_state import PlanState
from multidraft.story.plan_step import PlanStep
from multidraft.story.plan_view import Progress, step_view
from multidraft.story.story import Story
from multidraft.tools.invocation import WATCH, Invocation, Unknown
from multidraft.tools.tool import Tool, own_work
from multidraft.topology.specialists import narrowed, roster


@dataclass(frozen=True)
class Delegation:
    services: ProcessServices
    story: Story
    plan_step: PlanStep
    caller: Caller
    progress: Progress | None  # of the steps that the specialist gave when it was called before

    def find_tool(self, name: str) -> Tool:
        """The step's specialist, or else one of the topology's tools."""
        step = self.plan_step.step
        if step.delegate and name == step.call_name:
            return own_work(name, self._consult, self.services.topology.decide.deadline)
        return self.services.tools.toolbox.get(name)

    @property
    def _specialist(self) -> str:
        return self.plan_step.step.delegate or ""

    @property
    def _allowed_tools(self) -> tuple[str, ...] | None:
        return allowed_tools(self.story, self.plan_step.author, self.services.topology)

    def _consult(self, call: Invocation) -> Any:
        services = self.services
        if verdict := services.crashes.verdict(self.story.id, services.name):
            raise Error(verdict)
        goal = call.args["goal"]
        if given := call.args["given"]:
            goal += f"\n\nGiven: {as_text(given)}"
        reply = _wait_for(services.jobs.start(partial(self._ask, goal)), call)
        if isinstance(reply, Plan):
            self._vet(reply)
        return reply

    def _ask(self, goal: str, halt: Event) -> Any:
        caller = replace(self.caller, halt=halt)
        if seat := self.story.seat_of(self.plan_step.author):
            caller = caller.in_seat(seat)
        builder = ContextBuilder(self.services, self.story)
        context = builder.for_delegated_step(caller, self._allowed_tools)
        reply_schema = self.plan_step.step.reply
        with self.services.crashes.on(self.story.id):
            return context.delegate(self._specialist, goal, reply_schema, progress=self.progress)

    def _vet(self, plan: Plan) -> None:
        earlier_steps = self.progress.steps if self.progress else []
        earlier_names = [step.id.rpartition("/")[2] for step in earlier_steps]
        check_graph(plan.steps, [*plan.inputs, *earlier_names], plan.result)
        specialist = roster(self.services.topology)[self._specialist]
        allowed = narrowed(self._allowed_tools, specialist)
        vet_steps(plan.steps, plan.inputs, self.services.tools.toolbox, allowed)


def _wait_for(job: Job[Any], call: Invocation) -> Any:
    give_up_at = time.monotonic() + call.timeout
    while not job.done.wait(WATCH):
        if call.halt.is_set():
            job.abandon()
            raise Unknown("it was stopped")
        if time.monotonic() > give_up_at:
            job.abandon()
            raise Error(f"it did not finish within the deadline of {call.timeout:g} s")
    reply = job.value()
    if isinstance(job.error, Error):
        raise job.error
    if job.error:
        raise Error(describe(job.error))
    return reply


def progress_within(plan_state: PlanState, plan_step: PlanStep) -> Progress | None:
    """For a specialist that is called again: the steps that it gave before, which are now done."""
    if not (plan_step.resumed and plan_step.step.delegate):
        return None
    steps = [
        step_view(plan_state, child)
        for child in plan_state.steps.values()
        if child.parent == plan_step.step.id
    ]
    return Progress(objective="", steps=steps, trigger="its steps are done", surprise=False)
