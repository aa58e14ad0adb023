"""A schema as a form, and a filled form as a value."""

import pytest

from multidraft.app.forms import BadField, form_of, read_form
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
