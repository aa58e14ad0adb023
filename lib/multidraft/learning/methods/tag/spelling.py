"""From a run of tokens to a value of the slot's kind."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from multidraft.formats.values import Found, Source, plain_text, read_date, read_number
from multidraft.learning.methods.aligning import Given
from multidraft.learning.methods.slots import Slot
from multidraft.learning.methods.tokens import Tokens

PAIRS = dict(zip('([{“«„（「"', ')]}”»“）」"', strict=True))  # noqa: RUF001


def marks_kept(placed: Iterable[tuple[Tokens, Given, range]]) -> list[str]:
    """The marks that people mostly copy with a value, as the "+" before a telephone number."""
    balance: Counter[str] = Counter()
    for tokens, given, run in placed:
        value = str(given.value).strip()
        before = re.split(r"\w", value)[0]
        after = re.split(r"\w", value)[-1]
        for key, kept in _marks(given.slot, "before", _touching_before(tokens, run), before[::-1]):
            balance[key] += 1 if kept else -1
        for key, kept in _marks(given.slot, "after", _touching_after(tokens, run), after):
            balance[key] += 1 if kept else -1
    return sorted(key for key, count in balance.items() if count > 0)


def _marks(slot: Slot, side: str, printed: str, copied: str) -> Iterable[tuple[str, bool]]:
    for index, mark in enumerate(printed):
        is_kept = copied[index : index + 1] == mark
        yield f"{slot.number} {side} {mark}", is_kept
        if not is_kept:
            return


def _touching_before(tokens: Tokens, run: range) -> str:
    """Outwards from the value, and so backwards."""
    return re.split(r"\s", tokens.gap_before(run.start))[-1][::-1]


def _touching_after(tokens: Tokens, run: range) -> str:
    return re.split(r"\s", tokens.gap_before(run.stop))[0]


class Speller:
    def __init__(self, source: Source, tokens: Tokens, marks: frozenset[str]) -> None:
        self._source = source
        self._tokens = tokens
        self._marks = marks
        self._printed: dict[str, dict[int, Found]] = {}

    def value(self, slot: Slot, run: range) -> Any | None:
        """None if these tokens are no such value."""
        kind = slot.leaf.kind
        source = self._source
        if kind in ("text", "name"):
            return _as_an_option(self._words(slot, run), slot)
        found = self._found_at(slot, run.start)
        if kind == "identifier":
            is_within_one = found and self._tokens.stretch(run)[1] <= found.end
            return found.text if found and is_within_one else self._words(slot, run)
        if found:
            return source.spelling(found)
        text = source.text[slice(*self._tokens.stretch(run))]
        if kind == "date":
            return text if read_date(text, source.conventions) else None
        return text if read_number(text, source.conventions) is not None else None

    def _found_at(self, slot: Slot, index: int) -> Found | None:
        """A date or a number is taken whole, with its sign, however little of it was tagged."""
        kind = "number" if slot.leaf.kind == "money" else slot.leaf.kind
        if kind not in self._printed:
            self._printed[kind] = {
                token: found
                for found in self._source.of_kind(kind)
                for token in self._tokens.within(found.start, found.end)
            }
        return self._printed[kind].get(index)

    def _words(self, slot: Slot, run: range) -> str:
        tokens = self._tokens
        start, end = tokens.stretch(run)
        left = start - self._kept(slot, "before", _touching_before(tokens, run))
        right = end + self._kept(slot, "after", _touching_after(tokens, run))
        for opening, closing in PAIRS.items():
            inside = tokens.text[left:right]
            unclosed = inside.count(opening) - inside.count(closing)
            if opening == closing:
                unclosed = inside.count(opening) % 2
            if unclosed > 0 and (at := tokens.gap_before(run.stop).find(closing)) >= 0:
                right = max(right, end + at + 1)
            elif unclosed and (at := tokens.gap_before(run.start)[::-1].find(opening)) >= 0:
                left = min(left, start - at - 1)
        return " ".join(tokens.text[left:right].split())

    def _kept(self, slot: Slot, side: str, touching: str) -> int:
        for count, mark in enumerate(touching):
            if f"{slot.number} {side} {mark}" not in self._marks:
                return count
        return len(touching)


def _as_an_option(words: str, slot: Slot) -> Any | None:
    """An item of a list may have an enum that is printed, such as its unit."""
    if "enum" not in slot.leaf.schema:
        return words
    options = {plain_text(str(option)): option for option in slot.leaf.schema["enum"]}
    return options.get(plain_text(words))
