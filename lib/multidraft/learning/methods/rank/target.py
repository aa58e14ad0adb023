"""One kind of value to find: its candidates in a document, and which of them an answer means."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
import regex
from numpy.typing import NDArray

from multidraft.formats.answers import normalise
from multidraft.formats.spans import FUNCTION_WORDS
from multidraft.formats.values import Conventions
from multidraft.learning.methods.locating import locate
from multidraft.learning.methods.protocol import Case
from multidraft.learning.methods.rank.candidates import (
    VALUE_KINDS,
    Candidates,
    Reach,
    spans_of,
    values_of,
)
from multidraft.learning.methods.rank.context import STEM, context_of
from multidraft.learning.methods.rank.layout import letters_in
from multidraft.learning.methods.rank.printed_values import key_of
from multidraft.learning.methods.rank.spelling import Copy, Habits, habits_of, spelled
from multidraft.topology.fields import Field

LONGEST = 400  # tokens in a value
_NAMING_WORDS = 3  # how far before a value its field's name may stand

# What is assumed of a span before any example: that it does not cut a word or cross a column.
ASSUMED = {
    "opens line": 0.5,
    "closes line": 0.5,
    "opens column": 0.5,
    "closes column": 0.5,
    "opens joined": -1.0,
    "closes joined": -1.0,
    "holds gap line": -1.0,
    "holds gap column": -1.0,
    "code": 2.0,
    "loose": -1.0,
    "read otherwise": -2.0,
    "read without its sign": -2.0,
    "read with day first True": -1.0,
    "read with day first False": -1.0,
}


class Form(TypedDict):
    """What the known values of a field look like."""

    reach: Reach
    habits: Habits
    fidelity: float  # how often the right span, spelled by these habits, is the right value


@dataclass(frozen=True)
class Target:
    field: Field
    conventions: Conventions

    @property
    def is_span(self) -> bool:
        return self.field.kind not in VALUE_KINDS

    def key(self, value: Any) -> str:
        """Empty for no value."""
        if value is None:
            return ""
        if self.is_span:
            return letters_in(str(value))
        return key_of(value, self.field.kind, self.conventions)

    def candidates(self, case: Case, form: Form) -> Candidates:
        if self.is_span:
            return spans_of(case.source, context_of(case), self.field.kind, form["reach"])
        return values_of(case.source, context_of(case), self.field.kind)

    def spans(self, case: Case, value: Any) -> list[tuple[int, int]]:
        """The first and last token of each place that has this text, or else nearly has it."""
        layout = context_of(case).layout
        if exact := list(layout.printing(self.key(value))):
            return exact
        places = locate(case.source, str(value), self.field.kind)
        return [span for place in places if (span := layout.covering(place.start, place.end))]

    def places(self, case: Case, candidates: Candidates, value: Any) -> list[int]:
        """The candidates that are where this value is printed."""
        if not self.is_span:
            return candidates.with_key(self.key(value))
        found = (candidates.at(first, last) for first, last in self.spans(case, value))
        return [index for index in found if index is not None]

    def spelling(self, candidates: Candidates, index: int, form: Form) -> str:
        if candidates.spellings is not None:
            return candidates.spellings[index]
        first, last = candidates.first[index], candidates.last[index]
        return spelled(candidates.layout, first, last, form["habits"])

    def form(self, known: Sequence[tuple[Case, Any]]) -> Form:
        copies: list[Copy] = []
        for case, value in known if self.is_span else ():
            if self.key(value) and (spans := self.spans(case, value)):
                copies.append((context_of(case).layout, *spans[0], str(value)))
        longest = max((last - first + 1 for _, first, last, _ in copies), default=1)
        breaks = [
            layout.tokens[last].line - layout.tokens[first].line
            for layout, first, last, _ in copies
        ]
        reach = Reach(
            tokens=min(LONGEST, math.ceil(1.25 * longest) + 4),
            line_breaks=max(breaks, default=0) + (self.field.kind != "identifier"),
        )
        habits = habits_of(copies)
        faithful = [
            self._is_same(spelled(layout, first, last, habits), value)
            for layout, first, last, value in copies
            if layout.letters_of(first, last) == self.key(value)
        ]
        return Form(reach=reach, habits=habits, fidelity=(sum(faithful) + 1) / (len(faithful) + 1))

    def is_named(self, candidates: Candidates) -> NDArray[np.float32]:
        """For each candidate, the share of the field's name that stands just before it."""
        stems = self._stems()
        layout = candidates.layout
        shares = np.zeros(len(layout.tokens), np.float32)
        met: dict[int, set[str]] = {}
        for index, token in enumerate(layout.tokens):
            if token.word[:STEM] in stems:
                end = min(index + 1 + _NAMING_WORDS, layout.line_of(index).stop)
                for later in range(index + 1, end):
                    met.setdefault(later, set()).add(token.word[:STEM])
                    if layout.tokens[later].is_figure:
                        break
        for index, found in met.items():
            shares[index] = len(found) / len(stems)
        return shares[candidates.first]

    def _stems(self) -> set[str]:
        words = regex.findall(r"\p{Lu}?[\p{Ll}\p{M}]+|\p{L}+", self.field.name.rpartition(".")[2])
        return {word.casefold()[:STEM] for word in words if word.casefold() not in FUNCTION_WORDS}

    def _is_same(self, one: str, other: str) -> bool:
        forms = [normalise(value, self.field.schema, self.conventions) for value in (one, other)]
        return bool(forms[0] == forms[1])
