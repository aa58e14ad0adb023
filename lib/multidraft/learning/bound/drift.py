"""Watching the spot checks of rows that carry an audit's threshold over.

This is Page's cumulative sum, between an error of half the bound and of one and a half times it.
"""

import math
from collections.abc import Iterable

SPOT_CHECK_CHANCE = 0.1
MOST_UNCHECKED = 200  # rows that are carried over while one spot check waits for a person
ALARM = 2.75  # three wrong answers close together reach it, and two never do
USUAL_AUDIT = 7  # checks, times the bound


def drift_began(wrong: Iterable[bool], max_error: float) -> int | None:
    """If these spot checks, oldest first, show drift: the index of the first that points to it."""
    usual = max_error / 2
    drifted = min(3 * usual, (1 + usual) / 2)
    if_wrong = math.log(drifted / usual)
    if_right = math.log((1 - drifted) / (1 - usual))
    evidence = 0.0
    began = 0
    for index, is_wrong in enumerate(wrong):
        if evidence == 0:
            began = index
        evidence = max(0.0, evidence + (if_wrong if is_wrong else if_right))
        if evidence >= ALARM:
            return began
    return None


def is_worth_an_audit(rows: int, max_error: float) -> bool:
    """Whether so many rows would need more spot checks than an audit of their own usually takes."""
    return rows * SPOT_CHECK_CHANCE > USUAL_AUDIT / max_error
