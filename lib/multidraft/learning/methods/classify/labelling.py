"""A field's known values as columns of numbers, and a value again from its columns' chances."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from multidraft.learning.methods.filling import Filled, is_list
from multidraft.learning.methods.protocol import Example
from multidraft.topology.fields import Field

Floats = NDArray[np.float32]

FEWEST_EXAMPLES = 3
MOST_EXAMPLES = 5000  # the newest
MOST_VALUES = 300  # of one field: the commonest


class Columns(TypedDict):
    """One column for each value, as JSON, and a last one for any value that is not among them."""

    values: list[str]
    takes_several: bool  # the field is a list, and each column says whether it has that item


def columns_of(field: Field, examples: Sequence[Example]) -> tuple[Columns, Floats]:
    """With a line for each example, which has a 1 in the column of each of its values."""
    given = [_values_in(field, example) for example in examples]
    counts = Counter(value for values in given for value in values)
    values = [value for value, _ in counts.most_common(MOST_VALUES)]
    column_of = {value: column for column, value in enumerate(values)}
    marks = np.zeros((len(examples), len(values) + 1), np.float32)
    for line, own in enumerate(given):
        marks[line, [column_of.get(value, -1) for value in own]] = 1
    return Columns(values=values, takes_several=is_list(field)), marks


def likeliest(columns: Columns, chances: Floats) -> Filled:
    """A single value's sureness is its chance against its nearest rival alone.

    Rows that lie between two values teach more, and are wrong more often, than rows that are
    merely far from all. The last column can be a rival, though its value cannot be given.
    """
    known = chances[:-1]
    if not columns["takes_several"]:
        best = int(known.argmax())
        rival = np.delete(chances, best).max()
        return Filled(
            json.loads(columns["values"][best]), float(known[best] / (known[best] + rival))
        )
    items = [json.loads(columns["values"][column]) for column in np.flatnonzero(known > 0.5)]
    return Filled(items, float(np.maximum(known, 1 - known).prod() * (1 - chances[-1])))


def _values_in(field: Field, example: Example) -> list[str]:
    value = field.value_in(example.answer)
    values: list[Any] = (value or []) if is_list(field) else [value]
    return [json.dumps(one, sort_keys=True) for one in values]
