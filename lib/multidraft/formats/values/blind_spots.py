"""Signs that a source prints a value in a form that cannot be read here (rule 20).

Voices that choose among the values that were found would all miss such a one, and agree.
"""

import re

from multidraft.formats.values.amounts import read_number
from multidraft.formats.values.dates import read_date
from multidraft.formats.values.found import Found, Kind
from multidraft.formats.values.source import Source
from multidraft.formats.values.words import FIGURE_ENDS, LETTER, currency_decimals

_NUMBER_WORD = (
    r"(?:one|two|three|four|five|six|seven|eigh|nine|ten|eleven|twe|thir|fif|for?ty|first|second)"
)
LONGEST_GAP = 12  # between the units and the cents, as in "86 dollars 40"

# What follows or comes before a figure, where that may be only a piece of an amount.
_BREAK = r"[.,] |[.,]?[\u200b-\u200d\u2060]|[·$£€]"
_RAISED = r" ?[.,$£€]?[⁰¹²³⁴-⁹]"
_GOES_ON = rf"(?:{_BREAK})[0-9]{{2,3}}{FIGURE_ENDS}|,[ \u200b][0-9]{{3}}\.[0-9]|{_RAISED}"
_AROUND_A_UNIT = rf"(?<![0-9.,])[0-9]+ ?(?P<unit>[$£€]|{LETTER}{{2,7}})\.? [0-9]{{2}}{FIGURE_ENDS}"
_UNIT_WORDS = r"(?:dollar|euro|pound|franc|rupee)s?"
_SUBUNIT = r"(?:¢|(?:cents?|cts?|centimes|p|pence|paise|sen|øre|öre|коп|gr)\b)"
_UNKNOWN_END = rf"[a-z]| [0-9]{{2}}{LETTER}* *(\n|$)"
_CAME_BEFORE = rf"[0-9](?:{_BREAK})\Z"
_DASH_OR_MINUS = rf"(?:[:=] +|(?P<unit>[$£€]|(?<!{LETTER})[A-Z]{{3}}) *)- \Z"


def may_be_a_piece(amount: Found, source: Source) -> bool:
    """As the 12 or the 50 of "12€50", "$12. 50" or "$12⁵⁰", or the 45.00 of "Total: - 45.00"."""
    text = source.text_without_dates
    start = amount.start - len(amount.before)
    figure_on = text[amount.end : amount.end + LONGEST_GAP]
    after = text[amount.end + len(amount.after) :][:LONGEST_GAP]
    before = text[max(0, amount.start - LONGEST_GAP) : amount.start]
    has_cents = re.search(r"[.,][0-9]{2}\Z", amount.text) is not None
    if _may_have_a_minus(text[max(0, start - LONGEST_GAP) : start], after):
        return True
    if re.match("[0-9]{2}$|[0-9]{3}(?![0-9])", amount.text) and re.search(_CAME_BEFORE, before):
        return True
    if has_cents:  # a letter behind it is a tax code
        return False
    if _stands_around_a_unit(amount, text):
        return True
    has_currency = bool(amount.before.strip("-( "))
    has_unknown_end = has_currency and re.match(_UNKNOWN_END, after) is not None
    has_subunit = re.match(rf" ?{_SUBUNIT}", figure_on) or re.match(rf"\.? \d\d ?{_SUBUNIT}", after)
    return has_unknown_end or bool(has_subunit or re.match(_GOES_ON, figure_on))


def _may_have_a_minus(before: str, after: str) -> bool:
    """As in "Total: - 45.00", "EUR - 45,00" or "45.00 -"."""
    dash = re.search(_DASH_OR_MINUS, before)
    if dash and (not dash["unit"] or _is_unit(dash["unit"])):
        return True
    return re.match(r" - *(\n|$)", after) is not None


def _stands_around_a_unit(amount: Found, text: str) -> bool:
    """As the 12 and the 50 of "12 EUR 50" do."""
    reach = 2 * LONGEST_GAP
    near = re.compile(_AROUND_A_UNIT).finditer(
        text, max(0, amount.start - reach), amount.end + reach
    )
    return any(one.start() <= amount.start < one.end() and _is_unit(one["unit"]) for one in near)


def _is_unit(mark: str) -> bool:
    return currency_decimals(mark) is not None or bool(re.fullmatch(_UNIT_WORDS, mark, re.I))


def unread_value(source: Source, kind: Kind, field: str, places: list[Found]) -> str | None:
    """Something that may be the field's value and was not read. `places` print the chosen one."""
    label = "[ _-]?".join(map(re.escape, field.rpartition(".")[2].split("_")))
    if field and any(re.search(label, source.line_at(found.start), re.I) for found in places):
        return None
    labelled = _labelled_line(source, kind, label) if field else None
    return labelled or next(iter(source.unread(kind)), None)


def trace_of(value: object, source: Source, kind: Kind) -> str | None:
    """A line that has this value's digits, though the value was not found in it."""
    if kind == "date":
        return _trace_of_date(value, source)
    if kind == "money":
        return _trace_of_amount(value, source)
    return None


def _labelled_line(source: Source, kind: Kind, label: str) -> str | None:
    """Such as "Date: 7 Thermidor": the field's name, and then no value of its kind."""
    start = rf"[ \t]*[:=][ \t]*\S|[ \t]+(?:[^\w\s]?[0-9]|(?:the )?{_NUMBER_WORD})"
    values = source.of_kind(kind)
    for line in re.finditer(rf"^[^\w\n]*{label}(?:{start}).*", source.text, re.I | re.M):
        if not any(line.start() <= found.start < line.end() for found in values):
            return line[0].strip()
    return None


def _trace_of_date(value: object, source: Source) -> str | None:
    for day in read_date(value, source.conventions):
        for year in re.finditer(rf"(?<![\w./-]){day.year}(?![\w/-])", source.text_without_dates):
            line = source.line_at(year.start())
            if re.search(
                rf"(?<![0-9])0?{day.day}(?![0-9])|{_NUMBER_WORD}\w*(?:th|st|nd)\b", line, re.I
            ):
                return line.strip()
    return None


def _trace_of_amount(value: object, source: Source) -> str | None:
    amount = read_number(value, source.conventions, money=True)
    if amount is None or amount == int(amount):
        return None
    units, cents = f"{abs(amount):.2f}".split(".")
    apart = (
        rf"(?<![0-9.,]){units}(?![.,][0-9])[^0-9\n]{{1,{LONGEST_GAP}}}{cents}(?![0-9]|[.,][0-9])"
    )
    found = re.search(apart, source.text_without_dates)
    return source.line_at(found.start()).strip() if found else None
