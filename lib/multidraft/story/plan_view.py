"""A plan and its questions as others see them: in a result, and in a strategy's context."""

from contextlib import suppress
from typing import Any

from multidraft.base.values import preview
from multidraft.formats import records as r
from multidraft.formats.item import Item
from multidraft.formats.plan import references
from multidraft.log import Row
from multidraft.story.plan_state import PlanState, StepState
from multidraft.story.plan_step import PlanStep
from multidraft.story.step_history import StepHistory
from multidraft.story.story import Story

MOST_STEPS_TOLD = 20
LONGEST_RESULT_TOLD = 600


class Ruled(Item, frozen=True, kw_only=True):
    """One ruling of the gate on a step's call."""

    id: str
    tool: str
    verdict: r.Policy
    reason: str
    routine: bool = False


class Response(Item, frozen=True, kw_only=True):
    """The operator's reply to a question about a step."""

    question: str
    kind: str
    value: Any
    user: str | None
    at: float


class StepView(Item, frozen=True, kw_only=True):
    id: str
    goal: str
    why: str | None
    task: str | None = None
    for_each: Any = None  # as written
    tool: str | None
    delegate: str | None
    args: dict[str, Any]
    after: list[str]
    expect: dict[str, Any] | None
    round: int
    state: StepState
    result: Any
    reason: str | None
    replaced_by: list[str]
    gate: list[Ruled]
    responses: list[Response] = []


class PlanView(Item, frozen=True, kw_only=True):
    objective: str
    steps: list[StepView]


class Prediction(Item, frozen=True, kw_only=True):
    """What came of a plan in Imagination."""

    id: str | None
    answer: Any = None
    diff: str = ""
    unknown: dict[str, str] = {}
    failure: str | None = None
    sandbox: bool = False


class Question(Item, frozen=True, kw_only=True):
    """What the operator is asked. `schema` says what a reply may be."""

    id: str
    request: str
    kind: str
    message: str
    step: str
    goal: str
    tool: str | None
    effect: r.Effect | None
    args: dict[str, Any] | None
    schema: dict[str, Any]
    asked_at: float
    expires_at: float | None
    predicted: Prediction | None = None
    calls: tuple[dict[str, Any], ...] = ()  # in place of `args`: those of each call of a set


class Call(Item, frozen=True, kw_only=True):
    """A call that a drafter made."""

    round: int
    tool: str
    args: dict[str, Any]
    result: Any
    error: str | None


class Progress(Item, frozen=True, kw_only=True):
    """Where a plan stands, for whoever drafts its next round."""

    objective: str
    steps: list[StepView]
    trigger: str
    surprise: bool
    failed: StepView | None = None
    affected: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
    alike: tuple[StepView, ...] = ()  # the siblings of `failed` that failed in the same way

    @property
    def results(self) -> dict[str, Any]:
        return {step.id: step.result for step in self.steps if step.state == "done"}


def plan_view(plan_state: PlanState) -> PlanView:
    steps = [step_view(plan_state, plan_step) for plan_step in plan_state.history]
    return PlanView(objective=plan_state.objective, steps=steps)


def step_view(plan_state: PlanState, plan_step: PlanStep) -> StepView:
    step = plan_step.as_written
    history = plan_state.step_history
    result = history.seen(plan_step.place) if plan_state.ending(plan_step) else None
    return StepView(
        id=step.id,
        goal=step.goal,
        why=step.why,
        task=step.task,
        for_each=step.for_each,
        tool=step.tool,
        delegate=step.delegate,
        args=arguments_used(plan_state, plan_step),
        after=[name for name in plan_step.needs if name not in plan_state.inputs],
        expect=step.expect,
        round=plan_step.round,
        state=plan_state.state(plan_step),
        result=None if result is references.LOST else result,
        reason=_reason(plan_state, plan_step),
        replaced_by=list(plan_step.successors),
        gate=[_ruled(row) for row in history.at(plan_step.first_place, r.Gated)],
        responses=_responses(history, plan_step),
    )


def arguments_used(plan_state: PlanState, plan_step: PlanStep) -> dict[str, Any]:
    """Those of its last call, or those that the gate ruled on. Else they are as written."""
    history = plan_state.step_history
    written = plan_step.as_written.args
    if not plan_step.step.tool:
        return written
    calls: list[r.ToolBegan] = [row.record for row in history.at(plan_step.place, r.ToolBegan)]
    for intent in reversed(calls):
        if intent.purpose == "step" and intent.args is not None:
            return intent.args
    for row in reversed(history.at(plan_step.place, r.Asked)):
        question: r.Asked = row.record
        if question.tool == plan_step.step.tool and question.args is not None:
            return question.args
    if plan_step.member or (history.at(plan_step.place, r.Gated) and not calls):
        with suppress(references.Unresolved):
            return dict(references.filled(written, plan_state))
    return written


def _responses(history: StepHistory, plan_step: PlanStep) -> list[Response]:
    responses = []
    for question in history.at(plan_step.first_place, r.Asked):
        if reply := history.replies.get(question.id):
            response = Response(
                question=question.id,
                kind=question.record.about,
                value=reply.record.value,
                user=reply.record.user,
                at=reply.at,
            )
            responses.append(response)
    return responses


def _reason(plan_state: PlanState, plan_step: PlanStep) -> str | None:
    if ending := plan_state.ending(plan_step):
        if ending.lost and not ending.reason:
            return "it took effect, but its result is lost and unchecked"
        return ending.reason
    if question := plan_state.step_history.asking(plan_step.place):
        return f"waiting for {question.id}: {question.record.message}"
    return None


def _ruled(row: Row[r.Gated]) -> Ruled:
    ruling = row.record
    return Ruled(
        id=row.id,
        tool=ruling.tool,
        verdict=ruling.verdict,
        reason=ruling.reason,
        routine=ruling.routine,
    )


def question_view(story: Story, plan_state: PlanState, row: Row[r.Asked]) -> Question:
    asked = row.record
    plan_step = plan_state.steps.get(asked.place.step)
    predicted = None
    if plan_step and asked.about == "approval":
        predicted = prediction_of(story, plan_step.draft)
    return Question(
        id=row.id,
        request=row.request or "",
        kind=asked.about,
        message=asked.message,
        step=asked.place.step,
        goal=plan_step.step.goal if plan_step else "",
        tool=asked.tool,
        effect=asked.effect,
        args=asked.args,
        schema=asked.schema,
        asked_at=row.at,
        expires_at=asked.expires,
        predicted=predicted,
        calls=asked.calls,
    )


def prediction_of(story: Story, draft_id: str) -> Prediction | None:
    """None for a draft that was not given to Imagination, or is still with it."""
    round_ = next((round_ for round_ in story.rounds.values() if draft_id in round_.judged), None)
    if round_ is None:
        return None
    judged = round_.judged[draft_id]
    if judged.imagined and draft_id in round_.imagined:
        return _prediction(round_.imagined[draft_id])
    if round_.decision and (judged.imagined or judged.imaginer):
        return Prediction(id=None, unknown={"*": judged.imagined or "it was not tried in time"})
    return None


def _prediction(row: Row[r.Imagined]) -> Prediction:
    imagined = row.record
    return Prediction(
        id=row.id,
        answer=imagined.judged.resolved if imagined.judged else None,
        diff=imagined.diff,
        unknown=imagined.unknown,
        failure=imagined.failure,
        sandbox=imagined.sandbox,
    )


def calls_by(history: StepHistory, slot: r.Slot | None, redrafts: bool = False) -> list[Call]:
    """The ended calls made for a draft in any round, oldest first; perhaps its redrafts' too."""
    if slot is None:
        return []
    return [
        _call(intent, history.endings[intent.id].record)
        for intent in history.at(None, r.ToolBegan)
        if intent.id in history.endings and _is_same_draft(intent.record.slot, slot, redrafts)
    ]


def _is_same_draft(other: r.Slot | None, slot: r.Slot, redrafts: bool) -> bool:
    if other and redrafts:
        return other.by == slot.by and other.source == slot.source and other.sample == slot.sample
    return other == slot


def _call(intent: Row[r.ToolBegan], ending: r.ToolEnded) -> Call:
    return Call(
        round=intent.round,
        tool=intent.record.tool,
        args=intent.record.args or {},
        result=ending.result,
        error=ending.error,
    )


def progress_of(story: Story, number: int, slot: r.Slot | None = None) -> Progress | None:
    """Where the plan stood when this round opened, if it opened on an observation."""
    why = story.rounds[number].observation
    if why is None:
        return None
    steps = plan_view(story.plan_state(before=number)).steps
    live_steps = {step.id: step for step in steps if step.state != "revised"}
    calls = calls_by(story.step_history, slot, redrafts=True)
    return Progress(
        objective=story.source_text(),
        steps=steps,
        trigger=why.trigger,
        surprise=why.surprise,
        failed=live_steps.get(why.step or ""),
        affected=why.affected,
        calls=tuple(call for call in calls if call.round < number),
        alike=tuple(live_steps[name] for name in why.alike),
    )


def call_in_words(step: StepView, width: int = 200) -> str:
    if step.tool and step.for_each is not None:
        return f"{step.tool} {preview(step.args, width)} for each of {preview(step.for_each)}"
    if step.tool:
        return f"{step.tool} {preview(step.args, width)}"
    if step.delegate:
        return f"delegated to {step.delegate}"
    return "the operator's reply"


def observation_in_words(progress: Progress) -> str:
    """What Perception is given to read: the request's own words, and then what has happened."""
    lines = [progress.objective, ""]
    done = [step for step in progress.steps if step.state == "done"]
    for step in done[-MOST_STEPS_TOLD:]:
        result = preview(step.result, LONGEST_RESULT_TOLD)
        lines.append(f"Step {step.id} ({step.goal}) is done: {call_in_words(step)} gave {result}")
    if failed := progress.failed:
        call = call_in_words(failed)
        if failed.result is not None:
            call += f" gave {preview(failed.result, LONGEST_RESULT_TOLD)} and"
        lines.append(f"Step {failed.id} ({failed.goal}): {call} went wrong.")
    if progress.alike:
        names = preview(", ".join(step.id for step in progress.alike))
        lines.append(f"These steps went wrong in the same way: {names}")
    lines.append(f"Observation: {progress.trigger}")
    return "\n".join(lines)
