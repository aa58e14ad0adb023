"""A document as tokens, each with its line and its place in it."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import regex

from multidraft.formats.document import COLUMN_GAP, Document

# What parts a token from the one before it.
LINE = "line"
COLUMN = "column"
MARK = "mark"
SPACE = "space"
JOINED = "joined"

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_TOKEN = regex.compile(
    rf"\p{{Nd}}+(?:[.,]\p{{Nd}}+)*|[{_UNSPACED}]\p{{M}}*|(?:[^\P{{L}}{_UNSPACED}]\p{{M}}*)+"
)
_WIDE_SPACE = regex.compile(r"\t|\||\S? {2,}")
_LONGEST_SHAPE = 6
_MOST_MARKS = 3


@dataclass(slots=True)
class Token:
    """A run of letters, a figure, or one character of a script that has no spaces."""

    start: int
    end: int
    letters: str  # folded, with no marks: tokens are compared by these
    word: str  # the same, but a figure is only its shape
    shape: str
    is_figure: bool
    gap: str  # LINE, COLUMN, MARK, SPACE or JOINED
    marks: str  # the punctuation between the token before and this one
    line: int
    left: float  # as shares of the page's width, or of the longest line's
    right: float
    height: float  # 0 where there are no boxes


class Layout:
    def __init__(self, document: Document) -> None:
        self.text = document.text
        self.tokens = _tokens(document)
        self.is_scanned = _is_scanned(document)
        firsts = [index for index, token in enumerate(self.tokens) if token.gap == LINE]
        ends = [*firsts[1:], len(self.tokens)]
        self.lines = [range(first, end) for first, end in zip(firsts, ends, strict=False)]
        self.letters = "".join(token.letters for token in self.tokens)
        self.offsets = [0, *accumulate(len(token.letters) for token in self.tokens)]

    def letters_of(self, first: int, last: int) -> str:
        return self.letters[self.offsets[first] : self.offsets[last + 1]]

    def printing(self, letters: str) -> Iterator[tuple[int, int]]:
        """The first and last token of each span that has just these letters and digits."""
        at = self.letters.find(letters) if letters else -1
        while at >= 0:
            first = bisect_left(self.offsets, at)
            end = bisect_left(self.offsets, at + len(letters))
            if self.offsets[first] == at and self.offsets[end] == at + len(letters):
                yield first, end - 1
            at = self.letters.find(letters, at + 1)

    def covering(self, start: int, end: int) -> tuple[int, int] | None:
        """The first and last token in this stretch of the text."""
        first = bisect_right(self.tokens, start, key=lambda token: token.end)
        last = bisect_left(self.tokens, end, key=lambda token: token.start) - 1
        return (first, last) if first <= last else None

    def gap_after(self, index: int) -> str:
        return self.tokens[index + 1].gap if index + 1 < len(self.tokens) else LINE

    def marks_after(self, index: int) -> str:
        return self.tokens[index + 1].marks if index + 1 < len(self.tokens) else ""

    def line_of(self, index: int, offset: int = 0) -> range:
        """The tokens of this token's line, or of the line so many further down."""
        number = self.tokens[index].line + offset
        return self.lines[number] if 0 <= number < len(self.lines) else range(0)

    def words(self, indexes: range) -> list[str]:
        """Without the figures."""
        return [token.word for index in indexes if not (token := self.tokens[index]).is_figure]

    def cell_of(self, index: int) -> range:
        """The tokens around this one that no wide gap parts from it."""
        line = self.line_of(index)
        first = last = index
        while first > line.start and self.tokens[first].gap != COLUMN:
            first -= 1
        while last + 1 < line.stop and self.tokens[last + 1].gap != COLUMN:
            last += 1
        return range(first, last + 1)

    def nearest_in(self, line: range, left: float, right: float) -> int | None:
        """The token of that line which is most nearly in the column from `left` to `right`."""
        if not line:
            return None
        after = bisect_left(self.tokens, left, line.start, line.stop, key=lambda token: token.right)
        if after == line.stop:
            return after - 1
        if after == line.start or self.tokens[after].left <= right:
            return after
        is_nearer = self.tokens[after].left - right < left - self.tokens[after - 1].right
        return after if is_nearer else after - 1


def letters_in(text: str) -> str:
    """As `Layout.letters_of` gives them for a span that prints this text."""
    return "".join(_forms(token)[0] for token in _TOKEN.findall(text))


def _is_scanned(document: Document) -> bool:
    return any(page.words and page.words[0].score is not None for page in document.pages)


def _tokens(document: Document) -> list[Token]:
    tokens: list[Token] = []
    text = document.text
    number = -1
    for page in document.pages:
        widest = max((len(line.text) for line in page.lines), default=1)
        aspect = page.size[1] / page.size[0] if page.size and page.size[0] else 1.0
        for line in page.lines:
            line_start = line.words[0].start - (len(line.text) - len(line.text.lstrip()))
            is_first = True
            for word in line.words:
                left = (word.start - line_start) / widest
                width = len(word.text) / widest
                height = 0.0
                if word.box:
                    left = word.box.left
                    width = word.box.right - left
                    height = (word.box.bottom - word.box.top) * aspect
                step = width / len(word.text)
                for found in _TOKEN.finditer(word.text):
                    start = word.start + found.start()
                    token_left = left + step * found.start()
                    between = text[tokens[-1].end if tokens else 0 : start]
                    gap, marks = _gap(between)
                    if is_first:
                        gap = LINE
                        number += 1
                        is_first = False
                    elif height and token_left - tokens[-1].right > height * (
                        COLUMN_GAP + len(marks) / 2
                    ):
                        gap = COLUMN
                    letters, folded, shape = _forms(found[0])
                    end = word.start + found.end()
                    right = left + step * found.end()
                    is_figure = found[0][0].isdigit()
                    tokens.append(
                        Token(
                            start, end, letters, folded, shape, is_figure, gap, marks, number,
                            token_left, right, height,
                        )
                    )  # fmt: skip
    return tokens


@lru_cache(maxsize=4096)
def _gap(between: str) -> tuple[str, str]:
    marks = unicodedata.normalize("NFKC", "".join(between.split()))[:_MOST_MARKS]
    if _WIDE_SPACE.search(between):
        return COLUMN, marks
    if marks:
        return (MARK if any(map(str.isspace, between)) else JOINED), marks
    return (SPACE if between else JOINED), marks


@lru_cache(maxsize=50_000)
def _forms(text: str) -> tuple[str, str, str]:
    """A token's letters, word and shape."""
    if text[0].isdigit():
        digits = "".join(str(int(digit)) for digit in text if digit.isdecimal())
        *units, last = regex.split("[.,]", text)
        shape = f"0.{'0' * min(len(last), 4)}" if units else "0" * min(len(last), _LONGEST_SHAPE)
        return digits, shape, shape
    letters = unicodedata.normalize("NFKC", text).casefold()
    if text.isupper():
        shape = "A" if len(text) == 1 else "AA"
    elif text.islower():
        shape = "a"
    else:
        shape = "Aa" if text[0].isupper() else "x"
    return letters, letters, shape
