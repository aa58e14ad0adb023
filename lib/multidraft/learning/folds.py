"""Splitting examples so that each guess which the score is fitted to is made without its label."""

from collections.abc import Iterator
from typing import NamedTuple

FEW = 400
MANY = 1500
# With many examples, one split shows enough, and a cap keeps its cost from growing.
MOST_TRIED = 600
MOST_TRAINED_ON = 1800


class Fold(NamedTuple):
    """Places in the list of examples, in order."""

    train_on: list[int]
    try_on: list[int]


def folds(count: int) -> Iterator[Fold]:
    """Examples are dealt out in turn, so each part has old ones and new ones."""
    everything = range(count)
    if count > MANY:
        tried = _spread(list(everything), min(MOST_TRIED, count // 3))
        rest = sorted(set(everything) - set(tried))
        yield Fold(_spread(rest, MOST_TRAINED_ON), tried)
        return
    parts = min(count, 5 if count <= FEW else 3)
    for part in range(parts if count > 1 else 0):
        rest = [place for place in everything if place % parts != part]
        yield Fold(rest, list(everything[part::parts]))


def _spread(places: list[int], most: int) -> list[int]:
    if len(places) <= most:
        return places
    return [places[step * len(places) // most] for step in range(most)]
