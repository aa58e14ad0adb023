"""The built-in strategies that answer with no tools."""

import re

import pytest

from multidraft import Abstain, Answer, InputError, ModelError
from multidraft.formats import spans
from multidraft.tools.calculator import CalculationError, calculate
from tests.extensions import draft
from tests.fake_ollama import said

COUNTING = """
[task]
instruction = "Count the fruit."
schema = { type = "number" }
examples = [{ text = "Two figs.", answer = 2, working = "It says two." }]
"""
RECEIPTS = """
[task.schema]
required = ["day", "total"]
properties.day = { type = "string", format = "date" }
properties.total = { type = "number", format = "money" }
properties.paid = { type = "boolean" }
"""
RECEIPT = "Shop\n3 Feb 2024\nSubtotal 1,200.00\nTotal 1,440.00"
RECEIPT_PATTERNS = {"day": "{date}", "total": ["amount due ({money})", "total ({money})"]}


def fields_offered(ollama):
    (call,) = ollama.calls
    return call["format"]["properties"]


@pytest.mark.parametrize(
    ("strategy", "options", "reply"),
    [
        ("direct", {}, {"answer": 7}),
        ("direct", {"reasoning": True}, "Three and four.\nAnswer: 7"),
        ("compute", {}, {"expression": "3+4"}),
        ("select", {}, {"answer": "7"}),
    ],
)
def test_a_model_voice_follows_the_task_and_hears_why_it_was_rejected(
    world, ollama, strategy, options, reply
):
    ollama.play(reply)
    text = "3 figs, 4 plums, 7 in all"
    answer = draft(world, strategy, text, COUNTING, rejected=[(9, "too many")], **options)
    assert answer.value == 7
    (call,) = ollama.calls
    assert "Count the fruit." in said(call)
    assert "Two figs." in said(call)
    assert "rejected (too many)" in said(call)


def test_reasoning_is_shown_the_working_of_the_tasks_examples(world, ollama):
    draft(world, "direct", "q", COUNTING, reasoning=True)
    assert "It says two.\nAnswer: 2" in said(ollama.calls[0])


def test_reasoning_that_states_no_usable_answer_is_asked_to_conclude(world, ollama):
    ollama.play("Answer: about a week", {"answer": 7})
    answer = draft(world, "direct", "q", COUNTING, reasoning=True)
    assert answer == Answer(7, working="Answer: about a week")


def test_compute_answers_with_the_value_of_the_models_expression(world, ollama):
    ollama.play({"expression": "(1200-2.5)/12"})
    answer = draft(world, "compute", "1,200 eggs less 2.5, by the dozen", COUNTING)
    assert answer.value == pytest.approx(99.791667)
    assert answer.working == "(1200-2.5)/12"


def test_compute_may_write_only_sums_of_the_inputs_own_numbers(world, ollama):
    ollama.play({"expression": "1200-2.5"})
    draft(world, "compute", "1,200 eggs less 2.5, by the dozen", COUNTING)
    pattern = re.compile(fields_offered(ollama)["expression"]["pattern"])
    written = ["1200-2.5", "1200-3", "1200", "12+215", "none"]
    assert list(filter(pattern.fullmatch, written)) == ["1200-2.5"]


def test_compute_fails_if_the_model_writes_another_number_all_the_same(world, ollama):
    ollama.play({"expression": "1200-3"})
    with pytest.raises(ModelError, match="does not fit"):
        draft(world, "compute", "1,200 eggs less 2.5", COUNTING)


def test_compute_works_out_the_expressions_of_the_tasks_examples(world, ollama):
    task = """
    [task]
    schema = { properties = { share = { type = "number" } } }
    examples = [{ text = "Of 50, 8 are lost; 6 share the rest.", answer = { share = 7 } }]
    """
    ollama.play({"expression": "8/2"})
    assert draft(world, "compute", "8 for 2", task, examples=[]).value == {"share": 4}
    assert ollama.calls[0]["messages"][2]["content"] == '{"expression": "(50-8)/6"}'


@pytest.mark.parametrize(("text", "task"), [("Name a colour.", ""), ("3 and 4", RECEIPTS)])
def test_compute_calls_no_model_where_there_is_nothing_to_work_out(world, ollama, text, task):
    assert draft(world, "compute", text, task) is None
    assert ollama.calls == []


def test_compute_abstains_where_the_model_sees_no_sum(world, ollama):
    ollama.play({"expression": "none"})
    assert draft(world, "compute", "Who won in 1998 and 2002?") is None


@pytest.mark.parametrize("expression", ["9**9**9", "1/0", "__import__('os')", "(-8)**0.5", "2(3)"])
def test_the_calculator_is_bounded_and_runs_no_python(expression):
    with pytest.raises(CalculationError):
        calculate(expression)


@pytest.mark.parametrize(("text", "value"), [("What is 0.1 plus 0.2?", 0.3), ("10% of 1,500", 150)])
def test_arithmetic_answers_a_bare_sum_exactly(world, text, value):
    assert draft(world, "arithmetic", text).value == value


def test_arithmetic_abstains_from_a_sum_among_other_words(world):
    assert draft(world, "arithmetic", "Tom has 2 plus 2 cats") is None


def test_select_offers_each_field_the_spans_of_its_kind(world, ollama):
    ollama.play({"day": "3 Feb 2024", "total": "1,440.00", "paid": True})
    answer = draft(world, "select", RECEIPT, RECEIPTS)
    assert fields_offered(ollama) == {
        "day": {"enum": ["3 Feb 2024", "none of these"]},
        "total": {"enum": ["1,200.00", "1,440.00", "none of these"]},
        "paid": {"type": "boolean"},
    }
    assert answer.value == {"day": "3 Feb 2024", "total": 1440, "paid": True}


def test_a_pattern_replaces_the_spans_that_select_offers(world, ollama):
    ollama.play({"day": "3 Feb 2024", "total": "1,440.00"})
    draft(world, "select", RECEIPT, RECEIPTS, spans={"total": "^total ({money})"})
    assert fields_offered(ollama)["total"] == {"enum": ["1,440.00", "none of these"]}


def test_select_abstains_where_a_required_field_has_no_span(world):
    with pytest.raises(Abstain, match="nothing that could be the day"):
        draft(world, "select", "No date. Total 5.00", RECEIPTS)


def test_phrases_stay_within_a_clause_and_are_no_fragments():
    found = set(spans.phrases("It sank in the Bay of Fundy. Nobody knew (why).", 3))
    assert {"Bay of Fundy", "sank", "Nobody knew"} <= found
    assert found.isdisjoint({"of Fundy", "Bay of", "Fundy. Nobody"})


def test_rules_take_each_fields_first_pattern_that_matches(world, ollama):
    answer = draft(world, "rules", RECEIPT, RECEIPTS, patterns=RECEIPT_PATTERNS)
    assert answer.value == {"day": "3 Feb 2024", "total": 1200}
    assert answer.working == "day by pattern 1, total by pattern 2"
    assert ollama.calls == []


def test_rules_take_the_last_match_where_they_are_told_to(world):
    answer = draft(world, "rules", RECEIPT, RECEIPTS, patterns=RECEIPT_PATTERNS, last=["total"])
    assert answer.value["total"] == 1440


def test_rules_abstain_where_a_required_field_is_not_found(world):
    with pytest.raises(Abstain, match="no pattern found the day"):
        draft(world, "rules", "Total 5.00", RECEIPTS, patterns=RECEIPT_PATTERNS)


def test_rules_need_no_field_name_for_an_answer_that_is_no_object(world):
    assert draft(world, "rules", "It is 42.", COUNTING, patterns="{number}").value == 42


def test_rules_refuse_a_pattern_for_an_unknown_field(world):
    with pytest.raises(InputError, match=r'no field "totl". Did you mean "total"'):
        draft(world, "rules", RECEIPT, RECEIPTS, patterns={"totl": "x"})


@pytest.mark.parametrize("pattern", [r"\D*?({money})", r"\D*({money})"])
@pytest.mark.parametrize(
    ("value", "spellings"),
    [
        (-5, ["-5.00", "-$5.00", "$-5.00", "-EUR 5.00", "EUR-5.00", "5.00-", "(5.00)", "($5.00)"]),
        (5, ["- 5.00", "--5.00", "5,00 €", "(EUR) 5.00"]),
        (1234.5, ["1,234.50", "1.234,50", "1 234,50", "1'234.50"]),
        (123456, ["1,23,456.00"]),
        (0.5, ["$.50"]),
    ],
)
def test_an_amount_keeps_its_sign_and_size_however_it_is_printed(world, pattern, value, spellings):
    for spelling in spellings:
        answer = draft(world, "rules", f"Total {spelling}", COUNTING, patterns=pattern)
        assert answer.value == value, spelling
