"""How dates and numbers are written where a document comes from."""

import functools
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

from multidraft.base.errors import InputError

if TYPE_CHECKING:
    from babel import Locale

T = TypeVar("T")
CLEAR_LEAD = 3  # times its rival's count, so that one misread figure does not unsettle a document


@dataclass(frozen=True)
class Conventions:
    """None leaves a matter open."""

    day_first: bool | None = None
    year_first: bool = False  # as in 24/03/15
    decimal_mark: str | None = None
    groups_with_space: bool | None = None
    language: str | None = None

    @staticmethod
    @functools.cache
    def of(locale: str | None, day_first: bool | None = None) -> "Conventions":
        """Those of a task. Its `day_first` comes before its locale's order."""
        conventions = _of_locale(_parse(locale)) if locale else Conventions()
        if day_first is None:
            return conventions
        return replace(conventions, day_first=day_first, year_first=False)


def check_locale(name: str) -> None:
    """Raises InputError unless the locale is known."""
    _parse(name)


def _parse(name: str) -> "Locale":
    from babel import Locale, UnknownLocaleError  # slow to import, and most tasks name no locale

    try:
        return Locale.parse(name.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise InputError(
            f'"{name}" is not a locale. Give a language and a country, such as "de_DE" or "en_GB".'
        ) from None


def _of_locale(locale: "Locale") -> Conventions:
    pattern = re.sub("'[^']*'", "", locale.date_formats["short"].pattern)
    order = "".join(dict.fromkeys(re.findall("[dMy]", pattern)))
    symbols = locale.number_symbols["latn"]
    return Conventions(
        # Where the year comes first, a date that ends in it is a foreigner's, in either order.
        day_first={"dMy": True, "Mdy": False}.get(order),
        year_first=order == "yMd",
        decimal_mark=symbols["decimal"],
        groups_with_space=symbols["group"].isspace(),
        language=locale.language,
    )


def clear_winner(votes: Counter[T]) -> T | None:
    """What a document's own examples show, if they show it clearly."""
    ranked = votes.most_common(2)
    if not ranked:
        return None
    winner, count = ranked[0]
    if len(ranked) == 1 or count >= CLEAR_LEAD * ranked[1][1]:
        return winner
    return None
