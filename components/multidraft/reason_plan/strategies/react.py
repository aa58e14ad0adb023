"""Reason, act, observe. Reads happen here; a write ends the draft, as a plan for Action."""

from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta

from multidraft import Abstain, Answer, Context, Error, Percept, Plan, ToolError, declare
from multidraft.base.values import preview
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import ITEM
from multidraft.formats.schemas import Schema, violation
from multidraft.reason_plan.strategies import shapes, wording
from multidraft.reason_plan.strategies.calling.briefs import brief_for, news_in, past_calls
from multidraft.reason_plan.strategies.calling.caller import Caller
from multidraft.reason_plan.strategies.calling.made import UNKNOWN, Call
from multidraft.reason_plan.strategies.calling.manners import IN_TURNS, MOST_TOLD
from multidraft.reason_plan.strategies.calling.replies import ToolCall
from multidraft.reason_plan.strategies.calling.sums import CALCULATOR
from multidraft.reason_plan.strategies.calling.workspace import LIST_ALL_FILES, PEEK_AT_ANSWERS
from multidraft.reason_plan.strategies.planning import steps_of
from multidraft.reason_plan.strategies.repairs import repair_of
from multidraft.reason_plan.strategies.steps import earlier_steps, failed_step
from multidraft.reason_plan.strategies.wandering import WanderingGuard
from multidraft.story.plan_view import Progress
from multidraft.topology.recipes.contracts import prompt_of

MOST_READS = MOST_TOLD  # for the items of one list, beyond which Action makes them


@declare(uses_model=True)
def react(
    percept: Percept,
    context: Context,
    *,
    prompt: str | None = None,
    turns: Annotated[int, Meta(ge=1, le=100)] = 6,
    must_call: bool = False,
) -> Answer | Plan:
    dialogue = _Dialogue(percept, context, prompt, must_call)
    for turn in range(1, turns + 1):
        must_end = turn == turns and turns > 1
        if draft := dialogue.take_turn(must_end):
            return draft
    raise Error(f"it had no answer after {turns} turns. Raise its option turns")


class _Dialogue:
    """One draft's turns with the model."""

    def __init__(
        self, percept: Percept, context: Context, prompt: str | None, must_call: bool
    ) -> None:
        self._context = context
        self._must_call = must_call
        self._guard = WanderingGuard()
        self._last_read: Call | None = None
        progress = context.progress
        self._is_repair = bool(progress and progress.surprise and progress.failed)
        shown = wording.lines(wording.objective(percept, context), news_in(percept.text, context))
        hint = wording.lines(prompt_of(context.recipe, "goal"), prompt)
        brief = brief_for(wording.request_text(percept, context), shown, hint, context)
        self._step_ids = {step.id.rpartition("/")[2] for step in earlier_steps(context)}
        self._caller = Caller(context, brief, IN_TURNS, context.tools, self._step_ids)
        if progress:
            self._retell_earlier_rounds(progress)

    def take_turn(self, must_end: bool) -> Answer | Plan | None:
        """The draft, or None if another turn is needed."""
        if must_end or self._guard.has_seen_a_repeat:
            return self._conclude(UNKNOWN)
        needs_a_call = self._must_call and not self._caller.made
        proposal = self._caller.next(needs_a_call)
        if not proposal.calls:
            return self._conclude(proposal.answer)
        if not all(call.tool.free for call in proposal.calls):
            return self._plan_for(proposal.calls)
        for call in proposal.calls:
            singles = self._one_by_one(call)
            if len(singles) > MOST_READS:
                return self._plan_for(proposal.calls[-1:])
            for single in singles:
                self._read(single)
        return None

    def _read(self, call: Call) -> None:
        args = references.filled(call.args, {})
        if self._guard.is_repeat(ToolCall(call.tool.name, args)):
            return
        try:
            result = self._context.call(call.tool.name, args)
        except ToolError as error:
            self._guard.note_failure(str(error))
            self._caller.made.append(replace(call, failure=str(error)))
            return
        self._guard.note_success()
        self._last_read = call
        self._caller.made.append(replace(call, result=result))

    def _one_by_one(self, call: Call) -> list[Call]:
        """With the results that it refers to written in. A list's repeats are left out."""
        results = {past.id: past.result for past in self._caller.made if past.result is not UNKNOWN}
        try:
            items = [None] if call.for_each is None else references.filled(call.for_each, results)
            filled = [call.tool_args(results | {ITEM: item}) for item in items]
        except references.Unresolved as error:
            raise Error(f"its call to {call.tool.name} cannot be made: {error}") from None
        distinct = [args for number, args in enumerate(filled) if args not in filled[:number]]
        ids = [call.id, *(next(self._caller.ids) for _ in distinct[1:])]
        pairs = zip(ids, distinct, strict=False)
        return [Call(name, call.tool, references.escaped(args)) for name, args in pairs]

    def _plan_for(self, calls: list[Call]) -> Plan | None:
        """The reads that it refers to go into the plan, which so holds for new results too."""
        sources = {name for call in calls for name in call.sources} - self._step_ids
        planned = [read for read in self._caller.made if read.id in sources] + calls
        writes = [call for call in calls if call is calls[-1] or not call.tool.free]
        is_new = [not self._guard.is_repeat(_as_guarded(call)) for call in writes]
        if not any(is_new):
            self._guard.has_seen_a_repeat = True
            return None
        repeats = [call for call, new in zip(writes, is_new, strict=True) if not new]
        steps = steps_of(
            [call for call in planned if call not in repeats], self._caller, self._context
        )
        if self._is_repair:
            return Plan.from_dict(repair_of(steps, self._context))
        return Plan.from_dict({"steps": steps, "open": True})

    def _conclude(self, answer: Any) -> Answer | Plan:
        if self._is_repair:
            return self._repair_by_the_last_read()
        made = self._caller.made
        if answer is UNKNOWN:
            answer = self._answer()
        working = [f"{call.tool.name} {preview(call.args)}" for call in made if not call.failure]
        return Answer(answer, "; ".join(working) or None)

    def _answer(self) -> Any:
        """A model copies a sum's result badly, so it is not asked to."""
        schema = self._context.task.schema
        last = self._caller.made[-1] if self._caller.made else None
        ends_in_a_sum = last is not None and last.tool.name == CALCULATOR and not last.failure
        if last and ends_in_a_sum and schema and not violation(last.result, schema):
            return last.result
        return self._caller.answer(self._answer_schema(), self._context.form if schema else "")

    def _repair_by_the_last_read(self) -> Plan:
        """An answer repairs no step, but the read that led to it may stand in for one that read."""
        failed = failed_step(self._context)
        tool = self._context.tools.get(failed.tool) if failed and failed.tool else None
        if self._last_read is None or tool is None or tool.effect != "read":
            raise Abstain("it found no call to put in the failed step's place")
        steps = steps_of([self._last_read], self._caller, self._context)
        return Plan.from_dict(repair_of(steps, self._context))

    def _answer_schema(self) -> Schema:
        if self._context.task.schema:
            return shapes.inlined(self._context.task.schema)
        if any(call.tool.name == CALCULATOR for call in self._caller.made):
            return {"type": ["string", "number"]}
        return {"type": "string"}

    def _retell_earlier_rounds(self, progress: Progress) -> None:
        """This voice's reads and the plan's steps, in the order in which they happened."""
        past: list[tuple[int, bool, Call]] = []
        for read in progress.calls:
            tool = self._context.tools.get(read.tool)
            was_only_a_look = ToolCall(read.tool, read.args) in (LIST_ALL_FILES, PEEK_AT_ANSWERS)
            if tool and not was_only_a_look:
                result = UNKNOWN if read.error else read.result
                args = references.escaped(read.args)
                call = Call(next(self._caller.ids), tool, args, None, result, read.error)
                past.append((read.round, False, call))
        past += [(round_, True, call) for round_, call in past_calls(self._context)]
        for _, was_step, call in sorted(past, key=lambda happened: happened[:2]):
            self._caller.made.append(call)
            if was_step:
                self._guard.note_write(_as_guarded(call))


def _as_guarded(call: Call) -> ToolCall:
    """A list that a step gives is told by its kind alone, since ids differ between rounds."""
    if isinstance(call.for_each, list):
        return ToolCall(call.tool.name, {"args": call.args, "for_each": call.for_each})
    return ToolCall(call.tool.name, call.args)
