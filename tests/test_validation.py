"""The one wording for a value that does not fit its type."""

from typing import Annotated, Literal

import pytest
from msgspec import Meta, Struct

from multidraft.base.errors import InputError
from multidraft.formats.validation import convert


class Line(Struct, forbid_unknown_fields=True):
    item: Annotated[str, Meta(min_length=1)]
    unit: Literal["piece", "metre"] | None = None


class Order(Struct, forbid_unknown_fields=True):
    count: int | None = None
    price: Annotated[float, Meta(gt=0)] = 1
    code: Annotated[str, Meta(max_length=3, pattern="^[A-Z]*$")] = ""
    lines: tuple[Line, ...] = ()


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([], "the order must be keys with values, not a list. Correct that value."),
        ({"count": "1"}, "the order: count must be a whole number, not text. Correct that value."),
        ({"count": 1.5}, "the order: count must be a whole number. Write it with no decimal"),
        ({"price": 0}, "the order: price must be more than 0. Correct that value."),
        ({"code": "ABCD"}, "the order: code must have at most 3 characters."),
        ({"code": "a"}, "the order: code is not valid: Expected str matching regex"),
        ({"lines": "a"}, "the order: lines must be a list, not text. Write it as a list"),
        ({"cont": 1}, 'the order has the unknown key "cont". Did you mean "count"?'),
        ({"lines": [{}]}, 'the order: lines[0] has no "item". Add it.'),
        ({"lines": [{"item": ""}]}, "the order: lines[0].item is empty. Fill it in"),
        (
            {"lines": [{"item": "rope", "unit": "box"}]},
            'the order: lines[0].unit cannot be "box". Use one of: metre, piece.',
        ),
    ],
)
def test_a_message_names_the_place_the_cause_and_the_fix(value, message):
    with pytest.raises(InputError) as raised:
        convert(value, Order, "the order")
    assert str(raised.value).startswith(message)


def test_text_is_read_as_a_number_when_not_strict():
    assert convert({"count": "3"}, Order, "the query", strict=False) == Order(count=3)
