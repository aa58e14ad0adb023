"""CRFsuite: training it on tagged tokens, and how likely it finds each run of tokens."""

import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import pycrfsuite

SETTINGS = {"c1": 0.0, "c2": 0.3, "max_iterations": 60, "feature.possible_transitions": True}
UNLIKELY = 0.002  # a run with a smaller chance is not listed
SECONDS_BETWEEN_PAUSES = 0.2
PAUSE_SECONDS = 0.005
Features = list[list[str]]


class Span(NamedTuple):
    slot: int
    run: range
    chance: float


def tags_of(count: int, slots: Mapping[range, int]) -> list[str]:
    """B begins a value and I continues it. O is outside, and remembers which value came last."""
    tags = ["O"] * count
    for run in sorted(slots, key=lambda run: run.start):
        slot = slots[run]
        tags[run.start :] = [f"O{slot}"] * (count - run.start)
        tags[run.start : run.stop] = [f"B{slot}"] + [f"I{slot}"] * (len(run) - 1)
    return tags


class _PausingTrainer(pycrfsuite.Trainer):  # type: ignore[misc]
    """CRFsuite holds the GIL while it trains. With no pauses, its process would answer no status,
    and the supervisor would end it as hung."""

    _paused_at = 0.0

    def message(self, _message: str) -> None:
        """Called at every step of the training."""
        if time.monotonic() - self._paused_at >= SECONDS_BETWEEN_PAUSES:
            time.sleep(PAUSE_SECONDS)
            self._paused_at = time.monotonic()


def train(sequences: Iterable[tuple[Features, list[str]]]) -> bytes:
    trainer = _PausingTrainer("lbfgs", SETTINGS)
    for features, tags in sequences:
        trainer.append(features, tags)
    with tempfile.TemporaryDirectory(prefix="multidraft-") as folder:
        model = Path(folder, "model")  # it can only write to a file
        trainer.train(str(model))
        return model.read_bytes()


class Crf:
    def __init__(self, model: bytes) -> None:
        self._model = model  # CRFsuite reads from these bytes, and keeps no copy
        self._tagger = pycrfsuite.Tagger()
        self._tagger.open_inmemory(model)
        self._tags = set(self._tagger.labels())

    def spans(self, features: Features, slots: int) -> list[list[Span]]:
        """For each slot, the runs that may be its value."""
        self._tagger.set(features)
        count = len(features)
        return [
            list(_spans(slot, self._chances(f"B{slot}", count), self._chances(f"I{slot}", count)))
            for slot in range(slots)
        ]

    def _chances(self, tag: str, count: int) -> list[float]:
        if tag not in self._tags:
            return [0.0] * count
        return [self._tagger.marginal(tag, index) for index in range(count)]


def _spans(slot: int, begins: list[float], continues: list[float]) -> Iterator[Span]:
    """CRFsuite gives chances for single tokens. Only a value's token can be followed by I, so
    their ratio is the chance that a value goes on."""
    continues = [*continues, 0.0]
    for start, chance in enumerate(begins):
        last = start
        while chance >= UNLIKELY:
            goes_on = min(1.0, continues[last + 1] / (begins[last] + continues[last]))
            if chance * (1 - goes_on) >= UNLIKELY:
                yield Span(slot, range(start, last + 1), chance * (1 - goes_on))
            chance *= goes_on
            last += 1
