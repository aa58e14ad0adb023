"""Finding numbers and amounts in a text, and settling what their marks mean."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from multidraft.formats.values.affixes import CRORE, Affixes, affixes_of
from multidraft.formats.values.conventions import Conventions, clear_winner
from multidraft.formats.values.figures import Meaning, meanings_of
from multidraft.formats.values.found import Found
from multidraft.formats.values.words import currency_decimals, with_plain_figures

LONGEST_NUMBER = 100
CENTS = 2

_START = r"(?<![0-9])(?<![0-9][.,'])"
_SPACED = r"[1-9][0-9]{0,2}(?:[ \xa0][0-9]{3}){1,5}(?:[.,][0-9]+)?(?![0-9]|[.,'][0-9])"
_UNSPACED = r"[0-9]+(?:[.,'][0-9]+)*|(?<![\w.])\.[0-9]+"
_MEASURE = r" ?(?:%|°|(?:[kmc]?[gml]|km|mm|k?Wh?|lbs?|oz|h|hrs?|min|Uhr)\b)|[/:][0-9]"


@dataclass(frozen=True)
class _Figure:
    start: int
    text: str
    meanings: list[Meaning]
    affixes: Affixes


class NumberFinder:
    """`text` has plain figures, and no dates or times. `printed` is the text as it came."""

    def __init__(
        self,
        text: str,
        printed: str,
        conventions: Conventions,
        is_column_gap: Callable[[int], bool],
    ) -> None:
        self._text = text
        self._printed = printed
        self._conventions = conventions
        self._is_column_gap = is_column_gap
        self._figures = list(self._scan())
        self.decimal_mark = clear_winner(self._decimal_marks_shown())  # the document's own
        self._groups_with_space = self._document_groups_with_space()
        open_ones = [figure for figure in self._figures if len(figure.meanings) > 1]
        self._has_both_marks_open = len({figure.text[-4] for figure in open_ones}) > 1

    def find(self) -> list[Found]:
        """In the order in which they are printed."""
        found: list[Found] = []
        for figure in self._figures:
            if " " in figure.text:
                found += self._spaced(figure)
            elif figure.meanings:
                found.append(self._found(figure))
        return _with_myriads_joined(found)

    def unread_amounts(self) -> list[str]:
        """What has a currency and digits, but is no number: "$1.2.3", or OCR's "$1O.50"."""
        unread = []
        for figure in self._figures:
            end = figure.start + len(figure.text)
            garbled = re.compile(r"[A-Za-z][0-9]*[.,][0-9]+").match(self._text, end)
            if figure.affixes.currency and (garbled or not figure.meanings):
                unread.append(
                    self._printed[figure.affixes.start : garbled.end() if garbled else end]
                )
        return unread

    def _scan(self) -> Iterator[_Figure]:
        last = None
        for match in re.finditer(f"{_START}(?:{_SPACED}|{_UNSPACED})", self._text):
            for start, end in self._split_at_columns(*match.span()):
                figure = self._figure(start, end)
                if (
                    last
                    and last.affixes.has_currency_after
                    and figure.affixes.start < last.affixes.end
                ):
                    figure = self._without_currency_before(figure)  # as the 2 in "5 € 2"
                last = figure
                yield figure

    def _split_at_columns(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        for offset in range(start, end):
            if self._text[offset] == " " and self._is_column_gap(offset):
                yield start, offset
                start = offset + 1
        yield start, end

    def _figure(self, start: int, end: int) -> _Figure:
        figure = self._text[start:end]
        meanings = meanings_of(figure) if len(figure) <= LONGEST_NUMBER else []
        affixes = affixes_of(self._text, start, end, self._conventions.language)
        return _Figure(start, figure, meanings, affixes)

    def _without_currency_before(self, figure: _Figure) -> _Figure:
        start = figure.start - 1 if figure.affixes.is_negative else figure.start
        tail = self._text[start : figure.start + len(figure.text) + LONGEST_NUMBER]
        offset = figure.start - start
        own = affixes_of(tail, offset, offset + len(figure.text), self._conventions.language)
        return replace(figure, affixes=replace(own, start=own.start + start, end=own.end + start))

    def _decimal_marks_shown(self) -> Counter[str]:
        """Only amounts count: "clause 1.2" and "5,6 and 7" show nothing."""
        marks: Counter[str] = Counter()
        for figure in self._figures:
            if len(figure.meanings) == 1:
                (meaning,) = figure.meanings
                if meaning.decimal_mark and (meaning.decimals == CENTS or meaning.group_mark):
                    marks[meaning.decimal_mark] += 1
        return marks

    def _document_groups_with_space(self) -> bool | None:
        """None if it has no figure that shows how it writes thousands."""
        shown: Counter[bool] = Counter()
        for figure in self._figures:
            if len(figure.meanings) != 1:
                continue
            mark = figure.meanings[0].group_mark
            if mark and (mark != " " or figure.affixes.start < figure.start):
                shown[mark.isspace()] += 1
        return clear_winner(shown)

    def _spaced(self, figure: _Figure) -> list[Found]:
        """ "2 318.40" is one amount, or it is a quantity and a price."""
        parts = [
            self._figure(figure.start + part.start(), figure.start + part.end())
            for part in re.finditer("[^ ]+", figure.text)
        ]
        apart = [self._found(part) for part in parts if part.meanings]
        if not figure.meanings:
            return apart
        whole = self._found(figure)
        is_one = self._is_one_number(figure)
        if is_one:
            return [whole, *(replace(part, is_loose=True) for part in apart)]
        if is_one is None and apart[-1].kind == "money":
            apart[-1] = replace(apart[-1], readings=apart[-1].readings + whole.readings)
            return apart
        return [replace(whole, is_loose=True), *apart]

    def _is_one_number(self, figure: _Figure) -> bool | None:
        """None if either is fair."""
        affixes = figure.affixes
        if affixes.currency and not affixes.has_currency_after:
            return True
        if self._groups_with_space is not None:
            return self._groups_with_space
        if "," in figure.text or affixes.currency or affixes.has_no_cents:
            return True
        return self._conventions.groups_with_space

    def _found(self, figure: _Figure) -> Found:
        meanings = self._fair_meanings(figure)
        affixes = figure.affixes
        end = figure.start + len(figure.text)
        return Found(
            "money" if self._is_amount(figure, meanings[0]) else "number",
            figure.start,
            self._printed[figure.start : end],
            _values(meanings, affixes),
            before=self._printed[affixes.start : figure.start],
            after=self._printed[end : affixes.end],
        )

    def _fair_meanings(self, figure: _Figure) -> list[Meaning]:
        if len(figure.meanings) == 1:
            return figure.meanings
        decimals = currency_decimals(figure.affixes.currency or "")
        if decimals == (0,):
            return _by_currency(figure.meanings, figure.affixes)
        if self.decimal_mark:
            return _by_mark(figure.meanings, self.decimal_mark)
        by_locale = _by_mark(figure.meanings, self._conventions.decimal_mark)
        if decimals == (3,) and self._has_both_marks_open:  # they cannot both be decimal marks
            return by_locale
        by_currency = _by_currency(figure.meanings, figure.affixes)
        # Where the two differ, both stay: in Germany "1,789 €" is a litre of petrol.
        return [meaning for meaning in by_currency if meaning in by_locale] or figure.meanings

    def _is_amount(self, figure: _Figure, meaning: Meaning) -> bool:
        affixes = figure.affixes
        if affixes.currency or affixes.has_no_cents:
            return True
        if re.compile(_MEASURE).match(self._text, affixes.end):
            return False
        return meaning.decimals == CENTS or bool(meaning.group_mark or affixes.powers)


def _by_mark(meanings: list[Meaning], decimal_mark: str | None) -> list[Meaning]:
    return [meaning for meaning in meanings if meaning.decimal_mark == decimal_mark] or meanings


def _by_currency(meanings: list[Meaning], affixes: Affixes) -> list[Meaning]:
    """Three digits after a mark are decimals only in a currency that has three."""
    decimals = currency_decimals(affixes.currency or "")
    if decimals is None or affixes.powers:
        return meanings
    if affixes.currency == "$" and meanings[0].decimals:
        return meanings  # $3.459 is petrol in Texas, and lunch in Chile
    has_three = decimals == (3,)
    return [meaning for meaning in meanings if bool(meaning.decimals) == has_three] or meanings


def _values(meanings: list[Meaning], affixes: Affixes) -> tuple[Decimal, ...]:
    values = []
    for meaning in meanings:
        for power in affixes.powers or [0]:
            value = meaning.value.scaleb(power) if power else meaning.value
            values.append(value.copy_negate() if affixes.is_negative else value)
        if affixes.may_be_crores:
            values.append(meaning.value.scaleb(CRORE))
    return tuple(values)


def _with_myriads_joined(found: list[Found]) -> list[Found]:
    """1万2000円 is 12,000 yen."""
    joined: list[Found] = []
    for number in found:
        last = joined[-1] if joined else None
        follows_a_scale = last and len(last.after) == 1 and last.after.isalpha()
        if last and follows_a_scale and number.start == last.end + 1 and not last.after.isascii():
            total = Decimal(str(last.value)) + Decimal(str(number.value))
            text = last.text + last.after + number.text
            joined[-1] = replace(last, text=text, readings=(total,), after=number.after)
        else:
            joined.append(number)
    return joined


def read_number(
    value: object, conventions: Conventions | None = None, *, money: bool = False
) -> Decimal | None:
    """The value of a number, or of text that is just one.

    Any number may have a currency's sign. Money may also have its code, a scale, or CR.
    Where nothing settles it, 1,234 and 1.234 are read as in English.
    """
    if isinstance(value, int) and not isinstance(value, bool):
        return Decimal(value)
    if isinstance(value, float):
        return Decimal(f"{value:.15g}")  # 0.1 + 0.2 is 0.3
    if not isinstance(value, str) or len(value) > LONGEST_NUMBER:
        return None
    text = " ".join(with_plain_figures(value).split())
    text = re.sub(r"(?<=[0-9])\.\Z|\A\+ ?|(?<=\A-) ", "", text)
    figure = re.search(r"(?:[0-9]|(?<![\w.])\.[0-9])(?:[0-9.,' ]*[0-9])?", text)
    meanings = meanings_of(figure[0]) if figure else []
    if figure is None or not meanings:
        return None
    conventions = conventions or Conventions()
    affixes = affixes_of(text, *figure.span(), conventions.language)
    if not _is_all_of(text, figure, affixes, money):
        return None
    fair = _by_mark(_by_currency(meanings, affixes), conventions.decimal_mark)
    return _values(fair, affixes)[0]


def _is_all_of(text: str, figure: re.Match[str], affixes: Affixes, money: bool) -> bool:
    """Whether the text is the figure and what belongs to it, with nothing else."""
    before = text[: affixes.start]
    after = text[affixes.end :].rstrip(".")
    if not money:
        around = text[: figure.start()] + text[figure.end() :]
        return not before and not after and not re.search(r"[^\W\d]|[()]", around)
    if before and after:
        return False
    is_a_scale = re.fullmatch("(?i) ?(k|m|mm|b|mil|cr)", after)
    # Up to three letters are taken for a currency that is not known, or is in lower case.
    return not is_a_scale and re.fullmatch(r" ?(?:[A-Za-z]{1,3}\.? ?)?", before + after) is not None


def as_json_number(value: Decimal) -> int | float:
    if value == int(value) and abs(value) < 2**63:
        return int(value)
    return float(value)


def in_plain_digits(value: Decimal) -> str:
    """A spelling that every convention reads alike: 1.375 would be 1375 in Germany."""
    digits = f"{value:f}"
    return digits + "0" if len(meanings_of(digits.lstrip("-"))) > 1 else digits
