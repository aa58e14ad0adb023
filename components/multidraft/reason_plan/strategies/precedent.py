"""Follows confirmed past requests, with no model: their answer, their plan, or their layout."""

from typing import Annotated

from msgspec import Meta

from multidraft import Abstain, Answer, Context, Percept, Plan, declare
from multidraft.formats.values import plain_text
from multidraft.memory.episode import Episode
from multidraft.reason_plan.strategies.layout import value_in_the_same_place
from multidraft.reason_plan.strategies.learned_plans import learned_plan
from multidraft.topology import Task
from multidraft.topology.fields import assembled, innermost_fields

NO_PRECEDENT = "it has no precedent"


@declare(uses_model=False)
def precedent(
    percept: Percept,
    context: Context,
    *,
    similarity: Annotated[float, Meta(ge=0, le=1)] = 0.2,
    most: Annotated[int, Meta(ge=1, le=20)] = 5,
) -> Answer | Plan:
    """Drafts a like request's plan, or the same text's answer, or reads it as like ones were."""
    if context.progress or context.rejected or context.conversation:
        raise Abstain(NO_PRECEDENT)
    if plan := learned_plan(percept.text, context):
        return plan
    past = [episode for episode in context.recall(most=most) if episode.similarity >= similarity]
    if not past:
        raise Abstain(NO_PRECEDENT)
    return _repeated(percept.text, past) or _by_layout(percept.text, past, context.task)


def _repeated(text: str, past: list[Episode]) -> Answer | None:
    for episode in past:
        if plain_text(episode.text) != plain_text(text):
            continue
        if not episode.acted:
            return Answer(episode.answer, f"as confirmed in request {episode.request}")
    return None


def _by_layout(text: str, past: list[Episode], task: Task) -> Answer:
    answered = [episode for episode in past if not episode.acted]
    if not answered or not task.schema:
        raise Abstain(NO_PRECEDENT)
    values = {}
    for field in innermost_fields(task):
        value = value_in_the_same_place(field, text, answered, task.conventions)
        if value is not None:
            values[field.name] = value
        elif field.required:
            raise Abstain(f"its precedents do not show where the {field.name} is")
    return Answer(assembled(values, task), f"laid out like request {answered[0].request}")
