"""A schema as a form, and a filled form as a value."""

import pytest

from multidraft.app.forms import BadField, form_of, read_form, require_fit
from multidraft.app.starting.names import schema_of_fields
from multidraft.formats.values import Conventions

ORDER = schema_of_fields("shop:name, due:date?, kind:bill|credit, lines:[item, count:integer]")


def read(filled, schema=ORDER):
    return read_form(filled, form_of(schema), Conventions())


def test_each_field_gets_the_input_that_its_schema_asks_for():
    shop, due, kind, lines = form_of(ORDER).fields
    assert (shop.kind, shop.may_be_blank) == ("name", False)
    assert (due.kind, due.may_be_blank) == ("date", True)
    assert kind.options == ("bill", "credit")
    assert [column.kind for column in lines.item.fields] == ["text", "integer"]


def test_with_no_schema_the_form_has_the_shape_of_the_answer():
    form = form_of(None, like={"name": "007", "sizes": [1]})
    assert [field.kind for field in form.fields] == ["text", "json"]
    filled = {"name": "008", "sizes": "[1, 1234567890123456789]"}
    assert read_form(filled, form, Conventions()) == {
        "name": "008",
        "sizes": [1, 1234567890123456789],
    }


def test_a_schema_that_refers_to_itself_ends_in_json():
    form = form_of({"type": "object", "properties": {"next": {"$ref": "#"}}})
    while form.fields:
        (form,) = form.fields
    assert form.kind == "json"


def test_a_blank_optional_field_is_null_and_a_blank_line_is_dropped():
    filled = {
        "shop": " Elm ",
        "due": "",
        "kind": "bill",
        "lines": [None, {"item": "", "count": ""}],
    }
    assert read(filled) == {"shop": "Elm", "due": None, "kind": "bill", "lines": []}


def test_a_mistake_in_a_list_names_its_line():
    with pytest.raises(BadField, match='lines 2 count "x" is not a number') as raised:
        read({"shop": "Elm", "kind": "bill", "lines": [None, {"item": "Ink", "count": "x"}]})
    assert raised.value.path == "lines.1.count"


def test_what_the_form_has_no_input_for_is_kept():
    schema = {"type": "object", "properties": {"a": {"type": "string"}}}
    assert read({"a": "", "b": 1}, schema) == {"b": 1}


def typed(text, kind="number", locale=None):
    form = form_of(schema_of_fields(f"it:{kind}"))
    return read_form({"it": text}, form, Conventions.of(locale))["it"]


@pytest.mark.parametrize(
    ("text", "kind", "locale", "value"),
    [
        ("2,126", "number", "de_DE", 2.126),
        ("2.5", "number", "de_DE", 2.5),
        ("1.234,50", "money", "de_DE", 1234.5),
        ("2,500", "money", "en_GB", 2500),
        ("2.126", "number", None, 2.126),
        ("0,125", "number", None, 0.125),
        ("1234567890123456789", "integer", None, 1234567890123456789),
        ("Yes", "boolean", None, True),
    ],
)
def test_what_is_typed_is_read_as_it_is_meant(text, kind, locale, value):
    assert typed(text, kind, locale) == value


@pytest.mark.parametrize(
    ("text", "kind", "locale", "cause"),
    [
        ("2.126", "number", "de_DE", "two ways. Write 2126 or 2.1260"),
        ("-2.126", "number", "de_DE", "two ways. Write -2126 or -2.1260"),
        ("\u0662.\u0661\u0662\u0666", "number", "de_DE", "two ways"),
        ("\uff12\uff0c\uff15\uff10\uff10", "number", None, "two ways"),
        ("2,500", "number", None, "two ways"),
        ("1,789 €", "money", "de_DE", "two ways"),
        ("£1.789", "money", "en_GB", "two ways"),
        ("1,234", "integer", None, r"two ways. Write 1234\.$"),
        ("€ 2.500", "money", None, "two ways"),
        ("12345678901234567.89", "money", None, "more digits than can be stored"),
        ("1.5", "integer", None, "not a whole number"),
        ("bil", "bill|credit", None, 'Did you mean "bill"'),
    ],
)
def test_what_could_be_stored_as_something_else_is_refused(text, kind, locale, cause):
    with pytest.raises(BadField, match=cause):
        typed(text, kind, locale)


def test_a_value_out_of_range_names_its_cell_also_below_a_blank_line():
    schema = {"properties": {"lines": {"items": {"properties": {"count": {"minimum": 1}}}}}}
    filled = {"lines": [{"count": "1"}, {"count": " "}, {"count": "0"}]}
    with pytest.raises(BadField, match="lines 3 count does not fit") as raised:
        require_fit({"lines": [{"count": 1}, {"count": 0}]}, schema, filled)
    assert raised.value.path == "lines.2.count"
