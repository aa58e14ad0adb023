"""What is known of each field of an answer: how sure it is, its rivals, and where it is printed."""

from collections import defaultdict
from typing import Any

from multidraft.app.forms import form_of
from multidraft.app.reviewing.sheets import marks_of
from multidraft.app.rows.alternatives import Rival, alternatives_of, rivals_for
from multidraft.formats import records as r
from multidraft.formats.answers import coerce, with_iso_dates
from multidraft.formats.document import Box
from multidraft.formats.item import Item
from multidraft.formats.plan.references import look_up
from multidraft.formats.schemas import fields_of
from multidraft.formats.values import source_of
from multidraft.story.result import Result
from multidraft.story.story import Story
from multidraft.topology import Task
from multidraft.topology.fields import WHOLE


class Printed(Item, frozen=True, kw_only=True):
    """`start` and `end` are in the text as it was read. Plain text has no `box`."""

    text: str
    page: int
    box: Box | None
    start: int
    end: int


class Field(Item, frozen=True, kw_only=True):
    value: Any
    confidence: float | None
    doubt: str | None = None
    rivals: list[Rival] = []
    places: list[Printed] = []

    @property
    def place(self) -> Printed | None:
        return self.places[0] if self.places else None


def fields_in(
    story: Story, result: Result, task: Task, feedback: r.Feedback | None
) -> dict[str, Field]:
    """By name. A printed value inside a field is there too, by a path such as "items.0.price"."""
    schema = task.schema or {}
    answer = feedback.answer if feedback else coerce(result.answer, schema, task.conventions)
    if answer is None:
        return {}
    is_object = isinstance(answer, dict)
    values = with_iso_dates(answer, schema, task.conventions)
    values = dict.fromkeys(fields_of(schema)) | values if is_object else {WHOLE: values}
    places = _places(story, answer, task)
    alternatives = alternatives_of(story, result, task)
    fields = {}
    for name, value in values.items():
        own = name if is_object else ""
        drafted = rivals_for(own, story, alternatives)
        standing = answer.get(name) if is_object else answer
        doubts = [one.cause for one in result.doubts if one.field.partition(".")[0] in (own, "")]
        fields[name] = Field(
            value=value,
            confidence=1.0 if feedback else _confidence(story, result, own),
            doubt=None if feedback else next(iter(doubts), None),
            rivals=[rival for rival in drafted if rival.value != standing],
            places=places.pop(own, []),
        )
    for path, printed in places.items():
        steps = path.split(".") if is_object else [WHOLE, *path.split(".")]
        if steps[0] in fields:
            outer = fields[steps[0]]
            value = look_up(steps, values)
            fields[".".join(steps)] = Field(
                value=value, confidence=outer.confidence, places=printed
            )
    return fields


def _confidence(story: Story, result: Result, name: str) -> float | None:
    """A field is right at least as often as its whole answer."""
    chances = (story.decision.field_scores.get(name), result.score, result.confidence)
    return next((chance for chance in chances if chance is not None), None)


def _places(story: Story, answer: Any, task: Task) -> dict[str, list[Printed]]:
    places: dict[str, list[Printed]] = defaultdict(list)
    if task.schema is None or story.pruned:
        return places
    document = story.source()
    source = source_of(document, task.conventions)
    for mark in marks_of(answer, form_of(task.schema, answer), source):
        place = document.place(mark.start, mark.end)
        text = document.text[mark.start : mark.end]
        printed = Printed(text=text, page=place.page, box=place.box, start=mark.start, end=mark.end)
        places[mark.path].append(printed)
    return places
