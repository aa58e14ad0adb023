"""One page out of a text layer that is exact but partial, and OCR of all that the page shows."""

from collections.abc import Iterator
from statistics import median

from multidraft.documents.reading_order import as_page, in_lines, scaled, turn
from multidraft.formats.document import COLUMN_GAP, Box, Document, Page, Word


def merged(layer: Document, seen: Document) -> Document:
    """The layer's words, and those of OCR that are where the layer has none."""
    exact, pictured = layer.page(1), seen.page(1)
    if not exact.words or pictured.size is None:
        return seen
    degrees = pictured.turned - exact.turned
    exact_lines = [[_turned(word, degrees) for word in line.words] for line in exact.lines]
    taken = [word.box for line in exact_lines for word in line if word.box]
    added = [
        [word for word in line.words if word.box and not _is_taken(word.box, taken)]
        for line in pictured.lines
    ]
    if not any(added):
        return layer
    width, height = pictured.size
    exact_lines, added = (
        [[scaled(word, width, height) for word in line] for line in lines]
        for lines in (exact_lines, added)
    )
    level, apart = (added, exact_lines) if degrees else (added + exact_lines, [])
    lines = in_lines((run for line in level for run in _runs(line)), _slope(pictured))
    read_by = f"{exact.read_by} + {pictured.read_by}"
    return as_page(lines + apart, read_by, pictured.size, pictured.turned)


def _turned(word: Word, degrees: int) -> Word:
    return word._replace(box=turn(word.box, (1, 1), degrees)) if word.box else word


def _is_taken(box: Box, taken: list[Box]) -> bool:
    """A stamp that only touches a word of the scan does not stand for it."""
    covered = sum(
        min(box.right, other.right) - max(box.left, other.left)
        for other in taken
        if box.overlaps(other)
    )
    return covered > (box.right - box.left) / 3


def _runs(line: list[Word]) -> Iterator[list[Word]]:
    """The line, cut at its wide gaps, where words of the other reading may belong."""
    run: list[Word] = []
    for word in line:
        before = run[-1].box if run else None
        if before and word.box:
            gap = max(word.box.left - before.right, before.left - word.box.right)
            if gap > COLUMN_GAP * (before.bottom - before.top):
                yield run
                run = []
        run.append(word)
    yield run


def _slope(page: Page) -> float:
    width, height = page.size or (1, 1)
    slopes = []
    for line in page.lines:
        first, last = line.words[0].box, line.words[-1].box
        if first and last and last.left > first.right:
            fall = (last.top + last.bottom - first.top - first.bottom) * height
            slopes.append(fall / ((last.left + last.right - first.left - first.right) * width))
    return median(slopes) if slopes else 0.0
