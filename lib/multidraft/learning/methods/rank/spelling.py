"""A span's text as a value. A span runs from letter to letter, so its marks need deciding."""

from collections import Counter
from collections.abc import Iterable
from typing import TypedDict

import regex

from multidraft.learning.methods.rank.layout import Layout

_PAIRS = {"(": ")", "[": "]", "“": "”", "«": "»", "（": "）", "「": "」"}  # noqa: RUF001
_MARKS = regex.compile(r"[^\p{L}\p{M}\p{N}\s]*")
_MARKS_BACKWARDS = regex.compile(r"(?r)[^\p{L}\p{M}\p{N}\s]*")


class Habits(TypedDict):
    """What the answers mostly do with the marks at a span's edges, and with its line breaks."""

    keeps_before: list[str]
    keeps_after: list[str]
    line_break: str


Copy = tuple[Layout, int, int, str]  # a span's first and last token, and the answer given for it


def habits_of(copies: Iterable[Copy]) -> Habits:
    kept_before: Counter[str] = Counter()
    kept_after: Counter[str] = Counter()
    line_breaks = Counter({" ": 0.5})
    for layout, first, last, value in copies:
        before, text, after = _with_marks(layout, first, last)
        for length, mark in enumerate(reversed(before), 1):
            kept_before[mark] += 1 if value.startswith(before[-length:]) else -1
        for length, mark in enumerate(after, 1):
            kept_after[mark] += 1 if after[:length] in value[-len(after) :] else -1
        lines = [" ".join(line.split()) for line in text.split("\n") if line.strip()]
        for joint in ("\n", ", ", " "):
            line_breaks[joint] += len(lines) > 1 and joint.join(lines) in value
    return Habits(
        keeps_before=sorted(+kept_before),
        keeps_after=sorted(+kept_after),
        line_break=line_breaks.most_common(1)[0][0],
    )


def spelled(layout: Layout, first: int, last: int, habits: Habits) -> str:
    before, text, after = _with_marks(layout, first, last)
    for mark in reversed(before):
        is_closed_inside = mark in _PAIRS and text.count(_PAIRS[mark]) > text.count(mark)
        if not is_closed_inside and (mark in _PAIRS or mark not in habits["keeps_before"]):
            break
        text = mark + text
    awaited = {close for opens, close in _PAIRS.items() if text.count(opens) > text.count(close)}
    kept = max((after.find(close) + 1 for close in awaited), default=0)
    for mark in after[kept:]:
        if mark in _PAIRS.values() or mark not in habits["keeps_after"]:
            break
        kept += 1
    lines = (" ".join(line.split()) for line in (text + after[:kept]).split("\n"))
    return habits["line_break"].join(filter(None, lines))


def _with_marks(layout: Layout, first: int, last: int) -> tuple[str, str, str]:
    start = layout.tokens[first].start
    end = layout.tokens[last].end
    before = _MARKS_BACKWARDS.match(layout.text, 0, start)
    after = _MARKS.match(layout.text, end)
    return before[0] if before else "", layout.text[start:end], after[0] if after else ""
