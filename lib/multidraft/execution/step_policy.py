"""What one step needs next, from the rows that it has so far. Nothing is written or run here."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from msgspec.structs import replace as with_fields

from multidraft.base.errors import Error, StorageError, Unanswered, describe
from multidraft.base.values import as_text, bounded, preview, storable
from multidraft.deciding.claims import in_words
from multidraft.formats import records as r
from multidraft.formats.plan import conditions, references
from multidraft.formats.plan.shape import Look
from multidraft.log import Row
from multidraft.story.plan_state import PlanStep
from multidraft.story.step_history import StepHistory
from multidraft.tools.executor import AuthorisedCall, Move
from multidraft.tools.gate import GateInputs, rule
from multidraft.tools.toolbox import Tool
from multidraft.tools.workspace import Workspace
from multidraft.topology import Topology

APPROVAL = {"type": "string", "enum": ["yes", "no"]}
UNKNOWN = {"type": "string", "enum": ["done", "retry", "fail"]}
MOST_LOOKS = 20


@dataclass(frozen=True)
class Orphan:
    """An intent with no result, whose executor is not this thread."""

    began: Row[r.ToolBegan]
    timeout: float


Next = (
    list[Move] | AuthorisedCall | Orphan | None
)  # None: nothing, until the operator or a decision speaks


class _Then(Exception):
    """Ends the reckoning with what comes next, from however deep it was found."""

    def __init__(self, then: Next) -> None:
        self.then = then


@dataclass(frozen=True)
class StepPolicy:
    plan_step: PlanStep
    values: Mapping[str, Any]
    step_history: StepHistory
    gate_inputs: GateInputs
    made: frozenset[str]  # the writes of the request's other rounds, by their bindings
    unapproved: Mapping[
        str, str
    ]  # the calls that other steps were refused or wait for: those steps
    tool: Callable[[str], Tool]
    workspace: Workspace
    topology: Topology
    trial: bool  # only what reads and needs no question may run
    known: Callable[..., list[r.Fact]] = lambda *names: []

    def next(self, now: float) -> Next:
        if (
            self.plan_step.place in self.step_history.ended
            or self.plan_step.place in self.step_history.expansions
        ):
            return None
        try:
            self._require()
            value, cause = self._value(now)
            self._expect(value, cause)
            own = None if cause or value is references.LOST else storable(value)
            return [self._ending("done", None, cause, result=own, lost=value is references.LOST)]
        except _Then as signal:
            if isinstance(order := signal.then, AuthorisedCall):
                return replace(order, attempt=len(self._calls(order.purpose, order.about)))
            return signal.then
        except StorageError:
            raise
        except Error as error:
            return [self._ending("failed", describe(error))]

    def _ending(
        self, state: Any, reason: str | None, cause: str | None = None, **more: Any
    ) -> Move:
        return r.StepEnded(
            self.plan_step.place, state, reason, **more
        ), cause or self.plan_step.scope

    def _fail(self, reason: str, cause: str | None = None, **more: Any) -> _Then:
        return _Then([self._ending("failed", reason, cause, **more)])

    def _require(self) -> None:
        """Only until the call is made: what is known may change by that very call."""
        requires = self.plan_step.step.requires
        if not requires or self._calls("step"):
            return
        subjects = {
            name: self._facts(requires)
            if name == conditions.KNOWN
            else references.look_up([name], self.values)
            for name in conditions.subjects(requires)
        }
        if problem := conditions.unmet(subjects, requires, self.values):
            raise self._fail(
                f"its precondition does not hold: {problem}{_lacking(requires, subjects)}"
            )

    def _facts(self, requires: dict[str, Any]) -> dict[str, Any]:
        try:
            facts = self.known(*conditions.facts_named(requires))
        except Unanswered as error:
            raise self._fail(f"its precondition cannot be checked: {error}") from None
        tree: dict[str, Any] = {}
        for fact in sorted(facts, key=lambda each: -len(each.name)):
            if len(rivals := [each for each in facts if each.name == fact.name]) > 1:
                both = "; ".join(map(in_words, rivals))
                raise self._fail(f"its precondition rests on facts that conflict: {both}")
            *branches, leaf = fact.name.split(".")
            reduce(lambda node, name: node.setdefault(name, {}), branches, tree)[leaf] = fact.value
        return tree

    def _value(self, now: float) -> tuple[Any, str | None]:
        """The step's result, and the row that holds it."""
        step = self.plan_step.step
        message = step.ask and as_text(references.filled(step.ask, self.values))
        if step.tool or step.delegate:
            return self._called(message, now)
        if not message:
            return references.filled(step.args["value"], self.values), None
        asked = r.Asked(
            self.plan_step.place, "input", "", message, step.reply or {"type": "string"}
        )
        reply = self._reply(asked, now)
        return reply.record.value, reply.id

    def _reply(self, question: r.Asked, now: float, gated: r.Gated | None = None) -> Row[Any]:
        """The operator's reply to this very question, which is asked at most once."""
        if self.trial:
            raise _Then(None)
        earlier = self.step_history.at(question.place, r.Asked)
        asked = next((row for row in earlier if row.record.binding == question.binding), None)
        if asked is None:
            lasts = self.topology.operator.expires
            question = with_fields(question, expires=lasts and now + lasts)
            raise _Then([(each, self.plan_step.scope) for each in (gated, question) if each])
        if reply := self.step_history.replies.get(asked.id):
            return reply
        if asked.id not in self.step_history.lapsed:
            raise _Then(None)
        unknown = ", so whether its effect happened is unknown" * (question.about == "unknown")
        raise self._blocked(f"question {asked.id} expired with no reply{unknown}", gated)

    def _blocked(self, reason: str, gated: r.Gated | None) -> _Then:
        denial = gated and with_fields(gated, verdict="deny", reason=reason)
        moves: list[Move] = [(denial, self.plan_step.scope)] if denial else []
        return _Then([*moves, self._ending("blocked", reason)])

    def _called(self, confirm: str | None, now: float) -> tuple[Any, str | None]:
        step = self.plan_step.step
        tool = self.tool(step.tool or f"specialist:{step.delegate}")
        args = tool.resolved(step.args, self.values)
        if step.delegate:
            # The results that it is shown share about half of the model's context.
            room = 2 * self.topology.limits.context // max(1, len(step.sources))
            goal = references.filled(step.goal, self.values, lambda v, _: bounded(as_text(v), room))
            args = {"goal": as_text(goal), "given": args}
        calls = self._calls("step")
        if not calls:
            raise _Then(self._order(tool, args, confirm, now))
        began, ended = calls[-1], self._ended(calls[-1], tool)
        told, settings = ended.record, tool.settings
        if told.error and not told.unknown:
            raise self._fail(f"{tool.name} failed: {told.error}", outage=told.outage)
        asked = [
            q
            for q in self.step_history.at(self.plan_step.place, r.Asked)
            if q.record.binding == began.id
        ]
        if not told.unknown and not asked:
            self._confirm(tool, args, began, ended)
            return told.result, ended.id
        may_retry = len(calls) <= self.topology.limits.retries and not (told.alive or asked)
        if may_retry and (began.record.effect == "read" or settings.idempotent):
            raise _Then(self._order(tool, args, confirm, now))
        if began.record.effect == "read":
            raise self._fail(f"{tool.name} gave no result in {len(calls)} tries: {told.error}")
        why = told.error or "its result came late"
        if tool.read_back and not (told.alive or asked):
            read = self._read(
                AuthorisedCall(tool, args, "it reads back", "read_back", began)
            ).record
            found = read.result or {}
            if found.get("happened"):
                return found.get("result", references.LOST), None
            if found.get("happened") is False and may_retry:
                raise _Then(self._order(tool, args, confirm, now))
            said = "shows no effect" if found.get("happened") is False else "cannot tell"
            why += f", and reading back {said}" + (f" ({read.error})" if read.error else "")
        message = (
            f"Did {tool.name} take effect? {why[0].upper()}{why[1:]}. "
            'Reply "done" if it did, "retry" to run it again, or "fail" to give the step up.'
        )
        question = r.Asked(
            self.plan_step.place,
            "unknown",
            began.id,
            message,
            UNKNOWN,
            tool.name,
            settings.effect,
            args,
        )
        reply = self._reply(question, now).record.value
        if reply == "retry":
            raise _Then(self._order(tool, args, confirm, now))
        if reply == "fail":
            raise self._blocked(f"the operator gave it up, after: {told.error}", None)
        return references.LOST, None

    def _order(
        self, tool: Tool, args: dict[str, Any], confirm: str | None, now: float
    ) -> AuthorisedCall:
        """The call, if it is a good one and the gate lets it through."""
        place, settings = self.plan_step.place, tool.settings
        binding, asked = tool.binding(args, self.workspace), self.step_history.at(place, r.Asked)
        if problem := tool.problem(args, self.workspace):
            refusal = r.Gated(tool.name, "deny", problem, place, binding)
            raise _Then([(refusal, self.plan_step.scope), self._ending("failed", problem)])
        destinations = tool.destinations(args, self.workspace, settings.effect != "read")
        approved = tool.binding(args, self.workspace, destinations)
        if other := self.unapproved.get(approved):
            confirm = confirm or f"the operator has not approved this very call in step {other}"
        if settings.effect != "read":
            confirm = confirm or self.plan_step.guard
        ruling = rule(
            settings, replace(self.gate_inputs, confirm=confirm, repeated=binding in self.made)
        )
        if self.trial and (settings.effect != "read" or ruling.verdict != "allow"):
            raise _Then(None)
        if ruling.verdict == "allow":
            return AuthorisedCall(tool, args, ruling.reason, destinations=destinations)
        gated = r.Gated(tool.name, ruling.verdict, ruling.reason, place, binding)
        if ruling.verdict == "deny":
            raise self._blocked(f"the gate refused it: {ruling.reason}", gated)
        again = any(q.record.about == "approval" and q.record.binding != approved for q in asked)
        message = (
            "the tool has changed since the last reply, or a path leads elsewhere; " * again
            + ruling.reason
        )
        question = r.Asked(
            place, "approval", approved, message, APPROVAL, tool.name, settings.effect, args
        )
        reply = self._reply(question, now, gated)
        if reply.record.value != "yes":
            raise self._blocked(f"the operator refused it in {reply.id}", gated)
        return AuthorisedCall(
            tool,
            args,
            f"the operator approved it in {reply.id}",
            approval=reply.cause,
            destinations=destinations,
        )

    def _calls(self, purpose: r.Purpose, about: Row[Any] | None = None) -> list[Row[r.ToolBegan]]:
        wanted = (purpose, about.id if about else None)
        calls = self.step_history.at(self.plan_step.place, r.ToolBegan)
        calls = [row for row in calls if (row.record.purpose, row.record.about) == wanted]
        return sorted(calls, key=lambda row: row.record.attempt)  # a clock can go back

    def _ended(self, began: Row[r.ToolBegan], tool: Tool) -> Row[r.ToolEnded]:
        if began.id not in self.step_history.endings:
            raise _Then(Orphan(began, tool.settings.timeout))
        return self.step_history.endings[began.id]

    def _read(self, order: AuthorisedCall) -> Row[r.ToolEnded]:
        """The last result of a read that serves another call. One that gave none is made again."""
        calls = self._calls(order.purpose, order.about)
        endings = [self._ended(call, order.tool) for call in calls]
        lost = sum(each.record.unknown for each in endings)
        if not endings or (endings[-1].record.unknown and lost <= self.topology.limits.retries):
            raise _Then(order)
        return endings[-1]

    def _confirm(self, tool: Tool, args: dict[str, Any], began: Row[Any], ended: Row[Any]) -> None:
        """A tool's word that it has done something is no evidence."""
        if tool.read_back and began.record.effect != "read":
            read = self._read(
                AuthorisedCall(tool, args, "it reads back", "read_back", began)
            ).record
            if read.error or read.result["happened"] is False:
                found = f"failed: {read.error}" if read.error else "shows no effect"
                raise self._fail(
                    f"{tool.name} reported success, but reading back {found}", ended.id
                )

    def _expect(self, value: Any, cause: str | None) -> None:
        step = self.plan_step.step
        values = ChainMap({step.id: value}, dict(self.values))
        if look := step.look:
            problem = self._looked(look, values)
        elif step.expect is not None and value is not references.LOST:
            problem = conditions.unmet(value, step.expect, values)
        else:
            return
        if (
            problem and not (step.tool or step.delegate) and step.ask
        ):  # a "no" is not to be repaired
            raise _Then(
                [self._ending("blocked", f"the reply does not let it go on: {problem}", cause)]
            )
        if problem:
            own = None if cause or value is references.LOST else value
            raise self._fail(f"it is not as expected: {problem}", cause, result=own)

    def _looked(self, look: Look, values: Mapping[str, Any]) -> str | None:
        tool = self.tool(look.tool)
        args, ruling = tool.resolved(look.args, values), rule(tool.settings, self.gate_inputs)
        if problem := tool.problem(args, self.workspace):
            return problem
        if ruling.verdict != "allow" or tool.settings.effect != "read":
            return f"{tool.name} may not be used to look: {ruling.reason}"
        about = next(reversed(self._calls("step")), None)
        order = AuthorisedCall(tool, args, ruling.reason, "expect", about)
        told = self._read(order).record
        problem = told.error or conditions.unmet(told.result, look.schema, values)
        pause = max(0.25, look.within / MOST_LOOKS)
        if problem and len(self._calls("expect", about)) * pause <= look.within:
            raise _Then(replace(order, pause=pause))
        return problem and f"{tool.name} {preview(args, 60)} then showed {problem}"


def _lacking(requires: dict[str, Any], subjects: dict[str, Any]) -> str:
    """Words for the facts that a precondition names, and that are not known."""
    names, lacking = conditions.facts_named(requires), []
    for name in names:
        node = subjects.get(conditions.KNOWN)
        for part in name.split("."):
            node = node.get(part) if isinstance(node, dict) else None
        if node is None and not any(other.startswith(f"{name}.") for other in names):
            lacking.append(name)
    return f". Nothing is known of {', '.join(lacking)}" if lacking else ""
