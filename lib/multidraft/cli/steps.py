"""A plan's steps, predictions and questions, in words."""

import json
from collections.abc import Iterator

from multidraft.app.results import WHOLE_PLAN
from multidraft.base.values import preview
from multidraft.cli import show
from multidraft.formats.schemas import Schema
from multidraft.story.plan_view import (
    PlanView,
    Prediction,
    Question,
    StepView,
    call_in_words,
)

QUESTION_HEADINGS = {"approval": "approve?", "unknown": "did it happen?", "input": "question"}
LONGEST_DIFF = 100_000
LONGEST_STEP_FIELD = 600
STATE_WIDTH = 10


def question_text(question: Question) -> str:
    """All that the operator needs in order to reply."""
    return "\n".join(_question_lines(question))


def _question_lines(question: Question) -> Iterator[str]:
    heading = QUESTION_HEADINGS[question.kind]
    yield f"{question.id}  {heading}  request {question.request}, step {question.step}"
    if question.goal:
        yield show.field("goal", preview(question.goal, 200))
    if question.tool:
        yield show.field("tool", f"{question.tool} ({question.effect})")
        # Whole and in JSON, so that no argument can pass for another or hide its end.
        for name, value in (question.args or {}).items():
            yield f"    {preview(name)} = {json.dumps(value, ensure_ascii=False)}"
        if question.calls:
            yield show.field("calls", f"all {len(question.calls)} of these")
        for args in question.calls:
            yield f"    {json.dumps(args, ensure_ascii=False)}"
    yield show.field("why" if question.kind == "approval" else "asks", question.message, most=None)
    if question.predicted:
        yield from prediction_lines(question.predicted)
    yield show.field("reply", _possible_replies(question.schema))
    if question.expires_at:
        yield show.field("expires", show.when(question.expires_at))


def _possible_replies(schema: Schema) -> str | Schema:
    if schema.get("enum"):
        return " or ".join(preview(option) for option in schema["enum"])
    if schema == {"type": "string"}:
        return "any text"
    return schema


def prediction_lines(prediction: Prediction) -> Iterator[str]:
    """What came of a plan in a copy of the workspace."""
    if prediction.diff:
        yield show.field("predicts", prediction.diff, LONGEST_DIFF)
    elif not prediction.unknown:
        yield show.field("predicts", "the plan changes no file")
    if prediction.failure:
        yield show.field("predicts", f"it fails at {prediction.failure}")
    for step, why in prediction.unknown.items():
        yield show.field("unknown", why if step == WHOLE_PLAN else f"step {step}: {why}")


def plan_lines(plan: PlanView) -> Iterator[str]:
    """The plan's objective, and then each step with its fields aligned under its goal."""
    yield f"plan  {preview(plan.objective, 200)}"
    id_width = max((len(step.id) for step in plan.steps), default=0)
    for step in plan.steps:
        state = f"[{step.state}]"
        lead = f"  {step.id:<{id_width}}  {state:<{STATE_WIDTH}} "
        yield (lead + preview(step.goal, 100)).rstrip()
        for name, value in _step_fields(step):
            yield show.field(name, value, LONGEST_STEP_FIELD, margin=len(lead))


def _step_fields(step: StepView) -> Iterator[tuple[str, object]]:
    if step.why:
        yield "why", step.why
    if step.tool or step.delegate:
        yield "call", call_in_words(step, 300)
    if step.after:
        yield "after", ", ".join(step.after)
    for ruling in step.gate:
        if not ruling.routine:
            yield "gate", f"{ruling.verdict}: {ruling.reason}"
    for response in step.responses:
        who = f"{response.user or 'someone'} at {show.when(response.at)}"
        yield "reply", f"{preview(response.value)}, from {who}"
    went_wrong = step.state in ("revised", "failed")
    if step.result is not None:
        yield "observed" if went_wrong else "result", step.result
    if step.reason:
        yield "trigger" if went_wrong else "note", step.reason
    if step.state == "revised":
        yield "replaced", f"by {', '.join(step.replaced_by) or 'nothing'}"
