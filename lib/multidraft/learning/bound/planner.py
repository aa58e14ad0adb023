"""The way to the bound that is likely to need the fewest rows seen by a person.

A person can take the least sure rows out, which lowers the error of the rest, or check random
rows, which shows that error. The nearer it is to the bound, the more checks it takes to show.
"""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np

from multidraft.learning.bound.audit import FRACTIONS, Audit, Floats, log_payoff_if_right

# Until answers are frozen, a label also mends rows like its own. So the share of the errors that
# is left is raised to this power.
LEARNING_GAIN = 1.5
LEAST_CHOSEN = 8  # fewer are not worth a turn
TURNS = 5  # no more than this part of a pile is chosen before it is looked at again
FEW_BESIDE_THE_CHECKS = 0.3
HOPE = 0.4  # times the chances of error
LEAST_DRAWS_BEFORE_RESTART = 20
RESTART_SAVING = 0.7  # a new audit must be likely to cost no more than this share of going on


@dataclass(frozen=True)
class Forecast:
    """An estimate: a person sees the `chosen` least sure rows and `checks` random ones."""

    chosen: int
    checks: int
    unseen: int  # 0 if the bound is out of reach, and then all rows are `chosen`

    @property
    def seen(self) -> int:
        return self.chosen + self.checks

    @property
    def checks_come_first(self) -> bool:
        """They count as much before the choosing as after it, and may show that it is needless."""
        return self.chosen <= FEW_BESIDE_THE_CHECKS * self.checks


class Move(Enum):
    ACCEPT = "accept"
    CHOOSE = "choose"
    DRAW = "draw"
    RESTART = "restart"


def forecast_before_audit(chances: Floats, max_error: float, risk: float, learns: bool) -> Forecast:
    """For rows that are not frozen."""
    gain = LEARNING_GAIN if learns else 1.0
    return forecast(Audit(len(chances), risk), chances, max_error, gain)


def rows_before_audit(chances: Floats, max_error: float, risk: float, learns: bool) -> int:
    """How many of the least sure rows a person should see first. With 0, it is time to freeze."""
    count = len(chances)
    if count < 2 or Audit(count, risk).fewest_checks(max_error, count) == count:
        return count
    if not learns:  # an audit can take rows out too, and knows more when it does
        return 0
    plan = _hopeful_forecast(Audit(count, risk), chances, max_error, LEARNING_GAIN)
    if plan.checks_come_first:
        return 0
    return min(plan.chosen, max(LEAST_CHOSEN, count // TURNS))


def next_in_audit(
    audit: Audit, chances: Floats, max_error: float, next_risk: float, learns: bool, most: int
) -> tuple[Move, int]:
    """What to do about an open audit, and with how many rows: up to `most`.

    `chances` are those of the rows that are left, and `next_risk` what another audit would have.
    """
    if audit.shows(max_error):
        return Move.ACCEPT, audit.left
    going_on = _hopeful_forecast(audit, chances, max_error)
    if audit.draws >= LEAST_DRAWS_BEFORE_RESTART:
        anew = forecast_before_audit(chances, max_error, next_risk, learns)
        if anew.seen < RESTART_SAVING * going_on.seen:
            return Move.RESTART, 0
    if going_on.unseen and not going_on.checks_come_first:
        return Move.CHOOSE, min(going_on.chosen, most)
    # Where every row has to be seen, random ones at least show what a looser bound would let by.
    return Move.DRAW, audit.fewest_checks(max_error, most)


def _hopeful_forecast(
    audit: Audit, chances: Floats, max_error: float, gain: float = 1.0
) -> Forecast:
    """Where the bound seems out of reach, every row is to be seen anyway. Trying then costs
    nothing, so it is planned for the case that the chances are too high."""
    plan = forecast(audit, chances, max_error, gain)
    return plan if plan.unseen else forecast(audit, HOPE * chances, max_error, gain)


def forecast(audit: Audit, chances: Floats, max_error: float, gain: float = 1.0) -> Forecast:
    """The cheapest end of an audit, if the rows that are left have these chances of error."""
    left = len(chances)
    if left < 2:
        return Forecast(left, 0, 0)
    chosen = _steps(LEAST_CHOSEN, left - 1, 32)
    taken_out = np.concatenate([[0.0], np.cumsum(np.sort(chances)[::-1])])
    total = taken_out[-1]
    wrong_left = total * np.maximum(0, 1 - taken_out[chosen] / total) ** gain
    # From here on there is a line for each number of chosen rows, and a column for each of checks.
    rows = (left - chosen)[:, None]
    rate = wrong_left[:, None] / rows
    checks = np.minimum(_steps(1, left - 1, 96)[None, :], rows - 1)
    claim = np.floor(max_error * (rows - checks)) + 1
    found = rate * checks
    midway_chance = np.minimum((claim + found / 2) / (rows - checks / 2), 1 - 1e-9)
    log_stakes = (
        _log_stakes_so_far(audit, claim + found + taken_out[chosen, None])
        + found[..., None] * np.log(FRACTIONS)
        + (checks - found)[..., None] * log_payoff_if_right(midway_chance)
    )
    is_shown = np.exp(np.minimum(log_stakes, 50)).sum(axis=-1) >= 1 / audit.risk
    seen = np.where(is_shown, chosen[:, None] + checks, math.inf)
    line, column = np.unravel_index(seen.argmin(), seen.shape)
    if not is_shown[line, column]:
        return Forecast(left, 0, 0)
    best_chosen, best_checks = int(chosen[line]), int(checks[line, column])
    return Forecast(best_chosen, best_checks, left - best_chosen - best_checks)


def _steps(least: int, most: int, count: int) -> np.ndarray:
    """0, and whole numbers from `least` to `most` that lie closer where they are small."""
    if most < least:
        return np.array([0])
    return np.unique([0, *np.rint(np.geomspace(least, most, count)).astype(int)])


def _log_stakes_so_far(audit: Audit, claims: Floats) -> Floats:
    """Adds an axis for the bets."""
    knots = np.unique(np.minimum(np.geomspace(claims.min(), claims.max(), 16), audit.left))
    at_knots = np.array([audit.log_stakes(claim) for claim in knots])
    return np.stack([np.interp(claims, knots, bet) for bet in at_knots.T], axis=-1)
