"""What feedback and proofs have taught: each voice's weight, and how far to trust a decision."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from multidraft.formats.records import Decided, Feedback

EARNED_AFTER = 10  # labelled decisions with like support, before there is a confidence
PULL = 5  # how many decisions' worth of say the wider group has in a narrow group's figure


@dataclass
class Score:
    right: float = 0.0
    wrong: float = 0.0

    @property
    def count(self) -> float:
        return round(self.right + self.wrong, 6)


Lesson = list[tuple[Hashable, float, float]]  # whose score, how much right, how much wrong


def _groups(decision: Decided) -> tuple[Hashable, Hashable]:
    """Decisions with like support: as many voices for it, and more narrowly, the same voices."""
    key = decision.winning_key
    standing = [ballot for ballot in decision.ballots if not ballot.rejected]
    voices = frozenset(ballot.voice for ballot in standing if ballot.key == key)
    contested = any(ballot.key != key for ballot in standing)
    wide = (decision.panel, decision.outcome, len(voices))
    return wide, (*wide, voices, contested)


def _voice_lesson(decision: Decided, right: Iterable[str | None], known: bool) -> Lesson:
    """Each voice is scored once, by its drafts' mean. Unless the right answer is `known`, only
    those that gave the winning answer can be scored, as wrong."""
    keys = set(right)
    marks: dict[str, list[bool]] = defaultdict(list)
    for ballot in decision.ballots:
        if ballot.key is not None and (known or ballot.key == decision.winning_key):
            marks[ballot.voice].append(ballot.key in keys)
    means = {voice: sum(hits) / len(hits) for voice, hits in marks.items()}
    return [(voice, mean, 1 - mean) for voice, mean in means.items()]


class TrackRecord:
    def __init__(self) -> None:
        self._scores: dict[Hashable, Score] = defaultdict(Score)
        self._lessons: dict[str, Lesson] = {}

    def learn(self, request: str, decision: Decided, feedback: Feedback | None = None) -> None:
        """Feedback replaces whatever the request taught before. A proof never replaces anything."""
        if feedback:
            lesson = _voice_lesson(decision, [feedback.key], known=feedback.key is not None)
            if decision.winner:
                hit = float(decision.winning_key == feedback.key)
                lesson += [(group, hit, 1 - hit) for group in _groups(decision)]
        elif request not in self._lessons and decision.outcome == "verified":
            lesson = _voice_lesson(decision, (b.key for b in decision.ballots if b.proved), True)
        else:
            return
        for sign, each in ((-1, self._lessons.get(request, [])), (1, lesson)):
            for whose, right, wrong in each:
                self._scores[whose].right += sign * right
                self._scores[whose].wrong += sign * wrong
        self._lessons[request] = lesson

    def score(self, voice: str) -> Score:
        return self._scores.get(voice, Score())

    def weight(self, voice: str) -> float:
        """The odds that the voice is right. A new voice starts at 1, as if right half the time."""
        score = self.score(voice)
        return (score.right + 1) / (score.wrong + 1)

    def confidence(self, decision: Decided) -> float | None:
        if decision.winner is None or not self._scores:
            return None
        wide, narrow = (self._scores.get(group, Score()) for group in _groups(decision))
        if wide.count < EARNED_AFTER:
            return None
        usual = (wide.right + 0.5) / (wide.count + 1)
        return round((narrow.right + PULL * usual) / (narrow.count + PULL), 3)
