"""The built-in strategies and readers, each called as its process would call it."""

import re
import shutil
import threading
from contextlib import closing

import pytest

import multidraft
from multidraft.base.errors import Abstain
from multidraft.formats import spans
from multidraft.log import open_log
from multidraft.log.caller import Caller
from multidraft.model.client import ModelClient
from multidraft.tools.calculator import CalculationError, calculate
from multidraft.topology import load
from multidraft.topology.extensions import bind
from tests import files
from tests.fake_ollama import said
from tests.world import drafter, need

NUMBER = """
[task]
instruction = "Count the fruit."
schema = { type = "number" }
examples = [{ text = "Two figs.", answer = 2, working = "It says two." }]
"""
RECEIPT = """
[task.schema]
required = ["day", "total"]
properties.day = { type = "string", format = "date" }
properties.total = { type = "number", format = "money" }
properties.paid = { type = "boolean" }
"""
PRINTED = "Shop\n3 Feb 2024\nSubtotal 1,200.00\nTotal 1,440.00"


@pytest.fixture
def use(world):
    with closing(open_log(world.home)) as log:

        def call(role, name, given, task="", rejected=(), **options):
            topology = load(world.topology(task, drafter("direct")))
            model_client = ModelClient("test", world.home, log, topology)
            caller = Caller("request", 1, "cause", threading.Event(), "tiny")
            context = multidraft.Context(model_client, caller, given, topology.task, rejected)
            function = bind(role, name, topology.folder, options, {"task": topology.task})
            return function(given, context)

        yield call


@pytest.fixture
def draft(use):
    return lambda name, text, *a, **k: use("strategy", name, multidraft.Percept(text), *a, **k)


@pytest.fixture
def read(use):
    def reading(name, text="", media=None, data=None, **options):
        request = multidraft.Request("id", text, "file", media, data)
        return use("reader", name, request, **options).text

    return reading


@pytest.mark.parametrize(
    ("name", "options", "reply"),
    [
        ("direct", {}, {"answer": 7}),
        ("direct", {"reasoning": True}, "Three and four.\nAnswer: 7"),
        ("compute", {}, {"expression": "3+4"}),
        ("select", {}, {"answer": "7"}),
    ],
)
def test_each_model_voice_follows_the_task_and_hears_why_it_was_rejected(
    ollama, draft, name, options, reply
):
    ollama.play(reply)
    answer = draft(name, "3 figs, 4 plums, 7 in all", NUMBER, [(9, "too many")], **options)
    assert answer.value == 7
    (call,) = ollama.calls
    for words in ("Count the fruit.", "Two figs.", "rejected (too many)"):
        assert words in said(call)


def test_reasoning_that_states_no_usable_answer_is_asked_to_conclude(ollama, draft):
    ollama.play("Answer: about a week", {"answer": 7})
    assert draft("direct", "q", NUMBER, reasoning=True) == multidraft.Answer(
        7, "Answer: about a week"
    )
    assert "It says two.\nAnswer: 2" in said(ollama.calls[0])


def test_compute_may_write_only_the_inputs_own_numbers(ollama, draft):
    ollama.play({"expression": "(1200-2.5)/12"})
    answer = draft("compute", "1,200 eggs less 2.5, by the dozen", NUMBER)
    assert (answer.value, answer.working) == (pytest.approx(99.791667), "(1200-2.5)/12")
    pattern = ollama.calls[0]["format"]["properties"]["expression"]["pattern"]
    assert not any(re.fullmatch(pattern, wrong) for wrong in ("1200-3", "1200", "12+215", "none"))
    ollama.play({"expression": "1200-3"})
    with pytest.raises(multidraft.ModelError, match="does not fit"):
        draft("compute", "1,200 eggs less 2.5", NUMBER)


def test_compute_works_out_the_expressions_of_the_tasks_examples(ollama, draft):
    task = """
    [task]
    schema = { properties = { each = { type = "number" } } }
    examples = [{ text = "Of 50, 8 are lost; 6 share the rest.", answer = { each = 7 } }]
    """
    ollama.play({"expression": "8/2"})
    assert draft("compute", "8 for 2", task, examples=[]).value == {"each": 4}
    assert ollama.calls[0]["messages"][2]["content"] == '{"expression": "(50-8)/6"}'


def test_compute_passes_where_there_is_nothing_to_work_out(ollama, draft):
    assert draft("compute", "Name a colour.") is None
    assert draft("compute", "3 and 4", RECEIPT) is None
    assert ollama.calls == []
    ollama.play({"expression": "none"})
    assert draft("compute", "Who won in 1998 and 2002?") is None


@pytest.mark.parametrize("expression", ["9**9**9", "1/0", "__import__('os')", "(-8)**0.5", "2(3)"])
def test_the_calculator_is_bounded_and_runs_no_python(expression):
    with pytest.raises(CalculationError):
        calculate(expression)


def test_arithmetic_answers_a_bare_sum_exactly_and_nothing_else(draft):
    assert draft("arithmetic", "What is 0.1 plus 0.2?").value == 0.3
    assert draft("arithmetic", "10% of 1,500").value == 150
    assert draft("arithmetic", "Tom has 2 plus 2 cats") is None


def test_select_offers_each_field_the_spans_of_its_kind(ollama, draft):
    ollama.play({"day": "3 Feb 2024", "total": "1,440.00", "paid": True})
    assert draft("select", PRINTED, RECEIPT).value == {
        "day": "3 Feb 2024",
        "total": 1440,
        "paid": True,
    }
    assert ollama.calls[0]["format"]["properties"] == {
        "day": {"enum": ["3 Feb 2024"]},
        "total": {"enum": ["1,200.00", "1,440.00"]},
        "paid": {"type": "boolean"},
    }
    draft("select", PRINTED, RECEIPT, spans={"total": "^total ({money})"})
    assert ollama.calls[1]["format"]["properties"]["total"] == {"enum": ["1,440.00"]}
    with pytest.raises(Abstain, match="nothing that could be the day"):
        draft("select", "No date. Total 5.00", RECEIPT)


def test_phrases_stay_within_a_clause_and_are_no_fragments():
    found = set(spans.phrases("It sank in the Bay of Fundy. Nobody knew (why).", 3))
    assert {"Bay of Fundy", "sank", "Nobody knew"} <= found
    assert not {"of Fundy", "Bay of", "Fundy. Nobody"} & found


def test_rules_take_each_fields_first_pattern_that_matches(ollama, draft):
    patterns = {"day": "{date}", "total": ["amount due ({money})", "total ({money})"]}
    first = draft("rules", PRINTED, RECEIPT, patterns=patterns)
    assert first.value == {"day": "3 Feb 2024", "total": 1200}
    assert (
        draft("rules", PRINTED, RECEIPT, patterns=patterns, last=["total"]).value["total"] == 1440
    )
    with pytest.raises(Abstain, match="no pattern found the day"):
        draft("rules", "Total 5.00", RECEIPT, patterns=patterns)
    assert draft("rules", "It is 42.", NUMBER, patterns="{number}").value == 42
    assert ollama.calls == []
    with pytest.raises(multidraft.InputError, match=r'no field "totl". Did you mean "total"'):
        draft("rules", PRINTED, RECEIPT, patterns={"totl": "x"})


@pytest.mark.parametrize(
    ("value", "shapes"),
    [
        (-5, ["-5.00", "-$5.00", "$-5.00", "-EUR 5.00", "EUR-5.00", "5.00-", "(5.00)", "($5.00)"]),
        (5, ["- 5.00", "--5.00", "5,00 €", "(EUR) 5.00"]),
        (1234.5, ["1,234.50", "1.234,50", "1 234,50", "1'234.50"]),
        (123456, ["1,23,456.00"]),
        (0.5, ["$.50"]),
    ],
)
def test_an_amount_keeps_its_sign_and_size_however_it_is_printed(draft, value, shapes):
    for shape in shapes:
        assert draft("rules", f"Total {shape}", NUMBER, patterns=r"\D*?({money})").value == value
        assert draft("rules", f"Total {shape}", NUMBER, patterns=r"\D*({money})").value == value


def test_an_excerpt_keeps_what_bears_on_the_question_and_the_question(read):
    filler = "The weather stayed mild that week. " * 500
    text = f"Annual report\n{filler}The vault code is 7341. {filler}\n\nWhat is the vault code?"
    excerpt = read("excerpt", text, characters=120, head=1)
    assert excerpt.startswith("Annual report\n") and excerpt.endswith("\n\nWhat is the vault code?")
    assert "The vault code is 7341." in excerpt and len(excerpt) < 150
    assert "7341" in read("excerpt", text, characters=60, about="weather", keep=["{number}"])
    assert read("excerpt", "Short.\n\nWhy?") == "Short.\n\nWhy?"


def test_a_pdfs_text_is_read_with_its_question(read):
    data = files.pdf("Shop", "Total 5.00")
    assert read("document", "How much?", "application/pdf", data) == "Shop\nTotal 5.00\n\nHow much?"


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("document", files.pdf("x", password="secret"), "has a password"),
        ("document", files.pdf("x")[:200], "cannot be read as a PDF"),
        ("document", files.pdf(), "no text was found"),
        ("verbatim", files.pdf("x"), 'Use reader = "document"'),
    ],
    ids=["locked", "cut", "blank", "verbatim"],
)
def test_a_pdf_that_cannot_be_read_says_why(read, name, data, message):
    with pytest.raises(multidraft.InputError, match=message):
        read(name, "", "application/pdf", data)


@pytest.mark.parametrize(("form", "media"), [("PNG", "image/png"), ("PDF", "application/pdf")])
def test_an_image_or_a_scan_is_read_by_ocr(read, form, media):
    need(shutil.which("tesseract"), "Tesseract is not installed")
    assert read("document", "", media, files.image("TOTAL 15.70", form=form)) == "TOTAL 15.70"


def test_without_tesseract_the_message_says_how_to_get_it(read, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(multidraft.InputError, match="Install tesseract-ocr"):
        read("document", "", "image/png", files.image("x"))


def test_the_vision_reader_shows_the_model_the_image(world, ollama, read):
    ollama.play("TOTAL 15.70")
    assert read("vision", "", "image/png", files.image("x")) == "TOTAL 15.70"
    assert ollama.calls[0]["messages"][0]["images"][0].startswith("iVBOR")
    assert len(world.rows("call.", "call")[0].record.messages[0]["images"][0]) == 64
