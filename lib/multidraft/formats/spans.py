"""Finding the numbers, amounts, dates and phrases that are written in a text."""

import re
from collections.abc import Iterator

from multidraft.formats.patterns import Match, Pattern
from multidraft.formats.typed_values import day

NUMBER = r"(?<![0-9.,])(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+"
MONEY = (
    r"(?:(?<![0-9.,'])(?:[0-9]{1,3}(?:[.,'][0-9]{3})+|[0-9]{1,2}(?:,[0-9]{2})+,[0-9]{3}|[0-9]+"
    r"|[0-9]{1,3}(?:[ \xa0\u202f][0-9]{3})+(?=,))[.,]|(?<![\w.])\.)[0-9]{2}(?![0-9%]|[.,/][0-9])"
)
_UNIT = r"(?:[$€£¥₹]|[A-Z]{2,3})"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR = r"(?:(?:19|20)[0-9]{2}|[0-9]{2}(?![0-9:]))"
_DAY = r"(?:0?[1-9]|[12][0-9]|3[01])"
# None of these has a group of its own, so that a user's pattern can hold one.
DATE = (
    r"(?<![0-9])(?:(?:19|20)[0-9]{2}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
    + "".join(rf"|{_DAY}{mark} ?{_DAY}{mark} ?{_YEAR}" for mark in ("-", "/", "[.]"))
    + rf"|[0-9]{{1,2}}(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH}[-/, ]{{0,2}}{_YEAR}"
    rf"|\b{_MONTH} [0-9]{{1,2}}(?:st|nd|rd|th)?,? ?(?:19|20)[0-9]{{2}})"
)
FUNCTION_WORDS = frozenset(
    """a an the and or but of to in on at by for from with as into that which who whom whose what
    when where why how is are was were be been has have had do does did it its this these those
    their they he she his her than also""".split()  # noqa: SIM905
)
_WORD = r"[$€£¥]?\w+(?:[-'’.,:/@&]\w+)*%?"  # noqa: RUF001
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


def numbers(text: str) -> Iterator[re.Match[str]]:
    return re.finditer(NUMBER, text)


def numbers_in(text: str) -> list[str]:
    """Those in digits, and then those that English words such as "twice" imply."""
    found = [each[0].replace(",", "") for each in numbers(text)]
    words = re.findall(r"[a-z]+", text.lower().replace("%", " percent "))
    return found + [_IMPLIED[word] for word in words if word in _IMPLIED]


def amounts(text: str) -> Iterator[re.Match[str]]:
    """Numbers with two decimals, or every number if the text has no such amount."""
    return re.finditer(MONEY if re.search(MONEY, text) else NUMBER, text)


def signed(found: re.Match[str] | Match, group: int = 0) -> str:
    """The match, with a minus if it is a number that the text makes negative.

    Any number may be written -5 or -$5. An amount may also be -EUR 5.00, EUR-5.00, 5.00- or (5.00).
    """
    start, end = found.span(group)
    before, after = found.string[max(0, start - 12) : start], found.string[end : end + 2]
    before = before.replace("\N{MINUS SIGN}", "-")
    negative: object = re.fullmatch(NUMBER, found[group]) and re.search(
        r"(?<![\w-])-[$€£¥₹]?\Z", before
    )
    if re.fullmatch(MONEY, found[group]):
        negative = (
            re.search(rf"(?<![\w-])(-({_UNIT} ?)?|{_UNIT}-)\Z", before)
            or re.match(r"-(?![\w$€£¥₹-])", after)
            or (after.startswith(")") and re.search(r"\([$€£¥₹]?\Z", before))
        )
    return "-" * bool(negative) + found[group]


def dates(text: str) -> Iterator[re.Match[str]]:
    return (found for found in re.finditer(DATE, text, re.IGNORECASE) if day(found[0], None))


def phrases(text: str, longest: int) -> Iterator[str]:
    """Runs of up to so many words within a clause, shortest first. None is a mere fragment that
    begins or ends on a word such as "of"."""
    clauses = re.split(r"[\n;!?()\[\]\"“”]|(?<=[a-z]{3})[.:](?=\s|[A-Z])", text)
    runs = [(clause, list(re.finditer(_WORD, clause))) for clause in clauses]
    for length in range(1, longest + 1):
        for clause, words in runs:
            for first, last in zip(words, words[length - 1 :], strict=False):
                if first[0] not in FUNCTION_WORDS and last[0].lower() not in FUNCTION_WORDS:
                    yield clause[first.start() : last.end()]


def matches(pattern: str, text: str) -> Iterator[str]:
    """For each match, the first group that took part, or else all of it."""
    expanded = pattern
    for name, meaning in (("{date}", DATE), ("{money}", MONEY), ("{number}", NUMBER)):
        expanded = expanded.replace(name, f"(?:{meaning})")
    compiled = Pattern(expanded, ignore_case=True, multiline=True, shown=pattern)
    for found in compiled.all_matches(text):
        group = next((n for n, part in enumerate(found.groups(), 1) if part), 0)
        if value := " ".join(signed(found, group).split()):
            yield value
