"""What one step needs next, from the rows that it has so far. Nothing is written or run here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from multidraft.base.errors import Error, StorageError, describe
from multidraft.base.values import as_text, bounded, preview
from multidraft.checks.request import Known
from multidraft.execution.moves import Append, Move, Wait
from multidraft.execution.permission import Permission
from multidraft.execution.preconditions import precondition_failure
from multidraft.execution.step_call import StepCall
from multidraft.execution.step_rows import StepResult, StepRows
from multidraft.execution.step_set import StepSet, items_of
from multidraft.formats import records as r
from multidraft.formats.plan import conditions, references
from multidraft.formats.plan.shape import Look
from multidraft.log import Row
from multidraft.story.plan_step import PlanStep
from multidraft.story.step_history import StepHistory
from multidraft.tools.executor import AuthorisedCall
from multidraft.tools.gate import GateInputs, rule
from multidraft.tools.tool import Tool
from multidraft.tools.workspace import Workspace
from multidraft.topology import Topology

MOST_LOOKS = 20
SHORTEST_PAUSE = 0.25


def _nothing_known(*names: str) -> list[r.Fact]:
    return []


@dataclass(frozen=True)
class StepPolicy:
    """Ask for the next move, make it, add its rows to `step_history`, and ask again."""

    plan_step: PlanStep
    values: Mapping[str, Any]  # the inputs and results that the step needs
    step_history: StepHistory
    gate_inputs: GateInputs
    find_tool: Callable[[str], Tool]
    workspace: Workspace
    topology: Topology
    writes_elsewhere: frozenset[str] = frozenset()  # the bindings of other rounds' writes
    unapproved: Mapping[str, str] = field(default_factory=dict)  # other steps, by their bindings
    trial: bool = False  # only what reads and needs no question may run
    known: Known = _nothing_known
    steps_left: int = 0  # of the budget, for the items of a step with `for_each`

    def next_move(self, now: float) -> Move:
        """`now` is the wall-clock time, from which a new question's expiry is counted."""
        place = self.plan_step.place
        history = self.step_history
        if place in history.ended or place in history.expansions or place in history.sets:
            return Wait()
        try:
            move = self._choose(now)
        except StorageError:
            raise
        except Error as error:
            return self._rows.failed(describe(error))
        if isinstance(move, AuthorisedCall):
            return replace(move, attempt=len(self._rows.calls(move.purpose, move.about)))
        return move

    def _choose(self, now: float) -> Move:
        step = self.plan_step.step
        if step.for_each is not None:
            tool = self.find_tool(step.tool) if step.tool else None
            whole = StepSet(self._rows, self._permission(now), tool, self.values, self.steps_left)
            return whole.next_move(items_of(step.for_each, self.values))
        if failure := self._precondition_failure():
            return self._rows.failed(failure)
        result = self._result(now)
        if not isinstance(result, StepResult):
            return result
        return self._held_to_expectation(result)

    @property
    def _rows(self) -> StepRows:
        return StepRows(self.plan_step, self.step_history)

    def _precondition_failure(self) -> str | None:
        """Checked only until the call is made: what is known may change by that very call."""
        requires = self.plan_step.step.requires
        if not requires or self._rows.calls():
            return None
        return precondition_failure(requires, self.values, self.known)

    def _result(self, now: float) -> StepResult | Move:
        step = self.plan_step.step
        message = as_text(references.filled(step.ask, self.values)) if step.ask else None
        if step.call_name:
            tool = self.find_tool(step.call_name)
            retries = self.topology.limits.retries
            args = self._arguments(tool)
            call = StepCall(self._rows, self._permission(now), tool, args, message, retries)
            return call.result()
        if message:
            return self._operators_input(message, now)
        # A step that has become others, for its specialist or its items, only passes results on.
        values = dict(self.values)
        if self.plan_step.gathers_for:  # an item whose result was lost is null in the list
            values |= {name: None for name, value in values.items() if value is references.LOST}
        return StepResult(references.filled(step.args["value"], values))

    def _arguments(self, tool: Tool) -> dict[str, Any]:
        step = self.plan_step.step
        args = tool.resolved(step.args, self.values)
        if not step.delegate:
            return args
        # The results that a specialist is shown share about half of the model's context.
        room = 2 * self.topology.limits.context // max(1, len(step.sources))
        goal = references.filled(
            step.goal, self.values, lambda value, _: bounded(as_text(value), room)
        )
        return {"goal": as_text(goal), "given": args}

    def _operators_input(self, message: str, now: float) -> StepResult | Move:
        schema = self.plan_step.step.reply or {"type": "string"}
        question = r.Asked(self.plan_step.place, "input", "", message, schema)
        reply = self._permission(now).reply_to(question)
        if not isinstance(reply, Row):
            return reply
        return StepResult(reply.record.value, reply.id)

    def _permission(self, now: float) -> Permission:
        lifetime = self.topology.operator.expires
        return Permission(
            rows=self._rows,
            gate_inputs=self.gate_inputs,
            workspace=self.workspace,
            writes_elsewhere=self.writes_elsewhere,
            unapproved=self.unapproved,
            trial=self.trial,
            expiry=now + lifetime if lifetime else None,
        )

    def _held_to_expectation(self, result: StepResult) -> Move:
        step = self.plan_step.step
        values = {**self.values, step.id: result.value}
        if step.look:
            return self._look(step.look, result, values)
        if step.expect is None or result.is_lost:
            return self._rows.done(result)
        if problem := conditions.unmet(result.value, step.expect, values):
            return self._unexpected(result, problem)
        return self._rows.done(result)

    def _look(self, look: Look, result: StepResult, values: Mapping[str, Any]) -> Move:
        """Makes the expectation's read, again and again until it holds or its time is up."""
        tool = self.find_tool(look.tool)
        args = tool.resolved(look.args, values)
        if problem := tool.problem(args, self.workspace):
            return self._unexpected(result, problem)
        ruling = rule(tool.settings, self.gate_inputs)
        if ruling.verdict != "allow" or tool.settings.writes:
            return self._unexpected(result, f"{tool.name} may not be used to look: {ruling.reason}")

        tries = self._rows.calls()
        about = tries[-1] if tries else None
        read = AuthorisedCall(tool, args, ruling.reason, "expect", about, routine=ruling.routine)
        seen = self._rows.result_of_read(read, self.topology.limits.retries)
        if not isinstance(seen, r.ToolEnded):
            return seen
        problem = seen.error or conditions.unmet(seen.result, look.schema, values)
        if not problem:
            return self._rows.done(result)

        pause = max(SHORTEST_PAUSE, look.within / MOST_LOOKS)
        looks = len(self._rows.calls(read.purpose, read.about))
        if looks * pause <= look.within:
            return replace(read, pause=pause)
        return self._unexpected(result, f"{tool.name} {preview(args, 60)} then showed {problem}")

    def _unexpected(self, result: StepResult, problem: str) -> Append:
        step = self.plan_step.step
        place = self.plan_step.place
        if step.ask and not step.call_name:  # the operator's "no" is not to be repaired
            ending = r.StepEnded(place, "blocked", f"the reply does not let it go on: {problem}")
        else:
            reason = f"it is not as expected: {problem}"
            ending = r.StepEnded(place, "failed", reason, result=result.unrecorded_value)
        return self._rows.append(ending, cause=result.row)
