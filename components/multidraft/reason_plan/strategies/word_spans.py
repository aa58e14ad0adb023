"""What could be a name or a longer text, going by case and punctuation alone."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from multidraft.formats.values import Found, Kind, Source

LONGEST_NAME = 10  # words
MOST_PIECES = 12  # between marks, in one passage
LONGEST_PASSAGE = 300  # characters
# Words that stand in lower case inside a name.
_JOINERS = frozenset("& + - and of the for de del da di du des la le et von van der und y".split())  # noqa: SIM905
# A label, a column, a bullet or a bracket with a number in it is no part of the name beside it.
_AROUND_A_NAME = r"[:：|•·\t]| {2,}| [-–/] |[(（][^()\n]*[0-9][^()\n]*[)）]?|\n"  # noqa: RUF001
_AROUND_A_PIECE = r"[\n\t|()\[\]\"“”。、，]|[.,;:!?](?=\s|$)"  # noqa: RUF001
_EDGE = " ,;*#=_~-"


def names_in(source: Source) -> list[Found]:
    """In the order in which they are printed."""
    text = source.text
    cells = list(_between(_AROUND_A_NAME, text, 0, len(text)))
    spans = set()
    for start, end in cells:
        clauses = [(start, end), *_between(r",\s", text, start, end)]
        spans.update(clauses)
        for clause in clauses:
            spans.update(_capitalised_runs(text, *clause))
    spans = {span for span in spans if _could_be_a_name(text[slice(*span)])}
    for upper, lower in pairwise(cells):  # a name may be broken over two lines
        is_next_line = text[upper[1] : lower[0]].strip(" ") == "\n"
        is_short = len(text[upper[0] : lower[1]].split()) <= LONGEST_NAME
        has_figures = re.search("[0-9]", text[slice(*lower)])
        if is_next_line and is_short and not has_figures and {upper, lower} <= spans:
            spans.add((upper[0], lower[1]))
    return [_found("name", text, *span) for span in sorted(spans)]


def passages_in(source: Source) -> list[Found]:
    """Stretches that begin and end at punctuation or a line's edge, the shortest first."""
    text = source.text
    pieces = list(_between(_AROUND_A_PIECE, text, 0, len(text)))
    return [
        _found("text", text, first[0], last[1])
        for count in range(MOST_PIECES)
        for first, last in zip(pieces, pieces[count:], strict=False)
        if last[1] - first[0] <= LONGEST_PASSAGE
    ]


def _between(separator: str, text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Where the stretches between separators are, without what pads them."""
    cuts = [cut.span() for cut in re.compile(separator).finditer(text, start, end)]
    for (_, first), (last, _) in pairwise([(start, start), *cuts, (end, end)]):
        stretch = text[first:last]
        if bare := stretch.strip(_EDGE):
            first += stretch.index(bare)
            yield first, first + len(bare)


def _capitalised_runs(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Such as "Bank of Kent" in "paid to Bank of Kent on Monday"."""
    words = re.compile(r"\S+").finditer(text, start, end)
    for belongs, group in groupby(words, lambda word: _may_be_in_a_name(word[0])):
        capitalised = [word for word in group if word[0] not in _JOINERS]
        if belongs and capitalised:
            last = capitalised[-1]
            yield capitalised[0].start(), last.start() + len(last[0].rstrip(",;!?"))


def _may_be_in_a_name(word: str) -> bool:
    if word in _JOINERS:
        return True
    letters = [character for character in word if character.isalpha()]
    return bool(letters) and not letters[0].islower()


def _could_be_a_name(words: str) -> bool:
    letters = sum(character.isalpha() for character in words)
    digits = sum(character.isdigit() for character in words)
    return letters > max(1, 2 * digits) and len(words.split()) <= LONGEST_NAME


def _found(kind: Kind, text: str, start: int, end: int) -> Found:
    return Found(kind, start, text[start:end], (text[start:end],))
