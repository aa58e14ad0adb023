"""Getting a step the gate's leave for a call, and the operator's reply to a question."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec

from multidraft.execution.moves import Append, Move, Wait
from multidraft.execution.step_rows import StepRows
from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.tools.executor import AuthorisedCall
from multidraft.tools.gate import GateInputs, Ruling, rule
from multidraft.tools.tool import Tool
from multidraft.tools.workspace import Workspace

APPROVAL_REPLY = {"type": "string", "enum": ["yes", "no"]}


class CallRuling(NamedTuple):
    ruling: Ruling
    binding: str  # what an approval would hold for
    destinations: dict[str, str]


@dataclass(frozen=True)
class Permission:
    """The fields that it shares with StepPolicy are explained there."""

    rows: StepRows
    gate_inputs: GateInputs
    workspace: Workspace
    writes_elsewhere: frozenset[str]
    unapproved: Mapping[str, str]
    trial: bool
    expiry: float | None  # of a question that is asked now

    def for_call(self, tool: Tool, args: dict[str, Any], confirm: str | None) -> Move:
        """The call, if it is a good one and may be made. `confirm` is the step's own question."""
        place = self.rows.place
        binding = tool.binding(args, self.workspace)
        if problem := tool.problem(args, self.workspace):
            refusal = r.Gated(tool.name, "deny", problem, place, binding)
            return self.rows.append(refusal, r.StepEnded(place, "failed", problem))

        ruling, approval_binding, destinations = self.ruling_on(tool, args, confirm)
        if self.trial and (tool.settings.writes or ruling.verdict != "allow"):
            return Wait()

        call = AuthorisedCall(
            tool, args, ruling.reason, destinations=destinations, routine=ruling.routine
        )
        if ruling.verdict == "allow":
            return call
        gated = r.Gated(tool.name, ruling.verdict, ruling.reason, place, binding)
        if ruling.verdict == "deny":
            return self.rows.blocked(f"the gate refused it: {ruling.reason}", gated)
        member = self.rows.plan_step.member
        if member and member.approved == approval_binding:
            reason = f"the operator approved it with its set, which {member.approval} showed"
            return replace(call, reason=reason, approval=member.approval)
        return self._once_approved(call, approval_binding, gated)

    def ruling_on(self, tool: Tool, args: dict[str, Any], confirm: str | None) -> CallRuling:
        """For a call whose arguments are sound."""
        # An approval holds for where the paths lead now, not for how they are spelled (rule 13).
        destinations = tool.destinations(args, self.workspace, tool.settings.writes)
        approval_binding = tool.binding(args, self.workspace, destinations)
        gate_inputs = replace(
            self.gate_inputs,
            confirm=confirm or self._reason_to_ask(tool, approval_binding),
            repeated=tool.binding(args, self.workspace) in self.writes_elsewhere,
        )
        return CallRuling(rule(tool.settings, gate_inputs), approval_binding, destinations)

    def reply_to(
        self, question: r.Asked, gated: r.Gated | None = None
    ) -> Row[r.Responded] | Append | Wait:
        """The operator's reply to this very question, which is asked at most once."""
        if self.trial:
            return Wait()
        asked = self.rows.question_on(question.binding)
        if asked is None:
            question = msgspec.structs.replace(question, expires=self.expiry)
            return self.rows.append(gated, question) if gated else self.rows.append(question)
        history = self.rows.history
        if asked.id in history.replies:
            return history.replies[asked.id]
        if asked.id not in history.lapsed:
            return Wait()
        reason = f"question {asked.id} expired with no reply"
        if question.about == "unknown":
            reason += ", so whether its effect happened is unknown"
        return self.rows.blocked(reason, gated)

    def _reason_to_ask(self, tool: Tool, approval_binding: str) -> str | None:
        if other_step := self.unapproved.get(approval_binding):
            return f"the operator has not approved this very call in step {other_step}"
        return self.rows.plan_step.guard if tool.settings.writes else None

    def _once_approved(self, call: AuthorisedCall, binding: str, gated: r.Gated) -> Move:
        message = gated.reason
        member = self.rows.plan_step.member
        was_asked = any(row.record.about == "approval" for row in self.rows.questions())
        if was_asked or (member and member.approved):
            message = (
                f"the tool, or where a path leads, has changed since the last reply; {message}"
            )
        question = r.Asked(
            place=self.rows.place,
            about="approval",
            binding=binding,
            message=message,
            schema=APPROVAL_REPLY,
            tool=call.tool.name,
            effect=call.tool.settings.effect,
            args=call.args,
        )
        reply = self.reply_to(question, gated)
        if not isinstance(reply, Row):
            return reply
        if reply.record.value != "yes":
            return self.rows.blocked(f"the operator refused it in {reply.id}", gated)
        return replace(call, reason=f"the operator approved it in {reply.id}", approval=reply.cause)
