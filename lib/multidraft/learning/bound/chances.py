"""Each waiting row's chance of being wrong: its score, corrected by how scores have turned out.

A score may be too sure, too shy or useless. So the log odds of an error are fitted as a line over
the score's own, on rows that were scored before their labels were known.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from multidraft.learning.bound.audit import Floats

HALF_LIFE = 150  # in labels. Older ones were scored by versions that knew less
MOST_RECALLED = 6 * HALF_LIFE
SUREST = 1e-4
PIVOT = -2.0  # log odds. The line turns about this point, which is an error of 12%

# The lines that are tried, and how likely each is beforehand. Taking scores as they are is most so.
_SHIFTS, _SLOPES = (
    grid.ravel() for grid in np.meshgrid(np.linspace(-5, 4, 46), np.linspace(0.05, 2.05, 11))
)
_LOG_PRIOR = -0.5 * (_SHIFTS / 1.5) ** 2 - 0.5 * ((_SLOPES - 1) / 0.4) ** 2
_KNOTS = np.linspace(-10, 10, 41)


class Trial(NamedTuple):
    """A score, and what a person then said of its answer."""

    score: float
    wrong: bool


def chances_of_error(scores: Sequence[float], trials: Sequence[Trial]) -> Floats:
    """A higher score never gets a higher chance. `trials` come oldest first."""
    recent = trials[-MOST_RECALLED:]
    weights = 0.5 ** (np.arange(len(recent))[::-1] / HALF_LIFE)
    wrong = np.array([trial.wrong for trial in recent], dtype=bool)
    seen = _log_odds_of_error([trial.score for trial in recent])
    log_odds = _SHIFTS[:, None] + PIVOT + _SLOPES[:, None] * (_KNOTS - PIVOT)
    log_posterior = (
        _LOG_PRIOR
        - np.logaddexp(0, -log_odds) @ _at_knots(seen[wrong], weights[wrong])
        - np.logaddexp(0, log_odds) @ _at_knots(seen[~wrong], weights[~wrong])
    )
    posterior = np.exp(log_posterior - log_posterior.max())
    at_knots = posterior @ (1 / (1 + np.exp(-log_odds))) / posterior.sum()
    return np.asarray(np.exp(np.interp(_log_odds_of_error(scores), _KNOTS, np.log(at_knots))))


def _log_odds_of_error(scores: Sequence[float]) -> Floats:
    right = np.clip(np.asarray(scores, dtype=float), SUREST, 1 - SUREST)
    return np.asarray(np.log((1 - right) / right))


def _at_knots(log_odds: Floats, weights: Floats) -> Floats:
    """The weight that falls nearest to each knot."""
    nearest = np.rint(np.interp(log_odds, _KNOTS, np.arange(len(_KNOTS)))).astype(int)
    return np.bincount(nearest, weights, len(_KNOTS)).astype(float)
