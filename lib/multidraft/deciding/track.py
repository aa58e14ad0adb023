"""What feedback and proofs have taught: each voice's weight, and how far to trust a decision."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from msgspec import Struct

from multidraft.base.values import digest
from multidraft.deciding.evidence import least_share
from multidraft.formats.records import Decided, Feedback, Submitted
from multidraft.topology import Topology

EARNED_AFTER = 10  # labelled decisions with like support, before there is a confidence
PULL = 5  # how many decisions' worth of say the wider group has in a narrow group's figure

# For each voice, and each group of like decisions, how right it was on one row: from 0 to 1.
Marks = dict[str, float]


@dataclass(frozen=True)
class Score:
    right: float = 0.0
    wrong: float = 0.0

    @property
    def count(self) -> float:
        return round(self.right + self.wrong, 6)

    def plus(self, mark: float, times: int = 1) -> "Score":
        # Rounded, so that the order in which marks come and go leaves no trace.
        mark = round(mark, 9)
        return Score(round(self.right + times * mark, 9), round(self.wrong + times * (1 - mark), 9))


class Lesson(Struct, frozen=True):
    """What one request teaches."""

    marks: Marks
    by_feedback: bool  # else by a proof
    at: float = 0.0  # orders lessons of the same kind


def feedback_lesson(decision: Decided, feedback: Feedback, at: float = 0.0) -> Lesson:
    """Unless the right answer is known, only the voices behind the winner are marked, as wrong."""
    keys = {ballot.key for ballot in decision.ballots}
    if feedback.key is None:
        keys = {decision.winning_key}
    marks = _voice_marks(decision, among=keys, right={feedback.key})
    if decision.winner:
        for group in _groups(decision):
            marks[group] = float(decision.winning_key == feedback.key)
    return Lesson(marks, by_feedback=True, at=at)


def proof_lesson(decision: Decided, at: float = 0.0) -> Lesson | None:
    """None unless an answer was proved: agreement alone teaches nothing (rule 21)."""
    if decision.outcome != "verified":
        return None
    keys = {ballot.key for ballot in decision.ballots}
    proved = {ballot.key for ballot in decision.ballots if ballot.proved}
    return Lesson(_voice_marks(decision, among=keys, right=proved), by_feedback=False, at=at)


def marks_in_force(lessons: Iterable[Lesson]) -> Marks:
    """Of the lessons of one row's requests, one mark for each voice and group.

    The latest counts, but a proof never replaces feedback.
    """
    marks: Marks = {}
    for lesson in sorted(lessons, key=lambda lesson: (lesson.by_feedback, lesson.at)):
        marks.update(lesson.marks)
    return marks


def case_of(request: str, submitted: Submitted) -> str:
    """What a lesson is about. Requests for one row, with the same content, are one case."""
    if submitted.row is None:
        return request
    return digest([submitted.row, submitted.content])


def panel_of(topology: Topology, voices: Iterable[str]) -> str:
    """Names the job, its voices and its checks. Confidence is learned for each panel apart."""
    checks = msgspec.to_builtins(topology.check)
    return digest([topology.name, sorted(set(voices)), checks, topology.decide.key], 8)


class TrackRecord:
    """One job's scores."""

    def __init__(self, scores: Mapping[str, Score] = {}) -> None:
        self._scores = dict(scores)
        self._lessons: dict[str, dict[str, Lesson]] = defaultdict(dict)  # by case and request

    def learn(self, case: str, request: str, lesson: Lesson) -> None:
        """Take a lesson in place of the request's earlier one. Nothing is stored."""
        lessons = self._lessons[case]
        self._count(marks_in_force(lessons.values()), times=-1)
        lessons[request] = lesson
        self._count(marks_in_force(lessons.values()), times=1)

    def score(self, name: str) -> Score:
        return self._scores.get(name, _NO_SCORE)

    def weight(self, voice: str) -> float:
        """The odds that the voice is right. A new voice starts at 1, as if right half the time."""
        score = self.score(voice)
        return (score.right + 1) / (score.wrong + 1)

    def confidence(self, decision: Decided) -> float | None:
        """The share of like decisions that were right, as far as their number can show it.

        None while there are too few.
        """
        if decision.winner is None or not self._scores:
            return None
        groups = _groups(decision)
        wide = self.score(groups.wide)
        narrow = self.score(groups.narrow)
        if wide.count < EARNED_AFTER:
            return None
        usual = (wide.right + 0.5) / (wide.count + 1)
        estimate = (narrow.right + PULL * usual) / (narrow.count + PULL)
        shown = max(least_share(group.right, group.count) for group in (wide, narrow))
        return round(min(estimate, shown), 3)

    def _count(self, marks: Marks, times: int) -> None:
        for name, mark in marks.items():
            self._scores[name] = self.score(name).plus(mark, times)


_NO_SCORE = Score()


class _Groups(NamedTuple):
    """The names of the decisions with like support."""

    wide: str  # the same panel and outcome, and as many voices for the answer
    narrow: str  # the very same voices, and a rival or none


def _groups(decision: Decided) -> _Groups:
    key = decision.winning_key
    surviving = [ballot for ballot in decision.ballots if not ballot.rejected]
    supporters = sorted({ballot.voice for ballot in surviving if ballot.key == key})
    is_contested = any(ballot.key != key for ballot in surviving)
    wide = f"{decision.panel} {decision.outcome} {len(supporters)}"
    return _Groups(wide, f"{wide} {is_contested} {' '.join(supporters)}")


def _voice_marks(
    decision: Decided, among: Collection[str | None], right: Collection[str | None]
) -> Marks:
    """Each voice is marked once, by the mean of its drafts that gave one of the keys `among`."""
    hits: dict[str, list[bool]] = defaultdict(list)
    for ballot in decision.ballots:
        if ballot.key is not None and ballot.key in among:
            hits[ballot.voice].append(ballot.key in right)
    return {voice: sum(own) / len(own) for voice, own in hits.items()}
