"""Where an input prints the value that a person gave for it."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from multidraft.formats.values import Found, Kind, Source, letters_and_digits

NEAR = 0.85  # the share of their letters that two spellings of one value have in common
SHORTEST = 6  # letters. Between shorter words, a near match is chance
LONGEST = 300  # letters. Comparing takes their square in time
MOST_ANCHORS = 4
_ANCHOR_LETTERS = 4
_WORD = re.compile(r"\S+")


def locate(source: Source, value: object, kind: Kind) -> list[Found]:
    """Each place that has the value. Failing that, for words, the one with nearly its letters.

    OCR misreads a letter, and people mend or shorten what they copy. A date, a number or an
    identifier that is nearly the same is another one, so those must be exact.
    """
    if kind == "text" and not isinstance(value, str):
        kind = "number"
    places = source.find(value, kind)
    if places or kind not in ("text", "name"):
        return places
    if kind == "text" and (places := source.find(value, "name")):
        return places
    return _nearest(source.text, str(value), kind)


def _nearest(text: str, value: str, kind: Kind) -> list[Found]:
    wanted = letters_and_digits(value)
    if not SHORTEST <= len(wanted) <= LONGEST or wanted.isdigit():
        return []
    matcher = SequenceMatcher(b=wanted, autojunk=False)
    best = []
    best_share = NEAR
    for start, end in sorted(set(_stretches_like(value, text))):
        matcher.set_seq1(letters_and_digits(text[start:end]))
        if matcher.real_quick_ratio() <= best_share or matcher.quick_ratio() <= best_share:
            continue
        if (share := matcher.ratio()) > best_share:
            best = [Found(kind, start, text[start:end], (value,))]
            best_share = share
    return best


def _stretches_like(value: str, text: str) -> Iterator[tuple[int, int]]:
    """Runs of whole words, of about the value's length, around each piece of it in the text."""
    slack = max(3, len(value) // 5)
    for begins in _likely_starts(value, text):
        left = max(0, begins - slack)
        words = list(_WORD.finditer(text, left, begins + len(value) + 2 * slack))
        starts = [word.start() for word in words if word.start() <= begins + slack]
        for start in starts:
            for word in words:
                is_whole = not text[start - 1 : start].strip() and _ends_a_word(text, word.end())
                if is_whole and abs(word.end() - start - len(value)) <= slack:
                    yield start, word.end()


def _ends_a_word(text: str, offset: int) -> bool:
    return not text[offset : offset + 1].strip()


def _likely_starts(value: str, text: str) -> list[int]:
    """Where the value would begin, by the most of its pieces."""
    votes: Counter[int] = Counter()
    for offset in range(0, len(value) - _ANCHOR_LETTERS + 1, 2):
        piece = re.escape(value[offset : offset + _ANCHOR_LETTERS])
        votes.update(found.start() - offset for found in re.finditer(piece, text, re.IGNORECASE))
    return [start for start, _ in votes.most_common(MOST_ANCHORS)]
