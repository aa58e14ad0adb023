"""Searching the row index for words."""

import json
from typing import NamedTuple

from multidraft.base.values import as_text, folded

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


def words_in(value: object) -> str:
    """What a search covers of a value: all that it holds, without its keys and JSON's marks."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return " ".join(map(words_in, value))
    if isinstance(value, float) and round(value, 2) == value:
        return f"{value} {value:.2f}"  # as an amount is shown
    return "" if value is None else folded(as_text(value))


def words_in_json(text: str | None) -> str:
    """For SQL, where it is joined on to other words."""
    return " " + words_in(json.loads(text or "null"))
