"""Doing for new values what was done for old ones. Where that is in any doubt, it is not done."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from multidraft.formats.document import Document
from multidraft.formats.plan import references
from multidraft.formats.spans import FUNCTION_WORDS
from multidraft.formats.values import Conventions, Source, as_json_number, read_number
from multidraft.reason_plan.strategies.calling.material import (
    QUOTED,
    RELATIVE_DATE,
    inside,
    leaves_in,
    spellings_of,
)

_POLITE = frozenset({"please", "kindly", "the", "now"})
_REFERENCE_HEAD = r"\$\{[\w/-]+"
_NAME = r"(?<=[\w,] )[A-Z][\w'-]*(?: [A-Z][\w'-]*)+(?![\w./])"  # such as New York
_WORD = r"[^\s,;:!?()]+(?:[,:][^\s,;:!?()]+)*"
_PATH_PUNCTUATION = re.compile(r"([/.*]+)")


class Change(NamedTuple):
    """One value as it was, and as it is now. They may be equal."""

    old: Any
    new: Any


@dataclass(frozen=True)
class _Token:
    text: str
    day: date | None = None


def changes_between(old: str, new: str, conventions: Conventions) -> list[Change] | None:
    """Each word of the old request with its counterpart, or None if the two do not line up."""
    old_tokens = list(_tokens(old, conventions))
    new_tokens = list(_tokens(new, conventions))
    if len(old_tokens) != len(new_tokens):
        return None
    changes = []
    for before, after in zip(old_tokens, new_tokens, strict=True):
        if before.day and after.day:
            changes.append(Change((before.text, before.day), (after.text, after.day)))
        elif before.day or after.day or _is_number(before.text) != _is_number(after.text):
            return None
        elif not changes and before.text.lower() == after.text.lower():  # a sentence's capital
            changes.append(Change(before.text, before.text))
        else:
            changes.append(Change(before.text, after.text))
    return changes


def applied(changes: Sequence[Change], value: Any, also_in: Any = None) -> Any:
    """The value with the new values in the place of the old. It may hold references.

    None if something has changed that the value does not have, since then the two differ in more
    than values; or if it is not plain which of two new values an old one stands for. With
    `also_in`, the changes are looked for in `value` and made in that.
    """
    leaves = list(leaves_in(value))
    swaps: dict[Any, Any] = {}
    for change in changes:
        spelled = next(filter(None, (_found(pairs, leaves) for pairs in _spellings(change))), None)
        if spelled is None and _differs(change):
            return None
        for old, new in spelled or ():
            if swaps.setdefault(old, new) != new:
                return None
    for old, new in swaps.items():
        times_asked = sum(any((old, new) in pairs for pairs in _spellings(one)) for one in changes)
        if old != new and _is_number(str(old)) and _count(old, leaves) > times_asked:
            return None  # one of them may be a constant
    return _swapped(value if also_in is None else also_in, swaps)


def _tokens(text: str, conventions: Conventions) -> Iterator[_Token]:
    days = {found.start: found for found in Source(Document(text), conventions).dates}
    token = re.compile(f"{_NAME}|{_WORD}")
    position = 0
    while match := token.search(text, position):
        start = match.start()
        found = days.get(start)
        if quoted := QUOTED.match(text, start):
            position = quoted.end()
            yield _Token(inside(quoted))
        elif found and isinstance(found.value, date) and _ends_a_word(text, found.end):
            position = found.end
            yield _Token(found.text, found.value if len(found.readings) == 1 else None)
        else:
            word = match[0].rstrip(".")
            if RELATIVE_DATE.search(word) or FUNCTION_WORDS.intersection(word.lower().split()):
                word = match[0].split()[0].rstrip(".")  # capitals do not make it a part of a name
            position = start + max(len(word), 1)
            if word and word.lower() not in _POLITE:
                yield _Token(word)


def _ends_a_word(text: str, position: int) -> bool:
    return not re.match(r"[./_-]?\w", text[position:])


def _differs(change: Change) -> bool:
    if isinstance(change.old, str) and isinstance(change.new, str):
        return change.old.lower() != change.new.lower()
    return bool(change.old != change.new)


def _is_number(text: str) -> bool:
    return _number_in(text) is not None


def _number_in(text: str) -> int | float | None:
    number = read_number(text.removesuffix("%"), money=True)
    return None if number is None else as_json_number(number)


def _spellings(change: Change) -> Iterator[list[tuple[Any, Any]]]:
    """The ways in which a plan may have the value, the likeliest first. Each may have parts."""
    old, new = change
    if isinstance(old, tuple):
        for pair in zip(spellings_of(old[1]), spellings_of(new[1]), strict=False):
            yield [pair]
        old, new = old[0], new[0]
    if not (isinstance(old, str) and isinstance(new, str)):
        yield [(old, new)]
        return
    old_number, new_number = _number_in(old), _number_in(new)
    if old_number is not None and new_number is not None:
        if old.endswith("%") != new.endswith("%"):
            return
        yield [(old_number, new_number)]
        yield [(str(old_number), str(new_number))]
        yield [(old, new)]
        yield [(round(old_number / 100, 12), round(new_number / 100, 12))]
        return
    yield [(old, new)]
    yield [(old.lower(), new.lower())]
    yield [(_as_suffix(old), _as_suffix(new))]
    old_parts, new_parts = (_PATH_PUNCTUATION.split(text.strip("/")) for text in (old, new))
    if len(old_parts) > 1 or old.endswith("/"):
        yield [(old.rstrip("/"), new.rstrip("/"))]
        yield from _as_folder_and_name(old, new)
    if len(old_parts) == len(new_parts) > 1 and old_parts[1::2] == new_parts[1::2]:
        pairs = zip(old_parts[::2], new_parts[::2], strict=True)
        yield [(before, after) for before, after in pairs if before != after]


def _as_folder_and_name(old: str, new: str) -> Iterator[list[tuple[Any, Any]]]:
    if "/" in old and "/" in new:
        pairs = zip(old.rsplit("/", 1), new.rsplit("/", 1), strict=True)
        yield [(before, after) for before, after in pairs if before != after]


def _as_suffix(word: str) -> str:
    """ "PDFs" and ".pdf" are "*.pdf" in a plan."""
    return "*." + word.removesuffix("s").lstrip("*.").lower()


def _found(pairs: list[tuple[Any, Any]], leaves: list[Any]) -> list[tuple[Any, Any]] | None:
    return pairs if pairs and all(_count(old, leaves) for old, _ in pairs) else None


def _count(old: Any, leaves: list[Any]) -> int:
    if not isinstance(old, str):
        return sum(type(leaf) is not bool and leaf == old for leaf in leaves)
    texts = [re.sub(_REFERENCE_HEAD, " ", leaf) for leaf in leaves if isinstance(leaf, str)]
    return sum(len(re.findall(_whole(old), text)) for text in texts)


def _whole(text: str) -> str:
    """Not as a part of a longer word, name or number."""
    text = references.escaped(text)
    if _is_number(text):
        return rf"(?<![\w.]){re.escape(text)}(?!\w|\.[0-9])"
    return rf"(?<![\w-]){re.escape(text)}(?![\w-])"


def _swapped(value: Any, swaps: dict[Any, Any]) -> Any:
    """All at once, and the longest first, so that a value that stays shields its parts."""
    if isinstance(value, dict):
        return {name: _swapped(part, swaps) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_swapped(item, swaps) for item in value]
    if not isinstance(value, str):
        return value if isinstance(value, bool) else swaps.get(value, value)
    texts = {references.escaped(old): new for old, new in swaps.items() if isinstance(old, str)}
    olds = sorted((old for old in swaps if isinstance(old, str) and old), key=len, reverse=True)
    pattern = "|".join([rf"(?<!\$){_REFERENCE_HEAD}", *map(_whole, olds)])

    def new_text(match: re.Match[str]) -> str:
        return str(references.escaped(texts[match[0]])) if match[0] in texts else match[0]

    return re.sub(pattern, new_text, value)
