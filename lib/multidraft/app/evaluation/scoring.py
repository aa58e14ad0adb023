"""How right the decisions were, by their feedback: the figures of `eval` and `replay`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from multidraft.formats import records as r
from multidraft.story.result import usage_of
from multidraft.story.story import Round, Story

BINS = 10


def share(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None


def calibration_error(marks: Iterable[tuple[float, bool]]) -> float | None:
    """The gap between confidence and being right, in ten equal bins, weighed by their sizes."""
    gaps: dict[int, float] = defaultdict(float)
    count = 0
    for confidence, right in marks:
        gaps[min(BINS - 1, int(confidence * BINS))] += confidence - right
        count += 1
    return share(sum(map(abs, gaps.values())), count)


def first_keys(round_: Round) -> dict[str, list[str]]:
    """Each voice's answers before any check rejected one, in roster order."""
    counted = round_.counted
    keys: dict[str, list[str]] = {seat.voice: [] for seat in round_.seats.values()}
    for slot, seat in round_.slots():
        draft = round_.drafts.get(slot)
        if draft and not slot.attempt and draft.id in counted:
            keys[seat.voice] += filter(None, [round_.judged.get(draft.id, r.Judged()).key])
    return keys


def _group(marks: Sequence[bool], rows: int) -> dict[str, Any]:
    counts = {"count": len(marks), "right": sum(marks)}
    return {**counts, "share": share(len(marks), rows), "precision": share(sum(marks), len(marks))}


class Scores:
    """Rows without a known right answer count toward the cost alone."""

    def __init__(self) -> None:
        self._unlabelled = 0
        self._marks: list[tuple[str, float | None, bool]] = []
        self._others: dict[str, float] = defaultdict(float)
        self._voices: dict[str, dict[str, Any]] = {}
        self._usage: Counter[str] = Counter()
        self._seconds = 0.0

    def add(self, story: Story, label: str | None) -> None:
        """`label` is the key of the right answer."""
        self._usage.update(usage_of(story).to_dict())
        self._seconds += sum(ending.seconds for ending in story.call_endings.values())
        round_ = story.round
        if not (label and round_.decision):
            self._unlabelled += 1
            return
        decision = story.decision
        right = decision.winning_key == label and decision.outcome is not None
        self._marks.append((decision.outcome or "failed", decision.confidence, right))
        votes: Counter[str] = Counter()
        for voice, keys in first_keys(round_).items():
            votes.update(keys)
            by = [seat.by for seat in round_.seats.values() if seat.voice == voice]
            own = self._voices.setdefault(voice, {"by": by, "drafted": 0, "right": 0.0})
            own["drafted"] += bool(keys)
            own["right"] += keys.count(label) / len(keys) if keys else 0
        tied = [key for key, count in votes.items() if count == max(votes.values())]
        self._others["majority"] += 1 / len(tied) if label in tied else 0  # as if drawn by lot
        self._others["ceiling"] += any(ballot.key == label for ballot in decision.ballots)

    def report(self) -> dict[str, Any]:
        rows, marks = len(self._marks), self._marks

        def scored(right: float) -> dict[str, Any]:
            return {"right": round(right, 2), "accuracy": share(right, rows)}

        def among(*outcomes: str) -> dict[str, Any]:
            return _group([right for outcome, _, right in marks if outcome in outcomes], rows)

        sure = [(confidence, right) for _, confidence, right in marks if confidence is not None]
        return {
            "version": 1,
            "rows": rows,
            "unlabelled": self._unlabelled,
            **scored(sum(right for *_, right in marks)),
            "voices": {name: own | scored(own["right"]) for name, own in self._voices.items()},
            "majority": scored(self._others["majority"]),
            "ceiling": scored(self._others["ceiling"]),
            "outcomes": {name: among(name) for name in (*reversed(r.OUTCOMES), "failed")},
            "accepted": among("agreed", "verified"),
            "calibration": {"rows": len(sure), "error": calibration_error(sure)},
            "usage": {**self._usage, "model_seconds": round(self._seconds, 1)},
        }
