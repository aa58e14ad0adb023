"""Steps that failed in the same way, so that one round repairs them all."""

import re

from multidraft.base.values import as_text
from multidraft.story.plan_state import PlanState, Trouble
from multidraft.story.plan_step import PlanStep
from multidraft.story.plan_view import arguments_used


def kin_of(plan_step: PlanStep) -> tuple[str, str | None]:
    """Equal for siblings: steps that came in together, and that call the same tool."""
    return plan_step.scope, plan_step.step.call_name


def failed_alike(first: Trouble, others: list[Trouble], plan_state: PlanState) -> tuple[str, ...]:
    """The ids of its siblings whose reasons differ from its own only by their arguments."""
    if first.plan_step.step.tool is None:
        return ()
    own_words = _words_in_arguments(first, plan_state)
    alike = []
    for other in others:
        if other is first or kin_of(other.plan_step) != kin_of(first.plan_step):
            continue
        particular = own_words | _words_in_arguments(other, plan_state)
        if _gist(first, particular) == _gist(other, particular):
            alike.append(other.plan_step.step.id)
    return tuple(alike)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text)


def _words_in_arguments(trouble: Trouble, plan_state: PlanState) -> set[str]:
    return set(_words(as_text(arguments_used(plan_state, trouble.plan_step))))


def _gist(trouble: Trouble, particular: set[str]) -> list[str]:
    return [word for word in _words(trouble.ending.reason or "") if word not in particular]
