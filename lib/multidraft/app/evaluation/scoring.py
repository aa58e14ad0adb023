"""How right the decisions were, by their feedback: the figures of `eval` and `replay`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from multidraft.formats import records as r
from multidraft.story.result import usage_of
from multidraft.story.round import Round
from multidraft.story.story import Story

BINS = 10
FIRST_WINDOW = 10  # rows, in the learning curve. Each later one is as long as all before it


def share(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None


def bin_of(confidence: float) -> int:
    return min(BINS - 1, int(confidence * BINS))


def calibration_error(forecasts: Iterable[tuple[float, bool]]) -> float | None:
    """The gap between confidence and being right, in ten equal bins, weighed by their sizes."""
    gaps: dict[int, float] = defaultdict(float)
    count = 0
    for confidence, right in forecasts:
        gaps[bin_of(confidence)] += confidence - right
        count += 1
    return share(sum(abs(gap) for gap in gaps.values()), count)


class CurvePoint(NamedTuple):
    """How right a job was on some rows, once it had been given so many labels."""

    labels: int
    rows: int
    right: int
    accuracy: float | None


@dataclass(frozen=True)
class _ScoredRow:
    outcome: str  # or "failed"
    confidence: float | None
    accepted: bool
    right: bool


@dataclass
class _VoiceAlone:
    """How a voice would have done with no other."""

    by: list[str]
    drafted: int = 0
    right: float = 0.0


class Scores:
    """Rows without a known right answer count toward the cost alone."""

    def __init__(self) -> None:
        self._rows: list[_ScoredRow] = []
        self._unlabelled = 0
        self._voices: dict[str, _VoiceAlone] = {}
        self._majority_right = 0.0
        self._any_right = 0.0
        self._usage: Counter[str] = Counter()
        self._model_seconds = 0.0

    def add(self, story: Story, label: str | None, accepted: bool) -> None:
        """`label` is the key of the right answer, and `accepted` what `verdict_of` says."""
        self.add_cost(story)
        if not label or story.round.decision is None:
            self._unlabelled += 1
            return
        decision = story.decision
        right = decision.winning_key == label and decision.outcome is not None
        outcome = decision.outcome or "failed"
        self._rows.append(_ScoredRow(outcome, decision.confidence, accepted, right))
        first_keys = _first_keys(story.round)
        for voice, keys in first_keys.items():
            self._score_voice(story.round, voice, keys, label)
        self._majority_right += _majority_share(first_keys, label)
        if any(ballot.key == label for ballot in decision.ballots):
            self._any_right += 1

    def add_cost(self, story: Story) -> None:
        self._usage.update(usage_of(story).to_dict())
        self._model_seconds += sum(ending.seconds for ending in story.call_endings.values())

    def curve(self) -> list[CurvePoint]:
        """For rows that each got their label before the later ones were decided."""
        points = []
        start = 0
        while window := self._rows[start : max(FIRST_WINDOW, 2 * start)]:
            right = sum(row.right for row in window)
            points.append(CurvePoint(start, len(window), right, share(right, len(window))))
            start += len(window)
        return points

    def report(self) -> dict[str, Any]:
        """The figures, as `--json` prints them."""
        rows = self._rows
        forecasts = [(row.confidence, row.right) for row in rows if row.confidence is not None]
        voices = {
            name: {"by": voice.by, "drafted": voice.drafted, **self._accuracy(voice.right)}
            for name, voice in self._voices.items()
        }
        outcomes = {}
        for outcome in (*reversed(r.OUTCOMES), "failed"):
            outcomes[outcome] = self._precision([row for row in rows if row.outcome == outcome])
        return {
            "version": 1,
            "rows": len(rows),
            "unlabelled": self._unlabelled,
            **self._accuracy(sum(row.right for row in rows)),
            "voices": voices,
            "majority": self._accuracy(self._majority_right),
            "ceiling": self._accuracy(self._any_right),
            "outcomes": outcomes,
            "accepted": self._precision([row for row in rows if row.accepted]),
            "calibration": {"rows": len(forecasts), "error": calibration_error(forecasts)},
            "usage": {**self._usage, "model_seconds": round(self._model_seconds, 1)},
        }

    def _score_voice(self, round_: Round, name: str, keys: list[str], label: str) -> None:
        instances = [seat.by for seat in round_.seats.values() if seat.voice == name]
        voice = self._voices.setdefault(name, _VoiceAlone(instances))
        if keys:
            voice.drafted += 1
            voice.right += keys.count(label) / len(keys)

    def _accuracy(self, right: float) -> dict[str, Any]:
        return {"right": round(right, 2), "accuracy": share(right, len(self._rows))}

    def _precision(self, group: Sequence[_ScoredRow]) -> dict[str, Any]:
        right = sum(row.right for row in group)
        return {
            "count": len(group),
            "right": right,
            "share": share(len(group), len(self._rows)),
            "precision": share(right, len(group)),
        }


def _first_keys(round_: Round) -> dict[str, list[str]]:
    """Each voice's answers before any check rejected one, in roster order."""
    counted = round_.counted
    keys: dict[str, list[str]] = {seat.voice: [] for seat in round_.seats.values()}
    for slot, seat in round_.slots():
        draft = round_.drafts.get(slot)
        if draft is None or slot.attempt > 0 or draft.id not in counted:
            continue
        judged = round_.judged.get(draft.id)
        if judged and judged.key:
            keys[seat.voice].append(judged.key)
    return keys


def _majority_share(first_keys: dict[str, list[str]], label: str) -> float:
    """How right one vote for each draft would have been. A tie is as if drawn by lot."""
    votes: Counter[str] = Counter()
    for keys in first_keys.values():
        votes.update(keys)
    most = max(votes.values(), default=0)
    tied = [key for key, count in votes.items() if count == most]
    return 1 / len(tied) if label in tied else 0.0
