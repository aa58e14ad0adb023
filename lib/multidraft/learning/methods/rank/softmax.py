"""A linear score for candidates, fitted so that the right ones are likely among their rivals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from multidraft.learning.methods.rank.features import (
    HASHES,
    Flags,
    Floats,
    Integers,
    Rows,
    hashed,
    look_up,
)

PENALTY = 0.5  # on the squared distance of the weights from what is assumed beforehand
SIGNAL_SCALE = 2.0  # a signal's weight is that much freer than a feature's
STEPS = 50
NEGLIGIBLE = 0.002


@dataclass(frozen=True)
class Choices:
    """Candidates. A text has thousands of spans, so they share the rows that describe them.

    A candidate's score is the sum of its rows in `parts`, of the rows from its `runs[0]` up to its
    `runs[1]`, and of its weighted `signals`.
    """

    rows: Rows
    parts: Integers  # one line for each part, one column for each candidate
    runs: Integers
    signals: NDArray[np.float32]  # one line for each signal

    def __len__(self) -> int:
        return int(self.parts.shape[1])


@dataclass(frozen=True)
class Lesson:
    """`sizes` cuts the candidates into groups of rivals, each with at least one that is right.

    With no sizes, each candidate is right or wrong on its own.
    """

    choices: Choices
    right: Flags
    sizes: Sequence[int] = ()


class Weights(TypedDict):
    hashes: Integers
    of_features: NDArray[np.float32]
    of_signals: NDArray[np.float32]


def scores(choices: Choices, weights: Weights) -> Floats:
    values = look_up(choices.rows.hashes, weights["hashes"], weights["of_features"])
    of_rows = summed(choices.rows.sums(values), choices.parts, choices.runs)
    total: Floats = of_rows + weights["of_signals"] @ choices.signals
    return total


def chances(of_rivals: Floats) -> Floats:
    odds = np.exp(of_rivals - of_rivals.max())
    shares: Floats = odds / odds.sum()
    return shares


def summed(of_rows: Floats, parts: Integers, runs: Integers) -> Floats:
    running = np.concatenate([[0.0], np.cumsum(of_rows)])
    total: Floats = running[runs[1]] - running[runs[0]]
    for part in parts:
        total += of_rows[part]
    return total


def fit(
    lessons: Sequence[Lesson], of_features: Mapping[str, float], of_signals: Sequence[float]
) -> Weights:
    """The weights start from those given, and stay near them where the lessons say little."""
    assumed = hashed(of_features)
    problem = _Problem(lessons, assumed)
    count = len(problem.hashes)
    start = np.concatenate([np.zeros(count), np.array(of_signals) / SIGNAL_SCALE])
    start[np.searchsorted(problem.hashes, assumed)] = list(of_features.values())

    def penalised(weights: Floats) -> tuple[float, Floats]:
        loss, slope = problem.loss(weights[:count], weights[count:] * SIGNAL_SCALE)
        slope[count:] *= SIGNAL_SCALE
        moved = weights - start
        return loss + PENALTY / 2 * float(np.square(moved).sum()), slope + PENALTY * moved

    options = {"maxiter": STEPS, "ftol": 1e-3, "maxcor": 6}
    best = minimize(penalised, start, jac=True, method="L-BFGS-B", options=options).x
    matters = np.abs(best[:count]) > NEGLIGIBLE
    return Weights(
        hashes=problem.hashes[matters],
        of_features=best[:count][matters].astype(np.float32),
        of_signals=(best[count:] * SIGNAL_SCALE).astype(np.float32),
    )


class _Problem:
    """All lessons as one set of arrays."""

    def __init__(self, lessons: Sequence[Lesson], assumed: Integers) -> None:
        all_choices = [lesson.choices for lesson in lessons]
        rows = Rows.joined([choices.rows for choices in all_choices])
        is_used = np.zeros(HASHES, bool)
        is_used[rows.hashes] = True
        is_used[assumed] = True
        self.hashes = np.flatnonzero(is_used).astype(np.int32)
        columns = np.empty(HASHES, np.int32)
        columns[self.hashes] = np.arange(len(self.hashes))
        ends = np.concatenate([[0], np.cumsum(rows.sizes)]).astype(np.int32)
        self._matrix = csr_array(
            (np.ones(len(rows.hashes), np.float32), columns[rows.hashes], ends),
            shape=(len(rows), len(self.hashes)),
        )
        offsets = np.cumsum([0, *(len(choices.rows) for choices in all_choices)])
        placed = list(zip(all_choices, offsets, strict=False))
        self._parts = np.hstack([choices.parts + offset for choices, offset in placed])
        self._runs = np.hstack([choices.runs + offset for choices, offset in placed])
        self._signals = np.hstack([choices.signals for choices in all_choices])
        self._right = np.flatnonzero(np.concatenate([lesson.right for lesson in lessons]))
        self._sizes = np.array([size for lesson in lessons for size in lesson.sizes], int)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._right_starts = np.searchsorted(self._right, self._starts)

    def loss(self, of_features: Floats, of_signals: Floats) -> tuple[float, Floats]:
        """The negative log-likelihood of the right candidates, and its slope."""
        of_rows = (self._matrix @ of_features.astype(np.float32)).astype(np.float64)
        total = summed(of_rows, self._parts, self._runs)
        total += of_signals.astype(np.float32) @ self._signals
        loss, errors = self._among_rivals(total) if len(self._sizes) else self._alone(total)
        # Nearly all spans are soon out of the question, and their slopes are as good as nothing.
        live = np.flatnonzero(np.abs(errors) > 1e-7)
        errors = errors[live]
        count = len(of_rows)
        edges = np.bincount(self._runs[0, live], errors, count + 1)
        edges -= np.bincount(self._runs[1, live], errors, count + 1)
        by_row = np.cumsum(edges)[:count]
        for part in self._parts:
            by_row += np.bincount(part[live], errors, count)
        by_feature = self._matrix.T @ by_row.astype(np.float32)
        return loss, np.concatenate([by_feature, self._signals[:, live] @ errors])

    def _among_rivals(self, total: Floats) -> tuple[float, Floats]:
        """A value that is printed twice is right in either place, so their chances add up."""
        all_sum, errors = _normalised(total, self._starts)
        right_sum, shares = _normalised(total[self._right], self._right_starts)
        errors[self._right] -= shares
        return all_sum - right_sum, errors

    def _alone(self, total: Floats) -> tuple[float, Floats]:
        errors = expit(total)
        errors[self._right] -= 1
        return float(np.logaddexp(0, total).sum() - total[self._right].sum()), errors


def _normalised(total: Floats, starts: NDArray[np.intp]) -> tuple[float, Floats]:
    """The sum of the groups' log-sum-exps, and each candidate's chance within its group."""
    sizes = np.diff(starts, append=len(total))
    highest = np.maximum.reduceat(total, starts)
    odds = np.exp(total - np.repeat(highest, sizes))
    sums = np.add.reduceat(odds, starts)
    return float((highest + np.log(sums)).sum()), odds / np.repeat(sums, sizes)
