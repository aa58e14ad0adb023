"""The likeliest spans for a field, by its name and type alone, and the lines that hold them.

A small model that reads less errs less and finishes sooner.
"""

import re
from bisect import bisect_right
from decimal import Decimal

from multidraft.formats.spans import FUNCTION_WORDS
from multidraft.formats.values import Found, Kind, Source

FEW = 4  # with no more values than this to choose from, all are offered
HEAD_LINES = 6  # whom a document is from or about is mostly said at its top
STEM = 5  # words that share so many first letters count as one


class Shortlist:
    """Narrows one field's spans at a time, and keeps the lines that the model must then see."""

    def __init__(self, source: Source) -> None:
        self._text = source.text
        self._lines = source.text.split("\n")
        self._line_starts = [0, *(end.end() for end in re.finditer("\n", source.text))]
        self._needed_lines: set[int] = set()
        self._needs_all = False
        self.left_out_spans = False

    @property
    def text(self) -> str:
        if self._needs_all:
            return self._text
        return "\n".join(self._lines[number] for number in sorted(self._needed_lines))

    def need_all_lines(self) -> None:
        self._needs_all = True

    def narrowed(self, spans: list[Found], name: str, kind: Kind) -> list[Found]:
        """Those that stand beside a word of the field's name. If none does, all of them."""
        kept = self.labelled(spans, name)
        if kind == "name":
            labelled = set(kept)
            head_end = self._end_of_head()
            kept = [span for span in spans if span.start < head_end or span in labelled]
        elif len({span.value for span in spans}) <= FEW:
            kept = spans
        elif kind == "money":
            kept = _with_their_sums(kept, spans)
        kept = kept or spans
        if len(kept) < len(spans):
            self.left_out_spans = True
        for span in kept:
            first = self._label_line(span)
            self._needed_lines.update(range(first, self._line_at(span.end - 1) + 1))
        return kept

    def labelled(self, spans: list[Found], name: str) -> list[Found]:
        """The spans whose label has the most words of the field's name, if any has one."""
        wanted = _stems(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))
        shared = [len(wanted & _stems(self._label(span))) for span in spans]
        most = max([1, *shared])
        return [span for span, count in zip(spans, shared, strict=True) if count == most]

    def _label(self, span: Found) -> str:
        start = self._line_starts[self._label_line(span)]
        return self._text[max(start, span.start - 200) : span.start]

    def _label_line(self, span: Found) -> int:
        """Its own line if a word comes before it there, and else the line above."""
        number = self._line_at(span.start)
        start = max(self._line_starts[number], span.start - 200)
        before = self._text[start : span.start - len(span.before)]
        if re.search(r"[^\W\d_]", before):
            return number
        return max(0, number - 1)

    def _line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset) - 1

    def _end_of_head(self) -> int:
        printed = [number for number, line in enumerate(self._lines) if line.strip()]
        if len(printed) <= HEAD_LINES:
            return len(self._text)
        return self._line_starts[printed[HEAD_LINES]]


def _with_their_sums(labelled: list[Found], amounts: list[Found]) -> list[Found]:
    """A labelled amount may be carried on under another label: 100.00, plus 19.00, is 119.00."""
    kept = set(labelled)
    for first, second, third in zip(amounts, amounts[1:], amounts[2:], strict=False):
        assert isinstance(first.value, Decimal) and isinstance(second.value, Decimal)
        if first in kept and second.value and first.value + second.value == third.value:
            kept.add(third)
    return [amount for amount in amounts if amount in kept]


def _stems(text: str) -> set[str]:
    words = re.findall(r"[^\W\d_]+", text.casefold())
    return {word[:STEM] for word in words if word not in FUNCTION_WORDS}
