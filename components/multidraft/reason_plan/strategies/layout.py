"""Finding the value that stands in a text where confirmed values stood in like texts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from multidraft.base.values import as_text
from multidraft.formats.answers import normalise
from multidraft.formats.document import Document
from multidraft.formats.values import Conventions, Found, Kind, Source, letters_and_digits
from multidraft.memory.episode import Episode
from multidraft.topology.fields import Field

Surroundings = frozenset[str]  # the words around a value, each marked with its side
Finder = Callable[[str], list["_Printed"]]
Key = Callable[[Any], str]  # the same for two spellings of one value

CLOSE = 0.6  # how alike two surroundings must be, for one value to stand for the other
MARGIN = 1.5  # by which a value must lead the next, or there is no telling
_LETTER = r"[^\W\d_]"


class _Confirmed(NamedTuple):
    text: str
    value: Any
    similarity: float


class _Printed(NamedTuple):
    value: str
    surroundings: Surroundings


class _Sighting(NamedTuple):
    """A place in a past text, and whether the confirmed value stood there."""

    surroundings: Surroundings
    weight: float
    was_right: bool


class _Vote(NamedTuple):
    value: str
    strength: float


def value_in_the_same_place(
    field: Field, text: str, past: list[Episode], conventions: Conventions
) -> str | None:
    """None if the past texts point to no value in this one, or to several about equally."""

    def key(value: Any) -> str:
        return as_text(normalise(value, field.schema, conventions))

    confirmed = []
    for episode in past:
        value = field.value_in(episode.answer)
        if isinstance(value, str | int | float):
            confirmed.append(_Confirmed(episode.text, value, episode.similarity))
    if field.kind in ("name", "text"):
        return _clear_winner(_votes_by_label(text, confirmed), key)
    finder = partial(_printed, field.kind, conventions)
    return _clear_winner(_votes_by_surroundings(text, confirmed, finder, key), key)


def _clear_winner(votes: Iterator[_Vote], key: Key) -> str | None:
    totals: dict[str, float] = defaultdict(float)
    first_spelling: dict[str, str] = {}
    for vote in votes:
        totals[key(vote.value)] += vote.strength
        first_spelling.setdefault(key(vote.value), vote.value)
    if not totals:
        return None
    best, *rivals = sorted(totals, key=lambda candidate: totals[candidate], reverse=True)
    if rivals and totals[best] < MARGIN * totals[rivals[0]]:
        return None
    return first_spelling[best]


def _votes_by_label(text: str, confirmed: list[_Confirmed]) -> Iterator[_Vote]:
    for past in confirmed:
        for value in _counterparts(str(past.value), past.text, text):
            yield _Vote(value, past.similarity**4)


def _counterparts(past_value: str, past_text: str, text: str) -> list[str]:
    """What follows the same label; else the same value, such as a name, if it comes again."""
    line = re.search(rf"(?im)^(.*\w.*?){re.escape(past_value)}[ \t]*$", past_text)
    label = line[1].strip() if line else ""
    if label.endswith(":"):
        labelled = re.findall(rf"(?im)^[ \t]*{re.escape(label)}(.+)", text)
        return [value.strip() for value in labelled]
    bare = letters_and_digits(past_value)
    if bare and bare in letters_and_digits(text):
        return [past_value]
    return []


def _votes_by_surroundings(
    text: str, confirmed: list[_Confirmed], finder: Finder, key: Key
) -> Iterator[_Vote]:
    """A place counts for as much as it has held the right value, and not a wrong one."""
    sightings = []
    for past in confirmed:
        for printed in finder(past.text):
            was_right = key(printed.value) == key(past.value)
            sightings.append(_Sighting(printed.surroundings, past.similarity**2, was_right))
    candidates = finder(text)
    for candidate in candidates:
        trust = _trust(candidate.surroundings, sightings)
        if not trust:
            continue
        values_in_like_places = {
            key(other.value)
            for other in candidates
            if _likeness(candidate.surroundings, other.surroundings) >= CLOSE
        }
        yield _Vote(candidate.value, trust / len(values_in_like_places) ** 2)


def _trust(surroundings: Surroundings, sightings: list[_Sighting]) -> float:
    """The weight of like places that were right, less so the more of them were wrong."""
    right = 0.0
    total = 0.0
    for sighting in sightings:
        likeness = _likeness(surroundings, sighting.surroundings)
        if likeness < CLOSE:
            continue
        weight = sighting.weight * likeness**2
        total += weight
        if sighting.was_right:
            right += weight
    return right * (right / total) ** 2 if right else 0.0


def _printed(kind: Kind, conventions: Conventions, text: str) -> list[_Printed]:
    source = Source(Document(text), conventions)
    return [
        _Printed(source.spelling(found), _surroundings(text, found))
        for found in source.choices(kind)
    ]


def _surroundings(text: str, found: Found) -> Surroundings:
    """The words before and after it on its line, and if none is before, those of the line above."""
    *lines_above, before = text[: found.start].rsplit("\n", 2)
    after = text[found.end :].partition("\n")[0]
    marked = [f"<{word}" for word in _words(before)[-6:]]
    marked += [f">{word}" for word in _words(after)[:2]]
    if lines_above and not re.search(_LETTER, before):
        marked += [f"^{word}" for word in _words(lines_above[-1])[:4]]
    marked.append(f"place {_words(before).count('#')}")
    return frozenset(marked)


def _words(text: str) -> list[str]:
    """Its words, with "#" for each number."""
    without_numbers = re.sub(r"[0-9][0-9.,:/-]*", "#", text.casefold())
    return re.findall(rf"{_LETTER}+|#", without_numbers)


def _likeness(one: Surroundings, other: Surroundings) -> float:
    return len(one & other) / len(one | other)
