"""A text as tokens: its words and figures, each with the marks around it."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

import regex

_NO_SPACES = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
# Where a script puts no spaces between words, a value may begin at any character.
_TOKEN = regex.compile(
    rf"\d+(?:[.,]\d+)*|[{_NO_SPACES}]\p{{M}}*|[[\p{{L}}\p{{M}}\p{{Nl}}\p{{No}}]--[{_NO_SPACES}]]+",
    regex.VERSION1,
)


@dataclass(frozen=True)
class Tokens:
    text: str
    starts: list[int]
    ends: list[int]

    @classmethod
    def of(cls, text: str) -> "Tokens":
        spans = [token.span() for token in _TOKEN.finditer(text)]
        return cls(text, [start for start, _ in spans], [end for _, end in spans])

    def __len__(self) -> int:
        return len(self.starts)

    def word(self, index: int) -> str:
        return self.text[self.starts[index] : self.ends[index]]

    def gap_before(self, index: int) -> str:
        """The spaces and marks before a token. After the last token there is one more gap."""
        start = self.ends[index - 1] if index else 0
        end = self.starts[index] if index < len(self) else len(self.text)
        return self.text[start:end]

    def within(self, start: int, end: int) -> range:
        """The tokens that this stretch of the text touches."""
        return range(bisect_right(self.ends, start), bisect_left(self.starts, end))

    def stretch(self, run: range) -> tuple[int, int]:
        return self.starts[run[0]], self.ends[run[-1]]
