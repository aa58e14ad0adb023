"""Cutting a long text down to the parts that bear on a question."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Sequence

from multidraft.formats.document import Document
from multidraft.formats.spans import FUNCTION_WORDS, matches
from multidraft.formats.values import Conventions, Source

STEM = 5  # words that share so many first letters count as one
LONGEST_QUESTION = 400
NEIGHBOURS_SHARE = 0.1  # a neighbour of a good match often holds the value, or what "it" stands for
_BREAK = r"\s*\n\s*|(?<=[a-z0-9)\]\"”]{2}[.!?])\s*(?=[A-Z\"“])|(?<=[。！？])"  # noqa: RUF001


def excerpt_of(
    text: str, characters: int, about: str | None, head: int, keep: Sequence[str], task: str
) -> str:
    """The first `head` lines or sentences, those with a pattern to `keep`, and the best others.

    They stay in their own order. What the others should match is `about`; else a short last
    paragraph, which is kept as the question; else the task.
    """
    body, _, question = text.strip().rpartition("\n\n")
    if about or not body or len(question) > LONGEST_QUESTION:
        body = text
        question = ""
    if len(body) <= characters:
        return text
    units = _units(body, characters)
    relevance = _relevance(units, about or question or task)

    def rank(index: int) -> tuple[bool, float]:
        is_forced = index < head or _has_any(keep, units[index])
        return not is_forced, -relevance[index]

    kept = []
    room = characters
    for index in sorted(range(len(units)), key=rank):
        if len(units[index]) > room:
            break
        kept.append(index)
        room -= len(units[index]) + 1
    excerpt = "\n".join(units[index] for index in sorted(kept))
    return "\n\n".join(part for part in (excerpt, question) if part)


def _units(text: str, longest: int) -> list[str]:
    """Its lines or sentences, with any that is too long cut up."""
    units = []
    for unit in re.split(_BREAK, text):
        if len(unit) > longest:
            units += textwrap.wrap(unit, longest)
        elif unit:
            units.append(unit)
    return units


def _relevance(units: list[str], question: str) -> list[float]:
    """A word of the question counts for more, the fewer units have it."""
    wanted = _terms(question)
    hits = [sorted(_terms(unit) & wanted) for unit in units]
    spread = Counter(term for terms in hits for term in terms)
    own = [sum(math.log(1 + len(units) / spread[term]) for term in terms) for terms in hits]
    return [
        score + NEIGHBOURS_SHARE * sum(own[max(0, index - 1) : index + 2])
        for index, score in enumerate(own)
    ]


def _terms(text: str) -> set[str]:
    words = re.findall(r"[\u3040-\u9fff]|\w+", text.casefold())
    return {word[:STEM] for word in words if word not in FUNCTION_WORDS}


def _has_any(patterns: Sequence[str], unit: str) -> bool:
    source = Source(Document(unit), Conventions())
    return any(next(matches(pattern, source), None) for pattern in patterns)
