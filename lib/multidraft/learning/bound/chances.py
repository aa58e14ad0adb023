"""Each waiting row's chance of being wrong: its score, corrected by how scores have turned out.

A score may be too sure, too shy or useless. So the log odds of an error are fitted as a line over
the score's own, on rows that were scored before their labels were known.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from multidraft.learning.bound.audit import Floats

HALF_LIFE = 100  # in labels. Older ones were scored by versions that knew less
MOST_RECALLED = 8 * HALF_LIFE
SUREST = 1e-4
# A score is fitted to the rows that were reviewed, which are the hard ones. So it tends to be shy.
USUAL_SLOPE = 1.5

# The lines that are tried, and how likely each is beforehand.
_SHIFTS, _SLOPES = (
    grid.ravel() for grid in np.meshgrid(np.linspace(-6, 4, 34), np.geomspace(0.1, 4, 14))
)
_LOG_PRIOR = -0.5 * (_SHIFTS / 1.5) ** 2 - 0.5 * (np.log(_SLOPES / USUAL_SLOPE) / 0.45) ** 2
_KNOTS = np.linspace(-10, 10, 41)
# For each line and each knot, the logarithm of the chance of an error, and of none.
_LOG_WRONG = -np.logaddexp(0, -(_SHIFTS[:, None] + _SLOPES[:, None] * _KNOTS))
_LOG_RIGHT = -np.logaddexp(0, _SHIFTS[:, None] + _SLOPES[:, None] * _KNOTS)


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
    log_posterior = (
        _LOG_PRIOR
        + _LOG_WRONG @ _at_knots(seen[wrong], weights[wrong])
        + _LOG_RIGHT @ _at_knots(seen[~wrong], weights[~wrong])
    )
    posterior = np.exp(log_posterior - log_posterior.max())
    at_knots = posterior @ _LOG_WRONG / posterior.sum()
    return np.asarray(np.exp(np.interp(_log_odds_of_error(scores), _KNOTS, at_knots)))


def _log_odds_of_error(scores: Sequence[float]) -> Floats:
    right = np.clip(np.asarray(scores, dtype=float), SUREST, 1 - SUREST)
    return np.asarray(np.log((1 - right) / right))


def _at_knots(log_odds: Floats, weights: Floats) -> Floats:
    """The weight that falls nearest to each knot."""
    nearest = np.rint(np.interp(log_odds, _KNOTS, np.arange(len(_KNOTS)))).astype(int)
    return np.bincount(nearest, weights, len(_KNOTS)).astype(float)
