"""A document as it was read: its text, and the pages, lines and words that the text is made of.

The text is the whole reading, so whatever was written for plain text works on it. A word is a run
of that text with no space in it. The layout adds a box, and OCR's score, to each.
"""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

PLAIN = "text"  # what a page is "read by" if its characters were simply taken from the file
E_INVOICE = "e-invoice"
UNREAD = "nothing"  # the page only says why an attachment could not be read
PAGE_BREAK = "\n\n"
COLUMN_GAP = 1.0  # in heights of a word: a wider gap is no ordinary space

_WORD = re.compile(r"\S+")
_MARK = struct.Struct("<4HB")  # a word's box and score, as they are stored
_BOX_STEPS = 10_000
_SCORE_STEPS = 100
_NO_SCORE = 255


class Box(NamedTuple):
    """Shares of the upright page's width and height, from its top left corner."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    def overlaps(self, other: "Box") -> bool:
        """Whether they share some width, and over half the height of the lower one."""
        width = min(self.right, other.right) - max(self.left, other.left)
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        return width > 0 and height > min(self.bottom - self.top, other.bottom - other.top) / 2


class Word(NamedTuple):
    text: str
    box: Box | None = None  # None where the file has no page to look at
    score: float | None = None  # how sure OCR is, from 0 to 1
    start: int = 0  # in the document's text

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Line(NamedTuple):
    text: str
    words: tuple[Word, ...]


class PageLayout(Struct, frozen=True, omit_defaults=True):
    """A page as it is stored. Its text is the document's, from `start` to `end`."""

    start: int
    end: int
    read_by: str = PLAIN  # the method: pages that differ in it are unlike readings
    part: str | None = None  # the attachment that it is in
    size: tuple[int, int] | None = None  # upright, in points or pixels
    turned: int = 0  # degrees clockwise, by which the page was turned to be upright
    marks: bytes = b""  # one _MARK for each word, or none at all

    @property
    def boxes(self) -> list[Box]:
        """Those of its words, which is quicker than unpacking the page."""
        return [
            Box(*(edge / _BOX_STEPS for edge in edges))
            for *edges, _ in _MARK.iter_unpack(self.marks)
        ]


@dataclass(frozen=True)
class Page:
    number: int  # from 1
    text: str
    lines: tuple[Line, ...]
    read_by: str
    part: str | None
    size: tuple[int, int] | None
    turned: int

    @cached_property
    def words(self) -> list[Word]:
        return [word for line in self.lines for word in line.words]


class Place(Struct, frozen=True):
    """Where something is printed. `score` is that of its least sure word."""

    page: int
    box: Box | None
    score: float | None


class Document(Struct, frozen=True, dict=True, omit_defaults=True):
    """With no layout, it is one page of plain text."""

    text: str
    layout: tuple[PageLayout, ...] = ()

    @classmethod
    def of_text(cls, text: str, read_by: str = PLAIN) -> "Document":
        """One page, whose words have no boxes."""
        return cls(text, (PageLayout(0, len(text), read_by),))

    @classmethod
    def of_lines(
        cls,
        lines: Iterable[Sequence[Word]],
        read_by: str,
        size: tuple[int, int] | None = None,
        turned: int = 0,
    ) -> "Document":
        """One page, from words that each have a box. A word with a space in it is split there."""
        texts = []
        marks = []
        for line in lines:
            pieces = [(piece, word) for word in line for piece in _storable(word.text).split()]
            if pieces:
                texts.append(" ".join(piece for piece, _ in pieces))
                marks += [_pack(word) for _, word in pieces]
        text = "\n".join(texts)
        return cls(text, (PageLayout(0, len(text), read_by, None, size, turned, b"".join(marks)),))

    @classmethod
    def joined(cls, documents: Iterable["Document"]) -> "Document":
        """Their pages one after another. A blank page keeps its number and adds no text."""
        texts: list[str] = []
        layout = []
        length = 0
        for document in documents:
            if document.text and texts:
                length += len(PAGE_BREAK)
            for page in document.page_layouts:
                layout.append(replace(page, start=page.start + length, end=page.end + length))
            if document.text:
                texts.append(document.text)
                length += len(document.text)
        return cls(PAGE_BREAK.join(texts), tuple(layout))

    def as_part(self, name: str) -> "Document":
        """The same pages, as those of an attachment."""
        pages = self.page_layouts
        return Document(self.text, tuple(replace(page, part=page.part or name) for page in pages))

    @property
    def page_layouts(self) -> tuple[PageLayout, ...]:
        return self.layout or (PageLayout(0, len(self.text)),)

    @property
    def pages(self) -> list[Page]:
        return [self.page(number) for number in range(1, len(self.page_layouts) + 1)]

    def page(self, number: int) -> Page:
        if number not in self._unpacked:
            layout = self.page_layouts[number - 1]
            self._unpacked[number] = Page(
                number,
                self.text[layout.start : layout.end],
                tuple(_lines(self.text, layout)),
                layout.read_by,
                layout.part,
                layout.size,
                layout.turned,
            )
        return self._unpacked[number]

    def place(self, start: int, end: int) -> Place:
        """Where this stretch of the text is printed. It counts as on the page where it starts."""
        number = self._page_number(start)
        if not self.page_layouts[number - 1].marks:
            return Place(number, None, None)
        words = self._words_between(number, start, end)
        boxes = [word.box for word in words if word.box]
        scores = [word.score for word in words if word.score is not None]
        return Place(number, Box.around(boxes) if boxes else None, min(scores, default=None))

    def text_at(self, place: Place) -> str | None:
        """The words in the box that another reading found. None if the two cannot be compared."""
        if place.box is None or place.page > len(self.page_layouts):
            return None
        if not self.page_layouts[place.page - 1].marks:
            return None
        words = self.page(place.page).words
        return " ".join(word.text for word in words if word.box and word.box.overlaps(place.box))

    def is_column_gap(self, offset: int) -> bool:
        """Whether the space at this offset stands for more than a space between two words."""
        number = self._page_number(offset)
        layout = self.page_layouts[number - 1]
        if not layout.marks or layout.size is None:
            return False
        width, height = layout.size
        for left, right in pairwise(self._words_between(number, offset - 1, offset + 2)):
            if left.box and right.box:
                gap = (right.box.left - left.box.right) * width
                return gap > COLUMN_GAP * (left.box.bottom - left.box.top) * height
        return False

    @cached_property
    def _unpacked(self) -> dict[int, Page]:
        return {}

    def _page_number(self, offset: int) -> int:
        return max(1, bisect_right(self.page_layouts, offset, key=lambda page: page.start))

    def _words_between(self, page_number: int, start: int, end: int) -> list[Word]:
        words = self.page(page_number).words
        first = bisect_right(words, start, key=lambda word: word.end)
        last = bisect_right(words, end - 1, key=lambda word: word.start)
        return words[first:last]


def _storable(text: str) -> str:
    """A PDF's character map can yield half of a surrogate pair, which no store takes."""
    return text.encode(errors="replace").decode()


def _pack(word: Word) -> bytes:
    box = word.box or Box(0, 0, 0, 0)
    edges = [round(min(1.0, max(0.0, edge)) * _BOX_STEPS) for edge in box]
    score = _NO_SCORE if word.score is None else round(word.score * _SCORE_STEPS)
    return _MARK.pack(*edges, score)


def _lines(text: str, layout: PageLayout) -> Iterator[Line]:
    marks = _MARK.iter_unpack(layout.marks)
    start = layout.start
    for line in text[layout.start : layout.end].split("\n"):
        words = []
        for found in _WORD.finditer(line):
            words.append(_unpack(found[0], start + found.start(), next(marks, None)))
        if words:
            yield Line(line, tuple(words))
        start += len(line) + 1


def _unpack(text: str, start: int, mark: tuple[int, ...] | None) -> Word:
    if mark is None:
        return Word(text, start=start)
    *edges, score = mark
    box = Box(*(edge / _BOX_STEPS for edge in edges))
    return Word(text, box, None if score == _NO_SCORE else score / _SCORE_STEPS, start)
