"""The likeliest spans for a field, by its name and type alone, and the lines that hold them.

A small model that reads less errs less and finishes sooner.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence

from multidraft.formats.spans import FUNCTION_WORDS
from multidraft.formats.values import Found, Kind, Source
from multidraft.reason_plan.strategies import cues

FEW = 4  # with no more values than this to choose from, all are offered
HEAD_LINES = 6  # whom a document is from or about is mostly said at its top
STEM = 5  # words that share so many first letters count as one
CLOSE = 0.3  # a span whose cues fall short of the best by less than this is offered too
PLAIN_WORDS = ("amount", "name", "grand", "invoice")  # in a field's name, they change nothing
_COLON = re.compile(" *:")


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
        if kind == "money" and _means(name, cues.TOTAL_WORDS):
            kept = self._totals(spans)
        elif kind == "name" and _means(name, cues.SENDER_WORDS):
            kept = self._senders(spans)
        elif kind == "name":
            labelled = set(kept)
            head_end = self._end_of_head()
            kept = [span for span in spans if span.start < head_end or span in labelled]
        elif len({span.value for span in spans}) <= FEW:
            kept = spans
        kept = kept or spans
        if len(kept) < len(spans):
            self.left_out_spans = True
        self._need_lines_of(kept)
        return kept

    def labelled(self, spans: list[Found], name: str) -> list[Found]:
        """The spans whose label has the most words of the field's name, if any has one."""
        wanted = _stems(name)
        shared = [len(wanted & _stems(self._label(span))) for span in spans]
        most = max([1, *shared])
        return [span for span, count in zip(spans, shared, strict=True) if count == most]

    def _senders(self, spans: list[Found]) -> list[Found]:
        """The likeliest, counting lines from the top, and afresh from a label such as "Seller:"."""
        labels = {span for span in spans if _COLON.match(self._text, span.end)}
        headings = {label for label in labels if _means(label.text, cues.SENDER_WORDS)}
        distances: dict[int, int] = {}  # by line
        distance = 0
        for span in spans:
            if span in headings and len(distances) < 2 * HEAD_LINES:
                distance = 0
            elif span not in labels and self._line_at(span.start) not in distances:
                distances[self._line_at(span.start)] = distance
                distance += 1
        self._needed_lines.update(line for line, far in distances.items() if far < HEAD_LINES)
        lines = {span: self._line_at(span.start) for span in spans if span not in labels}
        names = [span for span, line in lines.items() if line in distances]
        scores = [
            cues.as_the_sender(name, distances[lines[name]], self._lines[lines[name]].strip())
            for name in names
        ]
        best = _best(names, scores)
        return [name for name in best if not any(_is_inside(name, other) for other in best)]

    def _totals(self, amounts: list[Found]) -> list[Found]:
        """The model is shown the other totals too, so that it can turn the likeliest down."""
        wanted = _stems(" ".join(cues.TOTAL_WORDS))
        labelled = [amount for amount in amounts if wanted & _stems(self._label(amount))]
        self._need_lines_of(labelled)
        return _best(amounts, cues.as_the_total(amounts, labelled))

    def _need_lines_of(self, spans: list[Found]) -> None:
        for span in spans:
            first = self._label_line(span)
            self._needed_lines.update(range(first, self._line_at(span.end - 1) + 1))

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


def _best(spans: list[Found], scores: list[float]) -> list[Found]:
    least = max(scores, default=0) - CLOSE
    return [span for span, score in zip(spans, scores, strict=True) if score > least]


def _is_inside(span: Found, other: Found) -> bool:
    return span is not other and other.start <= span.start and span.end <= other.end


def _means(name: str, words: Sequence[str]) -> bool:
    """Whether a field's name is made of these words, as "total_due" is, and "total_tax" is not."""
    own = _stems(name) - _stems(" ".join(PLAIN_WORDS))
    return bool(own) and own <= _stems(" ".join(words))


def _stems(text: str) -> set[str]:
    words = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    return {word[:STEM] for word in words if word not in FUNCTION_WORDS}
