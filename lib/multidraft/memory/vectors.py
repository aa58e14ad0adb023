"""Episodes' embeddings, in one matrix. Slow to import."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FLOAT = np.dtype("<f4")


def packed(vector: Sequence[float]) -> bytes:
    """Scaled to a length of 1, so that a product is a cosine."""
    array = np.asarray(vector, FLOAT)
    return (array / (np.linalg.norm(array) or 1)).astype(FLOAT).tobytes()


@dataclass(frozen=True)
class Cosines:
    values: NDArray[np.float32]
    numbers: list[int]
    places: dict[int, int]

    def best(self, most: int) -> list[int]:
        if len(self.values) <= most:
            return list(self.numbers)
        return [self.numbers[place] for place in np.argpartition(self.values, -most)[-most:]]

    def of(self, number: int) -> float | None:
        return float(self.values[self.places[number]]) if number in self.places else None


class Vectors:
    def __init__(self) -> None:
        self._matrix: NDArray[np.float32] = np.zeros((0, 0), FLOAT)
        self._numbers: list[int] = []
        self._places: dict[int, int] = {}

    def add(self, rows: Sequence[tuple[int, bytes]]) -> None:
        for number, data in rows:
            vector = np.frombuffer(data, FLOAT)
            if len(self._numbers) == len(self._matrix):
                width = self._matrix.shape[1] or len(vector)
                grown = np.zeros((max(len(rows), 2 * len(self._numbers)), width), FLOAT)
                grown[: len(self._matrix), : self._matrix.shape[1]] = self._matrix
                self._matrix = grown
            if len(vector) == self._matrix.shape[1]:  # else the model has changed under its name
                if number not in self._places:
                    self._places[number] = len(self._numbers)
                    self._numbers.append(number)
                self._matrix[self._places[number]] = vector

    def cosines(self, vector: Sequence[float]) -> Cosines | None:
        asked = np.frombuffer(packed(vector), FLOAT)
        if len(asked) != self._matrix.shape[1]:
            return None
        # Not `@`, whose threads go on spinning on the cores that the model needs.
        values = np.einsum("ij,j->i", self._matrix[: len(self._numbers)], asked)
        return Cosines(values, self._numbers, self._places)
