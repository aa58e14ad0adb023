"""Searching the row index for words."""

import unicodedata
from typing import NamedTuple

MOST_WORDS = 30


class Search(NamedTuple):
    """`words` are a query's last parameters, from the number `first` on."""

    words: list[str]
    first: int

    @classmethod
    def of(cls, typed: str, first: int) -> "Search":
        return cls(folded(typed.encode(errors="replace").decode()).split()[:MOST_WORDS], first)

    def found_in(self, text: str) -> str:
        """SQL for whether each word is in `text`, an expression that is folded already."""
        numbers = range(self.first, self.first + len(self.words))
        return " AND ".join(f"instr({text}, ?{number})" for number in numbers) or "1"


def folded(text: str) -> str:
    """Text as it is searched: in one case, and with each accent in one form."""
    return unicodedata.normalize("NFKC", text).casefold()
