"""Taking a step's call from its first try to a result, repeating no effect blindly (rule 14)."""

from dataclasses import dataclass
from typing import Any

from multidraft.execution.moves import Move, Settle
from multidraft.execution.permission import Permission
from multidraft.execution.step_rows import StepResult, StepRows
from multidraft.formats import records as r
from multidraft.formats.plan.references import LOST
from multidraft.log import Row
from multidraft.tools.executor import AuthorisedCall
from multidraft.tools.tool import Tool

UNKNOWN_REPLY = {"type": "string", "enum": ["done", "retry", "fail"]}


@dataclass(frozen=True)
class StepCall:
    rows: StepRows
    permission: Permission
    tool: Tool
    args: dict[str, Any]
    confirm: str | None  # the step's own question
    retries: int

    def result(self) -> StepResult | Move:
        """What the call came to, or the move that brings that nearer."""
        tries = self.rows.calls()
        if not tries:
            return self._new_try()
        intent = tries[-1]
        ending = self.rows.history.endings.get(intent.id)
        if ending is None:
            return Settle(intent, self.tool.settings.timeout)
        observed = ending.record
        if observed.error and not observed.unknown:
            reason = f"{self.tool.name} failed: {observed.error}"
            return self.rows.failed(reason, outage=observed.outage)
        if self.rows.question_on(intent.id):  # the operator decides, even if a result came late
            return self._as_the_operator_says(intent, observed)
        if observed.unknown:
            return self._recovered(intent, observed, len(tries))
        return self._confirmed(intent, ending)

    def _new_try(self) -> Move:
        return self.permission.for_call(self.tool, self.args, self.confirm)

    def _confirmed(self, intent: Row[r.ToolBegan], ending: Row[r.ToolEnded]) -> StepResult | Move:
        """A tool's word that it has done something is no evidence, so an effect is read back."""
        result = StepResult(ending.record.result, ending.id)
        if not self.tool.read_back or intent.record.effect == "read":
            return result
        read = self._read_back(intent)
        if not isinstance(read, r.ToolEnded):
            return read
        doubt = f"{self.tool.name} reported success, but reading back"
        if read.error:
            return self.rows.failed(f"{doubt} failed: {read.error}", ending.id)
        if read.result["happened"] is False:
            return self.rows.failed(f"{doubt} shows no effect", ending.id)
        return result

    def _recovered(
        self, intent: Row[r.ToolBegan], observed: r.ToolEnded, tries: int
    ) -> StepResult | Move:
        """For a try with no result: run it again if that is harmless, else read back, else ask."""
        only_reads = intent.record.effect == "read"
        may_retry = tries <= self.retries and not observed.alive
        if may_retry and (only_reads or self.tool.settings.idempotent):
            return self._new_try()
        if only_reads:
            reason = f"{self.tool.name} gave no result in {tries} tries: {observed.error}"
            return self.rows.failed(reason)
        if observed.alive or not self.tool.read_back:
            return self._as_the_operator_says(intent, observed)

        read = self._read_back(intent)
        if not isinstance(read, r.ToolEnded):
            return read
        found = read.result or {}
        if found.get("happened"):
            return StepResult(found.get("result", LOST))
        shows_no_effect = found.get("happened") is False
        if shows_no_effect and may_retry:
            return self._new_try()
        finding = "shows no effect" if shows_no_effect else "cannot tell"
        if read.error:
            finding += f" ({read.error})"
        return self._as_the_operator_says(intent, observed, f", and reading back {finding}")

    def _read_back(self, intent: Row[r.ToolBegan]) -> r.ToolEnded | Move:
        read = AuthorisedCall(
            self.tool, self.args, "it reads back", "read_back", about=intent, routine=True
        )
        return self.rows.result_of_read(read, self.retries)

    def _as_the_operator_says(
        self, intent: Row[r.ToolBegan], observed: r.ToolEnded, read_back: str = ""
    ) -> StepResult | Move:
        why = (observed.error or "its result came late") + read_back
        message = (
            f"Did {self.tool.name} take effect? {why[0].upper()}{why[1:]}. "
            'Reply "done" if it did, "retry" to run it again, or "fail" to give the step up.'
        )
        question = r.Asked(
            place=self.rows.place,
            about="unknown",
            binding=intent.id,
            message=message,
            schema=UNKNOWN_REPLY,
            tool=self.tool.name,
            effect=self.tool.settings.effect,
            args=self.args,
        )
        reply = self.permission.reply_to(question)
        if not isinstance(reply, Row):
            return reply
        if reply.record.value == "retry":
            return self._new_try()
        if reply.record.value == "fail":
            return self.rows.blocked(f"the operator gave it up, after: {observed.error}")
        return StepResult(LOST)
