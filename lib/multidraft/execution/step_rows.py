"""One step's rows: reading those that it has, and composing those that end it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from multidraft.base.values import storable
from multidraft.execution.moves import Append, Settle
from multidraft.formats import records as r
from multidraft.formats.plan.references import LOST
from multidraft.log import Row
from multidraft.story.plan_step import PlanStep
from multidraft.story.step_history import StepHistory
from multidraft.tools.executor import AuthorisedCall, NewRow


class StepResult(NamedTuple):
    """What a step came to. `row` is the tool's result or the reply that holds the value."""

    value: Any
    row: str | None = None

    @property
    def is_lost(self) -> bool:
        return self.value is LOST

    @property
    def unrecorded_value(self) -> Any:
        """What the step's ending must hold, because no other row does."""
        return None if self.row or self.is_lost else storable(self.value)


@dataclass(frozen=True)
class StepRows:
    plan_step: PlanStep
    history: StepHistory

    @property
    def place(self) -> r.StepId:
        return self.plan_step.place

    def calls(
        self, purpose: r.Purpose = "step", about: Row[r.ToolBegan] | None = None
    ) -> list[Row[r.ToolBegan]]:
        """The tries of one call, the first one first."""
        about_id = about.id if about else None
        tries = [
            intent
            for intent in self.history.at(self.place, r.ToolBegan)
            if intent.record.purpose == purpose and intent.record.about == about_id
        ]
        return sorted(tries, key=lambda intent: intent.record.attempt)  # a clock can go back

    def questions(self) -> list[Row[r.Asked]]:
        return self.history.at(self.place, r.Asked)

    def question_on(self, binding: str) -> Row[r.Asked] | None:
        return next((row for row in self.questions() if row.record.binding == binding), None)

    def result_of_read(
        self, read: AuthorisedCall, retries: int
    ) -> r.ToolEnded | AuthorisedCall | Settle:
        """The last result of a read that serves another call. One that gave none is made again."""
        results = []
        for intent in self.calls(read.purpose, read.about):
            if intent.id not in self.history.endings:
                return Settle(intent, read.tool.settings.timeout)
            results.append(self.history.endings[intent.id].record)
        if not results:
            return read
        lost = sum(result.unknown for result in results)
        if results[-1].unknown and lost <= retries:
            return read
        return results[-1]

    def append(self, *records: r.Record, cause: str | None = None) -> Append:
        """Their cause is by default the row that brought the step in."""
        return Append(tuple(NewRow(record, cause or self.plan_step.scope) for record in records))

    def done(self, result: StepResult) -> Append:
        ending = r.StepEnded(
            self.place, "done", result=result.unrecorded_value, lost=result.is_lost
        )
        return self.append(ending, cause=result.row)

    def failed(self, reason: str, cause: str | None = None, outage: bool = False) -> Append:
        return self.append(r.StepEnded(self.place, "failed", reason, outage=outage), cause=cause)

    def blocked(self, reason: str, ruling: r.Gated | None = None) -> Append:
        """`ruling` is the gate's on the call that is not to be made. It goes in as a denial."""
        ending = r.StepEnded(self.place, "blocked", reason)
        if ruling is None:
            return self.append(ending)
        return self.append(replace(ruling, verdict="deny", reason=reason), ending)
