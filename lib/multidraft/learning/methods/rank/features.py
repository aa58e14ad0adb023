"""Named features, kept as the hashes of their names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int32]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
HASHES = 1 << 22


def hashed(names: Iterable[str]) -> Integers:
    codes = np.fromiter(map(crc32, map(str.encode, names)), np.uint32)
    return (codes & (HASHES - 1)).astype(np.int32)


@dataclass(frozen=True)
class Rows:
    """Sets of features, one after another."""

    hashes: Integers
    sizes: Integers

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]]) -> "Rows":
        return cls(hashed(chain.from_iterable(rows)), np.fromiter(map(len, rows), np.int32))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        hashes = np.concatenate([part.hashes for part in parts])
        return cls(hashes, np.concatenate([part.sizes for part in parts]))

    def __len__(self) -> int:
        return len(self.sizes)

    def taken(self, indexes: NDArray[np.integer]) -> "Rows":
        sizes = self.sizes[indexes]
        shifts = np.cumsum(self.sizes)[indexes] - np.cumsum(sizes)
        return Rows(self.hashes[np.arange(sizes.sum()) + np.repeat(shifts, sizes)], sizes)

    def sums(self, values: NDArray[np.generic]) -> Floats:
        """For each row, the sum of what is given for each of its features."""
        running = np.concatenate([[0.0], np.cumsum(values, dtype=np.float64)])
        ends = np.cumsum(self.sizes)
        sums: Floats = running[ends] - running[ends - self.sizes]
        return sums


def look_up(hashes: Integers, known: Integers, values: NDArray[np.float32]) -> NDArray[np.float32]:
    """The value of each hash, or 0. `known` is sorted."""
    if not len(known):
        return np.zeros(len(hashes), np.float32)
    places = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
    return np.where(known[places] == hashes, values[places], np.float32(0))
