"""Cutting a long text down to the parts that bear on a question."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Sequence

from multidraft.formats.spans import FUNCTION_WORDS, matches

STEM = 5  # words that share so many first letters count as one
LONGEST_QUESTION = 400
_BREAK = r"\s*\n\s*|(?<=[a-z0-9)\]\"”]{2}[.!?])\s*(?=[A-Z\"“])|(?<=[。！？])"  # noqa: RUF001


def _terms(text: str) -> set[str]:
    words = re.findall(r"[\u3040-\u9fff]|\w+", text.casefold())
    return {word[:STEM] for word in words if word not in FUNCTION_WORDS}


def excerpt_of(
    text: str, characters: int, about: str | None, head: int, keep: Sequence[str], task: str
) -> str:
    """The first `head` lines or sentences, those with a pattern to `keep`, and the best-matching
    others, in their own order.

    What they should match is `about`; else a short last paragraph, which is kept as the question;
    else the task.
    """
    body, _, question = text.strip().rpartition("\n\n")
    if about or not body or len(question) > LONGEST_QUESTION:
        body, question = text, ""
    if len(body) <= characters:
        return text
    units = [
        piece
        for unit in re.split(_BREAK, body)
        for piece in (textwrap.wrap(unit, characters) if len(unit) > characters else [unit])
        if piece
    ]
    wanted = _terms(about or question or task)
    hits = [_terms(unit) & wanted for unit in units]
    spread = Counter(term for terms in hits for term in terms)
    own = [sum(math.log(1 + len(units) / spread[term]) for term in sorted(t)) for t in hits]

    def rank(n: int) -> tuple[bool, float]:
        """A neighbour of a good match often holds the value, or what a pronoun stands for."""
        forced = n < head or any(next(matches(pattern, units[n]), None) for pattern in keep)
        return not forced, -own[n] - 0.1 * sum(own[max(0, n - 1) : n + 2])

    kept, room = [], characters
    for n in sorted(range(len(units)), key=rank):
        if len(units[n]) > room:
            break
        kept.append(n)
        room -= len(units[n]) + 1
    return "\n\n".join(filter(None, ["\n".join(units[n] for n in sorted(kept)), question]))
