"""A bound on the wrong answers that are left in a pile, however often it is asked for.

A pile's answers are frozen, so some fixed number of them is wrong. Rows then leave the pile one at
a time: drawn at random from those that are left, or chosen by anyone for any reason. Any claim
about that number gives the chance that each draw is wrong. The audit bets against the claim at
those odds, with a stake of 1. If the claim is true the bets are fair, and by Ville's inequality
the stake ever grows to 1 / risk with a chance of at most `risk`. A claim whose stake did so is
ruled out.

Only one claim is true, so the risk is taken once. It covers every look, every error rate and every
threshold that is reached by taking more rows out. Nothing is assumed of the rows or their scores.

This is a confidence sequence for sampling without replacement, by betting.
"""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The stake is split between bets that the true rate is this fraction of the claimed one. They are
# part of what a verdict on record means, so they must not depend on anything that was seen.
FRACTIONS = np.array([0.01, 0.15, 0.35, 0.6, 0.85])
STAKES = np.array([0.22, 0.28, 0.3, 0.15, 0.05])

FIRST_SHARE = 0.8  # of a pile's risk, for its first audit
LATER_SHARE = 2 / 3  # of what is left of it, for each further one


@dataclass(frozen=True)
class Removal:
    """A row that has left the pile. `wrong` is None while nobody has said."""

    drawn: bool
    wrong: bool | None


def risk_of_attempt(assurance: float, earlier_attempts: int) -> float:
    """What one audit of a pile may risk. The sum over all attempts is under 1 - `assurance`."""
    whole = 1 - assurance
    if not earlier_attempts:
        return whole * FIRST_SHARE
    left = whole * (1 - FIRST_SHARE) * (1 - LATER_SHARE) ** (earlier_attempts - 1)
    return left * LATER_SHARE


def allowed_wrong(rows: int, max_error: float) -> int:
    """The most wrong answers that so many rows may have."""
    return math.floor(round(rows * max_error, 9))  # 0.29 * 100 is under 29


class Audit:
    """The evidence on a pile of `size` rows, from which these were removed, in this order.

    A row that nobody has judged counts against the pile both ways: as a lost bet if it was drawn,
    and not as a wrong answer that is gone. So skipping a hard row cannot help.

    >>> Audit(1000, 0.1, [Removal(drawn=True, wrong=False)] * 100).most_wrong()
    27
    """

    def __init__(self, size: int, risk: float, removals: Sequence[Removal] = ()) -> None:
        self.size = size
        self.risk = risk
        self.removals = removals
        self.left = size - len(removals)
        drawn = np.array([removal.drawn for removal in removals], dtype=bool)
        wrong = np.array([removal.wrong is True for removal in removals], dtype=bool)
        right = np.array([removal.wrong is False for removal in removals], dtype=bool)
        # For each draw: what it was drawn from, and how many of those are known to be wrong.
        self._rows_then = (size - np.arange(len(removals)))[drawn]
        self._found_since = np.cumsum(wrong[::-1])[::-1][drawn]
        self._won = right[drawn]
        self.draws = len(self._won)

    def most_wrong(self) -> int:
        """With a chance of 1 - `risk`, the rows that are left never have more wrong than this."""
        return bisect.bisect_left(range(1, self.left + 1), True, key=self._rules_out)

    def shows(self, max_error: float) -> bool:
        """Whether rows are left, and at most this share of them is wrong."""
        return self.left > 0 and self._rules_out(allowed_wrong(self.left, max_error) + 1)

    def fewest_checks(self, max_error: float, most: int) -> int:
        """How many more draws show the bound if all are right; or `most`, if no fewer do."""
        right = Removal(drawn=True, wrong=False)
        most = min(most, self.left)
        # Each draw also shrinks what may be wrong, so more draws do not always show more.
        for checks in self._last_of_each_allowance(max_error, most):
            if self._after([right] * checks).shows(max_error):
                return bisect.bisect_left(
                    range(checks), True, key=lambda n: self._after([right] * n).shows(max_error)
                )
        return most

    def log_stakes(self, wrong_left: float) -> Floats:
        """What each bet against the claim that so many wrong answers are left stands at now."""
        return np.asarray(np.log(STAKES) + self._log_payoffs(wrong_left).sum(axis=0))

    def _rules_out(self, wrong_left: int) -> bool:
        """Payoffs grow with the claim, so all higher claims are ruled out with it."""
        if wrong_left > self.left:
            return True
        if not self.draws:
            return False
        history = np.log(STAKES) + np.cumsum(self._log_payoffs(wrong_left), axis=0)
        return bool(np.logaddexp.reduce(history, axis=1).max() >= -math.log(self.risk))

    def _log_payoffs(self, wrong_left: float) -> Floats:
        """A line for each draw, and a column for each bet."""
        chances = (wrong_left + self._found_since[self._won]) / self._rows_then[self._won]
        payoffs = np.tile(np.log(FRACTIONS), (self.draws, 1))
        payoffs[self._won] = log_payoff_if_right(chances)
        return payoffs

    def _after(self, removals: Sequence[Removal]) -> "Audit":
        return Audit(self.size, self.risk, [*self.removals, *removals])

    def _last_of_each_allowance(self, max_error: float, most: int) -> list[int]:
        """The numbers of draws, up to `most`, after which one more lowers what may be wrong."""
        allowances = [allowed_wrong(self.left - checks, max_error) for checks in range(most + 1)]
        lasts = [checks for checks in range(most) if allowances[checks + 1] < allowances[checks]]
        return [*lasts, min(most, self.left - 1)]


def log_payoff_if_right(chances: Floats) -> Floats:
    """Adds an axis for the bets. A wrong draw pays the bet's fraction, which makes each fair."""
    chances = chances[..., None]
    return np.asarray(np.log1p(-FRACTIONS * chances) - np.log1p(-chances))
