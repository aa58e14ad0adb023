"""A method that finds values in the input, with a classifier for the fields that are not there."""

from collections.abc import Sequence
from typing import Any

from multidraft.formats.answers import Leaf, leaves_of
from multidraft.formats.schemas import definitions
from multidraft.learning.methods.filling import Fill, Filled, Filler, Filling
from multidraft.learning.methods.labels import is_label
from multidraft.learning.methods.locating import locate
from multidraft.learning.methods.protocol import Case, Example
from multidraft.topology.fields import Field
from multidraft.topology.settings import Task

SAMPLE = 50  # the newest examples with a value tell whether a field is printed
PRINTED_SHARE = 1 / 3


class Extracting(Filling):
    """Two voices need unlike classifiers: if they shared one, they would always agree (rule 20)."""

    def __init__(self, task: Task, extractor: Filler, classifier: Filler) -> None:
        super().__init__(task, _Split(task, extractor, classifier))


class _Split:
    def __init__(self, task: Task, extractor: Filler, classifier: Filler) -> None:
        self._task = task
        self._fillers = {"printed": extractor, "chosen": classifier}

    def train(self, fields: Sequence[Field], examples: Sequence[Example]) -> Any | None:
        printed = [field for field in fields if self._is_printed(field, examples)]
        chosen = [field for field in fields if field not in printed]
        parts = {}
        for part, own in (("printed", printed), ("chosen", chosen)):
            if not own:
                continue
            learned = self._fillers[part].train(own, examples)
            if learned is None:
                return None
            parts[part] = {"fields": [field.name for field in own], "learned": learned}
        return parts

    def load(self, fields: Sequence[Field], learned: Any) -> Fill:
        fills = []
        for part, stored in learned.items():
            own = [field for field in fields if field.name in stored["fields"]]
            fills.append(self._fillers[part].load(own, stored["learned"]))

        def fill_all(case: Case) -> dict[str, Filled] | None:
            filled = {}
            for fill in fills:
                part = fill(case)
                if part is None:
                    return None
                filled.update(part)
            return filled

        return fill_all

    def _is_printed(self, field: Field, examples: Sequence[Example]) -> bool:
        if is_label(field, self._task):
            return False
        shares = []
        for example in reversed(examples):
            if leaves := self._leaves(field, example):
                source = example.case.source
                found = sum(bool(locate(source, leaf.value, leaf.kind)) for leaf in leaves)
                shares.append(found / len(leaves))
            if len(shares) == SAMPLE:
                break
        return sum(shares) >= PRINTED_SHARE * len(shares)

    def _leaves(self, field: Field, example: Example) -> list[Leaf]:
        schema = field.schema | definitions(self._task.schema or {})
        leaves = leaves_of(field.value_in(example.answer), schema)
        return [leaf for leaf in leaves if leaf.value != ""]
