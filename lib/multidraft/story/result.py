"""A story as its public result: what `--json` prints and the Python client returns."""

import time
from typing import Any, Literal

from msgspec import field
from msgspec.structs import replace

from multidraft.base.errors import InputError, choices
from multidraft.formats import records as r
from multidraft.formats.item import Item
from multidraft.log import Row
from multidraft.story.plan_view import PlanView, Question, StepView, plan_view, question_view
from multidraft.story.round_view import Draft, Reading, Support, drafts_of, readings_of, support_of
from multidraft.story.story import Story

State = Literal["queued", "running", "waiting", "done", "failed", "cancelled"]


class Usage(Item, frozen=True, kw_only=True):
    model_calls: int
    prompt_tokens: int
    output_tokens: int


class Result(Item, frozen=True, kw_only=True):
    version: int = 1
    request: str
    id: str | None = None  # of its row
    state: State
    outcome: r.Outcome | None
    answer: Any
    confidence: float | None
    score: float | None = None  # the learned chance that it is right, where the job learns
    accepted: bool | None = None  # the verdict on record (rule 22), or None if there is none
    shortfall: str | None = None  # why it is not accepted
    grounds: r.Grounds | None = None  # under `[accept] max_error`, what the verdict rests on
    doubts: tuple[r.Doubt, ...] = ()
    winner: str | None
    reason: str | None
    support: dict[str, Support]
    drafts: list[Draft]
    percepts: list[Reading]
    usage: Usage
    plan: PlanView | None = None
    checks: tuple[r.Finding, ...] = ()
    questions: list[Question] = field(default_factory=list)
    error: str | None
    pruned: bool = False


def result_of(story: Story) -> Result:
    decision = story.decision
    winner_id = decision.winner or ""
    winner = story.draft(winner_id)
    deciding_round = story.rounds[winner.round] if winner else story.round
    judged = story.concluded.get(winner_id) or deciding_round.judged.get(winner_id)
    reply = story.reply.record if story.reply else None
    verdict = story.verdict
    drafts: list[Draft] = []
    readings: list[Reading] = []
    for round_ in story.in_order():
        drafts += drafts_of(story, round_)
        readings += readings_of(story, round_)
    return Result(
        request=story.id,
        id=story.submitted.row or story.id,
        state=state_of(story),
        outcome=decision.outcome,
        answer=reply.answer if reply else None,
        confidence=decision.confidence,
        score=decision.score,
        accepted=verdict.accepted if verdict else None,
        shortfall=verdict.shortfall if verdict else None,
        grounds=verdict.grounds if verdict else None,
        doubts=decision.doubts,
        winner=decision.winner,
        reason=decision.reason or None,
        support=support_of(deciding_round, decision),
        drafts=drafts,
        percepts=readings,
        usage=usage_of(story),
        plan=_plan_of(story),
        checks=judged.checks if judged else (),
        questions=questions_of(story),
        error=reply.error if reply else None,
        pruned=story.pruned,
    )


def state_of(story: Story) -> State:
    if story.reply:
        return story.reply.record.state
    if story.cancelled:
        return "cancelled"
    if story.waiting:
        return "waiting"
    if story.round.opening and not story.round.is_suspended:
        return "running"
    return "queued"


def usage_of(story: Story) -> Usage:
    endings = story.call_endings.values()
    calls_that_found_no_server = sum(ending.outage for ending in endings)
    return Usage(
        model_calls=len(story.calls) - calls_that_found_no_server,
        prompt_tokens=sum(ending.prompt_tokens for ending in endings),
        output_tokens=sum(ending.output_tokens for ending in endings),
    )


def questions_of(story: Story) -> list[Question]:
    """The questions to the operator that can still be answered."""
    if story.finished:
        return []
    rows = [row for row in story.step_history.open_questions() if not _has_expired(row)]
    if not rows:
        return []
    plan_state = story.plan_state()
    return [question_view(story, plan_state, row) for row in rows]


def _has_expired(question: Row[r.Asked]) -> bool:
    expires = question.record.expires
    return expires is not None and expires <= time.time()


def _plan_of(story: Story) -> PlanView | None:
    if not story.committed():
        return None
    view = plan_view(story.plan_state())
    if not story.finished:
        return view
    steps = [_cut_short(step, story) if step.state == "running" else step for step in view.steps]
    return replace(view, steps=steps)


def _cut_short(step: StepView, story: Story) -> StepView:
    """A step that was under way when its request ended."""
    call = _last_call(story, step.id)
    ending = story.step_history.endings.get(call.id)
    if ending and not ending.record.error:
        reason = "the request ended before its result was checked"
        return replace(step, state="done", result=ending.record.result, reason=reason)
    has_no_result = ending is None or ending.record.unknown
    may_have_written = has_no_result and call.record.effect != "read"
    return replace(
        step,
        state="unknown" if may_have_written else "failed",
        reason=ending.record.error if ending else "the request ended while it ran",
    )


def _last_call(story: Story, step_id: str) -> Row[r.ToolBegan]:
    calls = [
        call
        for call in story.step_history.calls.values()
        if call.record.purpose == "step" and call.record.place and call.record.place.step == step_id
    ]
    return calls[-1]


def answer_of(result: Result, draft_id: str | None) -> Any:
    """That draft's answer, or with none named, the one that was given."""
    answers = {
        draft.id: draft.answer
        for draft in result.drafts
        if draft.id and draft.state in ("drafted", "late")
    }
    if result.state == "done" and result.winner:  # a plan has its answer once it has run
        answers[result.winner] = result.answer
    chosen = draft_id or result.winner
    if chosen in answers:
        return answers[chosen]
    if result.pruned:
        fix = "It was pruned. Give the right answer."
    elif draft_id and answers:
        fix = choices(draft_id, answers)
    else:
        fix = "Give the right answer."
    lacking = f"draft {draft_id}" if draft_id else "answer"
    raise InputError(f"request {result.request} has no {lacking}. {fix}")
