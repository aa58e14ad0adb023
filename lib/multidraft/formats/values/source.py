"""One reading of an input, with all the values that it prints."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from functools import cached_property

from multidraft.formats.document import Document, Place
from multidraft.formats.values.amounts import NumberFinder, in_plain_digits, read_number
from multidraft.formats.values.conventions import Conventions
from multidraft.formats.values.dates import TIME, find_dates, read_date, unread_dates
from multidraft.formats.values.found import Found, Kind, Value
from multidraft.formats.values.identifiers import find_identifiers
from multidraft.formats.values.texts import (
    FoldedText,
    bare_identifier,
    is_letter_or_digit,
    plain_text,
)
from multidraft.formats.values.words import with_plain_figures

BLANK = "\0"  # stands in for what is known to be no number
_TIME_AFTER_A_DATE = rf"(?<={BLANK}\. )[0-9]{{1,2}}\.[0-5][0-9]\b"  # 2024. 03. 08. 14.35


class Source:
    """Each kind of value is found when it is first asked for. `conventions` are the task's."""

    def __init__(self, document: Document, conventions: Conventions) -> None:
        self.document = document
        self.text = document.text
        self.conventions = conventions

    @property
    def dates(self) -> list[Found]:
        return _offered(self._dates)

    @property
    def numbers(self) -> list[Found]:
        """Amounts too, but not the parts of a date or a time."""
        return _offered(self._numbers)

    @property
    def amounts(self) -> list[Found]:
        return [found for found in self.numbers if found.kind == "money"]

    @cached_property
    def identifiers(self) -> list[Found]:
        amounts = [(found.start, found.end) for found in self.amounts]
        codes = find_identifiers(_blanked(self.text_without_dates, amounts), self.text)
        # What has the shape of a date may yet be part of a code, as in INV-2024-03-15.
        longer = [
            code
            for code in find_identifiers(self._plain, self.text)
            if BLANK in self.text_without_dates[code.start : code.end]
            and re.search("[A-Za-z]", self.text_without_dates[code.start : code.end])
        ]
        return sorted(codes + longer, key=lambda code: code.start)

    def of_kind(self, kind: Kind) -> list[Found]:
        """In the order in which they are printed. Names and texts cannot be listed."""
        match kind:
            case "date":
                return self.dates
            case "money":
                return self.amounts
            case "number":
                return self.numbers
            case "identifier":
                return self.identifiers
        return []

    def with_loose(self, kind: Kind) -> list[Found]:
        """All dates, or all numbers, with those that are not offered, such as 20240315."""
        found = self._dates if kind == "date" else [*self._numbers, *self._years]
        return sorted(found, key=lambda value: (value.start, value.end))

    def choices(self, kind: Kind) -> list[Found]:
        """As `of_kind`, but where nothing looks like an amount, any number may be one."""
        return self.of_kind(kind) or (self.numbers if kind == "money" else [])

    def find(self, value: object, kind: Kind) -> list[Found]:
        """Each place where the value is printed, in whatever spelling."""
        if kind == "date" and (days := read_date(value, self.conventions)):
            return [found for day in days for found in self._by_value.get(day, ())]
        is_numeric = kind in ("money", "number")
        number = read_number(value, self.conventions, money=True) if is_numeric else None
        if number is not None:
            return self._by_value.get(number, [])
        if kind == "identifier":
            spans: Iterable[tuple[int, int]] = self._whole_identifiers(str(value))
        elif kind == "name":
            spans = self._letters.find(str(value))
        else:
            spans = self._words.find(plain_text(str(value)))
        return [Found(kind, start, self.text[start:end], (str(value),)) for start, end in spans]

    def place(self, found: Found) -> Place:
        return self.document.place(found.start, found.end)

    def spelling(self, found: Found) -> str:
        """The value for an answer: as it is printed, if it means the same without the document."""
        value = found.value
        if isinstance(value, date):
            means_the_same = read_date(found.text, self.conventions) == found.readings
            return " ".join(found.text.split()) if means_the_same else value.isoformat()
        if isinstance(value, Decimal):
            signed = f"-{found.text}" if value.is_signed() else found.text
            means_the_same = read_number(signed, self.conventions) == value
            return signed if means_the_same else in_plain_digits(value)
        return found.text

    def unread(self, kind: Kind) -> list[str]:
        """What looks like a value of this kind, and cannot be read as one (rule 20)."""
        if kind == "date":
            return unread_dates(self.text_without_dates, self.conventions)
        if kind == "money":
            return self._number_finder.unread_amounts()
        return []

    def line_at(self, offset: int) -> str:
        start = self.text.rfind("\n", 0, offset) + 1
        end = self.text.find("\n", offset)
        return self.text[start:] if end < 0 else self.text[start:end]

    @cached_property
    def _plain(self) -> str:
        return with_plain_figures(self.text)

    @cached_property
    def _dates(self) -> list[Found]:
        return find_dates(self.text, self.conventions, self._has_decimal_comma)

    def _has_decimal_comma(self) -> bool:
        """The dates are not settled yet, but where they stand does not depend on that."""
        unsettled = find_dates(self.text, self.conventions)
        return self._finder_without(unsettled).decimal_mark == ","

    @cached_property
    def text_without_dates(self) -> str:
        return _without(self._plain, self._dates)

    @cached_property
    def _number_finder(self) -> NumberFinder:
        return self._finder_without(self._dates)

    def _finder_without(self, dates: list[Found]) -> NumberFinder:
        text = _without(self._plain, dates)
        return NumberFinder(text, self.text, self.conventions, self.document.is_column_gap)

    @cached_property
    def _numbers(self) -> list[Found]:
        return self._number_finder.find()

    @cached_property
    def _by_value(self) -> dict[Value, list[Found]]:
        places = defaultdict(list)
        for found in (*self._dates, *self._numbers, *self._years):
            for value in found.readings:
                places[value].append(found)
        return dict(places)

    @property
    def _years(self) -> list[Found]:
        """A date's year may be the answer to a field of its own. Its day and month may not."""
        return [
            Found("number", found.start + year.start(), year[0], (Decimal(year[0]),), is_loose=True)
            for found in self.dates
            for year in re.finditer("[0-9]{4}", found.text)
        ]

    @cached_property
    def _letters(self) -> FoldedText:
        return FoldedText(self.text, is_letter_or_digit)

    @cached_property
    def _words(self) -> FoldedText:
        return FoldedText(self.text, lambda character: True)

    @cached_property
    def _unspaced(self) -> FoldedText:
        return FoldedText(self._plain, lambda character: character != " ")

    def _whole_identifiers(self, value: str) -> Iterable[tuple[int, int]]:
        """1001 is not the identifier A-1001, nor is A-1001 the identifier A-1001/2."""
        inside_a_code = {
            offset for code in self.identifiers for offset in range(code.start + 1, code.end)
        }
        for start, end in self._unspaced.find(bare_identifier(value)):
            if start not in inside_a_code and end not in inside_a_code:
                yield start, end


@functools.lru_cache(maxsize=4)
def source_of(document: Document, conventions: Conventions) -> Source:
    """The drafts and checks of one request ask for the same source in turn."""
    return Source(document, conventions)


def _offered(found: list[Found]) -> list[Found]:
    return [value for value in found if not value.is_loose]


def _without(text: str, dates: list[Found]) -> str:
    """With its dates and times blanked, so that the 15 of 15/03/2024 is no number."""
    text = _blanked(text, [(found.start, found.end) for found in _offered(dates)])
    times = re.finditer(rf"(?<![0-9.,]){TIME}(?![0-9]|[.,][0-9])|{_TIME_AFTER_A_DATE}", text)
    return _blanked(text, [time.span() for time in times])


def _blanked(text: str, spans: list[tuple[int, int]]) -> str:
    characters = list(text)
    for start, end in spans:
        characters[start:end] = BLANK * (end - start)
    return "".join(characters)
