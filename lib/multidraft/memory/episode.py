"""A past request as it is remembered, and whether it may be taught as true."""

from typing import Any

from multidraft.formats.item import Item
from multidraft.formats.plan.shape import Plan
from multidraft.story.story import Story


class Episode(Item, frozen=True, kw_only=True):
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


def settled_answer(story: Story) -> tuple[bool, Any]:
    """Whether there is an answer that nobody has called wrong, and that answer, as corrected."""
    if story.feedback:
        return story.feedback.record.key is not None, story.feedback.record.answer
    done = story.reply is not None and story.reply.record.state == "done"
    return done, story.reply.record.answer if story.reply else None


def stands_alone(story: Story) -> bool:
    """Whether its answer follows from its text alone, and is for any later request to see."""
    given = story.submitted
    return not (given.plan_only or given.conversation or given.history or given.instruction)


def is_confirmed(story: Story) -> bool:
    """By feedback or by proof. That voices agreed is not enough."""
    if not (stands_alone(story) and settled_answer(story)[0]):
        return False
    return bool(story.feedback) or story.decision.outcome == "verified"


def is_refuted(story: Story) -> bool:
    """Its answer was marked wrong, with no other given."""
    marked = story.feedback and story.feedback.record.key is None
    return bool(
        marked and stands_alone(story) and story.reply and story.reply.record.state == "done"
    )


def is_untrusted(story: Story) -> bool:
    given, drafts = story.submitted, (d for e in story.rounds.values() for d in e.drafts.values())
    return bool(
        given.name
        or given.batch
        or given.via
        or any(not call.record.trusted for call in story.step_history.calls.values())
        or any(each.untrusted for draft in drafts for each in draft.record.recalled)
    )


def episode_of(story: Story, similarity: float, reader: str | None = None) -> Episode:
    """With `reader`, the text is as that Perception instance read it, if it did."""
    first = next((story.rounds[n] for n in sorted(story.rounds) if story.rounds[n].percepts), None)
    read = first.percept(reader).text if first and reader and reader in first.percepts else None
    told = story.feedback.record if story.feedback else None
    key = told.key if told else story.decision.winning_key
    right = [
        draft.record
        for round_ in story.rounds.values()
        for draft in round_.drafts.values()
        if key and draft.id in round_.judged and round_.judged[draft.id].key == key
    ]
    corrected = bool(told and key != story.decision.winning_key)
    return Episode(
        request=story.id,
        at=story.submission.at,
        text=read or story.source_text(),
        answer=settled_answer(story)[1],
        confirmed=is_confirmed(story),
        corrected=corrected,
        similarity=similarity,
        acted=any(call.record.tool != "calculator" for call in story.step_history.calls.values()),
        conversation=story.submitted.conversation,
        working=next((each.working for each in right if each.working), None),
        plan=None if corrected else _proved_plan(story),
    )


def _proved_plan(story: Story) -> dict[str, Any] | None:
    """As it ended, with its repairs in it. One that a drafter went on with cannot stand alone."""
    plan_state = story.plan_state() if story.decision.outcome == "verified" else None
    if not plan_state or plan_state.open or any(each.parent for each in plan_state.steps.values()):
        return None
    steps = tuple(each.step for each in plan_state.steps.values())
    return Plan(steps=steps, answer=plan_state.answer, inputs=plan_state.inputs).to_dict()
