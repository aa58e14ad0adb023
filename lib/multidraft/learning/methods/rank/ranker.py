"""Trains a ranking for each field, and fills the fields of a new document with them."""

from collections.abc import Sequence
from typing import Any, TypedDict

from multidraft.learning.methods.filling import Fill, Filled, is_list
from multidraft.learning.methods.protocol import Case, Example
from multidraft.learning.methods.rank import several, single
from multidraft.learning.methods.rank.precedents import closeness
from multidraft.learning.methods.rank.senders import Prints, Senders, nearest
from multidraft.learning.methods.rank.study import Study
from multidraft.learning.methods.rank.target import Target
from multidraft.learning.methods.slots import slots_of
from multidraft.topology.fields import Field
from multidraft.topology.settings import Task

FEWEST_FOR_STRANGERS = 3  # with fewer examples, only a document like one of them is answered
SAME_SENDER = 0.5  # kinship


class Learned(TypedDict):
    prints: Prints
    fields: dict[str, Any]


class Ranker:
    def __init__(self, task: Task) -> None:
        self._task = task

    def train(self, fields: Sequence[Field], examples: Sequence[Example]) -> Learned | None:
        study = Study(examples)
        learned = {field.name: self._train(field, study) for field in fields}
        return Learned(prints=study.prints, fields=learned)

    def load(self, fields: Sequence[Field], learned: Learned) -> Fill:
        senders = Senders(learned["prints"])
        count = len(learned["prints"]["sizes"])
        finders = {
            field.name: single.Finder(self._target(field), learned["fields"][field.name])
            for field in fields
            if not is_list(field)
        }
        lists = {field.name: slots_of([field], self._task) for field in fields if is_list(field)}
        conventions = self._task.conventions

        def fill(case: Case) -> dict[str, Filled] | None:
            kin = nearest(senders.likeness(case))
            if count < FEWEST_FOR_STRANGERS and closeness(kin) < SAME_SENDER:
                return None
            filled = {name: finder.find(case, kin) for name, finder in finders.items()}
            for name, slots in lists.items():
                filled[name] = several.find(slots, learned["fields"][name], case, conventions)
            return filled

        return fill

    def _train(self, field: Field, study: Study) -> single.Learned | several.Learned:
        if not is_list(field):
            return single.train(self._target(field), study)
        examples = [study.examples[index] for index in study.cases]
        return several.train(slots_of([field], self._task), examples, self._task.conventions)

    def _target(self, field: Field) -> Target:
        return Target(field, self._task.conventions)
