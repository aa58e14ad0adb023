"""What `select` first offers a model, given only a field's name and type."""

import pytest

from multidraft.app.starting.names import schema_of_fields
from multidraft.formats.document import Document
from multidraft.formats.values import Source
from multidraft.reason_plan.strategies.offers import NONE_OF_THESE, Offers
from multidraft.reason_plan.strategies.shortlist import Shortlist
from multidraft.topology import Task
from multidraft.topology.fields import answer_fields
from tests.pipeline import ask_once
from tests.world import drafter


def offered(field, text):
    task = Task(schema=schema_of_fields(field))
    source = Source(Document(text), task.conventions)
    offers = Offers(source, task.schema, {}, words=6, most=100, shortlist=Shortlist(source))
    (offer,) = offers.for_object(answer_fields(task), "")["properties"].values()
    assert offer["enum"][-1] == NONE_OF_THESE
    return offer["enum"][:-1]


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("Total net 80.00\nTotal tax 16.00\nTotal 96.00\nCash 100.00\nChange 4.00", "96.00"),
        ("Total 19.02\nRounding -0.02\nTo pay 19.00", "19.00"),
        ("Pos 1 40,00\nPos 2 60,00\nSumme 100,00\nMwSt 19,00\nEndbetrag 119,00", "119,00"),
    ],
    ids=["the largest that is labelled", "after a rounding", "a labelled amount plus tax"],
)
def test_the_likeliest_total_is_offered(text, total):
    assert offered("total:money", text) == [total]


def test_another_amount_goes_by_its_own_label():
    text = "Tea 3.00\nJam 5.00\nTotal net 8.00\nTotal tax 1.60\nTotal 9.60"
    assert offered("total_tax:money", text) == ["1.60"]


@pytest.mark.parametrize(
    "text",
    [
        "Welcome\nAlder Tools Ltd\nMill Road",
        "Alder Tools\nLtd\nMill Road",
        "Buyer: Elm Works Ltd\nMill Road\nSeller:\nAlder Tools Ltd",
    ],
    ids=["by its legal form", "over two lines", "under its label"],
)
def test_the_likeliest_sender_is_offered(text):
    assert offered("supplier:name", text) == ["Alder Tools Ltd"]


def test_a_model_that_turns_the_shortlist_down_is_offered_every_span(world, ollama):
    task = '[task.schema.properties]\ntotal = { type = "number", format = "money" }'
    world.topology(task, drafter("select", shortlist=True))
    ollama.play({"total": NONE_OF_THESE}, {"total": "7.00"})
    assert ask_once(world, "Total 9.00\nVoucher 3.00\nLeft 7.00").answer == {"total": 7}
    spans = [call["format"]["properties"]["total"]["enum"][:-1] for call in ollama.calls]
    assert spans == [["9.00"], ["9.00", "3.00", "7.00"]]
