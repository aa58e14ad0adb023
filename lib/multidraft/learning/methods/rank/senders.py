"""Which earlier documents are like a new one, as those of one sender are."""

from typing import TypedDict
from weakref import WeakKeyDictionary

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.sparse import csr_array

from multidraft.learning.methods.protocol import Case
from multidraft.learning.methods.rank.features import Floats, Integers

GRAM = 5  # characters. Words would not do: OCR runs them together, and some scripts have no spaces
HEAD = 1200  # characters from the start, and
TAIL = 400  # from the end, where a sender's own words are
UNLIKE = 0.15  # a cosine below this says nothing, and
ALIKE = 0.5  # one above this says that the sender is the same
NEAREST = 5

_BITS = 18
_MIX = np.uint32(2654435761)
_NOISE = regex.compile(r"\d+[.,]\d\d\b|[^\p{L}\p{M}\p{N}]+")
_PRINTS: WeakKeyDictionary[Case, Integers] = WeakKeyDictionary()


class Prints(TypedDict):
    """The fingerprints of the examples, one after another."""

    grams: Integers
    sizes: Integers


def fingerprint(case: Case) -> Integers:
    """A fixed half of the runs of characters that it has, hashed and sorted."""
    if case not in _PRINTS:
        text = case.source.text
        if len(text) > HEAD + TAIL:
            text = text[:HEAD] + text[-TAIL:]
        letters = _NOISE.sub("", text.casefold()).ljust(GRAM)
        codes = np.frombuffer(letters.encode("utf-32-le"), np.uint32)
        grams = np.zeros(len(codes) - GRAM + 1, np.uint32)
        for offset in range(GRAM):
            grams = (grams + codes[offset : offset + len(grams)]) * _MIX
        grams >>= np.uint32(31 - _BITS)
        _PRINTS[case] = np.unique(grams[grams < 1 << _BITS]).astype(np.int32)
    return _PRINTS[case]


def prints_of(cases: list[Case]) -> Prints:
    prints = [fingerprint(case) for case in cases]
    return Prints(grams=np.concatenate(prints), sizes=np.fromiter(map(len, prints), np.int32))


class Senders:
    def __init__(self, prints: Prints) -> None:
        grams = prints["grams"]
        count = len(prints["sizes"])
        seen = np.bincount(grams, minlength=1 << _BITS).astype(np.int32)
        self._rarity = (0.5 + np.log((count + 1) / (seen + 1))).astype(np.float32)
        owners = np.repeat(np.arange(count, dtype=np.int32), prints["sizes"])
        weights = self._rarity[grams]
        lengths = np.sqrt(np.bincount(owners, np.square(weights), count)).astype(np.float32)
        self._by_gram = csr_array(
            (weights / lengths[owners], (grams, owners)), shape=(1 << _BITS, count)
        )

    def likeness(self, case: Case) -> NDArray[np.float32]:
        """The cosine between this document and each example."""
        grams = fingerprint(case)
        weights = self._rarity[grams]
        length = np.sqrt(np.square(weights).sum()) or 1
        cosines: NDArray[np.float32] = self._by_gram[grams].T @ (weights / length)
        return cosines


def nearest(likeness: NDArray[np.float32]) -> list[tuple[int, float]]:
    """The likest examples, each with its kinship from 0 to 1. Of equals, the newest is first."""
    kinship: Floats = np.clip((likeness.astype(np.float64) - UNLIKE) / (ALIKE - UNLIKE), 0, 1)
    related = np.flatnonzero(kinship)[::-1]
    order = related[np.argsort(-likeness[related].round(2), kind="stable")[:NEAREST]]
    return [(int(index), float(kinship[index])) for index in order]
