"""Finding dates in a text, and settling which of two numbers is the day."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date

from multidraft.formats.values.conventions import Conventions, clear_winner
from multidraft.formats.values.found import Found
from multidraft.formats.values.words import LETTER, is_weekday, months_named, with_plain_figures

LAST_CENTURY_FROM = 50  # 58 is 1958. It is fixed, so that a stored answer keeps its meaning
BUDDHIST_YEARS = range(2400, 2700)
BUDDHIST_OFFSET = 543
YEAR_BEFORE_ERA = {"令和": 2018, "平成": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}
ERA_INITIALS = {"R": "令和", "H": "平成", "S": "昭和"}
LONGEST_DATE = 80

TIME = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?"
_START = r"(?<![0-9])"
_END = rf"(?:(?![0-9])|(?={TIME}))"  # OCR often loses the space before a time
_FULL_YEAR = r"(?:1[5-9]|2[0145])[0-9]{2}"  # 1403 and 1445 are Persian and Islamic years
_SHORT_YEAR = rf"[0-9]{{2}}(?:(?![0-9]|[.,:][0-9])|(?={TIME}))"
_YEAR = rf"(?P<year>{_FULL_YEAR}{_END}|{_SHORT_YEAR})"
_DAY = r"(?P<day>[0-9]{1,2})"
_ORDINAL = r"(?:st|nd|rd|th|er|[eº°])?"
_MONTH = rf"(?P<month>{LETTER}{{2,20}})"
_GAP = r"[-/,.'\s]{0,4}"
_MARK = r"(?P<mark>[-/.])"

_NUMERIC = (
    rf"{_START}(?P<first>[0-9]{{1,2}}) ?{_MARK} ?(?P<second>[0-9]{{1,2}}) ?(?P=mark) ?{_YEAR}"
)
_YEAR_FIRST = (
    rf"{_START}(?P<year>{_FULL_YEAR}){_MARK} ?(?P<month>[0-9]{{1,2}})(?P=mark) ?{_DAY}{_END}"
)
_SHORT_YEAR_FIRST = rf"{_START}(?P<year>[0-9]{{2}})\. (?P<month>[0-9]{{1,2}})\. (?P<day>[1-9])\."
_DAY_MONTH = (
    rf"{_START}(?<![0-9][.,:]){_DAY}{_ORDINAL}{_GAP}(?:(?:day of|of|de|di)\s|d')?{_MONTH}"
    rf"{_GAP}(?:(?:of|del?|พ\.ศ\.)\s?)?{_YEAR}"
)
_MONTH_DAY = rf"(?<!{LETTER}){_MONTH}{_GAP}(?:the\s)?{_DAY}{_ORDINAL}(?![0-9]){_GAP}{_YEAR}"
_YEAR_MONTH = (
    rf"{_START}(?P<year>{_FULL_YEAR}){_GAP}(?:m\. )?{_MONTH}{_GAP}{_DAY}(?![0-9]|[.,:][0-9])"
)
_YEAR_DAY = rf"{_START}(?P<year>{_FULL_YEAR})\. gada {_DAY}\. ?{_MONTH}"
_EAST_ASIAN = (
    rf"(?P<era>{'|'.join(YEAR_BEFORE_ERA)})? ?{_START}(?P<year>[0-9]{{1,4}}|元) ?[年년] ?"
    rf"(?P<month>[0-9]{{1,2}}) ?[月월] ?{_DAY}(?: ?[日일号])?"
)
_BY_ERA_INITIAL = (
    rf"(?<![A-Za-z])(?P<era>[RHS])(?P<year>[0-9]{{1,2}}){_MARK}(?P<month>[0-9]{{1,2}})(?P=mark)"
    rf"{_DAY}{_END}"
)
_YEAR_FIRST_WRITING = "[\u3041-\u30fa\uac00-\ud7a3円元]"  # kana, hangul, or those currencies
_THAI_WRITING = "[\u0e01-\u0e3f]"
_PERSIAN_DIGITS = "[\u06f0-\u06f9]"
_VIETNAMESE = rf"{_START}{_DAY} (?:tháng|thg) (?P<month>[0-9]{{1,2}}),? (?:năm )?{_YEAR}"
_RUN_TOGETHER = r"(?<![0-9])(?:[0-9]{8}|[0-9]{1,2} [0-9]{1,2} [0-9]{4})(?![0-9])"


@dataclass
class _Candidate:
    """`by_order` is for a date of numbers alone: what it is as "dmy", "mdy" and "ymd"."""

    start: int
    end: int
    dates: list[date]
    has_short_year: bool = False
    by_order: dict[str, date] = field(default_factory=dict)
    mark: str = ""
    is_loose: bool = False


def find_dates(
    text: str, conventions: Conventions, has_decimal_comma: Callable[[], bool] = lambda: False
) -> list[Found]:
    """In the order in which they are printed."""
    candidates = _without_overlaps(list(_candidates(with_plain_figures(text), conventions)))
    if conventions.language == "th" or re.search(_THAI_WRITING, text):
        candidates = [_in_buddhist_years(candidate) for candidate in candidates]
    if conventions.language == "fa" or re.search(_PERSIAN_DIGITS, text):  # 03 may be 1403
        candidates = [candidate for candidate in candidates if not candidate.has_short_year]
    writes_year_first = re.search(_YEAR_FIRST_WRITING, text) is not None
    order = _DateOrder(candidates, conventions, has_decimal_comma, writes_year_first)
    return [
        Found(
            "date",
            candidate.start,
            text[candidate.start : candidate.end],
            tuple(order.readings(candidate)),
            is_loose=candidate.is_loose,
        )
        for candidate in candidates
    ]


def read_date(value: object, conventions: Conventions) -> tuple[date, ...]:
    """What a value may be if it is one date, perhaps with a weekday and a time. Else nothing."""
    text = str(value)
    if not isinstance(value, str | int) or len(text) > LONGEST_DATE:
        return ()
    found = find_dates(text, conventions)
    if len(found) != 1:
        return ()
    rest = with_plain_figures(f"{text[: found[0].start]} {text[found[0].end :]}")
    if not _is_weekday_or_time(rest):
        return ()
    return tuple(reading for reading in found[0].readings if isinstance(reading, date))


def unread_dates(text: str, conventions: Conventions) -> list[str]:
    """What has the shape of a date, with a word for its month that no language has."""
    return [
        text[match.start() : match.end("year")]
        for match in _overlapping(_DAY_MONTH, with_plain_figures(text))
        if re.fullmatch("(19|20)[0-9]{2}", match["year"])
        and len(match["month"]) > 2
        and re.fullmatch(r"[^\n]+ \S+ [^\n]+", match["whole"])
        and 1 <= int(match["day"]) <= 31
        and not months_named(match["month"], conventions.language, any_language=True)
    ]


def _is_weekday_or_time(text: str) -> bool:
    time = rf"(?:T|at |um )?(?:{TIME}|[0-9]{{1,2}}[.h][0-9]{{2}})(?: ?[ap]\.?m\b)?"
    zone = r"(?: ?(?:Z|UTC|GMT|Uhr)\b| ?[-+][0-9:]{2,5})*"
    words = re.findall(rf"[0-9]+|{LETTER}+", re.sub(time + zone, " ", text, flags=re.IGNORECASE))
    # One or two letters are such as the Russian word for "year", or a short weekday.
    return all(
        not word.isdigit() and (len(word) <= 2 or word in ("the", "den") or is_weekday(word))
        for word in words
    )


def _overlapping(pattern: str, text: str) -> Iterator[re.Match[str]]:
    """So that "12 items 15", which is no date, does not hide "15 March 2024"."""
    return re.finditer(f"(?=(?P<whole>{pattern}))", text, re.IGNORECASE)


def _candidates(text: str, conventions: Conventions) -> Iterator[_Candidate]:
    for match in _overlapping(_NUMERIC, text):
        if not _is_in_a_longer_code(match):
            yield _numeric(match)
    customary = [_SHORT_YEAR_FIRST] if conventions.year_first else []
    for pattern in (_YEAR_FIRST, _VIETNAMESE, *customary):
        for match in _overlapping(pattern, text):
            yield _with_months(match, [int(match["month"])])
    for pattern in (_DAY_MONTH, _MONTH_DAY, _YEAR_MONTH, _YEAR_DAY):
        for match in _overlapping(pattern, text):
            yield _with_months(match, _named_months(match, conventions))
    for match in re.finditer(_EAST_ASIAN, text):
        yield _east_asian(match)
    for match in re.finditer(_BY_ERA_INITIAL, text):
        yield _east_asian(match)
    for match in re.finditer(_RUN_TOGETHER, text):
        yield _run_together(match)


def _is_in_a_longer_code(match: re.Match[str]) -> bool:
    """As in the telephone number 01.23.45.67.89, or the address 10.1.10.25."""
    start, end = match.span("whole")
    mark = re.escape(match["mark"])
    is_continued = re.match(f"{mark}[0-9]", match.string[end : end + 2])
    is_a_continuation = re.fullmatch(f"[0-9]{mark}", match.string[max(0, start - 2) : start])
    return len(match["year"]) == 2 and bool(is_continued or is_a_continuation)


def _numeric(match: re.Match[str]) -> _Candidate:
    first, second, year = match["first"], match["second"], match["year"]
    by_order = {"dmy": _date(year, second, first), "mdy": _date(year, first, second)}
    if len(year) == 2 and len(first) == 2:
        by_order["ymd"] = _date(first, second, year)
    return _ordered(match.span("whole"), by_order, len(year) == 2, match["mark"])


def _run_together(match: re.Match[str]) -> _Candidate:
    digits = match[0]
    if " " in digits:
        first, second, year = digits.split()
    else:
        first, second, year = digits[:2], digits[2:4], digits[4:]
        if re.match("19|20", digits) and (day := _date(digits[:4], digits[4:6], digits[6:])):
            return _Candidate(*match.span(), [day], is_loose=True)
    by_order = {"dmy": _date(year, second, first), "mdy": _date(year, first, second)}
    candidate = _ordered(match.span(), by_order if re.match("19|20", year) else {}, False, "")
    candidate.is_loose = True
    return candidate


def _ordered(
    span: tuple[int, int], by_order: dict[str, date | None], has_short_year: bool, mark: str
) -> _Candidate:
    possible = {order: day for order, day in by_order.items() if day}
    return _Candidate(*span, list(possible.values()), has_short_year, possible, mark)


def _named_months(match: re.Match[str], conventions: Conventions) -> list[int]:
    """With a short year and plain spaces, "2 set 14" is too like other things to be a date."""
    if len(match["year"]) == 4:
        return months_named(match["month"], conventions.language, any_language=True)
    is_joined = re.search(r"\s", match["whole"]) is None
    if "\n" in match["whole"] or (match.start("month") == match.start() and not is_joined):
        return []
    return months_named(match["month"], conventions.language, any_language=is_joined)


def _with_months(match: re.Match[str], months: list[int]) -> _Candidate:
    days = (_date(match["year"], month, match["day"]) for month in months)
    return _Candidate(*match.span("whole"), [day for day in days if day], len(match["year"]) == 2)


def _east_asian(match: re.Match[str]) -> _Candidate:
    year = match["year"].replace("元", "1")
    if match["era"]:
        era = ERA_INITIALS.get(match["era"], match["era"])
        year = str(YEAR_BEFORE_ERA[era] + int(year))
    day = _date(year, match["month"], match["day"]) if len(year) in (2, 4) else None
    start = match.start("era" if match["era"] else "year")
    return _Candidate(start, match.end(), [day] if day else [])


def _in_buddhist_years(candidate: _Candidate) -> _Candidate:
    """In Thai, the short year 67 is 2567, which is 2024."""
    if not candidate.has_short_year:
        return candidate

    def moved(day: date) -> date | None:
        year = day.year + 600 if day.year < 2000 else day.year
        return _date(str(year), day.month, str(day.day))

    by_order = {order: new for order, day in candidate.by_order.items() if (new := moved(day))}
    dates = [new for day in candidate.dates if (new := moved(day))]
    return replace(candidate, dates=dates, by_order=by_order) if dates else candidate


def _date(year: str, month: str | int, day: str) -> date | None:
    number = int(year)
    if len(year) == 2:
        number += 1900 if number >= LAST_CENTURY_FROM else 2000
    elif number in BUDDHIST_YEARS:
        number -= BUDDHIST_OFFSET
    try:
        return date(number, int(month), int(day))
    except ValueError:
        return None


def _without_overlaps(candidates: list[_Candidate]) -> list[_Candidate]:
    """Where two overlap, a full year beats a short one, and then the first stays."""
    possible = [candidate for candidate in candidates if candidate.dates]
    possible.sort(key=lambda found: (found.is_loose, found.has_short_year, found.start, -found.end))
    taken: set[int] = set()
    kept = []
    for candidate in possible:
        offsets = range(candidate.start, candidate.end)
        if taken.isdisjoint(offsets):
            taken.update(offsets)
            kept.append(candidate)
    return sorted(kept, key=lambda candidate: candidate.start)


class _DateOrder:
    """Settles dates of numbers alone: by the document's other dates, and then by the task."""

    def __init__(
        self,
        candidates: list[_Candidate],
        conventions: Conventions,
        has_decimal_comma: Callable[[], bool],
        writes_year_first: bool,
    ) -> None:
        self._writes_year_first = writes_year_first
        self._conventions = conventions
        self._has_decimal_comma = has_decimal_comma
        self._certain: set[date] = set()
        self._votes_by_form: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
        self._votes_of_full_years: Counter[str] = Counter()
        for candidate in candidates:
            if not candidate.is_loose:
                self._take_evidence(candidate)

    def _take_evidence(self, candidate: _Candidate) -> None:
        if not candidate.by_order:
            self._certain.update(candidate.dates if len(candidate.dates) == 1 else ())
            return
        orders = list(self._fair_orders(candidate))
        if len(orders) == 1:
            self._votes_by_form[candidate.mark, candidate.has_short_year][orders[0]] += 1
            # A short year may be no date at all, but a code: it speaks only for its own form.
            if not candidate.has_short_year:
                self._votes_of_full_years[orders[0]] += 1

    def _fair_orders(self, candidate: _Candidate) -> dict[str, date]:
        """A short year comes first only where that is the custom, or nothing else is possible."""
        orders = dict(candidate.by_order)
        if len(orders) > 1 and not (self._conventions.year_first or self._writes_year_first):
            orders.pop("ymd", None)
        return orders

    def readings(self, candidate: _Candidate) -> list[date]:
        if not candidate.by_order:
            return candidate.dates
        orders = self._fair_orders(candidate)
        fair = list(dict.fromkeys(orders.values()))
        own_form = clear_winner(self._votes_by_form[candidate.mark, candidate.has_short_year])
        if len(fair) == 1:
            return fair
        spelled_out = [day for day in fair if day in self._certain]
        if own_form is None and len(spelled_out) == 1:
            return spelled_out
        for order in (own_form, clear_winner(self._votes_of_full_years)):
            if order is not None and order in orders:
                return [orders[order]]
        hint = clear_winner(self._votes_by_form[candidate.mark, True])
        if self._writes_year_first and "ymd" in orders:
            hint = "ymd"
        for order in self._tasks_orders():
            if order in orders:
                # A hint is too weak to overrule the task, and too strong to pass over.
                hinted = orders.get(hint or order, orders[order])
                return list(dict.fromkeys([hinted, orders[order]]))
        # Nobody who writes a decimal comma puts the month first.
        if "dmy" in orders and self._has_decimal_comma():
            return [orders["dmy"]]
        return fair

    def _tasks_orders(self) -> Iterator[str]:
        if self._conventions.year_first:
            yield "ymd"
        if self._conventions.day_first is not None:
            yield "dmy" if self._conventions.day_first else "mdy"
