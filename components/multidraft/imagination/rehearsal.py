"""A rehearsal: one plan's steps and the checks, run in the copy by a process that has no log."""

import os
import pickle
import sys
from threading import Event
from typing import Any

import msgspec
from msgspec.structs import replace

from multidraft.base.errors import Error
from multidraft.base.home import Home
from multidraft.checks import Judge
from multidraft.execution.step_policy import StepPolicy
from multidraft.execution.step_set import items_of
from multidraft.execution.stepping import advance_step
from multidraft.formats import records as r
from multidraft.formats.plan import conditions, references
from multidraft.formats.plan.shape import Step
from multidraft.imagination.assignment import Assignment
from multidraft.imagination.changes import ChangeTracker
from multidraft.imagination.relocation import Relocation
from multidraft.imagination.simulation import SimulatingExecutor, simulated_tool
from multidraft.log.caller import Caller
from multidraft.story.plan_step import PlanStep
from multidraft.story.step_history import StepHistory
from multidraft.tools.gate import GateInputs
from multidraft.tools.tool import Tool
from multidraft.tools.toolbox import Toolbox


class Rehearsal:
    def __init__(self, assignment: Assignment) -> None:
        places = assignment.places
        self._assignment = assignment
        self._relocation = Relocation(places.workspace, places.copy)
        self._topology = replace(
            assignment.topology,
            tool=self._relocation.inward(assignment.topology.tool),
            check=self._relocation.inward(assignment.topology.check),
        )
        in_copy = replace(self._topology, workspace=str(places.copy))
        self._toolbox = Toolbox(in_copy, Home(places.home), calling=False)
        self._values = dict(self._relocation.inward(assignment.values))
        self._has_written = False

    def run(self) -> r.Imagined:
        places = self._assignment.places
        changes = ChangeTracker(places.original, places.copy, places.home, self._relocation.outward)
        imagined = replace(self._run_steps(), diff=changes.diff())
        if not (imagined.unknown or imagined.failure or self._assignment.open):
            imagined = self._with_findings(imagined)
        return self._relocation.outward(imagined)

    def _run_steps(self) -> r.Imagined:
        """As far as the first that fails. Those that cannot be tried are passed over."""
        unknown = {}
        for step in self._relocation.inward(self._assignment.steps):
            if why := self._why_unknown(step):
                unknown[step.id] = why
            else:
                ending = self._run_step(step)
                if ending.state != "done":
                    return r.Imagined(unknown=unknown, failure=f"step {step.id}: {ending.reason}")
            if self._toolbox.writes(step.tool):
                self._has_written = True
        return r.Imagined(unknown=unknown)

    def _why_unknown(self, step: Step) -> str | None:
        if step.id in self._assignment.begun and step.tool:
            return "it is under way already"
        missing = [name for name in step.needs if name not in self._values]
        if missing:
            return f"it needs step {missing[0]}"
        if step.delegate:
            return "only the specialist can reply"
        if step.ask and not step.tool:
            return "only the operator can reply"
        if step.tool and not simulated_tool(self._toolbox, step.tool, self._has_written):
            return f"{step.tool} has no `simulate`"
        after_a_write = self._has_written or self._toolbox.writes(step.tool)
        if step.look and not simulated_tool(self._toolbox, step.look.tool, after_a_write):
            return f"{step.look.tool}, which its `expect` calls, has no `simulate`"
        return None

    def _run_step(self, step: Step) -> r.StepEnded:
        """Approvals, and what Representation knows, are left to the real run."""
        if step.for_each is not None:
            return self._run_for_each(step, step.for_each)
        step = replace(step, ask=None)
        if conditions.KNOWN in conditions.subjects(step.requires):
            step = replace(step, requires=None)
        plan_step = PlanStep(step, scope="", draft="", author="", round=1)
        history = StepHistory()
        policy = StepPolicy(
            plan_step=plan_step,
            values=self._values,
            step_history=history,
            gate_inputs=GateInputs(),
            find_tool=self._tool,
            workspace=self._toolbox.workspace,
            topology=self._toolbox.topology,
        )
        caller = Caller(self._assignment.request.id, 1, "", Event(), place=plan_step.place)
        advance_step(policy, SimulatingExecutor(self._toolbox), caller)
        self._values[step.id] = self._relocation.inward(history.seen(plan_step.place))
        return history.ended[plan_step.place].record

    def _run_for_each(self, step: Step, for_each: str | list[Any]) -> r.StepEnded:
        """As far as the first item that fails."""
        place = r.StepId("", step.id)
        try:
            items = items_of(for_each, self._values)
        except Error as error:
            return r.StepEnded(place, "failed", str(error))
        results = []
        for number, item in enumerate(items, 1):
            member = step.for_item(number)
            self._values[member.item_input] = item
            ending = self._run_step(member)
            if ending.state != "done":
                return r.StepEnded(place, ending.state, f"item {number}: {ending.reason}")
            results.append(self._values[member.id])
        self._values[step.id] = results
        return r.StepEnded(place, "done")

    def _tool(self, name: str) -> Tool:
        tool = simulated_tool(self._toolbox, name, self._has_written)
        assert tool, "its step would be unknown"
        return tool

    def _with_findings(self, imagined: r.Imagined) -> r.Imagined:
        written = self._relocation.inward(self._assignment.answer)
        try:
            answer = references.filled(written, self._values)
        except Error as error:
            return replace(imagined, failure=f"its answer cannot be made: {error}")
        judged = Judge(self._topology).judge(answer, self._assignment.request)
        return replace(imagined, judged=replace(judged, resolved=answer))


def main() -> None:
    assignment: Assignment = pickle.load(sys.stdin.buffer)
    with os.fdopen(os.dup(1), "wb") as channel:
        os.dup2(2, 1)  # what a check prints is not the report
        os.chdir(assignment.places.copy)
        channel.write(msgspec.json.encode(Rehearsal(assignment).run()))


if __name__ == "__main__":
    main()
