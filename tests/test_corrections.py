"""Feedback, and the row that it belongs to."""

from pathlib import Path

import pytest

from tests.command_line import refusal, run
from tests.intake import (
    RECEIPT,
    TWO_VOICES,
    export_without,
    exported,
    job_in_process,
    parse_lines,
    parse_table,
    pick,
    receipt,
    write_rows,
)


@pytest.fixture(autouse=True)
def job(world, monkeypatch):
    return job_in_process(world, monkeypatch)


@pytest.fixture
def receipts(world, job):
    """The row "a", on whose total the voices differ, and "b", which failed."""
    world.topology(RECEIPT, TWO_VOICES)
    job.drafts_for = lambda text: [] if text == "fail" else [receipt(2), receipt(20)]
    run("batch", write_rows(a="a receipt", b="fail"), code=1)


@pytest.mark.usefixtures("receipts")
@pytest.mark.parametrize(
    ("arguments", "status", "answer"),
    [
        (["--right"], "confirmed", receipt(2)),
        (["--wrong"], "wrong", None),
        (["--pick", "candidate.2:1"], "corrected", receipt(20)),
        (["--set", "total=-5"], "corrected", receipt(-5)),
        (['{"shop": "Inn", "total": "4"}'], "corrected", receipt(4, "Inn")),
    ],
    ids=["right", "wrong", "pick", "set", "answer"],
)
def test_each_form_of_feedback_settles_the_row(arguments, status, answer):
    run("feedback", "a", *arguments)
    assert exported()[0] == ("a", status, answer)


@pytest.mark.usefixtures("receipts")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a", "-5"], "does not fit the task"),
        (["a", "--set", "totl=1"], 'Did you mean "total"'),
        (["a", "--set", "total"], "--set takes FIELD=VALUE"),
        (["b", "--right"], "has no answer"),
        (["a"], "give one of"),
        (["a", "--rihgt"], "there is no option --rihgt"),
        (["nobody", "--right"], 'there is no request "nobody"'),
    ],
)
def test_feedback_that_cannot_be_taken_is_refused(arguments, message):
    assert message in refusal("feedback", *arguments)


@pytest.mark.usefixtures("receipts")
def test_a_field_is_set_on_top_of_the_rows_correction():
    run("feedback", "a", "--set", "total=5")
    run("batch", "rows.jsonl", "--fresh", code=1)
    run("feedback", "a", "--set", "shop=Inn")
    assert exported()[0] == ("a", "corrected", receipt(5, "Inn"))


def test_a_failed_row_can_be_given_its_answer():
    run("batch", write_rows(a="fail"), code=1)
    run("feedback", "a", "4")
    assert exported() == [("a", "corrected", 4)]


def test_a_correction_is_in_the_table_of_a_fresh_batch():
    run("batch", write_rows(a="1 2"))
    run("feedback", "a", "7")
    done = run("batch", "rows.jsonl", "--fresh", "-o", "out.csv")
    assert pick(parse_table(Path("out.csv").read_text()), "status", "answer") == [
        ("corrected", "7")
    ]
    assert "1 row: 1 corrected." in done.stderr


def test_a_correction_is_in_the_lines_of_a_fresh_batch():
    run("batch", write_rows(a="1 2"))
    run("feedback", "a", "7")
    lines = parse_lines(run("batch", "rows.jsonl", "--fresh").stdout)
    assert pick(lines, "answer", "status", "correction") == [("1", "corrected", 7)]


@pytest.fixture
def older_request():
    """The first of two requests of the row "a"."""
    run("batch", write_rows(a="1 2"))
    ((request,),) = exported("request")
    run("batch", "rows.jsonl", "--fresh")
    return request


def test_a_correction_of_an_older_request_holds_for_the_row(older_request):
    run("feedback", older_request, "7")
    assert exported() == [("a", "corrected", 7)]


def test_the_latest_feedback_counts_on_whichever_request_it_is_given(older_request):
    run("feedback", older_request, "7")
    run("feedback", "a", "8")
    run("feedback", older_request, "7")
    assert exported() == [("a", "corrected", 7)]


def test_feedback_that_is_repeated_is_recorded_once(world):
    run("batch", write_rows(a="1 2"))
    run("feedback", "a", "7")
    run("feedback", "a", "7")
    assert len(world.rows("input", "feedback")) == 1


def test_a_correction_is_confirmed_once_the_voices_come_to_it(job):
    run("batch", write_rows(a="1 2"))
    run("feedback", "a", "7")
    job.drafts_for = lambda text: [7, 7]
    run("batch", "rows.jsonl", "--fresh")
    assert exported() == [("a", "confirmed", 7)]


def test_wrong_holds_only_while_the_answer_is_the_same(job):
    run("batch", write_rows(a="1 1"))
    run("feedback", "a", "--wrong")
    run("batch", "rows.jsonl", "--fresh")
    assert exported() == [("a", "wrong", None)]
    job.drafts_for = lambda text: [7, 7]
    run("batch", "rows.jsonl", "--fresh")
    assert exported() == [("a", "accepted", 7)]


def test_a_correction_holds_only_while_the_content_is_the_same():
    run("batch", write_rows(a="1 1"))
    run("feedback", "a", "7")
    run("batch", write_rows(a="2 2"))
    assert exported() == [("a", "accepted", "2")]
    run("batch", write_rows(a="1 1"))
    assert exported() == [("a", "corrected", 7)]


def test_a_label_does_not_replace_a_persons_correction(world):
    world.write("rows.csv", "id,text,expected\na,4 4,4\n")
    run("eval", "rows.csv")
    run("feedback", "a", "5")
    run("eval", "rows.csv", "--fresh")
    assert [row.record.answer for row in world.rows("input", "feedback")] == [4, 5]


def test_a_label_of_the_wrong_type_is_not_used(world):
    world.topology("[task]\nschema = {type = 'number'}", TWO_VOICES)
    world.write("rows.csv", "id,text,expected\na,4 4,four\n")
    assert "line 2: its label is not used" in run("eval", "rows.csv").stderr
    assert world.rows("input", "feedback") == []


@pytest.fixture
def foreign_bill(world, job):
    """Its dates and its figures are not written as the job's locale has them."""
    schema = '{ date.format = "date", total = { type = "number", format = "money" } }'
    world.topology(f'[task]\nlocale = "en_GB"\nschema.properties = {schema}', TWO_VOICES)
    job.drafts_for = lambda _text: [{"date": "2025-01-02", "total": 999.5}] * 2
    text = "Date 01/02/2025\nShipped 03/04/2025\nDue 03/28/2025\nNet 999,50 EUR\nTotal 1.200 EUR"
    run("batch", write_rows(a=text))


@pytest.mark.usefixtures("foreign_bill")
@pytest.mark.parametrize(("typed", "total"), [("1.200", 1200), ("1.205", 1.205)])
def test_what_is_typed_as_it_is_printed_is_read_as_the_document_means_it(typed, total):
    run("feedback", "a", "--set", "date=03/04/2025", "--set", f"total={typed}")
    assert exported("answer") == [({"date": "2025-03-04", "total": total},)]


@pytest.mark.usefixtures("foreign_bill")
@pytest.mark.parametrize("setting", ["date=03/04/2025", "total=1.200", "total=1,200"])
def test_once_the_document_is_pruned_a_value_with_two_readings_is_refused(setting):
    run("prune", "--older-than", "0s")
    assert "two ways, and its document is pruned" in refusal("feedback", "a", "--set", setting)
    run("feedback", "a", "--set", "date=28/03/2025", "--set", "total=1.2000")
    assert exported("answer") == [({"date": "28/03/2025", "total": 1.2},)]


@pytest.mark.usefixtures("foreign_bill")
def test_a_pruned_row_keeps_a_value_that_was_read_while_its_document_was_there():
    run("feedback", "a", "--set", "date=05/06/2025")
    run("prune", "--older-than", "0s")
    run("feedback", "a", "--set", "total=7")
    assert exported("answer", flags=["--iso-dates"]) == [({"date": "2025-06-05", "total": 7},)]


def test_a_correction_in_a_table_that_breaks_a_check_is_saved_with_a_warning(world, job):
    world.topology(RECEIPT, TWO_VOICES, '[[check]]\nuse = "in_source"')
    job.drafts_for = lambda _text: [receipt(2)] * 2
    run("batch", write_rows(a="Café, total 2"))
    Path("own.csv").write_text("id,shop,total\na,Café,5\n")
    warning = run("feedback", "--from", "own.csv").stderr
    assert "warning: line 2: it breaks the check in_source" in warning
    assert exported() == [("a", "corrected", receipt(5))]


def test_an_unknown_option_beside_a_table_is_named():
    assert "no option --json" in refusal("feedback", "--from", "labels.csv", "--json")


@pytest.mark.parametrize("first", ["four", "five"], ids=["confirmed", "corrected"])
def test_an_old_export_undoes_no_later_correction(first):
    run("batch", write_rows(a="four four"))
    run("feedback", "a", first)
    run("export", "-o", "old.csv")
    export_without("meant.csv", "status")
    run("feedback", "a", "six")
    assert "later feedback has replaced" in refusal("feedback", "--from", "old.csv")
    assert exported("answer") == [("six",)]
    assert "a person gave before: six" in run("feedback", "--from", "meant.csv").stderr
    assert exported("answer") == [(first,)]


def test_an_export_without_its_status_confirms_every_row_as_it_was():
    run("batch", write_rows(a="+plus +plus"))
    export_without("all.csv", "status")
    run("feedback", "--from", "all.csv")
    assert exported() == [("a", "confirmed", "+plus")]
