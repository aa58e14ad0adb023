"""A past request as it is remembered, and whether it may be taught as true (rule 21)."""

import itertools
from typing import Any

from msgspec.structs import replace

from multidraft.formats.item import Item
from multidraft.formats.plan.shape import Plan
from multidraft.story.plan_state import PlanState
from multidraft.story.story import Story

# The one tool whose results do not depend on the world. A call's row has only its name to tell by.
_TIMELESS_TOOL = "calculator"


class Episode(Item, frozen=True, kw_only=True):
    """A past request, with its answer as corrected."""

    request: str
    at: float
    text: str
    answer: Any
    confirmed: bool
    corrected: bool
    similarity: float
    acted: bool = False  # its answer came of tools, and so holds only as the world then was
    conversation: str | None = None
    working: str | None = None
    plan: dict[str, Any] | None = None  # only one that ran, and that a check proved


class PastPlan(Item, frozen=True, kw_only=True):
    """A plan that the operator approved or refused, or that feedback or a proof has judged."""

    request: str
    text: str
    plan: dict[str, Any]  # as it ended
    refused: bool
    proved: bool
    improvised: bool  # it grew over several rounds, so its values may have come from results


def has_settled_answer(story: Story) -> bool:
    """Whether it has an answer, its own or a correction, that nobody has called wrong."""
    if story.feedback:
        return story.feedback.record.key is not None
    return _was_answered(story)


def settled_answer(story: Story) -> Any:
    """Its answer, as corrected. None is an answer too, so ask `has_settled_answer` first."""
    if story.feedback:
        return story.feedback.record.answer
    return story.reply.record.answer if story.reply else None


def is_confirmed(story: Story) -> bool:
    """Whether feedback or a proof says that its answer is right. Agreement is not enough."""
    if not story.stands_alone or not has_settled_answer(story):
        return False
    return story.feedback is not None or story.decision.outcome == "verified"


def is_refuted(story: Story) -> bool:
    """Whether its answer was marked wrong, with no other given."""
    return story.stands_alone and _was_answered(story) and not has_settled_answer(story)


def is_untrusted(story: Story) -> bool:
    """Whether any of it came from a document, an open way in, a tool, or a memory of such."""
    submitted = story.submitted
    if submitted.name or submitted.batch or submitted.via:
        return True
    if any(not call.record.trusted for call in story.step_history.calls.values()):
        return True
    for round_ in story.rounds.values():
        for draft in round_.drafts.values():
            if any(recall.untrusted for recall in draft.record.recalled):
                return True
    return False


def episode_of(story: Story, similarity: float, reader: str | None = None) -> Episode:
    """With `reader`, the text is as that Perception instance read it, if it did."""
    winning_key = story.decision.winning_key
    right_key = story.feedback.record.key if story.feedback else winning_key
    corrected = right_key != winning_key
    calls = story.step_history.calls.values()
    return Episode(
        request=story.id,
        at=story.submission.at,
        text=_text_as_read(story, reader) or story.source_text(),
        answer=settled_answer(story),
        confirmed=is_confirmed(story),
        corrected=corrected,
        similarity=similarity,
        acted=any(call.record.tool != _TIMELESS_TOOL for call in calls),
        conversation=story.submitted.conversation,
        working=_working_for(story, right_key) if right_key else None,
        plan=None if corrected else _proved_plan(story),
    )


def _was_answered(story: Story) -> bool:
    if story.submitted.taught or story.submitted.delivers:
        return False
    return story.reply is not None and story.reply.record.state == "done"


def _text_as_read(story: Story, reader: str | None) -> str | None:
    """The reader's percept in the first round that had any."""
    for number in sorted(story.rounds):
        round_ = story.rounds[number]
        if reader and reader in round_.percepts:
            return round_.percept(reader).text
        if round_.percepts:
            break
    return None


def _working_for(story: Story, key: str) -> str | None:
    """The working of the first draft that came to the answer with this key, and showed how."""
    for round_ in story.rounds.values():
        for draft in round_.drafts.values():
            judged = round_.judged.get(draft.id)
            if judged and judged.key == key and draft.record.working:
                return draft.record.working
    return None


def _proved_plan(story: Story) -> dict[str, Any] | None:
    """One that a drafter went on with cannot stand alone."""
    if story.decision.outcome != "verified":
        return None
    state = story.plan_state()
    return None if state.open else _as_it_ended(state)


def has_a_judged_plan(story: Story) -> bool:
    """Whether a person or a proof has spoken for its plan or against it. Running is not enough."""
    if not (story.stands_alone and story.reply and story.committed()):
        return False
    return _is_plan_refused(story) or is_confirmed(story) or _is_plan_approved(story)


def past_plan_of(story: Story) -> PastPlan | None:
    if not has_a_judged_plan(story):
        return None
    state = story.plan_state()
    plan = _as_it_ended(state)
    if plan is None:
        return None
    return PastPlan(
        request=story.id,
        text=story.source_text(),
        plan=plan,
        refused=_is_plan_refused(story),
        proved=story.decision.outcome == "verified" and not state.open,
        improvised=state.open or len(state.drafts) > 1,
    )


def _approvals(story: Story) -> list[Any]:
    history = story.step_history
    asked = [name for name, row in history.questions.items() if row.record.about == "approval"]
    return [history.replies[name].record.value for name in asked if name in history.replies]


def _is_plan_approved(story: Story) -> bool:
    return _was_answered(story) and bool(_approvals(story))


def _is_plan_refused(story: Story) -> bool:
    """By the operator, or by feedback that its answer was not right."""
    if story.feedback and story.reply:
        given = story.feedback.record
        return given.key is None or given.answer != story.reply.record.answer
    return "no" in _approvals(story)


def _as_it_ended(state: PlanState) -> dict[str, Any] | None:
    """With its repairs in it. None if a specialist planned a part, or a set was mended."""
    if not state or any(placed.parent for placed in state.steps.values()):
        return None
    if any(placed.member and not placed.live for placed in state.history):
        return None
    whole = [placed for placed in state.steps.values() if not placed.member]
    steps = [placed.as_written for placed in whole]
    if state.open:  # each round came after the last, without saying so
        pairs = itertools.pairwise(steps)
        steps[1:] = [replace(step, after=(*step.after, last.id)) for last, step in pairs]
    inputs = {name: value for name, value in state.inputs.items() if "/" not in name}
    return Plan(steps=tuple(steps), answer=state.answer, inputs=inputs).to_dict()
