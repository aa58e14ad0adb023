"""What a method of learning is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from multidraft.formats.values import Source


@dataclass(frozen=True, eq=False)
class Case:
    """An input as a method sees it.

    Training again is given the same objects, so a method may keep what it works out about a case
    in a WeakKeyDictionary.
    """

    source: Source
    vector: Sequence[float] | None = None  # the text's embedding, for a method that uses one


@dataclass(frozen=True)
class Example:
    """A case, with the answer that a person or a proof gave it. It fits the task's schema."""

    case: Case
    answer: Any


@dataclass(frozen=True)
class Guess:
    """A whole answer that fits the task's schema.

    `sureness` is the method's own chance, from 0 to 1, that each field is right. Its keys are the
    names of `topology.fields.answer_fields`. It need not be calibrated, but it must rank well.
    """

    answer: Any
    sureness: dict[str, float]


class Trained(Protocol):
    def guess(self, cases: Sequence[Case]) -> list[Guess | None]:
        """One for each case. None abstains, as where a required value is not to be found."""


class Method(Protocol):
    """It is made from a Task. The same examples always give the same bytes."""

    def train(self, examples: Sequence[Example]) -> bytes | None:
        """What the examples teach, as data and never a pickle (rule 21). None if too little.

        The examples are in the order in which they were given, so the last is the newest.
        """

    def load(self, learned: bytes) -> Trained: ...
