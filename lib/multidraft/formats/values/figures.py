"""A figure is a number's digits and marks. This says what one may mean."""

import re
from dataclasses import dataclass
from decimal import Decimal

_OTHER_MARK = {".": ",", ",": "."}
_GROUPED = r"[1-9][0-9]{0,2}(?P<mark>[.,' \xa0])[0-9]{3}(?:(?P=mark)[0-9]{3})*"
_IN_LAKHS = r"[1-9][0-9]?(?P<mark>,)(?:[0-9]{2},)+[0-9]{3}"


@dataclass(frozen=True)
class Meaning:
    """One way to read a figure, and the conventions that it would show."""

    value: Decimal
    decimals: int = 0
    decimal_mark: str | None = None  # the writer's, even if this figure has no decimals
    group_mark: str | None = None


def meanings_of(figure: str) -> list[Meaning]:
    """Two for such as "1,234" and "1.234", with the English one first. None for "1.2.3"."""
    meanings = [meaning for meaning in (_whole(figure), _with_decimals(figure)) if meaning]
    return sorted(meanings, key=lambda meaning: meaning.decimal_mark == ",")


def _whole(figure: str) -> Meaning | None:
    if figure.isdigit():
        return Meaning(Decimal(figure))
    grouped = re.fullmatch(_GROUPED, figure) or re.fullmatch(_IN_LAKHS, figure)
    if grouped is None:
        return None
    mark = grouped["mark"]
    return Meaning(Decimal(figure.replace(mark, "")), 0, _OTHER_MARK.get(mark), mark)


def _with_decimals(figure: str) -> Meaning | None:
    parts = re.fullmatch(r"(?P<whole>.*)(?P<mark>[.,])(?P<decimals>[0-9]+)", figure)
    if parts is None:
        return None
    whole = _whole(parts["whole"] or "0")
    if whole is None or whole.group_mark == parts["mark"]:
        return None
    value = Decimal(f"{whole.value}.{parts['decimals']}")
    return Meaning(value, len(parts["decimals"]), parts["mark"], whole.group_mark)
