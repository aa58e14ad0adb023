"""Numbers, amounts, dates and names: reading one from text, and its normal form."""

import re
import unicodedata
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any

from multidraft.formats.schemas import Schema, resolve, types_of

_SIGN = r"[$€£¥₹₩₽₺₪₫฿]"
_CURRENCY = rf"(?:[A-Za-z]{{0,3}}{_SIGN}|[A-Za-z]{{1,3}}\.?)"
_FORMS = (  # a number's shape, its grouping marks, and its decimal mark
    (re.compile(r"[0-9]+(\.[0-9]*)?|\.[0-9]+"), "", "."),
    (re.compile(r"[1-9][0-9]{0,2}([,' ][0-9]{3})+(\.[0-9]+)?"), ",' ", "."),
    (re.compile(r"[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}(\.[0-9]+)?"), ",", "."),
    (re.compile(r"[0-9]+,[0-9]+|[1-9][0-9]{0,2}([. ][0-9]{3})+(,[0-9]+)?"), ". ", ","),
)
_AROUND = " \"'`*.,;:!?“”‘’"  # noqa: RUF001


def number(value: object, money: bool = False) -> Decimal | None:
    """The value of a number, or of text that is just one. 1,234 has a thousands mark; 7,80 not."""
    if isinstance(value, int) and not isinstance(value, bool):
        return Decimal(value)
    if isinstance(value, float):
        return Decimal(f"{value:.15g}")  # 0.1 + 0.2 is 0.3
    if not isinstance(value, str) or len(value) > 100:
        return None
    unit = _CURRENCY if money else _SIGN
    text = " ".join(value.replace("\N{MINUS SIGN}", "-").split())
    if re.search(r"(?i)[0-9] ?(k|m|b|bn|mn|mio|mil)\.?$", text):  # $5k is not $5
        return None
    parts = re.fullmatch(rf"([-+]?) ?(?:{unit})? ?(-?)([0-9.][0-9.,' ]*?) ?(?:{unit})?", text)
    for form, grouping, point in _FORMS:
        if parts and form.fullmatch(parts[3]):
            digits = "".join(c for c in parts[3] if c not in grouping).replace(point, ".")
            return Decimal(("-" if "-" in parts[1] + parts[2] else "") + digits)
    return None


def as_json_number(value: Decimal) -> int | float:
    return int(value) if value == int(value) and abs(value) < 2**63 else float(value)


def day(value: object, day_first: bool | None) -> str | None:
    """A date as YYYY-MM-DD. If 01/02/2024 could be either day, both, in the order written."""
    from dateutil import parser

    text = str(value).strip("()[] ")
    if not isinstance(value, str | int) or len(text) > 60:
        return None

    def read(first: bool) -> str | None:
        try:  # two defaults show whether the text has all of a day, a month and a year
            days = {
                parser.parse(text, default=default, ignoretz=True, dayfirst=first).date()
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            }
        except (ValueError, ArithmeticError):
            return None
        return days.pop().isoformat() if len(days) == 1 else None

    if re.match(r"[0-9]{4}\D|(19|20)[0-9]{2}[01][0-9][0-3][0-9]\b", text):
        return read(False)  # the month follows a leading year
    readings = [read(first) for first in ((True, False) if day_first is None else (day_first,))]
    return " or ".join(dict.fromkeys(filter(None, readings))) or None


def plain_text(text: str) -> str:
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    start = re.search(rf"\.[0-9]|[^{_AROUND}]", folded)  # .5 is not 5
    return folded[start.start() :].rstrip(_AROUND) if start else folded


def letters_and_digits(text: str) -> str:
    return "".join(c for c in plain_text(text) if unicodedata.category(c)[0] in "LNM")


def _each_leaf(value: Any, schema: Any, root: Schema, leaf: Callable[[Any, Schema], Any]) -> Any:
    if not (schema or isinstance(value, (dict, list))):
        return leaf(value, {})
    schema = resolve(schema, root)
    options = [resolve(each, root) for each in schema.get("anyOf", schema.get("oneOf", ()))]
    if len(real := [each for each in options if each.get("type") != "null"]) == 1:
        schema = real[0]  # how optional fields are written
    if isinstance(value, dict):
        fields, rest = schema.get("properties", {}), schema.get("additionalProperties")
        return {k: _each_leaf(v, fields.get(k, rest), root, leaf) for k, v in value.items()}
    if isinstance(value, list):
        return [_each_leaf(item, schema.get("items"), root, leaf) for item in value]
    return leaf(value, schema)


def coerce(value: Any, schema: Schema) -> Any:
    """The value with "4" as 4 where the schema wants a number, and the other way round."""

    def leaf(item: Any, part: Schema) -> Any:
        kinds = types_of(part)
        numeric = bool(kinds & {"number", "integer"})
        if isinstance(item, str) and numeric and "string" not in kinds:
            found = number(item, part.get("format") == "money")
            return item if found is None else as_json_number(found)
        if type(item) in (int, float) and part.get("format") == "money" and not numeric:
            return str(item)
        return item

    return _each_leaf(value, schema, schema, leaf)


def with_iso_dates(value: Any, schema: Schema | None, day_first: bool | None) -> Any:
    """The value with each date that can be only one day as YYYY-MM-DD."""

    def leaf(item: Any, part: Schema) -> Any:
        found = day(item, day_first) if part.get("format") == "date" else None
        return found if found and " or " not in found else item

    return _each_leaf(value, schema, schema or {}, leaf)


def normalise(value: Any, schema: Schema | None, day_first: bool | None = None) -> Any:
    def leaf(item: Any, part: Schema) -> Any:
        form = part.get("format")
        if item is None or isinstance(item, bool) or form == "exact":
            return item
        if form == "date" and (found_day := day(item, day_first)):
            return f"date {found_day}"
        if isinstance(item, str) and form != "money":
            if form == "name":
                return f"text {letters_and_digits(item)}"
            kinds = types_of(part)
            is_code = not kinds and re.match(r"0[0-9]", item)  # 007 is not 7
            if is_code or (kinds and not kinds & {"number", "integer"}):
                return f"text {plain_text(item)}"
        bare = item.strip(" \n*\"'").rstrip(".!") if isinstance(item, str) else item
        if (found := number(bare, form == "money")) is None:
            return f"text {plain_text(item)}"
        digits = f"{found:f}" if found else "0"
        return f"number {digits.rstrip('0').rstrip('.') if '.' in digits else digits}"

    return _each_leaf(value, schema, schema or {}, leaf)
