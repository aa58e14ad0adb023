"""What stands before, after and in a span, as features. They are the same for every field."""

from functools import cached_property
from statistics import median
from weakref import WeakKeyDictionary

from multidraft.learning.methods.protocol import Case
from multidraft.learning.methods.rank.features import Rows
from multidraft.learning.methods.rank.layout import COLUMN, LINE, Layout

NEAR = 5  # words on either side that count
STEM = 4  # letters
_FIRST_LINES = 8


class Context:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    @cached_property
    def of_spans(self) -> Rows:
        """For each token as a first one; then as a last one; then each gap and token in turn."""
        indexes = range(len(self.layout.tokens))
        rows = [self.opening(index) for index in indexes]
        rows += [self.closing(index) for index in indexes]
        for token in self.layout.tokens:
            rows.append([f"holds gap {token.gap}", f"holds marks {token.gap} {token.marks}"])
            rows.append([f"holds {token.word}", f"holds shape {token.shape}"])
        return Rows.of(rows)

    def opening(self, index: int) -> list[str]:
        layout = self.layout
        token = layout.tokens[index]
        line = layout.line_of(index)
        before = self._word(index - 1)
        features = [
            f"opens {token.gap}",
            f"opens {token.gap} {token.marks}",
            f"opens with {token.word}",
            f"opens as {token.gap} {token.shape}",
            f"after {before}",
            f"after {token.gap} {before} {token.marks}",
            f"after two {self._word(index - 2)} {before}",
            f"after shape {token.gap} {self._shape(index - 1)}",
            f"line {min(token.line, _FIRST_LINES)}",
            f"fifth {5 * token.line // len(layout.lines)}",
            f"column {int(5 * token.left)}",
        ]
        label = layout.words(range(max(line.start, index - NEAR), index))
        features += [f"left {word[:STEM]}" for word in label]
        if token.gap in (LINE, COLUMN):
            features.append(f"opens {token.gap} {min(token.line, _FIRST_LINES)}")
            features += [f"above {word}" for word in self.above(index)]
        if token.height:
            features.append(f"size {min(6, round(3 * token.height / self._usual_height))}")
        return features

    def closing(self, index: int) -> list[str]:
        layout = self.layout
        token = layout.tokens[index]
        line = layout.line_of(index)
        gap = layout.gap_after(index)
        marks = layout.marks_after(index)
        after = self._word(index + 1)
        features = [
            f"closes {gap}",
            f"closes {gap} {marks}",
            f"closes with {token.word}",
            f"closes with two {self._word(index - 1)} {token.word}",
            f"closes as {gap} {token.shape}",
            f"before {after}",
            f"before {gap} {marks} {after}",
            f"before two {after} {self._word(index + 2)}",
            f"before shape {gap} {marks} {self._shape(index + 1)}",
        ]
        label = layout.words(range(index + 1, min(line.stop, index + 1 + NEAR)))
        features += [f"right {word[:STEM]}" for word in label]
        if gap in (LINE, COLUMN):
            features += [f"below {word}" for word in layout.words(layout.line_of(index, 1)[:NEAR])]
            features.append(f"ends in column {int(5 * token.right)}")
        return features

    def above(self, index: int) -> list[str]:
        """The words of the cell over this token."""
        layout = self.layout
        token = layout.tokens[index]
        nearest = layout.nearest_in(layout.line_of(index, -1), token.left, token.right)
        if nearest is None:
            return []
        cell = layout.cell_of(nearest)
        return layout.words(range(max(cell.start, nearest - 2), min(cell.stop, nearest + NEAR)))

    def label(self, first: int) -> list[str]:
        """The nearest words before a value in its line, or else those over it."""
        layout = self.layout
        line = layout.line_of(first)
        words = layout.words(range(max(line.start, first - 2 * NEAR), first))
        return words[-NEAR:] or self.above(first)

    def surroundings(self, first: int, last: int) -> list[str]:
        """More than each of a text's many spans can be given: for the few that are values."""
        layout = self.layout
        line = layout.line_of(first)
        label = self.label(first)
        joined = "".join(label)[-6 * STEM :]  # OCR runs words together, and so does German
        features = [f"label is {joined}", f"label ends {''.join(label[-1:])}"]
        features += [f"label has {word}" for word in label]
        features += sorted(
            {f"label part {joined[at : at + STEM]}" for at in range(len(joined) - 3)}
        )
        for name, offset in (("line above", -1), ("line below", 1)):
            words = layout.words(layout.line_of(first, offset)[: 2 * NEAR])
            features += [f"{name} {word}" for word in words]
        over = layout.nearest_in(
            layout.line_of(first, -1), layout.tokens[first].left, layout.tokens[last].right
        )
        features.append(f"under {'' if over is None else layout.tokens[over].word}")
        to_the_left = layout.tokens[max(line.start, first - 2 * NEAR) : first]
        to_the_right = layout.tokens[last + 1 : min(line.stop, last + 1 + 2 * NEAR)]
        features.append(f"figures left {min(3, sum(token.is_figure for token in to_the_left))}")
        features.append(f"figures right {min(3, sum(token.is_figure for token in to_the_right))}")
        return features

    @cached_property
    def _usual_height(self) -> float:
        return median(token.height for token in self.layout.tokens if token.height)

    def _word(self, index: int) -> str:
        tokens = self.layout.tokens
        return tokens[index].word if 0 <= index < len(tokens) else ""

    def _shape(self, index: int) -> str:
        tokens = self.layout.tokens
        return tokens[index].shape if 0 <= index < len(tokens) else ""


_CONTEXTS: WeakKeyDictionary[Case, Context] = WeakKeyDictionary()


def context_of(case: Case) -> Context:
    if case not in _CONTEXTS:
        _CONTEXTS[case] = Context(Layout(case.source.document))
    return _CONTEXTS[case]
