"""The unlike answers that a request's drafts gave, for a reviewer to choose from."""

from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from multidraft.formats.answers import coerce
from multidraft.story.result import Result
from multidraft.story.round_view import Draft
from multidraft.story.story import Story
from multidraft.topology import Task
from multidraft.topology.voices import strategy_in


@dataclass(frozen=True)
class Alternative:
    """One answer, with the drafts that gave it."""

    answer: Any  # with the types that the task asks for
    drafts: list[Draft]


class Rival(Struct, frozen=True):
    value: Any
    voices: list[str]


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


def rivals_for(name: str, story: Story, alternatives: list[Alternative]) -> list[Rival]:
    """Each value that some draft gave for a field, or with no name, for the whole answer.

    A draft that a check rejected for one field may have the right value for another.
    """
    if not name:
        return [Rival(one.answer, _voices(one)) for one in alternatives]
    by_key: dict[str | None, Rival] = {}
    for alternative in alternatives:
        if isinstance(alternative.answer, dict):
            key = story.round.judged[alternative.drafts[0].id or ""].fields.get(name)
            rival = by_key.setdefault(key, Rival(alternative.answer.get(name), []))
            rival.voices.extend(one for one in _voices(alternative) if one not in rival.voices)
    return list(by_key.values())


def _voices(alternative: Alternative) -> list[str]:
    return list(dict.fromkeys(map(_short_name, alternative.drafts)))


def _short_name(draft: Draft) -> str:
    """Its instance's id, unless that is only a number."""
    instance_id = draft.by.removeprefix("reason_plan_")
    return strategy_in(draft.voice) if instance_id.isdecimal() else instance_id
