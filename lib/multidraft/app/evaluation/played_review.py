"""A review in which known answers stand in for the person, and what it left unseen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from multidraft.app import feedback
from multidraft.app.evaluation.scoring import CurvePoint, Scores, share
from multidraft.app.forecasting import Forecaster
from multidraft.app.intake.item import Item
from multidraft.app.reviewing.review import Review
from multidraft.app.rows.act_tables import EVAL
from multidraft.app.rows.row import UNSEEN, JobRow
from multidraft.app.session import Session
from multidraft.base.errors import InputError
from multidraft.log.base import PAGE
from multidraft.story.story import Story, stories

CURVE_STEP = 1.5  # the labels grow by this factor from one point to the next


@dataclass
class PlayedReview:
    scores: Scores = field(default_factory=Scores)
    curve: list[CurvePoint] = field(default_factory=list)
    seen: int = 0
    checks: int = 0  # of the seen rows, those that were drawn at random

    def report(self) -> dict[str, Any]:
        report = self.scores.report()
        unseen = report["accepted"]
        wrong = unseen["count"] - unseen["right"]
        review = {
            "seen": self.seen,
            "checks": self.checks,
            "unseen": unseen["count"],
            "unseen_share": unseen["share"],
            "wrong_unseen": wrong,
            "error": share(wrong, unseen["count"]),
        }
        return report | {"review": review, "curve": [point._asdict() for point in self.curve]}


class Player:
    """For the rows of one input, which are queued or answered already."""

    def __init__(self, session: Session, origin: str, items: Sequence[Item]) -> None:
        self._session = session
        self._store = session.store
        self._origin = origin
        self._expected = {item.id: item.expected for item in items}
        self._played = PlayedReview()

    def play(self, at_a_time: int, on_turn: Callable[[int], None]) -> PlayedReview:
        """`on_turn` is told how many rows have been seen."""
        played = self._played
        review = Review(self._session)
        skipped: set[int] = set()
        while items := review.next(at_a_time, skipped):
            self._extend_curve(review.examples)
            labels = []
            for item in items:
                if label := self._label(item.row, self._store.find(item.request)):
                    labels.append(label)
                    played.checks += item.why in ("audit", "spot check")
                else:
                    skipped.add(item.row_id)
            feedback.record_labels(self._store, labels)
            played.seen += len(labels)
            on_turn(played.seen)
        self._score()
        return played

    def _label(self, row: JobRow, story: Story) -> feedback.Label | None:
        expected = self._expected.get(row.id) if row.origin == self._origin else None
        if expected is None or story.reply is None:
            return None
        try:
            return feedback.label_for(self._store, story, expected, EVAL)
        except InputError:
            return None

    def _extend_curve(self, examples: int) -> None:
        """How right the job would now be on the rows that it has not been told of."""
        curve = self._played.curve
        if not self._session.topology.learner:
            return
        if curve and examples <= CURVE_STEP * curve[-1].labels:
            return
        keys = {
            story.id: label.feedback.key
            for row, story in self._rows()
            if row.status in UNSEEN and (label := self._label(row, story))
        }
        outlooks = Forecaster(self._store, self._session.topology).outlooks(list(keys))
        decisions = {request: outlook.decision for request, outlook in outlooks.items()}
        right = sum(
            bool(one and one.winning_key == keys[request]) for request, one in decisions.items()
        )
        curve.append(CurvePoint(examples, len(keys), right, share(right, len(keys))))

    def _score(self) -> None:
        scores = self._played.scores
        for row, story in self._rows():
            label = self._label(row, story)
            scores.add(story, label.feedback.key if label else None, row.status == "accepted")
            for earlier in stories(self._store.log, story.submitted.redraft_of).values():
                scores.add_cost(earlier)

    def _rows(self) -> Iterator[tuple[JobRow, Story]]:
        job = self._session.topology.name
        rows = list(self._store.rows().named(job, self._origin, list(self._expected)))
        for start in range(0, len(rows), PAGE):
            page = {row.request: row for row in rows[start : start + PAGE] if row.request}
            for request, story in stories(self._store.log, page).items():
                yield page[request], story
