"""The words and signs around dates and amounts, in every official language. See scripts/cldr.py."""

import functools
import json
import re
import unicodedata
from importlib import resources
from typing import Any

# With the marks that the scripts of India and of south-east Asia write their vowels with.
LETTER = (
    r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e\u0eb1-\u0ecd\u102b-\u103e\u17b6-\u17d3])"
)
FIGURE_ENDS = r"(?![0-9]|[.,:/-][0-9])"  # no more digits follow, even after a mark
ENGLISH = "en"
LONG_ENOUGH = 5  # for a foreign word in Latin letters not to be an English one too, such as "bill"

# What people write, and CLDR does not have. A currency comes with its numbers of decimals.
_MORE_MONTHS = {"mrz": 3, "maerz": 3, "marzo": 3, "setiembre": 9, "fevr": 2, "sept": 9}
_MORE_SCALES = {
    "mn": 6,
    "bn": 9,
    "mio": 6,
    "mrd": 9,
    "mln": 6,
    "mld": 9,
    "lakhs": 5,
    "crores": 7,
    "千": 3,
}
_MORE_CURRENCIES = {
    **dict.fromkeys(["円", "원", "đ", "yen", "Yen"], (0,)),
    **dict.fromkeys(["元", "RMB", "Fr", "SFr", "Kr", "TL", "lei", "руб", "грн", "บาท", "RS"], (2,)),  # noqa: RUF001
    **dict.fromkeys(["Euro", "EURO", "euro", "euros", "dollar", "dollars", "rupees", "US$"], (2,)),
    **dict.fromkeys(["KD", "BD", "JD"], (3,)),
}
_PLAIN_MARKS = {
    "\N{ARABIC DECIMAL SEPARATOR}": ".",
    "\N{ARABIC THOUSANDS SEPARATOR}": "'",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "\N{MODIFIER LETTER APOSTROPHE}": "'",
    "\N{MINUS SIGN}": "-",
    "\N{HYPHEN}": "-",
    "\N{NON-BREAKING HYPHEN}": "-",
    "\N{FIGURE DASH}": "-",
    "\N{EN DASH}": "-",
    "\N{EM DASH}": "-",
    "\N{NARROW NO-BREAK SPACE}": "\N{NO-BREAK SPACE}",
    "\N{THIN SPACE}": "\N{NO-BREAK SPACE}",
    "\N{IDEOGRAPHIC SPACE}": " ",
    "\N{RIGHT-TO-LEFT MARK}": " ",
    "\N{DEVANAGARI ABBREVIATION SIGN}": ".",
    "\N{HEBREW PUNCTUATION GERESH}": ".",
    "\N{FULLWIDTH FULL STOP}": ".",
    "\N{FULLWIDTH SOLIDUS}": "/",
    "\N{FULLWIDTH HYPHEN-MINUS}": "-",
    "\N{FULLWIDTH COLON}": ":",
    "\N{FULLWIDTH YEN SIGN}": "¥",
    "\N{FULLWIDTH WON SIGN}": "₩",
    "\N{FULLWIDTH DOLLAR SIGN}": "$",
}


def with_plain_figures(text: str) -> str:
    """With every script's digits, dashes and marks as those of ASCII. No character moves."""
    if text.isascii():
        return text
    table = {ord(mark): plain for mark, plain in _PLAIN_MARKS.items()}
    for character in set(text):
        if character.isdecimal():
            table[ord(character)] = str(unicodedata.decimal(character))
    # Between anything but digits, this comma parts clauses.
    return re.sub("(?<=[0-9])\N{FULLWIDTH COMMA}(?=[0-9]{3})", ",", text.translate(table))


def raised(text: str) -> str:
    """For what is printed as a superscript, whose digits must not join the number before."""
    return text.translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))


def folded(word: str) -> str:
    """In lower case, with no final full stop, and no accents on Latin letters."""
    letters = unicodedata.normalize("NFKD", with_plain_figures(word).casefold().rstrip("."))
    return re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", letters)


@functools.cache
def _cldr() -> Any:
    return json.loads(resources.files(__package__).joinpath("cldr.json").read_bytes())


def _own_meaning(table: str, word: str, language: str | None) -> int | None:
    """In the task's language, or else in English."""
    by_language = _cldr()[table]
    meaning: int | None = by_language.get(language, {}).get(word) or by_language[ENGLISH].get(word)
    return meaning


@functools.cache
def _all_meanings(table: str) -> dict[str, list[int]]:
    meanings: dict[str, set[int]] = {}
    for words in _cldr()[table].values():
        for word, meaning in words.items():
            meanings.setdefault(word, set()).add(meaning)
    return {word: sorted(found) for word, found in meanings.items()}


def months_named(word: str, language: str | None, any_language: bool) -> list[int]:
    """Two, where languages differ: "listopad" is October in Croatian and November in Polish."""
    word = folded(word)
    if month := _own_meaning("months", word, language) or _MORE_MONTHS.get(word):
        return [month]
    return _all_meanings("months").get(word, []) if any_language else []


def is_weekday(word: str) -> bool:
    return folded(word) in _cldr()["weekdays"]


def powers_named(word: str, language: str | None) -> list[int]:
    """The powers of ten that a word such as "million" may stand for."""
    word = folded(word)
    if power := _own_meaning("scales", word, language) or _MORE_SCALES.get(word):
        return [power]
    if word.isascii() and len(word) < LONG_ENOUGH:
        return []
    return _all_meanings("scales").get(word, [])


def currency_decimals(mark: str) -> tuple[int, ...] | None:
    """How many decimals the currencies with this code or sign have. None if it is no currency's."""
    decimals = _MORE_CURRENCIES.get(mark) or _cldr()["currencies"].get(mark)
    if decimals:
        return tuple(decimals)
    if mark and unicodedata.category(mark[-1]) == "Sc":  # such as "HK$"
        return (2,)
    return None
