"""Which examples the weights are fitted to. However many there are, the work has a limit."""

from collections.abc import Iterator, Sequence

import numpy as np

from multidraft.learning.methods.protocol import Example
from multidraft.learning.methods.rank.precedents import Kin
from multidraft.learning.methods.rank.senders import Senders, nearest, prints_of

REMEMBERED = 5000  # the newest examples, whose values are kept
STUDIED_CHARACTERS = 400_000
STUDIED_AT_LEAST = 12
_BOTH_WAYS = 120  # with no more examples than this, each is also studied as a stranger's


class Study:
    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples[-REMEMBERED:]
        self.prints = prints_of([example.case for example in self.examples])
        self.senders = Senders(self.prints)
        self.cases = {index: self.examples[index].case for index in self._chosen()}
        self.kin = {index: self._kin_of(index) for index in self.cases}

    def views(self) -> Iterator[tuple[int, Kin | None]]:
        """Each example with its kin, or as a stranger's.

        If all were seen with their kin, the words and layout would have little left to explain,
        and would fail on a new sender.
        """
        for order, (index, kin) in enumerate(self.kin.items()):
            is_stranger = order % 2 == 1
            if len(self.kin) <= _BOTH_WAYS or not is_stranger:
                yield index, kin
            if len(self.kin) <= _BOTH_WAYS or is_stranger:
                yield index, None

    def _kin_of(self, index: int) -> Kin:
        likeness = self.senders.likeness(self.examples[index].case)
        likeness[index] = 0
        return nearest(likeness)

    def _chosen(self) -> list[int]:
        """In turn the newest, and the one that is least like those chosen so far."""
        lengths = [len(example.case.source.text) for example in self.examples]
        if sum(lengths) <= STUDIED_CHARACTERS:
            return list(range(len(lengths)))
        covered = np.zeros(len(lengths), np.float32)
        chosen: list[int] = []
        spent = 0
        while len(chosen) < len(lengths) and (
            spent < STUDIED_CHARACTERS or len(chosen) < STUDIED_AT_LEAST
        ):
            if len(chosen) % 2:
                index = int(covered.argmin())
            else:
                index = int(np.flatnonzero(np.isfinite(covered))[-1])
            covered = np.maximum(covered, self.senders.likeness(self.examples[index].case))
            covered[index] = np.inf
            chosen.append(index)
            spent += lengths[index]
        return sorted(chosen)
