"""A plan and its questions as others see them: in a result, and in a strategy's context."""

from typing import TYPE_CHECKING, Any

from multidraft.base.values import as_text, preview
from multidraft.formats import records as r
from multidraft.formats.item import Item
from multidraft.formats.plan import references
from multidraft.log import Row
from multidraft.story.plan_state import PlanState, PlanStep, StepState
from multidraft.story.step_history import StepHistory

if TYPE_CHECKING:
    from multidraft.story.story import Story


class Ruled(Item, frozen=True, kw_only=True):
    id: str
    tool: str
    verdict: r.Policy
    reason: str


class StepView(Item, frozen=True, kw_only=True):
    id: str
    goal: str
    why: str | None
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


def prediction_of(story: "Story", draft_id: str) -> Prediction | None:
    round_ = next((each for each in story.rounds.values() if draft_id in each.judged), None)
    if round_ is None or not (round_.judged[draft_id].imagined or round_.judged[draft_id].imaginer):
        return None
    if not round_.judged[draft_id].imagined or (row := round_.imagined.get(draft_id)) is None:
        why = round_.judged[draft_id].imagined or "it was not tried in time"
        return Prediction(id=None, unknown={"*": why}) if round_.decision else None
    seen = row.record
    return Prediction(
        id=row.id,
        answer=seen.judged.resolved if seen.judged else None,
        diff=seen.diff,
        unknown=seen.unknown,
        failure=seen.failure,
        sandbox=seen.sandbox,
    )


class Question(Item, frozen=True, kw_only=True):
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

    @property
    def results(self) -> dict[str, Any]:
        return {step.id: step.result for step in self.steps if step.state == "done"}


def step_view(plan_state: PlanState, plan_step: PlanStep) -> StepView:
    step, step_history, ending = (
        plan_step.step,
        plan_state.step_history,
        plan_state.ending(plan_step),
    )
    result = step_history.seen(plan_step.place) if ending else None
    reason = ending.reason if ending else None
    if result is references.LOST:
        result, reason = None, reason or "it took effect, but its result is lost and unchecked"
    if not ending and (question := step_history.asking(plan_step.place)):
        reason = f"waiting for {question.id}: {question.record.message}"
    calls = (row.record for row in step_history.at(plan_step.place, r.ToolBegan) if step.tool)
    made = [each.args for each in calls if each.purpose == "step" and each.args is not None]
    return StepView(
        id=step.id,
        goal=step.goal,
        why=step.why,
        tool=step.tool,
        delegate=step.delegate,
        args=made[-1] if made else step.args,
        after=[name for name in plan_step.needs if name not in plan_state.inputs],
        expect=step.expect,
        round=plan_step.round,
        state=plan_state.state(plan_step),
        result=result,
        reason=reason,
        replaced_by=list(plan_step.successors),
        gate=[
            Ruled(id=row.id, tool=ruled.tool, verdict=ruled.verdict, reason=ruled.reason)
            for row in step_history.at(plan_step.place, r.Gated)
            if (ruled := row.record)
        ],
    )


def plan_view(plan_state: PlanState) -> PlanView:
    steps = [step_view(plan_state, each) for each in plan_state.history]
    return PlanView(objective=plan_state.objective, steps=steps)


def question_view(story: "Story", plan_state: PlanState, row: Row[r.Asked]) -> Question:
    asked = row.record
    plan_step = plan_state.steps.get(asked.place.step)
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
        predicted=prediction_of(story, plan_step.draft)
        if plan_step and asked.about == "approval"
        else None,
    )


def calls_by(step_history: StepHistory, slot: r.Slot | None, attempts: bool = False) -> list[Call]:
    """The calls made for a draft in any round, oldest first. `attempts` takes in redrafts."""

    def key(each: r.Slot | None) -> object:
        return (each.by, each.source, each.sample) if each and attempts else each

    made = [(row, step_history.endings.get(row.id)) for row in step_history.at(None, r.ToolBegan)]
    return [
        Call(
            round=row.round,
            tool=row.record.tool,
            args=row.record.args or {},
            result=ended.record.result,
            error=ended.record.error,
        )
        for row, ended in made
        if ended and slot and key(row.record.slot) == key(slot)
    ]


def progress_of(story: "Story", number: int, slot: r.Slot | None = None) -> Progress | None:
    """Where the plan stood when this round opened, if it opened on an observation."""
    if (why := story.rounds[number].observation) is None:
        return None
    steps = plan_view(story.plan_state(before=number)).steps
    return Progress(
        objective=story.source_text(),
        steps=steps,
        trigger=why.trigger,
        surprise=why.surprise,
        failed=next((s for s in steps if s.id == why.step and s.state != "revised"), None),
        affected=why.affected,
        calls=tuple(
            each for each in calls_by(story.step_history, slot, True) if each.round < number
        ),
    )


def call_in_words(step: StepView, width: int = 200) -> str:
    if step.tool:
        return f"{step.tool} {preview(step.args, width)}"
    return f"delegated to {step.delegate}" if step.delegate else "the operator's reply"


def observation_in_words(progress: Progress) -> str:
    """What Perception is given to read: the request's own words, and then what has happened."""
    lines = [
        f"Step {step.id} ({step.goal}) is done: {call_in_words(step)} gave "
        f"{preview(as_text(step.result), 600)}"
        for step in progress.steps
        if step.state == "done"
    ][-20:]
    if failed := progress.failed:
        gave = "" if failed.result is None else f" gave {preview(as_text(failed.result), 600)} and"
        lines.append(f"Step {failed.id} ({failed.goal}): {call_in_words(failed)}{gave} went wrong.")
    return "\n".join([progress.objective, "", *lines, f"Observation: {progress.trigger}"])
