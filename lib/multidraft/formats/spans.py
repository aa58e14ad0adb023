"""Stretches of a text that an answer may be made of: phrases, and what a user's pattern matches."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from multidraft.formats.patterns import Pattern
from multidraft.formats.values import Found, Kind, Source

FUNCTION_WORDS = frozenset(
    """a an the and or but of to in on at by for from with as into that which who whom whose what
    when where why how is are was were be been has have had do does did it its this these those
    their they he she his her than also""".split()  # noqa: SIM905
)
PLACEHOLDERS: dict[str, Kind] = {
    "{date}": "date",
    "{money}": "money",
    "{number}": "number",
    "{identifier}": "identifier",
}

_WORD = r"[$€£¥]?\w+(?:[-'’.,:/@&]\w+)*%?"  # noqa: RUF001
_CLAUSE_END = r"[\n;!?()\[\]\"“”]|(?<=[a-z]{3})[.:](?=\s|[A-Z])"
_OPERAND = (
    r"(?<![0-9.,])(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+"
)
_NUMERALS = "two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_IMPLIED = {
    **{word: str(value) for value, word in enumerate(_NUMERALS, 2)},
    "twice": "2",
    "double": "2",
    "half": "2",
    "triple": "3",
    "dozen": "12",
    "percent": "100",
}


def numbers_in(text: str) -> list[str]:
    """What a sum in an English question may use: its digits, and what such as "twice" implies."""
    written = [digits.replace(",", "") for digits in re.findall(_OPERAND, text)]
    words = re.findall(r"[a-z]+", text.lower().replace("%", " percent "))
    return written + [_IMPLIED[word] for word in words if word in _IMPLIED]


def phrases(text: str, longest: int) -> Iterator[str]:
    """Runs of up to so many words within a clause, shortest first.

    A run that begins or ends on a word such as "of" is a mere fragment, and is left out.
    """
    clauses = [(clause, list(re.finditer(_WORD, clause))) for clause in re.split(_CLAUSE_END, text)]
    for length in range(1, longest + 1):
        for clause, words in clauses:
            for first, last in zip(words, words[length - 1 :], strict=False):
                if first[0] not in FUNCTION_WORDS and last[0].lower() not in FUNCTION_WORDS:
                    yield clause[first.start() : last.end()]


def matches(pattern: str, source: Source, kind: Kind = "text") -> Iterator[str]:
    """For each match, the first group that took part, or else all of it.

    A placeholder stands for the values of its kind that the source prints. Such a value, or one of
    the field's own `kind`, is given whole and with its sign, however little of it the group took.
    """
    kinds = [placed for name, placed in PLACEHOLDERS.items() if name in pattern]
    shapes = {placed: _shapes(source, placed) for placed in kinds}
    expanded = pattern
    for name, placed in PLACEHOLDERS.items():
        expanded = expanded.replace(name, shapes.get(placed, ""))
    lookalike = Pattern(
        "|".join(shapes[placed] for placed in kinds if placed != "number") or "(?!)"
    )
    of_the_field = source.numbers if kind in ("money", "number") else source.of_kind(kind)
    printed = [source.of_kind(placed) for placed in kinds]
    compiled = Pattern(expanded, ignore_case=True, multiline=True, shown=pattern)
    for match in compiled.all_matches(source.text):
        group = next((number for number, part in enumerate(match.groups(), 1) if part), 0)
        start, end = match.span(group)
        if found := _value_at(start, end, printed, of_the_field):
            yield source.spelling(found)
        elif match[group].strip() and not lookalike.fullmatch(match[group]):
            yield " ".join(match[group].split())


def _value_at(
    start: int, end: int, of_placeholders: list[list[Found]], of_the_field: list[Found]
) -> Found | None:
    for values in (*of_placeholders, of_the_field):
        index = bisect_right(values, start, key=lambda found: found.start) - 1
        if index < 0:
            continue
        found = values[index]
        # Its end counts too: greedy matching leaves "318.40" of "R 2 318.40" to the group.
        if found.end == end and (found.start == start or found.kind == "money"):
            return found
    return None


def _shapes(source: Source, kind: Kind) -> str:
    """A pattern, with no group, for the source's values of one kind.

    It has their shapes and not the values, since a long document has thousands of those.
    """
    shapes = {_shape(found) for found in source.of_kind(kind)}
    if kind == "number":
        shapes.add(r"\d+")  # such as the parts of a time
    if not shapes:
        return "(?!)"
    alternatives = "|".join(sorted(shapes, key=lambda shape: (-len(shape), shape)))
    if kind == "date":
        return rf"(?<!\d)(?:{alternatives})"
    return rf"(?<!\d|\d[.,'’])(?:{alternatives})(?!\d|[.,'’]\d)"  # noqa: RUF001


def _shape(found: Found) -> str:
    shape = re.sub(r"\d", r"\\d", re.escape(found.text))
    if found.kind == "money" and found.text.isdigit():  # only its currency makes it an amount
        return f"(?<={re.escape(found.before)}){shape}(?={re.escape(found.after)})"
    return shape
