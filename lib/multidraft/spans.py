"""Finding the numbers, amounts and dates that are written in a text."""

import re
from collections.abc import Iterator

from multidraft.deciding.compare import day
from multidraft.errors import InputError

NUMBER = r"(?<![0-9.,])(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+"
MONEY = r"(?<![0-9.,])(?:[0-9]{1,3}(?:[.,][0-9]{3})+|[0-9]+)[.,][0-9]{2}(?![0-9%]|[.,/][0-9])"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR = r"(?:(?:19|20)[0-9]{2}|[0-9]{2}(?![0-9:]))"
DATE = (
    r"(?<![0-9])(?:(?:19|20)[0-9]{2}(?P<a>[-/.])[0-9]{1,2}(?P=a)[0-9]{1,2}"
    rf"|[0-9]{{1,2}}(?P<b>[-/.]) ?[0-9]{{1,2}}(?P=b) ?{_YEAR}"
    rf"|[0-9]{{1,2}}(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH}[-/, ]{{0,2}}{_YEAR}"
    rf"|\b{_MONTH} [0-9]{{1,2}}(?:st|nd|rd|th)?,? ?(?:19|20)[0-9]{{2}})"
)


def numbers(text: str) -> Iterator[re.Match[str]]:
    return re.finditer(NUMBER, text)


def amounts(text: str) -> Iterator[re.Match[str]]:
    """Numbers with two decimals, or every number if the text has no such amount."""
    return re.finditer(MONEY if re.search(MONEY, text) else NUMBER, text)


def dates(text: str) -> Iterator[re.Match[str]]:
    return (found for found in re.finditer(DATE, text, re.IGNORECASE) if day(found[0], None))


def compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    try:
        return re.compile(pattern, flags)
    except re.error as error:
        raise InputError(f'"{pattern}" is not a regular expression: {error}. Correct it.') from None
