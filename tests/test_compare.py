"""When two answers are the same."""

import pytest

from multidraft.deciding.compare import Comparer
from multidraft.topology import Task

NUMBER = {"type": "number"}
TEXT = {"type": "string"}
DATE = TEXT | {"format": "date"}
MONEY = TEXT | {"format": "money"}


@pytest.mark.parametrize(
    ("schema", "same", "other"),
    [
        (None, [4, 4.0, "4", " 4. ", "4.00"], "four"),
        (None, ["007"], 7),
        (None, [True], 1),
        (NUMBER, [1234.5, "1,234.50", "1.234,50", "$1234.5"], -1234.5),
        (NUMBER, [0.1 + 0.2, 0.3], 0.301),
        (NUMBER, [2**62], 2**62 + 1),
        (TEXT, ["New  York", "new york.", '"NEW YORK"'], "New Yorker"),
        (TEXT, ["1.10"], "1.1"),
        (TEXT | {"format": "exact"}, ["Key"], "key"),
        (TEXT | {"format": "name"}, ["A.B. Ltd", "AB LTD."], "AB Inc"),
        (MONEY, ["$5"], "$5k"),
        (TEXT, [".5"], "5"),
        (MONEY, ["RM 7.80", "$7.8", "7,80 €", 7.8], "78.0"),
        (DATE, ["03/02/2024", "3 Feb 2024", "2024-02-03", "3.2.24"], "02/03/2024"),
        ({"type": "array", "items": NUMBER}, [[1, 2], ["1", 2.0]], [2, 1]),
        ({"properties": {"a": MONEY}}, [{"a": "$1", "b": "X"}, {"b": "x", "a": "1.00"}], {"a": 1}),
    ],
)
def test_answers_are_the_same_after_normalising_by_type(schema, same, other):
    key = Comparer(Task(schema=schema, day_first=True)).key
    assert len({key(answer) for answer in same}) == 1
    assert key(other) != key(same[0])


def test_a_date_that_could_be_either_day_matches_neither_unless_the_task_says():
    key = Comparer(Task(schema=DATE)).key
    assert key("03/02/2024") == key("3-2-2024")
    assert key("03/02/2024") not in (key("2024-02-03"), key("2024-03-02"))


def test_a_date_that_can_only_be_one_day_matches_however_it_is_written():
    key = Comparer(Task(schema=DATE)).key
    assert key("13/02/2024") == key("02/13/2024") == key("2024-02-13")
