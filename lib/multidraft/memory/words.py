"""A text's words, and how alike two texts are by them."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

from multidraft.base.values import folded

MOST_CHARACTERS = 20_000
MOST_WORDS = 400

_UNSPACED = r"\u3040-\u9fff"  # Chinese and Japanese
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{1,40}}")


def words_of(text: str) -> list[str]:
    """Each word once, in order, without case or accents. Unspaced scripts go by the character.

    For example, "Café, café au lait" gives ["cafe", "au", "lait"].
    """
    distinct = dict.fromkeys(_WORD.findall(folded(text[:MOST_CHARACTERS])))
    return list(distinct)[:MOST_WORDS]


def rarity(texts_with_word: int, all_texts: int) -> float:
    """A word's weight: its inverse document frequency, smoothed so that it stays above 0."""
    return math.log(1 + (all_texts + 1) / (texts_with_word + 1))


def overlap(asked: Sequence[str], other: Collection[str], weights: Mapping[str, float]) -> float:
    """The weighted share of words that two texts have in common, from 0 to 1."""
    shared = sum(weights[word] for word in asked if word in other)
    if not shared:
        return 0.0
    asked_weight = sum(weights[word] for word in asked)
    other_weight = math.fsum(weights[word] for word in other)  # the same in any order of a set
    return shared / math.sqrt(asked_weight * other_weight)
