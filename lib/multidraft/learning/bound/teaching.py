"""Choosing the rows that teach most: those that are unsure, and unlike each other."""

import re
from collections.abc import Sequence

SHORTLIST = 4  # times the number wanted
LIKENESS_PENALTY = 1.0
WORDS_COMPARED = 2000  # characters, from a text's start
RANDOM_EVERY = 25  # such a row shows errors that the scores do not see

_WORD = re.compile(r"\w+")


def varied(texts: Sequence[str], count: int) -> list[int]:
    """The indexes of `count` texts. The earlier is better, unless it is like one that is taken."""
    words = [set(_WORD.findall(text[:WORDS_COMPARED].casefold())) for text in texts]
    likeness = dict.fromkeys(range(len(texts)), 0.0)  # to the nearest of those that are taken
    taken: list[int] = []
    while likeness and len(taken) < count:
        best = min(likeness, key=lambda i: i / len(texts) + LIKENESS_PENALTY * likeness[i])
        taken.append(best)
        del likeness[best]
        for index, nearest in likeness.items():
            likeness[index] = max(nearest, _overlap(words[best], words[index]))
    return taken


def _overlap(some: set[str], others: set[str]) -> float:
    shared = len(some & others)
    return shared / max(1, len(some) + len(others) - shared)
