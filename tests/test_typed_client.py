"""A program's view: typed values, its own ids, many results, and the steps of an intake job."""

import asyncio
import dataclasses
import datetime
import enum
import pickle
from decimal import Decimal
from pathlib import Path

import msgspec
import pydantic
import pytest

import multidraft
from multidraft.client.shape import Shape, Unfit
from multidraft.topology import Task
from tests import learning
from tests.command_line import run
from tests.intake import exported
from tests.world import drafter

MODELS = """
import dataclasses, datetime, decimal

@dataclasses.dataclass
class Bill:
    shop: str
    day: datetime.date
    total: decimal.Decimal
"""
MINE = """
def bill(percept, context, place):
    if "slow" in percept.text:
        held("gate")
    shop, day, *totals = percept.text.splitlines()
    return dict(shop=shop, day=day, total=totals[place])
"""
VOICES = drafter("mine:bill", place=0) + drafter("mine:bill", place=-1)
AGREED = "Alder\n3 March 2025\n12.50"
DAY = datetime.date(2025, 3, 3)


@dataclasses.dataclass
class Bill:
    shop: str
    day: datetime.date
    total: Decimal


class BillModel(pydantic.BaseModel):
    shop: str
    day: datetime.date
    total: Decimal = pydantic.Field(lt=100)


class BillStruct(msgspec.Struct):
    shop: str
    day: datetime.date
    total: Decimal


@dataclasses.dataclass
class Invoice:
    supplier: str
    date: datetime.date
    total: Decimal
    due: datetime.date | None = None


def bills(world):
    world.mine(MINE)
    world.write("models.py", MODELS)
    return world.topology('[task]\nschema = "models:Bill"\nlocale = "en_GB"', VOICES)


@pytest.mark.parametrize("described", [Bill, BillModel, BillStruct])
def test_a_value_is_of_the_callers_class_and_the_answer_stays_as_it_is(world, processes, described):
    with multidraft.open(bills(world), schema=described) as mind:
        result = mind.ask(AGREED)
    assert result.value == described(shop="Alder", day=DAY, total=Decimal("12.5"))
    assert result.accepted
    assert result.answer["day"] == "3 March 2025"
    assert "value" not in result.to_dict()
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_topology_that_names_a_class_gives_its_instances(world, processes):
    with multidraft.open(bills(world)) as mind:
        value = mind.ask(AGREED).value
    assert (type(value).__name__, value.day) == ("Bill", DAY)


def test_a_class_that_the_topology_cannot_fill_is_refused_before_anything_starts(world):
    with pytest.raises(multidraft.InputError, match='the job has no field "supplier"'):
        multidraft.open(bills(world), schema=Invoice)
    assert not world.home.has_log()


def test_an_answer_that_the_class_refuses_is_not_accepted(world, processes):
    with multidraft.open(bills(world), schema=BillModel) as mind:
        result = mind.ask("Alder\n3 March 2025\n120.00")
        (row,) = mind.rows()
    assert (result.value, result.accepted, result.status) == (None, False, "to review")
    assert "less than 100" in result.shortfall
    assert row.value is None


def test_a_date_with_two_readings_is_no_value():
    shape = Shape.of(Bill)
    with pytest.raises(Unfit, match="date"):
        shape.value_of({"shop": "A", "day": "03/04/2025", "total": 1}, Task(schema=shape.schema))


def test_a_callers_amount_is_not_read_by_the_locale():
    task = Task(schema=Shape.of(Bill).schema, locale="de_DE")
    given = BillModel(shop="A", day=DAY, total=Decimal("12.500"))
    assert Shape().answer_of(given, task) == {"shop": "A", "day": "2025-03-03", "total": 12.5}


def test_a_label_is_a_member_of_the_callers_enum():
    topic = enum.Enum("Topic", {"BILLING": "billing", "LOGIN": "login"})
    shape = Shape.of(topic)
    assert shape.value_of("login", Task(schema=shape.schema)) is topic.LOGIN


def test_a_field_has_its_rivals_and_its_place(world, processes):
    with multidraft.open(bills(world)) as mind:
        result = mind.ask("Alder\n3 March 2025\n12.50\n20.00")
    total = result.fields["total"]
    assert not result.accepted
    assert total.value == 12.5
    assert [rival.value for rival in total.rivals] == [20]
    assert (total.place.text, total.place.page, total.place.start) == ("12.50", 1, 19)
    assert result.fields["day"].value == "2025-03-03"
    assert result.fields["shop"].rivals == []


def test_an_id_makes_one_row_of_paths_and_bytes_and_keeps_its_correction(world, processes):
    with multidraft.open(bills(world), schema=Bill) as mind:
        first = mind.ask(file=world.write("a.txt", AGREED), id="a")
        mind.feedback("a", dataclasses.replace(first.value, total=Decimal("21.50")))
        again = mind.ask(file=AGREED.encode(), id="a")
        assert (again.request, again.id, again.status) == (first.request, "a", "corrected")
        assert not again.accepted  # its `answer` is still the wrong one
        assert again.value.total == again.fields["total"].value == 21.5
        assert mind.ask(AGREED, id="a", require="verified").request != first.request
        mind.ask("Birch\n3 March 2025\n1.00", id="a")
    assert exported("id", "status", "origin") == [("a", "accepted", "api")]


def test_feedback_through_a_view_leaves_the_other_fields_as_they_are(world, processes):
    class Total(pydantic.BaseModel):
        amount: Decimal = pydantic.Field(validation_alias="total")

    with multidraft.open(bills(world), schema=Total) as mind:
        mind.feedback("a", mind.ask(AGREED, id="a").value)
        assert mind.explain("a").status == "confirmed"
        mind.feedback("a", Total(total=7))
        with pytest.raises(multidraft.InputError, match='its answer has no "shop"'):
            mind.teach([{"text": AGREED, "expected": Total(total=7)}])
    assert exported("answer") == [({"shop": "Alder", "day": "3 March 2025", "total": 7},)]


def test_a_row_that_a_person_called_wrong_is_not_accepted_when_it_is_asked_again(world, processes):
    with multidraft.open(bills(world)) as mind:
        assert mind.ask(AGREED, id="a").accepted
        run("feedback", "a", "--wrong")
        again = mind.ask(AGREED, id="a")
    assert (again.accepted, again.status, again.value) == (False, "wrong", None)


def test_a_row_is_asked_again_once_the_schema_has_changed(world, processes):
    with multidraft.open(bills(world)) as mind:
        first = mind.ask(AGREED, id="a").request
    with multidraft.open(world.topology('[task]\nschema.type = "object"', VOICES)) as mind:
        assert mind.ask(AGREED, id="a").request != first


def test_a_view_may_want_an_amount_as_text():
    view = Shape.of({"type": "object", "properties": {"total": {"type": "string"}}})
    task = Task(schema=Shape.of(Bill).schema)
    assert view.value_of({"shop": "A", "day": "2025-03-03", "total": 12.5}, task) == {
        "total": "12.5"
    }


@pytest.mark.parametrize("keys", [{"id": ""}, {"id": 7}, {"file": 7}, {"file": b""}])
def test_a_bad_id_or_file_is_refused(world, processes, keys):
    with multidraft.open(bills(world)) as mind, pytest.raises(multidraft.InputError):
        mind.submit(AGREED, **keys)


def test_results_come_as_they_are_completed(world):
    bills(world)
    with multidraft.open(schema=Bill) as mind:
        done = mind.ask(AGREED, id="done").request
        slow = mind.submit("slow\n3 March 2025\n1.00", id="slow")
        with pytest.raises(TimeoutError):
            list(mind.as_completed([slow], timeout=0))
        results = mind.as_completed([slow, done, "done"])
        assert next(results).id == "done"
        world.let_go()
        assert [result.value.shop for result in results] == ["slow"]


def test_the_async_client_waits_for_more_requests_than_it_has_threads(world):
    async def program():
        async with multidraft.open_async(bills(world), schema=Bill) as mind:
            slow = await mind.submit("slow\n3 March 2025\n1.00")
            waits = [asyncio.create_task(mind.result(slow)) for _ in range(100)]
            with pytest.raises(TimeoutError):
                await mind.result(slow, timeout=0.01)
            assert len(await mind.status()) == 4  # which needs a thread
            world.let_go()
            assert {result.value.shop for result in await asyncio.gather(*waits)} == {"slow"}
            tickets = [await mind.submit(AGREED, id=name) for name in "ab"]
            assert sorted([result.id async for result in mind.as_completed(tickets)]) == ["a", "b"]
            assert len([row async for row in mind.rows()]) == 3

    asyncio.run(program())


def typed(row):
    keys = {name: row["expected"][name] for name in ("supplier", "date", "total", "due")}
    return msgspec.convert(keys, Invoice)


@pytest.mark.slow
def test_a_class_alone_makes_a_job_that_is_taught_reviewed_and_exported(world):
    known = [{"text": row["text"], "expected": typed(row)} for row in learning.invoices(30)]
    new = learning.invoices(20, seed=1)
    truth = {row["id"]: typed(row) for row in new}
    with multidraft.open(schema=Invoice, locale="en_GB", no_model=True) as mind:
        assert mind.teach(known) == 30
        tickets = [mind.submit(row["text"], id=row["id"]) for row in new]
        results = list(mind.as_completed(tickets))
        assert {result.id: result.value for result in results} == truth
        assert all(0.5 < result.fields["total"].confidence <= 1 for result in results)
        while rows := mind.review():
            for row in rows:
                mind.feedback(row.id, truth[row.id])
        assert mind.report()["job"] == "invoice"
        assert {row.id: row.value for row in mind.rows(settled=True)} == truth
        assert mind.export("invoices.xlsx") == 20
    assert not Path("multidraft.toml").exists()
    assert "Nothing more is needed" in run("review").stderr


@pytest.mark.parametrize(
    ("example", "cause"),
    [
        ({"text": "x"}, "write it as"),
        ({"text": "x", "expected": {"shop": "A"}}, "does not fit the task"),
        ({"txt": "x", "expected": {}}, 'it has the key "txt"'),
        ({"text": AGREED, "expected": Bill("B", DAY, Decimal(1))}, "with another answer"),
    ],
)
def test_one_bad_example_teaches_none(world, processes, example, cause):
    good = {"text": AGREED, "expected": Bill("A", DAY, Decimal(1))}
    with (
        multidraft.open(bills(world)) as mind,
        pytest.raises(multidraft.InputError, match=f"example 2: .*{cause}"),
    ):
        mind.teach([good, example])
    assert world.rows("input") == []
