"""A plan and its questions as others see them: in a result, and in a strategy's context."""

from typing import Any

from multidraft import records as r
from multidraft.item import Item
from multidraft.log import Row
from multidraft.plan import references
from multidraft.plan.course import Course, Placed, StepState
from multidraft.values import as_text, preview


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


class Call(Item, frozen=True, kw_only=True):
    """A call that a drafter made."""

    round: int
    tool: str
    args: dict[str, Any]
    result: Any
    error: str | None


class Progress(Item, frozen=True, kw_only=True):
    """Where a plan stands, for whoever drafts its next round."""

    steps: list[StepView]
    trigger: str
    surprise: bool
    failed: StepView | None = None
    affected: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()

    @property
    def results(self) -> dict[str, Any]:
        return {step.id: step.result for step in self.steps if step.state == "done"}


def step_view(course: Course, placed: Placed) -> StepView:
    step, traces, ending = placed.step, course.traces, course.ending(placed)
    result = traces.seen(placed.place) if ending else None
    reason = ending.reason if ending else None
    if result is references.LOST:
        result, reason = None, reason or "it took effect, but its result is lost and unchecked"
    if not ending and (question := traces.asking(placed.place)):
        reason = f"waiting for {question.id}: {question.record.message}"
    calls = (row.record for row in traces.at(placed.place, r.ToolBegan) if step.tool)
    made = [each.args for each in calls if each.purpose == "step" and each.args is not None]
    return StepView(
        id=step.id,
        goal=step.goal,
        why=step.why,
        tool=step.tool,
        delegate=step.delegate,
        args=made[-1] if made else step.args,
        after=[name for name in placed.needs if name not in course.inputs],
        expect=step.expect,
        round=placed.round,
        state=course.state(placed),
        result=result,
        reason=reason,
        replaced_by=list(placed.successors),
        gate=[
            Ruled(id=row.id, tool=ruled.tool, verdict=ruled.verdict, reason=ruled.reason)
            for row in traces.at(placed.place, r.Gated)
            if (ruled := row.record)
        ],
    )


def plan_view(course: Course) -> PlanView:
    steps = [step_view(course, each) for each in course.history]
    return PlanView(objective=course.objective, steps=steps)


def question_view(course: Course, row: Row[r.Asked]) -> Question:
    asked = row.record
    placed = course.steps.get(asked.place.step)
    return Question(
        id=row.id,
        request=row.request or "",
        kind=asked.about,
        message=asked.message,
        step=asked.place.step,
        goal=placed.step.goal if placed else "",
        tool=asked.tool,
        effect=asked.effect,
        args=asked.args,
        schema=asked.schema,
        asked_at=row.at,
        expires_at=asked.expires,
    )


def progress_of(course: Course, why: r.Observation, slot: r.Slot | None = None) -> Progress:
    steps, traces = plan_view(course).steps, course.traces
    made = [(row, traces.endings.get(row.id)) for row in traces.at(None, r.ToolBegan)]
    return Progress(
        steps=steps,
        trigger=why.trigger,
        surprise=why.surprise,
        failed=next((s for s in steps if s.id == why.step and s.state != "revised"), None),
        affected=why.affected,
        calls=tuple(
            Call(
                round=row.round,
                tool=row.record.tool,
                args=row.record.args or {},
                result=ended.record.result,
                error=ended.record.error,
            )
            for row, ended in made
            if ended and slot and row.record.slot == slot
        ),
    )


def call_in_words(step: StepView, width: int = 200) -> str:
    if step.tool:
        return f"{step.tool} {preview(step.args, width)}"
    return f"delegated to {step.delegate}" if step.delegate else "the operator's reply"


def observation_in_words(progress: Progress) -> str:
    """What Perception is given to read, after the request's own words."""
    lines = [
        f"Step {step.id} ({step.goal}) is done: {call_in_words(step)} gave "
        f"{preview(as_text(step.result), 600)}"
        for step in progress.steps
        if step.state == "done"
    ][-20:]
    if failed := progress.failed:
        gave = "" if failed.result is None else f" gave {preview(as_text(failed.result), 600)} and"
        lines.append(f"Step {failed.id} ({failed.goal}): {call_in_words(failed)}{gave} went wrong.")
    return "\n".join([*lines, f"Observation: {progress.trigger}"])
