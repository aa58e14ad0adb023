"""A value that may be misread is not accepted, however many voices give it (rule 20)."""

import pytest

from tests import files, pages
from tests.pipeline import ask_once
from tests.world import drafter

TASK = """
[task.schema]
type = "object"
required = ["date", "total"]
properties.date = { type = "string", format = "date" }
properties.total = { type = "number", format = "money" }
"""
RULES = """
[[reason_plan]]
strategy = "rules"
patterns.date = '{date}'
patterns.total = '{money}'
last = ["total"]
"""
ONE_IS_ENOUGH = "[decide]\nquorum = 1\n[[check]]\nuse = 'in_source'"
READER = '[[perception]]\nreader = "document"\n'


def causes(result):
    assert result.accepted is (not result.doubts)
    return {doubt.field: doubt.cause for doubt in result.doubts}


@pytest.fixture
def engine(monkeypatch):
    return pages.FakeEngine(monkeypatch)


def file(world, content):
    (world.path / "file").write_bytes(content)
    return world.path / "file"


def test_a_date_that_nothing_settles_goes_to_review_with_that_cause(world):
    world.topology(TASK, RULES, ONE_IS_ENOUGH)
    assert causes(ask_once(world, "04/05/2023 Total 9.00")) == {
        "date": '"04/05/2023" could be 2023-05-04 or 2023-04-05. '
        "[task] locale may settle such a value"
    }


def test_the_locale_settles_it(world):
    world.topology('[task]\nlocale = "en_US"', TASK, RULES, ONE_IS_ENOUGH)
    assert causes(ask_once(world, "04/05/2023 Total 9.00")) == {}


def test_voices_that_all_miss_the_true_value_are_not_accepted(world, ollama):
    true = {"date": "2024-03-15", "total": 86.4}
    ollama.script = lambda call: {"date": "15 March 2024", "total": "12.00"}
    world.mine(f"def knows(percept, context):\n    return {true}")
    voices = RULES.replace('last = ["total"]', "") + drafter("select") + drafter("mine:knows")
    world.topology(TASK, voices, "[[check]]\nuse = 'in_source'")
    result = ask_once(world, "15 March 2024\nDelivery 12.00\nTotal: 86 dollars 40")
    assert result.answer["total"] == 12
    assert "which could not be read" in causes(result)["total"]
    assert [check.passed for check in result.drafts[2].checks] == [True, None]


def test_a_value_that_ocr_is_unsure_of_is_doubtful(world, engine):
    engine.page = pages.seen("2024-03-15", "Total 38.60", score=0.6)
    world.topology(TASK, READER, RULES, ONE_IS_ENOUGH)
    result = ask_once(world, "", file=file(world, files.image("x")))
    assert causes(result)["total"] == 'OCR is only 60% sure of "38.60"'


def test_a_value_that_two_readings_differ_on_is_doubtful(world, engine):
    engine.page = pages.seen("2024-03-15", "Total 38.60")
    content = pages.pdf(pages.text("2024-03-15") + pages.text("Total 88.60", bottom=255))
    world.topology(
        TASK, READER, READER + 'ocr = "always"', RULES + 'sources = ["1"]', ONE_IS_ENOUGH
    )
    assert causes(ask_once(world, "", file=file(world, content))) == {
        "total": 'perception_1 reads "88.60", and perception_2 reads "38.60" there'
    }


def test_select_fills_an_optional_object_as_if_it_were_not_optional(world, ollama):
    world.write(
        "schema.json",
        """{"properties": {"bill": {"anyOf": [{"$ref": "#/$defs/Bill"}, {"type": "null"}]}},
        "$defs": {"Bill": {"properties": {"due": {"type": "string", "format": "date"}}}}}""",
    )
    ollama.play({"bill": {"due": "15 March 2024"}})
    world.topology('[task]\nschema = "schema.json"', drafter("select"), ONE_IS_ENOUGH)
    assert ask_once(world, "Due 15 March 2024").answer == {"bill": {"due": "15 March 2024"}}
    offered, _null = ollama.calls[0]["format"]["properties"]["bill"]["anyOf"]
    assert offered["properties"]["due"]["enum"] == ["15 March 2024", "none of these"]


@pytest.mark.parametrize(
    "printed",
    [
        *("12€50", "1250 руб. 50 коп.", "50¢", "£12·50", "$12. 50", "$12⁵⁰", "$1, 234.50"),  # noqa: RUF001
        *("$1,\u200b234.50", "1.250$00", "Rp 150rb", "- 45.00 EUR", "$ - 45.00", "45.00 -"),
        *("$49.⁹⁹", "49€⁹⁹", "$49 99", "12 € 50", "12€ 50", "12 EUR 50", "12 Fr. 50"),
        *("£86 40p", "$86 40c", "£86 40 pence"),
    ],
)
@pytest.mark.parametrize(
    "rules", [RULES, RULES.replace('last = ["total"]', "")], ids=["last", "first"]
)
def test_a_piece_of_an_amount_is_not_accepted_as_the_whole(world, printed, rules):
    world.topology(TASK, rules, ONE_IS_ENOUGH)
    assert list(causes(ask_once(world, f"15 March 2024\nTotal: {printed}"))) == ["total"]


@pytest.mark.parametrize(
    "line", ["Total:- 45.00", "Total - 45.00", "Total for 2 $45", "TAX - 45.00"]
)
def test_ordinary_punctuation_and_quantities_raise_no_doubt(world, line):
    world.topology(TASK, RULES, ONE_IS_ENOUGH)
    result = ask_once(world, f"15 March 2024\n{line}")
    assert (result.answer["total"], causes(result)) == (45, {})


@pytest.mark.parametrize("kept", [200, 0])
def test_an_attachment_that_could_not_be_read_puts_the_answer_in_doubt(world, kept):
    world.topology(TASK, READER, RULES, ONE_IS_ENOUGH)
    content = files.mail("Since 15 March 2024 the late fee is $5.00", bill=files.pdf("x")[:kept])
    result = ask_once(world, "", file=file(world, content))
    assert causes(result) == {"": "the attachment bill could not be read"}
