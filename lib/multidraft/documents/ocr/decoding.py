"""From the chances that a network gives along a line, to words with places and scores."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

LIKELY_SPACE = 0.15  # the network leaves out many spaces that it half sees


class Spelled(NamedTuple):
    """`start` and `end` are shares of the line's length."""

    text: str
    start: float
    end: float
    score: float


class _Letter(NamedTuple):
    text: str
    first: int  # step
    last: int


def words_in(chances: NDArray[Any], alphabet: Sequence[str]) -> list[Spelled]:
    """A word scores as its least sure step, so one doubtful digit is not averaged out."""
    words = []
    for letters in _split(_letters(chances, alphabet), chances[:, -1]):
        first, last = letters[0].first, letters[-1].last
        reach = (last - first) / (len(letters) - 1) / 2 if len(letters) > 1 else 1.0
        start = max(0.0, (first + 0.5 - reach) / len(chances))
        end = min(1.0, (last + 0.5 + reach) / len(chances))
        text = "".join(letter.text for letter in letters)
        words.append(Spelled(text, start, end, min(_scores(letters, chances, alphabet))))
    return words


def _letters(chances: NDArray[Any], alphabet: Sequence[str]) -> Iterator[_Letter]:
    step = 0
    for index, repeats in groupby(chances.argmax(axis=1).tolist()):
        length = len(list(repeats))
        if alphabet[index].strip():
            yield _Letter(alphabet[index], step, step + length - 1)
        step += length


def _split(letters: Iterator[_Letter], space: NDArray[Any]) -> list[list[_Letter]]:
    words: list[list[_Letter]] = []
    for letter in letters:
        if not words or space[words[-1][-1].last + 1 : letter.first].sum() >= LIKELY_SPACE:
            words.append([])
        words[-1].append(letter)
    return words


def _scores(
    letters: list[_Letter], chances: NDArray[Any], alphabet: Sequence[str]
) -> Iterator[float]:
    """For each letter, and for each gap between two, where a faint point may have been missed."""
    for letter in letters:
        steps = chances[letter.first : letter.last + 1]
        yield max(_chance_of({letter.text}, step, alphabet) for step in steps)
    for before, after in pairwise(letters):
        for step in chances[before.last + 1 : after.first]:
            yield _chance_of({"", " ", before.text, after.text}, step, alphabet)


def _chance_of(texts: set[str], step: NDArray[Any], alphabet: Sequence[str]) -> float:
    """Doubt between "s" and "S", or between two widths of a comma, changes no value."""
    wanted = {_folded(text) for text in texts}
    likely = np.flatnonzero(step > 0.005).tolist()
    return min(1.0, sum(float(step[i]) for i in likely if _folded(alphabet[i]) in wanted))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
