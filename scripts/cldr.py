"""Write the words that dates and amounts are printed with: .venv/bin/python scripts/cldr.py

They come from Unicode's CLDR, through Babel. Loading its locales takes seconds, which no process
that reads one date can spend, so the result is kept in the package. Run this after upgrading Babel.
"""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import regex
from babel import Locale, UnknownLocaleError, numbers
from babel.core import get_global

from multidraft.formats.values.words import folded

TARGET = Path(__file__).resolve().parent.parent / "lib/multidraft/formats/values/cldr.json"
CURRENCIES_SINCE = date(2020, 1, 1)
ONE_WORD = regex.compile(r"[\p{L}\p{M}]+")


def official_locales() -> Iterator[Locale]:
    """Each language that is official somewhere, as it is written there."""
    for territory, languages in sorted(get_global("territory_languages").items()):
        for language, facts in sorted(languages.items()):
            if facts["official_status"] in ("official", "de_facto_official"):
                with suppress(UnknownLocaleError):
                    yield Locale.parse(f"{language}_{territory}")


def calendar_names(names: Any) -> Iterator[tuple[int, str]]:
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            for number, name in names[context][width].items():
                word = folded(regex.sub(r"^(de |d’)", "", name))  # noqa: RUF001
                is_long_enough = len(word) > 2 or regex.fullmatch(r"\p{Devanagari}{2}", word)
                if ONE_WORD.fullmatch(word) and is_long_enough:
                    yield number, word
                if regex.fullmatch(r"\p{Hebrew}+", word):  # a date joins "in" to its month
                    yield number, f"\N{HEBREW LETTER BET}{word}"


def scale_words(locale: Locale) -> Iterator[tuple[str, int]]:
    """Such as "million", with its power of ten. A single Latin letter means too many things."""
    for patterns in locale.compact_decimal_formats.values():
        for by_magnitude in patterns.values():
            for magnitude, pattern in by_magnitude.items():
                parts = regex.fullmatch(r"(0+)\s?([\p{L}\p{M}]+)(?:'\.')?", pattern.pattern)
                if parts and (len(parts[2]) > 2 or regex.match(r"[\p{Han}\p{Hangul}]", parts[2])):
                    yield folded(parts[2]), len(magnitude) - len(parts[1])


def collect() -> dict[str, Any]:
    months: dict[str, dict[str, int]] = defaultdict(dict)
    scales: dict[str, dict[str, int]] = defaultdict(dict)
    weekdays = set()
    currencies: dict[str, set[int]] = defaultdict(set)
    for locale in official_locales():
        months[locale.language] |= {word: number for number, word in calendar_names(locale.months)}
        scales[locale.language] |= dict(scale_words(locale))
        weekdays |= {word for _, word in calendar_names(locale.days)}
        in_use = numbers.get_territory_currencies(
            locale.territory or "", CURRENCIES_SINCE, date.max
        )
        for code in in_use:
            symbol = unicodedata.normalize("NFKC", numbers.get_currency_symbol(code, locale))
            for mark in (code, regex.sub(r"\p{Cf}", "", symbol).rstrip(".")):
                if mark and " " not in mark:
                    currencies[mark].add(numbers.get_currency_precision(code))
    return {
        "source": "Unicode CLDR, under the Unicode licence. Written by scripts/cldr.py",
        "months": months,
        "scales": {language: words for language, words in scales.items() if words},
        "weekdays": sorted(weekdays),
        "currencies": {mark: sorted(decimals) for mark, decimals in currencies.items()},
    }


if __name__ == "__main__":
    text = json.dumps(collect(), ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    TARGET.write_text(text.replace("},", "},\n") + "\n", encoding="utf-8")
