"""A story as its public result: what `--json` prints and the Python client returns."""

import time
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import field
from msgspec.structs import replace

from multidraft.base.errors import InputError, choices
from multidraft.formats import records as r
from multidraft.formats.item import Item
from multidraft.story.plan_view import (
    PlanView,
    Prediction,
    Question,
    StepView,
    plan_view,
    prediction_of,
    question_view,
)
from multidraft.story.story import Round, Story

State = Literal["queued", "running", "waiting", "done", "failed", "cancelled"]


class Reading(Item, frozen=True, kw_only=True):
    id: str | None
    round: int
    by: str
    state: str
    text: str | None = None
    error: str | None = None


class Draft(Item, frozen=True, kw_only=True):
    id: str | None
    round: int
    by: str
    source: str = field(name="from")
    state: str
    kind: str | None = None
    answer: Any = None
    checks: tuple[r.Finding, ...] = ()
    lost_because: str | None = None
    voice: str
    recipe: str | None = None
    recipe_reason: str | None = None
    weight: float | None = None
    sample: int = 0
    attempt: int = 0
    prompt: str | None = None
    plan: dict[str, Any] | None = None
    working: str | None = None
    recalled: tuple[r.Recall, ...] = ()
    predicted: Prediction | None = None
    error: str | None = None


class Support(Item, frozen=True, kw_only=True):
    """Of the voices with a surviving draft, how many gave the winner's value for one field."""

    voices: int
    of: int
    others: list[Any]


class Usage(Item, frozen=True, kw_only=True):
    model_calls: int
    prompt_tokens: int
    output_tokens: int


class Result(Item, frozen=True, kw_only=True):
    version: int = 1
    request: str
    state: State
    outcome: r.Outcome | None
    answer: Any
    confidence: float | None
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


def state_of(story: Story) -> State:
    if story.reply:
        return story.reply.record.state
    if story.cancelled:
        return "cancelled"
    if story.waiting:
        return "waiting"
    return "running" if story.round.opening and not story.round.is_suspended else "queued"


def usage_of(story: Story) -> Usage:
    endings = story.call_endings.values()
    return Usage(
        model_calls=len(story.calls) - sum(ending.outage for ending in endings),
        prompt_tokens=sum(ending.prompt_tokens for ending in endings),
        output_tokens=sum(ending.output_tokens for ending in endings),
    )


def questions_of(story: Story) -> list[Question]:
    """Those that can still be answered."""
    if story.finished:
        return []
    rows = story.step_history.open_questions()
    rows = [row for row in rows if (row.record.expires or float("inf")) > time.time()]
    plan_state = story.plan_state() if rows else None
    return [question_view(story, plan_state, row) for row in rows if plan_state is not None]


def _plan(story: Story) -> PlanView | None:
    if not story.committed():
        return None
    view = plan_view(story.plan_state())
    steps = [_at_rest(step, story) for step in view.steps] if story.finished else view.steps
    return replace(view, steps=steps)


def _at_rest(step: StepView, story: Story) -> StepView:
    """A step of a request that ended while the step was under way."""
    if step.state != "running":
        return step
    calls = [row for row in story.step_history.calls.values() if row.record.purpose == "step"]
    last = [row for row in calls if row.record.place and row.record.place.step == step.id][-1]
    ended = story.step_history.endings.get(last.id)
    if ended and not ended.record.error:
        why = "the request ended before its result was checked"
        return replace(step, state="done", result=ended.record.result, reason=why)
    open_ = last.record.effect != "read" and (not ended or ended.record.unknown)
    why = (ended and ended.record.error) or "the request ended while it ran"
    return replace(step, state="unknown" if open_ else "failed", reason=why)


def result_of(story: Story) -> Result:
    decision = story.decision
    won = story.draft(decision.winner or "")
    decisive = story.rounds[won.round] if won else story.round
    judged = story.concluded.get(decision.winner or "") or decisive.judged.get(
        decision.winner or ""
    )
    reply = story.reply.record if story.reply else None
    rounds = [story.rounds[number] for number in sorted(story.rounds)]
    return Result(
        request=story.id,
        state=state_of(story),
        outcome=decision.outcome,
        answer=reply.answer if reply else None,
        confidence=decision.confidence,
        winner=decision.winner,
        reason=decision.reason or None,
        support=_support(decisive, decision),
        drafts=[draft for each in rounds for draft in _drafts(story, each)],
        percepts=[reading for each in rounds for reading in _readings(each, story.cancelled)],
        usage=usage_of(story),
        plan=_plan(story),
        checks=judged.checks if judged else (),
        questions=questions_of(story),
        error=reply.error if reply else None,
        pruned=story.pruned,
    )


def _support(round_: Round, decision: r.Decided) -> dict[str, Support]:
    winner = round_.judged.get(decision.winner or "", r.Judged())
    if not winner.fields:
        return {}
    answers = {row.id: round_.answer(row) for row in round_.drafts.values()}
    standing = [ballot for ballot in decision.ballots if not ballot.rejected]
    support = {}
    for name, key in winner.fields.items():
        keys = [(ballot, round_.judged[ballot.draft].fields.get(name)) for ballot in standing]
        others = {
            own: answers[ballot.draft][name] for ballot, own in keys if own not in (key, None)
        }
        support[name] = Support(
            voices=len({ballot.voice for ballot, own in keys if own == key}),
            of=len({ballot.voice for ballot in standing}),
            others=list(others.values()),
        )
    return support


def _absence(round_: Round, by: str, slot: r.Slot | None) -> r.Absence | None:
    absent = round_.decision.absent if round_.decision else ()
    return next((each for each in absent if (each.by, each.slot) == (by, slot)), None)


def _readings(round_: Round, cancelled: bool) -> Iterator[Reading]:
    for by in round_.readers:
        common: dict[str, Any] = {"round": round_.number, "by": by}
        if row := round_.percepts.get(by):
            yield Reading(id=row.id, state="read", text=round_.percept(by).text, **common)
        elif absence := _absence(round_, by, None):
            yield Reading(id=None, state=absence.state, error=absence.reason, **common)
        elif ended := round_.no_percepts.get(by):
            yield Reading(
                id=ended.id, state=ended.record.state, error=ended.record.reason, **common
            )
        elif cancelled:
            yield Reading(id=None, state="cancelled", **common)


def _drafts(story: Story, round_: Round) -> Iterator[Draft]:
    """One entry for each slot that has ended, and for drafts from outside the roster."""
    voices = {slot: seat.voice for slot, seat in round_.slots()}
    voices |= {slot: row.record.voice for slot, row in round_.drafts.items()}
    for slot, voice in voices.items():
        common: dict[str, Any] = {"round": round_.number, "voice": voice}
        common |= msgspec.structs.asdict(slot)
        if seat := round_.seats.get(slot.by):
            common |= {"recipe": seat.recipe, "recipe_reason": seat.recipe_reason}
        ended = round_.no_drafts.get(slot)
        if slot in round_.drafts:
            yield _drafted(story, round_, slot, common)
        elif why := _absence(round_, slot.by, slot) or (ended and ended.record):
            error = why.reason if why.state == "failed" else None
            lost = why.reason or "it had nothing to offer for this input"
            row = ended.id if ended else None
            yield Draft(id=row, state=why.state, lost_because=lost, error=error, **common)
        elif story.cancelled:
            yield Draft(id=None, state="cancelled", lost_because="it was cancelled", **common)


def _drafted(story: Story, round_: Round, slot: r.Slot, common: dict[str, Any]) -> Draft:
    row = round_.drafts[slot]
    judged = round_.judged.get(name := row.id) or r.Judged()
    ballots = round_.decision.ballots if round_.decision else ()
    ballot = next((each for each in ballots if each.draft == name), None)
    state, lost = "failed" if judged.error else "drafted", ballot.lost_because if ballot else None
    if round_.decision and not ballot:
        state, lost = "late", "it came after the decision"
        if slot.by not in round_.seats:
            lost = "its instance was not on the round's roster"
    return Draft(
        id=name,
        state=state,
        kind=row.record.form,
        answer=round_.answer(row),
        checks=judged.checks,
        lost_because=lost,
        weight=ballot.weight if ballot else None,
        prompt=row.record.value if row.record.form == "prompt" else None,
        plan=row.record.value if row.record.form == "plan" else None,
        working=row.record.working,
        recalled=row.record.recalled,
        predicted=prediction_of(story, name) if row.record.form == "plan" else None,
        error=judged.error,
        **common,
    )


def answer_of(result: Result, draft: str | None) -> Any:
    """That draft's answer, or with none named, the one that was given."""
    drafts = {d.id: d.answer for d in result.drafts if d.id and d.state in ("drafted", "late")}
    if result.state == "done" and result.winner:  # a plan has its answer once it has run
        drafts[result.winner] = result.answer
    if (chosen := draft or result.winner or "") not in drafts:
        fix = choices(draft, drafts) if draft and drafts else "Give the right answer."
        fix = "It was pruned. Give the right answer." if result.pruned else fix
        lacking = f"draft {draft}" if draft else "answer"
        raise InputError(f"request {result.request} has no {lacking}. {fix}")
    return drafts[chosen]
