"""From a way to fill single fields to a Method, whose guesses are whole answers."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from multidraft.formats.answers import misfit
from multidraft.formats.schemas import types_of
from multidraft.learning.methods.protocol import Case, Example, Guess
from multidraft.learning.methods.stored import pack, unpack
from multidraft.topology.fields import Field, answer_fields, assembled, innermost_fields
from multidraft.topology.settings import Task


@dataclass(frozen=True)
class Filled:
    """None is the value of a field that the input does not have. A list's is the whole list."""

    value: Any
    sureness: float


Fill = Callable[[Case], dict[str, Filled] | None]  # by the name of each field. None abstains


class Filler(Protocol):
    def train(self, fields: Sequence[Field], examples: Sequence[Example]) -> Any | None:
        """Anything that `stored.pack` takes. None if the examples are too few."""

    def load(self, fields: Sequence[Field], learned: Any) -> Fill: ...


class Filling:
    """The Method that has one filler fill all the innermost fields of the answer."""

    def __init__(self, task: Task, filler: Filler) -> None:
        self._task = task
        self._filler = filler
        self._fields = innermost_fields(task)

    def train(self, examples: Sequence[Example]) -> bytes | None:
        learned = self._filler.train(self._fields, examples) if examples else None
        return None if learned is None else pack(learned)

    def load(self, learned: bytes) -> "_Trained":
        return _Trained(self._task, self._filler.load(self._fields, unpack(learned)))


@dataclass(frozen=True)
class _Trained:
    task: Task
    fill: Fill

    def guess(self, cases: Sequence[Case]) -> list[Guess | None]:
        fillings = map(self.fill, cases)
        return [guess_of(filled, self.task) if filled else None for filled in fillings]


def is_list(field: Field) -> bool:
    return "array" in types_of(field.schema)


def guess_of(filled: Mapping[str, Filled], task: Task) -> Guess | None:
    """None if these values make no answer that fits the task's schema."""
    values = {name: field.value for name, field in filled.items() if field.value is not None}
    answer = assembled(values, task)
    if not values and not (task.schema or {}).get("properties"):
        return None
    if misfit(answer, task.schema or {}, task.conventions):
        return None
    sureness = {field.name: _sureness_of(field.name, filled) for field in answer_fields(task)}
    return Guess(answer, sureness)


def _sureness_of(outer: str, filled: Mapping[str, Filled]) -> float:
    """An object is right if all that is inside it is."""
    inside = [
        field.sureness
        for name, field in filled.items()
        if name == outer or name.startswith(f"{outer}.")
    ]
    return float(math.prod(inside)) if inside else 0.0
