"""Episodes' embeddings, in one matrix. Slow to import."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FLOAT = np.dtype("<f4")


def packed(vector: Sequence[float]) -> bytes:
    """The vector as the log stores it: scaled to a length of 1, so that a product is a cosine."""
    array = np.asarray(vector, FLOAT)
    length = np.linalg.norm(array) or 1
    return (array / length).astype(FLOAT).tobytes()


@dataclass(frozen=True)
class Cosines:
    """One vector's cosine with each episode's."""

    values: NDArray[np.float32]
    episodes: list[int]  # the episode of each value
    index_of: dict[int, int]  # the reverse

    def nearest(self, most: int) -> list[int]:
        """The episodes with the highest cosines, in no order."""
        if len(self.values) <= most:
            return list(self.episodes)
        return [self.episodes[index] for index in np.argpartition(self.values, -most)[-most:]]

    def of(self, episode: int) -> float | None:
        """None for an episode that has no vector."""
        if episode not in self.index_of:
            return None
        return float(self.values[self.index_of[episode]])


class Vectors:
    """A matrix that grows, with a row for each episode. Its first vector sets its width."""

    def __init__(self) -> None:
        self._matrix: NDArray[np.float32] = np.zeros((0, 0), FLOAT)
        self._episodes: list[int] = []
        self._index_of: dict[int, int] = {}

    def add(self, vectors: Sequence[tuple[int, bytes]]) -> None:
        """Take in pairs of an episode and its packed vector."""
        for episode, data in vectors:
            vector = np.frombuffer(data, FLOAT)
            if not self._episodes:
                self._matrix = np.zeros((len(vectors), len(vector)), FLOAT)
            if self._fits(vector):
                index = self._index_for(episode)  # which may replace the matrix
                self._matrix[index] = vector

    def cosines(self, vector: Sequence[float]) -> Cosines | None:
        """None if there are no vectors that it can be compared with."""
        asked = np.frombuffer(packed(vector), FLOAT)
        if not self._fits(asked):
            return None
        # Not `@`, whose threads go on spinning on the cores that the model needs.
        values = np.einsum("ij,j->i", self._matrix[: len(self._episodes)], asked)
        return Cosines(values, self._episodes, self._index_of)

    def _fits(self, vector: NDArray[np.float32]) -> bool:
        """It does not if the model has changed under its name."""
        return bool(len(vector) == self._matrix.shape[1])

    def _index_for(self, episode: int) -> int:
        if episode not in self._index_of:
            if len(self._episodes) == len(self._matrix):
                self._double()
            self._index_of[episode] = len(self._episodes)
            self._episodes.append(episode)
        return self._index_of[episode]

    def _double(self) -> None:
        height, width = self._matrix.shape
        doubled = np.zeros((2 * height, width), FLOAT)
        doubled[:height] = self._matrix
        self._matrix = doubled
