"""Dates, amounts and identifiers as documents print them, and answers that hold them."""

from datetime import date
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency, get_currency_precision
from hypothesis import given, settings
from hypothesis import strategies as st

from multidraft import Request
from multidraft.checks import Judge
from multidraft.deciding.compare import Comparer
from multidraft.formats.document import Document
from multidraft.formats.schemas import check_schema, violation
from multidraft.formats.values import Conventions, Source
from multidraft.topology import Check, Task, Topology

CURRENCIES = {
    "en_US": "USD", "en_GB": "GBP", "en_IN": "INR", "en_ZA": "ZAR", "de_DE": "EUR", "de_CH": "CHF",
    "fr_FR": "EUR", "fr_CA": "CAD", "nl_NL": "EUR", "es_ES": "EUR", "es_CL": "CLP", "it_IT": "EUR",
    "pt_BR": "BRL", "pl_PL": "PLN", "cs_CZ": "CZK", "hu_HU": "HUF", "sv_SE": "SEK", "da_DK": "DKK",
    "nb_NO": "NOK", "fi_FI": "EUR", "tr_TR": "TRY", "ru_RU": "RUB", "uk_UA": "UAH", "el_GR": "EUR",
    "ja_JP": "JPY", "zh_CN": "CNY", "ko_KR": "KRW", "hi_IN": "INR", "id_ID": "IDR", "vi_VN": "VND",
    "ar_KW": "KWD", "he_IL": "ILS",
}  # fmt: skip
locales = st.sampled_from(sorted(CURRENCIES))
days = st.dates(date(1951, 1, 1), date(2049, 12, 31))
amounts = st.integers(-(10**10), 10**10).filter(bool)
many = settings(max_examples=400)

DATE = {"type": "string", "format": "date"}
MONEY = {"type": "string", "format": "money"}
NULL = {"type": "null"}


def source(text, locale=None, day_first=None):
    return Source(Document(text), Conventions.of(locale, day_first))


def printed_amount(units, locale):
    currency = CURRENCIES[locale]
    amount = Decimal(units).scaleb(-get_currency_precision(currency))
    return amount, format_currency(amount, currency, locale=locale)


def record(**fields):
    return {"type": "object", "properties": fields}


def objection(schema, answer, text):
    topology = Topology(
        name="job", folder=".", task=Task(schema=schema), check=(Check(use="in_source"),)
    )
    return Judge(topology).judge(answer, Request("id", text)).objection


def are_the_same(schema, *answers):
    return len(set(map(Comparer(Task(schema=schema)).key, answers))) == 1


@many
@given(days, locales, st.sampled_from(["short", "medium", "long", "full"]))
def test_a_date_is_read_back_in_its_locale(day, locale, length):
    (found,) = source(f"Ref: {format_date(day, length, locale)}\nThanks", locale).dates
    assert found.readings == (day,)


@many
@given(days, locales, st.sampled_from(["medium", "long", "full"]))
def test_with_no_locale_a_date_may_be_left_open_but_is_not_misread(day, locale, length):
    (found,) = source(f"Ref: {format_date(day, length, locale)}\nThanks").dates
    assert day in found.readings


@many
@given(amounts, locales)
def test_an_amount_is_read_back_in_its_locale(units, locale):
    amount, printed = printed_amount(units, locale)
    (found,) = source(f"Total: {printed}\nThanks", locale).amounts
    assert found.readings == (amount,)


@many
@given(amounts, locales)
def test_with_no_locale_an_amount_may_be_left_open_but_is_not_misread(units, locale):
    amount, printed = printed_amount(units, locale)
    (found,) = source(f"Total: {printed}\nThanks").amounts
    assert amount in found.readings


def test_a_documents_own_order_of_day_and_month_comes_before_the_tasks():
    dates = source("Issued 03/20/2023, due 04/05/2023", day_first=True).dates
    assert [found.readings for found in dates] == [(date(2023, 3, 20),), (date(2023, 4, 5),)]


def test_a_documents_own_decimal_mark_comes_before_the_locales():
    found = source("Net 1.250\nTax 237,50", "en_US").numbers
    assert [number.readings for number in found] == [(1250,), (Decimal("237.50"),)]


@pytest.mark.parametrize(
    ("printed", "day"),
    [("August 3 , 2014", date(2014, 8, 3)), ("29 maart 2014", date(2014, 3, 29))],
)
def test_an_oddly_printed_date_is_found(printed, day):
    assert [found.readings for found in source(f"Datum {printed}").dates] == [(day,)]


@pytest.mark.parametrize("value", ["soon", "2024-02-31"])
def test_what_is_no_date_is_rejected_as_one(value):
    assert "is not a date" in objection(DATE, value, f"It is due {value}.")


@pytest.mark.parametrize("pair", [("7.80 CR", "7.80 DR"), ("$5MM", "$5")])
def test_a_sign_or_a_scale_makes_another_amount(pair):
    assert not are_the_same(MONEY, *pair)


def test_an_optional_field_is_the_same_whether_null_absent_or_blank():
    schema = record(a={"type": "number"}, note={"type": ["string", "null"]})
    assert are_the_same(schema, {"a": 1, "note": None}, {"a": 1}, {"a": 1, "note": ""})


def test_an_optional_date_is_checked_and_compared_as_a_date():
    schema = record(due={"anyOf": [DATE, NULL]})
    assert objection(schema, {"due": "2024-03-15"}, "Due 15 March 2024") is None
    assert are_the_same(schema, {"due": "2024-03-15"}, {"due": "15 March 2024"})


@pytest.mark.parametrize(
    ("answer", "text"),
    [({"buyer": "N/A"}, "Pay within a month"), ({"discount": 15}, "Dated 15/03/2024")],
)
def test_an_invented_value_is_not_found_in_the_letters_or_digits_of_another(answer, text):
    schema = record(buyer={"type": "string", "format": "name"}, discount={"type": "number"})
    assert "is not in the source" in objection(schema, answer, text)


def test_a_part_of_an_identifier_is_not_that_identifier():
    schema = {"type": "string", "format": "identifier"}
    assert objection(schema, "A-1001/2", "No. A-1001/2") is None
    assert "is not in the source" in objection(schema, "1001", "No. A-1001/2")


def test_items_are_the_same_in_any_order_only_where_the_schema_says_so():
    items = {"type": "array", "items": record(price={"type": "number"})}
    orders = [[{"price": 1}, {"price": 2}], [{"price": 2}, {"price": 1}]]
    assert are_the_same(items | {"uniqueItems": True}, *orders)
    assert not are_the_same(items, *orders)


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#/$defs/any", "$defs": {"any": {}}},
        {"$ref": "#/$defs/a/anyOf/0", "$defs": {"a": {"anyOf": [{"type": "string"}]}}},
        {"type": "string", "pattern": r"^\p{L}+$"},
    ],
    ids=["a reference to {}", "a reference through a list", "a class of letters"],
)
def test_an_unusual_schema_is_taken(schema):
    check_schema(schema, "the schema")
    assert violation("Zoë", schema) is None


@pytest.mark.parametrize(
    ("printed", "amount"),
    [
        ("▲1,200円", -1200),
        ("( 45.00 )", -45),
        ("45.00 cr", -45),
        ("-\u200e45.00 ₪", -45),
        ("3万5千元", 35000),
        ("1 250:-", 1250),
    ],
)
def test_an_amount_has_its_sign_and_scale(printed, amount):
    assert [found.readings for found in source(f"Total {printed}").amounts] == [(amount,)]


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("04/05/2024, due 04/25/24", [date(2024, 4, 5), date(2024, 5, 4)]),
        ("24/03/15 合計 4,500円", [date(2024, 3, 15), date(2015, 3, 24)]),
        ("R06.03.15", [date(2024, 3, 15)]),
        ("วันที่ 15/03/67", [date(2024, 3, 15)]),
    ],
    ids=["a short date the other way round", "japanese", "an era's initial", "thai"],
)
def test_day_first_does_not_silence_what_the_document_hints_at(text, readings):
    assert list(source(text, day_first=True).dates[0].readings) == readings


@pytest.mark.parametrize("printed", ["1403/01/15", "15/09/1445", "۰۳/۰۱/۱۵"])  # noqa: RUF001
def test_a_persian_or_islamic_year_is_not_taken_for_a_gregorian_one(printed):
    assert source(printed).dates == []


@pytest.mark.parametrize(
    ("text", "locale", "readings"),
    [
        ("1,789 €", "de_DE", {"1.789", "1789"}),
        ("1.789 €", "de_DE", {"1789"}),
        ("£1,789", "en_GB", {"1789"}),
    ],
)
def test_an_amount_whose_currency_and_locale_differ_has_both_readings(text, locale, readings):
    (found,) = source(text, locale).numbers
    assert set(map(str, found.readings)) == readings
