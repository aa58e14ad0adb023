"""The unlike answers that a request's drafts gave, for a reviewer to choose from."""

from dataclasses import dataclass
from typing import Any

from multidraft.formats.answers import coerce
from multidraft.story.result import Result
from multidraft.story.round_view import Draft
from multidraft.story.story import Story
from multidraft.topology import Task


@dataclass(frozen=True)
class Alternative:
    """One answer, with the drafts that gave it."""

    answer: Any  # with the types that the task asks for
    drafts: list[Draft]


def alternatives_of(story: Story, result: Result, task: Task) -> list[Alternative]:
    """The winner first, and rejected answers last."""
    ranked = sorted(result.drafts, key=lambda draft: (draft.id != result.winner, not draft.weight))
    by_key: dict[str, list[Draft]] = {}
    for draft in ranked:
        judged = story.round.judged.get(draft.id or "")
        if judged and judged.key:
            by_key.setdefault(judged.key, []).append(draft)
    return [
        Alternative(coerce(drafts[0].answer, task.schema or {}, task.conventions), drafts)
        for drafts in by_key.values()
    ]
