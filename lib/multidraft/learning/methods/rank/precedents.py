"""What the examples gave for one field and where they printed it, for documents that are alike."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from multidraft.learning.methods.rank.candidates import Candidates
from multidraft.learning.methods.rank.features import Floats, Integers, Rows, look_up
from multidraft.learning.methods.rank.softmax import summed

Kin = list[tuple[int, float]]  # examples that are like a document, as `senders.nearest` gives them
_FADING = 0.6  # the weight of each precedent, against that of the next nearer one
_PLACES = 3  # of one value in one example


class Places(TypedDict):
    """For each example, the features of the places where it prints the value."""

    hashes: Integers
    sizes: Integers
    counts: Integers  # how many places those features are of


class Values(TypedDict):
    """One for each example. A key is empty where it has no value, or does not print it."""

    given: list[Any]
    keys: list[str]
    printed_keys: list[str | None]  # None for an example that was not studied


@dataclass(frozen=True)
class Recalled:
    """A value that documents like this one had."""

    value: Any
    key: str
    vote: float  # from 0 to 1
    is_unanimous: bool  # among two or more
    printed_keys: set[str | None]


def place_features(candidates: Candidates, places: Sequence[int]) -> tuple[Integers, int]:
    chosen = list(places[:_PLACES])
    return candidates.rows.taken(candidates.parts[:, chosen].ravel()).hashes, len(chosen)


def places_of(features: Sequence[tuple[Integers, int] | None]) -> Places:
    filled = [found or (np.zeros(0, np.int32), 0) for found in features]
    return Places(
        hashes=np.concatenate([hashes for hashes, _ in filled]),
        sizes=np.array([len(hashes) for hashes, _ in filled], np.int32),
        counts=np.array([count for _, count in filled], np.int32),
    )


def closeness(kin: Kin) -> float:
    return kin[0][1] if kin else 0.0


def _weights(kin: Kin) -> Kin:
    return [(index, kinship**2 * _FADING**rank) for rank, (index, kinship) in enumerate(kin)]


def match(candidates: Candidates, places: Places, kin: Kin) -> tuple[NDArray[np.float32], float]:
    """How like the precedents' places each candidate is, from 0 to 1, and how near those are."""
    kin = [(index, kinship) for index, kinship in kin if places["counts"][index]]
    if not kin or not len(candidates):
        return np.zeros(len(candidates), np.float32), 0.0
    indexes, weights = map(np.array, zip(*_weights(kin), strict=True))
    theirs = Rows(places["hashes"], places["sizes"]).taken(indexes)
    known, positions = np.unique(theirs.hashes, return_inverse=True)
    totals = np.bincount(positions, np.repeat(weights / places["counts"][indexes], theirs.sizes))
    # A feature that much of this document has says little about a place in it.
    numbers = np.arange(1, len(known) + 1, dtype=np.float32)
    met = look_up(candidates.rows.hashes, known, numbers).astype(np.intp)
    shares = totals / np.sqrt(np.maximum(1, np.bincount(met, minlength=len(known) + 1)[1:]))
    of_rows = candidates.rows.sums(np.concatenate([[0], shares / shares.sum()])[met])
    matches: Floats = summed(of_rows, candidates.parts, candidates.runs * 0)
    return matches.astype(np.float32), closeness(kin)


class Precedents:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._counts = Counter(filter(None, values["keys"]))
        self._newest = dict(zip(values["keys"], values["given"], strict=True))

    def recalled(self, kin: Kin) -> list[Recalled]:
        holders: dict[str, Kin] = defaultdict(list)
        for index, weight in _weights(kin):
            holders[self._values["keys"][index]].append((index, weight))
        total = sum(weight for _, weight in _weights(kin))
        close = [index for index, kinship in kin if kinship > 0.5]
        close_keys = {self._values["keys"][index] for index in close}
        return [
            Recalled(
                self._values["given"][held[0][0]],
                key,
                closeness(kin) * sum(weight for _, weight in held) / total,
                len(close) > 1 and close_keys == {key},
                {self._values["printed_keys"][index] for index, _ in held},
            )
            for key, held in holders.items()
        ]

    def known_in(self, letters: str, own: int | None) -> list[str]:
        """The keys of other examples than `own` that occur in a document's letters."""
        own_key = None if own is None else self._values["keys"][own]
        return [
            key
            for key, count in self._counts.items()
            if key in letters and count > (key == own_key)
        ]

    def given_for(self, key: str) -> Any | None:
        return self._newest.get(key)


def constancy(keys: Sequence[str], all_kin: dict[int, Kin], assumed: float) -> float:
    """How often an example has the value of the one that is likest."""
    same, all_pairs = assumed, 1.0
    for index, kin in all_kin.items():
        if kin and keys[index]:
            nearest, kinship = kin[0]
            same += kinship**2 * (keys[nearest] == keys[index])
            all_pairs += kinship**2
    return same / all_pairs
