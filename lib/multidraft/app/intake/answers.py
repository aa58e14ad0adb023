"""The answers as they stand, with corrections applied: what `review` and `export` work on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from multidraft.app.request_store import RequestStore
from multidraft.base.values import digest
from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.formats import records as r
from multidraft.formats.typed_values import coerce, with_iso_dates
from multidraft.story.result import State, state_of
from multidraft.story.story import WITHOUT_CALLS, Story, every_story

Status = Literal[
    "accepted", "confirmed", "corrected", "wrong", "to review", "unfinished", "unreadable"
]


class Standing(Struct):
    """One line of an export."""

    id: str
    status: Status
    answer: Any = None
    outcome: r.Outcome | None = None
    confidence: float | None = None
    state: State = "failed"
    error: str | None = None
    duplicate_of: str | None = None  # an earlier row with the very same content
    origin: str | None = None
    request: str | None = None
    text: str = ""


@dataclass(frozen=True)
class Answers:
    """`require` and `min_confidence` replace the bar that each request was submitted with."""

    store: RequestStore
    require: r.Outcome | None = None
    min_confidence: float | None = None
    iso_dates: bool = False

    def current(self, job: str | None, pruned: bool = True) -> list[Standing]:
        """Of a batch row that was asked more than once, only the last request counts.

        A correction stays with its row for as long as the row's content is the same.
        """
        latest: dict[object, tuple[Standing, object]] = {}
        told: dict[object, tuple[r.Feedback, str | None]] = {}
        for story in every_story(self.store.log, job, WITHOUT_CALLS):
            given = story.submitted
            row = (given.job, given.row, given.content) if given.row else story.id
            if story.feedback:
                told[row] = story.feedback.record, _winning_key(story)
            earlier, about = told.get(row, (None, None))
            if earlier and not earlier.key and about != _winning_key(story):
                earlier = None  # it was another answer that was wrong
            place = (given.job, given.origin, given.row) if given.row else story.id
            if not (story.cancelled and place in latest):
                latest[place] = self.of(story, earlier), (given.job, given.content)
            if story.pruned and not pruned:
                latest.pop(place)
        for (name, origin), rows in self.store.unreadable().items():
            for bad, why in rows.items() if job in (None, name) else ():
                standing = Standing(bad, "unreadable", error=why, origin=origin)
                latest[name, origin, bad] = standing, object()
        first: dict[object, Standing] = {}
        for standing, content in latest.values():
            if first.setdefault(content, standing) is not standing:
                standing.duplicate_of = first[content].id
        return [standing for standing, _ in latest.values()]

    def of(self, story: Story, earlier: r.Feedback | None = None) -> Standing:
        decision = story.decision
        feedback = story.feedback.record if story.feedback else earlier
        status: Status = "unfinished"
        answer = error = None
        if story.reply:
            topology, error = self.store.topology_of(story), story.reply.record.error
            answer = coerce(story.reply.record.answer, topology.task.schema or {})
            bar = AcceptanceRule.of(topology, story.submitted).overridden(
                self.require, self.min_confidence
            )
            short = bar.shortfall(decision.outcome, decision.confidence)
            status = "to review" if short else "accepted"
        if feedback and feedback.key is None:
            status, answer = "wrong", None
        elif feedback:
            status = "confirmed" if _winning_key(story) == feedback.key else "corrected"
            answer = feedback.answer
        if self.iso_dates and story.reply:
            task = self.store.topology_of(story).task
            answer = with_iso_dates(answer, task.schema, task.day_first)
        return Standing(
            story.submitted.row or story.id,
            status,
            answer,
            decision.outcome,
            decision.confidence,
            state_of(story),
            error,
            origin=story.submitted.origin,
            request=story.id,
            text=story.source_text(),
        )


def _winning_key(story: Story) -> str | None:
    return story.decision.winning_key


def to_review(answers: Sequence[Standing], spot_checks: float) -> Iterator[Standing]:
    """The doubtful answers, and a share of the accepted ones, in their own order.

    That share is drawn by hash and counts those already checked, so a second review ends too.
    """
    drawn = [each for each in answers if each.status == "accepted" or _was_checked(each)]
    drawn.sort(key=lambda each: digest(each.request))
    spots = {each.request for each in drawn[: math.ceil(round(spot_checks * len(drawn), 9))]}
    for each in answers:
        if each.status == "to review" or (each.status == "accepted" and each.request in spots):
            yield each


def _was_checked(each: Standing) -> bool:
    reviewed = each.status in ("confirmed", "corrected", "wrong")
    return reviewed and each.outcome in ("agreed", "verified")
