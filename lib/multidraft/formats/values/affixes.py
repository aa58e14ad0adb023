"""What stands around a figure and belongs to it: its currency, its sign and its scale."""

import re
from dataclasses import dataclass, field

from multidraft.formats.values.words import LETTER, currency_decimals, powers_named

REACH = 24  # characters on either side
_SIGNS = "$¢£¤¥֏؋৳฿៛₠-₿"
_CURRENCY = (
    rf"[A-Z]{{0,3}}[{_SIGNS}]|[SB]/|[\u0600-\u06ff]\.[\u0600-\u06ff]|[円元원]|{LETTER}{{1,7}}"
)
_CURRENCY_BEFORE = (
    rf"(?:(?<!{LETTER})|(?=[{_SIGNS}]))(?P<mark>{_CURRENCY})\.?[ \xa0]{{0,2}}(?P<minus>-)?\Z"
)
_CURRENCY_AFTER = rf"[ \xa0]?(?:de |d')?(?P<mark>{_CURRENCY})"
_SCALE_WORD = rf"[ \xa0]?(?P<word>[千万萬亿億兆천만억]|{LETTER}{{2,12}}(?!{LETTER}))(?:\.(?= \S))?"
_SCALE_LETTERS = {"k": 3, "K": 3, "m": 6, "M": 6, "MM": 6, "mm": 6, "b": 9, "B": 9}
_NO_CENTS = r"[.,:]-{1,2}|/[-=]"  # as in CHF 12.-, 250:- and Rs. 640/-
_RUPEES = ("₹", "Rs", "INR")
CRORE = 7


@dataclass
class Affixes:
    """`start` and `end` are those of the figure with all that belongs to it."""

    start: int
    end: int
    currency: str | None = None
    has_currency_after: bool = False
    is_negative: bool = False
    has_no_cents: bool = False
    powers: list[int] = field(default_factory=list)  # of ten. Two mean that either is fair
    may_be_crores: bool = False  # "Cr" is that, in India, as well as a credit


def affixes_of(text: str, start: int, end: int, language: str | None) -> Affixes:
    """`text` has plain figures, and one runs from `start` to `end`."""
    figure = text[start:end]
    affixes = Affixes(start, end)
    has_cents = re.search(r"[.,][0-9]{2}\Z", figure) is not None
    _take_currency_before(text, affixes, is_bare=figure.isdigit())
    if no_cents := _after(rf"(?:{_NO_CENTS})(?![0-9])", text, affixes):
        affixes.has_no_cents = True
        affixes.end = no_cents.end()
    _take_scale(text, affixes, has_cents, language)
    if affixes.currency is None:
        _take_currency_after(text, affixes, is_bare=figure.isdigit())
    _take_sign(text, affixes, is_amount=has_cents or affixes.currency is not None)
    return affixes


def _before(pattern: str, text: str, affixes: Affixes) -> re.Match[str] | None:
    return re.compile(pattern).search(text, max(0, affixes.start - REACH), affixes.start)


def _after(pattern: str, text: str, affixes: Affixes) -> re.Match[str] | None:
    return re.compile(pattern).match(text, affixes.end, affixes.end + REACH)


def _is_currency(mark: str) -> bool:
    return currency_decimals(mark) is not None


def _is_one_letter(mark: str) -> bool:
    return len(mark) == 1 and mark.isascii() and mark.isalpha()


def _take_currency_before(text: str, affixes: Affixes, is_bare: bool) -> None:
    found = _before(_CURRENCY_BEFORE, text, affixes)
    if found is None or not _is_currency(found["mark"]):
        return
    is_in_a_code = is_bare and (
        _is_one_letter(found["mark"]) or (found["minus"] and found["mark"].isalpha())
    )
    if is_in_a_code:  # R 12 is as likely a room as rand, and TOP-10 is no debt
        return
    affixes.currency = found["mark"]
    affixes.is_negative = bool(found["minus"])
    affixes.start = found.start()


def _take_currency_after(text: str, affixes: Affixes, is_bare: bool) -> None:
    found = _after(_CURRENCY_AFTER, text, affixes)
    if found is None or not _is_currency(found["mark"]) or _is_one_letter(found["mark"]):
        return
    following = text[found.end() : found.end() + 3]
    if re.match("[A-Za-z0-9]", following):
        return
    if is_bare and re.match(r"\.? ?[0-9]", following):  # a quantity, and then a price
        return
    affixes.currency = found["mark"]
    affixes.has_currency_after = True
    affixes.end = found.end()


def _take_scale(text: str, affixes: Affixes, has_cents: bool, language: str | None) -> None:
    letters = _after(rf"(?:MM|mm|[kKmMbB])(?![0-9]|{LETTER})", text, affixes)
    if letters and affixes.currency:
        affixes.powers = [_SCALE_LETTERS[letters[0]]]
        if has_cents:  # tills print a tax code there
            affixes.powers.append(0)
        affixes.end = letters.end()
    elif word := _after(_SCALE_WORD, text, affixes):
        affixes.powers = powers_named(word["word"], language)
        if affixes.powers:
            affixes.end = word.end()


def _take_sign(text: str, affixes: Affixes, is_amount: bool) -> None:
    """Any number may be written -5 or -$5. An amount may also be 5.00-, (5.00) or 5.00 CR."""
    if minus := _before(r"(?:(?<![\w-])-\u200e?|[▲△])\Z", text, affixes):
        affixes.is_negative = True
        affixes.start = minus.start()
    elif not is_amount:
        return
    elif (opens := _before(r"\( ?\Z", text, affixes)) and (
        closes := _after(r" ?\)", text, affixes)
    ):
        affixes.is_negative = True
        affixes.start = opens.start()
        affixes.end = closes.end()
    elif _after(rf"-(?![\w{_SIGNS}-])", text, affixes):
        affixes.is_negative = True
        affixes.end += 1
    elif side := _after(r" ?(?P<side>CR|Cr|cr|DR|Dr|dr)\b", text, affixes):
        affixes.is_negative = side["side"].upper() == "CR"
        affixes.may_be_crores = side["side"] in ("Cr", "cr") and affixes.currency in _RUPEES
        affixes.end = side.end()
