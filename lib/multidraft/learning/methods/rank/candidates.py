"""What a field's value may be in one document: its dates, its numbers, or its runs of words."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypedDict
from weakref import WeakKeyDictionary

import numpy as np

from multidraft.formats.values import Kind, Source
from multidraft.learning.methods.rank.context import Context
from multidraft.learning.methods.rank.features import Integers, Rows
from multidraft.learning.methods.rank.layout import COLUMN, JOINED, LINE, MARK, SPACE, Layout
from multidraft.learning.methods.rank.printed_values import printed_values

VALUE_KINDS = ("date", "money", "number")
SHORT = 6  # tokens: a longer span must have a line's end or a mark at one edge
LONG = 20  # and from here on, at both

_GAPS = (LINE, COLUMN, MARK, SPACE, JOINED)
_LENGTHS = np.array([1, 2, 3, 4, 5, 7, 10, 15, 25, 50])
_BREAKS = 3
_FORMS = Rows.of(
    [
        [f"length {length}", f"edges {opens} {closes} {breaks}", f"breaks {breaks}"]
        for length in _LENGTHS
        for breaks in range(_BREAKS)
        for opens in _GAPS
        for closes in _GAPS
    ]
)
_NOTHING = Rows.of([[]])


class Reach(TypedDict):
    """How far the spans of a field may run."""

    tokens: int
    line_breaks: int


@dataclass(frozen=True)
class Candidates:
    """Spans in the order of their first token, and then of their last. Row 0 is empty."""

    layout: Layout
    first: Integers
    last: Integers
    rows: Rows
    parts: Integers  # as in `Choices`: the rows of what comes before, what comes after, and itself
    runs: Integers
    keys: list[str] | None = None  # of dates and numbers. A span's key is its letters
    spellings: list[str] | None = None

    def __len__(self) -> int:
        return len(self.first)

    def key(self, index: int) -> str:
        if self.keys is not None:
            return self.keys[index]
        return self.layout.letters_of(self.first[index], self.last[index])

    def with_key(self, key: str) -> list[int]:
        if self.keys is not None:
            return [index for index, own in enumerate(self.keys) if own == key]
        found = (self.at(first, last) for first, last in self.layout.printing(key))
        return [index for index in found if index is not None]

    def at(self, first: int, last: int) -> int | None:
        low, high = np.searchsorted(self.first, np.array([first, first + 1], np.int32))
        index = int(low + np.searchsorted(self.last[low:high], last))
        return index if index < high and self.last[index] == last else None


_VALUES: WeakKeyDictionary[Context, dict[Kind, Candidates]] = WeakKeyDictionary()


def values_of(source: Source, context: Context, kind: Kind) -> Candidates:
    """The dates or the numbers. Amounts and other numbers are ranked together."""
    kind = "date" if kind == "date" else "number"
    known = _VALUES.setdefault(context, {})
    if kind in known:
        return known[kind]
    values = printed_values(source, context, kind)
    rows: list[list[str]] = [[]]
    for value in values:
        rows += [context.opening(value.first), context.closing(value.last), value.features]
    known[kind] = Candidates(
        context.layout,
        np.array([value.first for value in values], np.int32),
        np.array([value.last for value in values], np.int32),
        Rows.of(rows),
        np.arange(1, len(rows), dtype=np.int32).reshape(-1, 3).T,
        np.zeros((2, len(values)), np.int32),
        [value.key for value in values],
        [value.spelling for value in values],
    )
    return known[kind]


def spans_of(source: Source, context: Context, kind: Kind, reach: Reach) -> Candidates:
    layout = context.layout
    count = len(layout.tokens)
    gaps = np.array([*(_GAPS.index(token.gap) for token in layout.tokens), 0], np.int32)
    lines = np.array([token.line for token in layout.tokens], np.int32)
    first, last = _spans(gaps, lines, reach)
    length = np.searchsorted(_LENGTHS, last - first + 1, side="right") - 1
    breaks = np.minimum(lines[last] - lines[first], _BREAKS - 1)
    form = ((length * _BREAKS + breaks) * len(_GAPS) + gaps[first]) * len(_GAPS) + gaps[last + 1]
    used, form = np.unique(form, return_inverse=True)
    inside = 1 + 2 * count
    forms_start = 1 + len(context.of_spans)
    parts = np.array([1 + first, 1 + count + last, forms_start + form], np.int32)
    runs = np.array([inside + 2 * first + 1, inside + 2 * last + 2], np.int32)
    rows = Rows.joined([_NOTHING, context.of_spans, _FORMS.taken(used)])
    spans = Candidates(layout, first, last, rows, parts, runs)
    if kind != "identifier":
        return spans
    codes: list[list[str]] = []
    for (code_first, code_last), features in _codes(source, context):
        if (index := spans.at(code_first, code_last)) is not None:
            parts[2, index] = len(rows) + len(codes)
            codes.append(features)
    return Candidates(layout, first, last, Rows.joined([rows, Rows.of(codes)]), parts, runs)


def _spans(gaps: Integers, lines: Integers, reach: Reach) -> tuple[Integers, Integers]:
    count = len(lines)
    is_edge = (gaps <= _GAPS.index(MARK)).astype(np.int8)
    lengths = np.arange(min(reach["tokens"], count), dtype=np.int32)
    firsts = np.arange(count, dtype=np.int32)[:, None]
    lasts = np.minimum(firsts + lengths, count - 1)
    edges_needed = (lengths >= SHORT).astype(np.int8) + (lengths >= LONG)
    is_offered = (
        (firsts + lengths < count)
        & (lines[lasts] - lines[firsts] <= reach["line_breaks"])
        & (is_edge[firsts] + is_edge[lasts + 1] >= edges_needed)
    )
    first, length = np.nonzero(is_offered)
    return first.astype(np.int32), (first + length).astype(np.int32)


def _codes(source: Source, context: Context) -> Iterator[tuple[tuple[int, int], list[str]]]:
    """What has the look of an identifier is described more closely than other spans."""
    repeats = Counter(code.value for code in source.identifiers)
    for code in source.identifiers:
        if tokens := context.layout.covering(code.start, code.end):
            shape = re.sub(r"\d", "0", re.sub(r"[^\W\d]", "A", code.text))
            outline = re.sub(r"(.)\1+", r"\1", shape)
            features = ["code", f"code {shape}", f"code outline {outline}"]
            features.append(f"code repeats {min(3, repeats[code.value])}")
            yield tokens, features + context.surroundings(*tokens)
