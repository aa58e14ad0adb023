"""Puts the words of a page into lines, by where they are and not by when they were drawn.

Boxes here are in points or pixels, from the top left corner of the upright page.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from statistics import fmean, median

from multidraft.formats.document import Box, Document, Word

Size = tuple[float, float]
Words = Sequence[Word]

OPEN_LINES = 4  # how many of the latest lines a run may join


class _Run:
    """Words that are known to follow each other, and their place once the page is level."""

    def __init__(self, words: Words, slope: float) -> None:
        boxes = [word.box for word in words if word.box]
        self.words = words
        self.left = min(box.left for box in boxes)
        self.right = max(box.right for box in boxes)
        self.height = median(box.bottom - box.top for box in boxes)
        self.middle = fmean(
            (box.top + box.bottom - slope * (box.left + box.right)) / 2 for box in boxes
        )

    def gap_to(self, other: "_Run") -> float:
        """Negative if one is above the other."""
        return max(self.left, other.left) - min(self.right, other.right)


def in_lines(runs: Iterable[Words], slope: float = 0.0) -> list[list[Word]]:
    """From the top down. `slope` is how far a crooked page's lines fall for each step right."""
    lines: list[list[_Run]] = []
    for run in sorted((_Run(words, slope) for words in runs if words), key=lambda run: run.middle):
        fits = [(_misfit(run, line), line) for line in lines[-OPEN_LINES:]]
        misfit, line = min(fits, key=lambda fit: fit[0], default=(1.0, []))
        if misfit < 1:
            line.append(run)
        else:
            lines.append([run])
    return [_words_of(line) for line in lines]


def _misfit(run: _Run, line: list[_Run]) -> float:
    """Below 1 if the run is beside the line, and shares half the height of its neighbour there."""
    neighbour = min(line, key=run.gap_to)
    if run.gap_to(neighbour) < -min(run.height, neighbour.height):
        return 1.0
    return abs(run.middle - neighbour.middle) / (max(run.height, neighbour.height, 1e-6) / 2)


def _words_of(line: list[_Run]) -> list[Word]:
    text = "".join(word.text for run in line for word in run.words)
    ordered = sorted(line, key=lambda run: run.left, reverse=_runs_leftwards(text))
    return [word for run in ordered for word in run.words]


def _runs_leftwards(text: str) -> bool:
    if text.isascii():
        return False
    directions = [unicodedata.bidirectional(character) for character in text]
    return directions.count("R") + directions.count("AL") > directions.count("L")


def turn(box: Box, size: Size, degrees: int) -> Box:
    """Where the box is once a page of this size has been turned clockwise by right angles."""
    width, height = size
    for _ in range(degrees % 360 // 90):
        box = Box(height - box.bottom, box.left, height - box.top, box.right)
        width, height = height, width
    return box


def turn_size(size: Size, degrees: int) -> Size:
    width, height = size
    return (height, width) if degrees % 180 else (width, height)


def scaled(word: Word, across: float, down: float) -> Word:
    if word.box is None:
        return word
    left, top, right, bottom = word.box
    return Word(
        word.text, Box(left * across, top * down, right * across, bottom * down), word.score
    )


def as_page(lines: Iterable[Words], read_by: str, size: Size, turned: int) -> Document:
    """`size` is that of the upright page."""
    width, height = size
    shares = ([scaled(word, 1 / width, 1 / height) for word in line] for line in lines)
    return Document.of_lines(shares, read_by, (round(width), round(height)), turned)
