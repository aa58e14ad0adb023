"""Making the moves that a step's policy chooses, until the step can go no further."""

import time
from typing import Any, Protocol

from multidraft.execution.moves import Append, Settle, Wait
from multidraft.execution.step_policy import StepPolicy
from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.log.caller import Caller
from multidraft.story.plan_step import PlanStep
from multidraft.tools.executor import AuthorisedCall, NewRow, Spent

Rows = list[Row[Any]]


class Executor(Protocol):
    """Makes a move and returns its rows: ToolExecutor on the log, or Imagination in a copy."""

    def write(self, caller: Caller, *rows: NewRow) -> Rows: ...

    def call(self, caller: Caller, call: AuthorisedCall) -> Rows: ...

    def settle(self, caller: Caller, intent: Row[r.ToolBegan], timeout: float) -> Rows: ...


def advance_step(policy: StepPolicy, executor: Executor, caller: Caller) -> Rows:
    """Returns the rows that were written, once the step has ended or must wait."""
    written: Rows = []
    while True:
        match policy.next_move(time.time()):
            case Wait():
                return written
            case Append(new_rows):
                rows = executor.write(caller, *new_rows)
            case Settle(intent, timeout):
                rows = executor.settle(caller, intent, timeout)
            case AuthorisedCall() as call:
                rows = _call_within_budget(call, policy.plan_step, executor, caller)
        policy.step_history.extend(rows)
        written += rows


def _call_within_budget(
    call: AuthorisedCall, plan_step: PlanStep, executor: Executor, caller: Caller
) -> Rows:
    try:
        return executor.call(caller, call)
    except Spent as spent:
        ending = r.StepEnded(plan_step.place, "blocked", str(spent), fatal=True)
        return executor.write(caller, NewRow(ending, plan_step.scope))
