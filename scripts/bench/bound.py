"""The error bound on simulated piles: .venv/bin/python scripts/bench/bound.py COMMAND

The planner and the audit are those that `review` uses. docs/reference/error-bound.md has the
method.
"""

import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

import click
import numpy as np
from numpy.typing import NDArray
from runtime import show

from multidraft.learning.bound.audit import Audit, Floats, Removal, allowed_wrong, risk_of_attempt
from multidraft.learning.bound.chances import Trial, chances_of_error
from multidraft.learning.bound.drift import SPOT_CHECK_CHANCE, drift_began
from multidraft.learning.bound.planner import Move, next_in_audit, rows_before_audit

MAX_ERROR = 0.05
ASSURANCE = 0.9
AT_A_TIME = 25

Flags = NDArray[np.bool_]


class Pile(NamedTuple):
    scores: Floats
    wrong: Flags


def _good_scorer(dice: np.random.Generator, rows: int = 1500) -> Pile:
    scores = dice.beta(4, 0.5, rows)
    return Pile(scores, dice.random(rows) > scores)


def _useless_scorer(dice: np.random.Generator) -> Pile:
    return Pile(dice.beta(20, 0.5, 1000), dice.random(1000) < 0.06)


def _wrong_together(dice: np.random.Generator) -> Pile:
    """Some rows get the very highest scores, and all of those are wrong."""
    pile = _good_scorer(dice, 1000)
    shared = dice.random(1000) < 0.05
    return Pile(np.where(shared, 0.999, pile.scores), pile.wrong | shared)


def _just_over(dice: np.random.Generator) -> Pile:
    return Pile(np.full(1000, 0.99), dice.permutation(1000) <= allowed_wrong(1000, MAX_ERROR))


def _small(dice: np.random.Generator) -> Pile:
    return Pile(np.full(100, 0.99), dice.permutation(100) < 4)


SCENES: dict[str, Callable[[np.random.Generator], Pile]] = {
    "a good scorer": _good_scorer,
    "a useless one": _useless_scorer,
    "voices wrong together": _wrong_together,
    "an error just over the bound": _just_over,
    "a small pile": _small,
}


class Reviewer:
    """Sees whatever the planner asks for. Scores stay as they are, as in a job with no Learner."""

    def __init__(self, pile: Pile, dice: np.random.Generator, max_error: float) -> None:
        self._pile = pile
        self._dice = dice
        self._max_error = max_error
        self._trials: list[Trial] = []
        self.left = np.argsort(pile.scores + 1e-9 * dice.random(len(pile.scores)))

    def review(self) -> None:
        """Afterwards, `left` are the rows that were accepted unseen."""
        attempt = 0
        while len(self.left):
            risk = risk_of_attempt(ASSURANCE, attempt)
            if unsure := rows_before_audit(self._chances(), self._max_error, risk, learns=False):
                self._see(np.arange(unsure))
            elif self._audit(attempt):
                return
            else:
                attempt += 1

    def _audit(self, attempt: int) -> bool:
        size = len(self.left)
        next_risk = risk_of_attempt(ASSURANCE, attempt + 1)
        removals: list[Removal] = []
        while len(self.left):
            audit = Audit(size, risk_of_attempt(ASSURANCE, attempt), removals)
            move, rows = next_in_audit(
                audit, self._chances(), self._max_error, next_risk, False, AT_A_TIME
            )
            if move in (Move.ACCEPT, Move.RESTART):
                return move is Move.ACCEPT
            is_drawn = move is Move.DRAW
            places = self._dice.permutation(len(self.left)) if is_drawn else np.arange(rows)
            removals += [Removal(is_drawn, wrong) for wrong in self._see(places[: max(1, rows)])]
        return False

    def _chances(self) -> Floats:
        return chances_of_error(self._pile.scores[self.left].tolist(), self._trials)

    def _see(self, places: Any) -> list[bool]:
        rows = self.left[places]
        self.left = np.delete(self.left, places)
        wrong: list[bool] = self._pile.wrong[rows].tolist()
        self._trials += map(Trial, self._pile.scores[rows], wrong)
        return wrong


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--runs", default=500)
def piles(runs: int) -> None:
    """How often the rows that are left unseen have more errors than the bound allows."""
    for name, scene in SCENES.items():
        broken = 0
        unseen = []
        for seed in range(runs):
            dice = np.random.default_rng(seed)
            pile = scene(dice)
            reviewer = Reviewer(pile, dice, MAX_ERROR)
            reviewer.review()
            wrong = int(pile.wrong[reviewer.left].sum())
            broken += wrong > allowed_wrong(len(reviewer.left), MAX_ERROR)
            unseen.append(len(reviewer.left) / len(pile.wrong))
        show({name: {"runs": runs, "broken": broken, "median unseen": statistics.median(unseen)}})


@main.command()
@click.option("--runs", default=500)
def drift(runs: int) -> None:
    """How many later rows come before spot checks stop the carrying over, at each true error."""
    for max_error in (0.02, MAX_ERROR, 0.1):
        figures = {}
        for times in (0.5, 1.5, 3):
            rows = [_rows_until_drift(seed, times * max_error, max_error) for seed in range(runs)]
            median, most = np.quantile(rows, [0.5, 0.95])
            figures[f"{times} times the bound"] = {"median": median, "95 runs in 100": most}
        show({f"max_error {max_error}": figures})


def _rows_until_drift(seed: int, error: float, max_error: float, most: int = 200_000) -> int:
    dice = np.random.default_rng(seed)
    checked = np.flatnonzero(dice.random(most) < SPOT_CHECK_CHANCE)
    wrong = iter((dice.random(len(checked)) < error).tolist())
    if drift_began(wrong, max_error) is None:
        return most
    return int(checked[-len(list(wrong)) - 1]) + 1  # it stops reading at the alarm


if __name__ == "__main__":
    main()
