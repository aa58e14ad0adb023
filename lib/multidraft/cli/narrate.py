"""A draft, a decision and a verdict, each in a few words."""

from typing import Any

from multidraft.base.values import as_text, preview
from multidraft.cli import show
from multidraft.formats import records as r
from multidraft.story.result import Result
from multidraft.story.round_view import Draft
from multidraft.story.story import Story
from multidraft.topology.voices import strategy_in


def draft_label(draft: Draft) -> str:
    """Who wrote a draft, such as "reason_plan_2 (direct, sample 3)"."""
    details = [strategy_in(draft.voice)]
    if draft.sample:
        details.append(f"sample {draft.sample + 1}")
    if draft.attempt:
        details.append(f"redraft {draft.attempt}")
    return f"{draft.by} ({', '.join(details)})"


def draft_gist(draft: Draft) -> str:
    """One line for what a draft says, or for why there is none."""
    if draft.state not in ("drafted", "late"):
        state = show.draft_state(draft.state)
        return f"{state}: {preview(draft.error, 60)}" if draft.error else state
    content = _plan_gist(draft.plan, draft.answer) if draft.plan else draft.answer
    gist = preview(content, 100)
    if note := _rejection(draft) or draft.working:
        gist += f"   [{preview(note, 70)}]"
    return gist


def _plan_gist(plan: dict[str, Any], answer: Any) -> str:
    steps = plan.get("steps", ())
    calls = [step.get("tool") or step.get("delegate") or "a question" for step in steps]
    gist = f"a plan ({', '.join(calls)})"
    if answer is None or isinstance(answer, dict):
        return gist
    return f"{gist}, giving {as_text(answer)}"


def _rejection(draft: Draft) -> str | None:
    for check in draft.checks:
        if check.passed is False:
            return f"rejected by {check.name}: {check.reason}"
    return None


def is_written_plan(draft: Draft, story: Story) -> bool:
    """Whether this is the plan that the user gave, and so no voice's work."""
    is_repair = story.rounds[draft.round].observation is not None
    return story.submitted.plan is not None and not is_repair


def decision_summary(result: Result) -> str:
    """Why the winner won, and how sure that is."""
    summary = f"{result.reason}."
    if result.score is not None:
        summary += f" Score {result.score:.2f}."
    if result.confidence is not None:
        summary += f" Confidence {result.confidence:.2f}."
    return summary


def verdict_word(verdict: r.Verdict) -> str:
    return "accepted" if verdict.accepted else "not accepted"


def verdict_grounds(verdict: r.Verdict) -> str:
    """What a verdict rests on: the rule that the answer met, or how it fell short."""
    if verdict.shortfall:
        return verdict.shortfall
    if verdict.grounds == "audit":
        return f"the audit {verdict.audit} showed an error of at most {verdict.max_error:g}"
    if verdict.grounds == "carried":
        return f"it meets the threshold of the audit {verdict.audit}, which was of earlier rows"
    grounds = f"the outcome is at least {verdict.require}"
    if verdict.min_confidence:
        grounds += f", and meets the rule's confidence of {verdict.min_confidence:g}"
    return grounds
