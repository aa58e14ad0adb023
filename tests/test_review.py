"""The review queue, and the screen that goes through it."""

import json
from pathlib import Path

import pytest

from multidraft.app import feedback
from multidraft.app.rows.review import review_queue
from multidraft.base.errors import InputError
from tests.command_line import run, run_json
from tests.intake import (
    RECEIPT,
    TWO_VOICES,
    exported,
    job_in_process,
    open_store,
    receipt,
    write_rows,
)


@pytest.fixture(autouse=True)
def job(world, monkeypatch):
    return job_in_process(world, monkeypatch)


def queue(**options):
    with open_store() as store:
        return [(item.row.id, item.why) for item in review_queue(store, "job", **options).items]


def test_the_queue_has_the_doubtful_rows_and_spot_checks_in_their_own_order():
    run("batch", write_rows(a="1 2", b="1 1", c="fail", d="1"), code=1)
    expected = [("a", "disputed"), ("b", "spot check"), ("c", "failed"), ("d", "unconfirmed")]
    assert queue() == expected


def test_spot_checks_are_a_share_of_the_accepted_and_come_to_an_end():
    run("batch", write_rows(**{f"n{number}": "1 1" for number in range(30)}))
    drawn = queue(spot_checks=0.1)
    assert len(drawn) == 3
    with open_store() as store:
        for row, _why in drawn:
            feedback.confirm_draft(store, store.find(row), None, "test")
    assert queue(spot_checks=0.1) == []


def test_the_count_is_of_the_whole_queue_whatever_the_limit():
    run("batch", write_rows(a="1 2", b="1 2", c="1 2"))
    with open_store() as store:
        limited = review_queue(store, None, limit=2)
    assert (limited.count, len(limited.items)) == (3, 2)


def test_a_stricter_rule_puts_accepted_rows_in_the_queue():
    run("batch", write_rows(a="1 1"))
    assert queue(spot_checks=0) == []
    assert queue(spot_checks=0, min_confidence=0.9) == [("a", "agreed")]


def test_a_laxer_rule_takes_doubtful_rows_out_of_the_queue():
    run("batch", write_rows(a="1", b="1 2"))
    assert queue(spot_checks=0, require="unconfirmed") == [("b", "disputed")]


@pytest.mark.parametrize(
    "arguments",
    [
        ["review", "--spot-checks"],
        ["review", "--min-confidence"],
        ["export", "--min-confidence"],
        ["batch", "rows.jsonl", "--min-confidence"],
    ],
    ids=" ".join,
)
def test_a_share_that_is_not_a_number_is_refused(arguments):
    assert "nan is not a finite number" in run(*arguments, "nan", code=2).stderr


def test_the_queue_itself_refuses_a_share_that_is_not_a_number():
    with pytest.raises(InputError, match="share of spot checks is nan"):
        queue(spot_checks=float("nan"))


@pytest.fixture
def receipts(world, job, monkeypatch):
    """The rows "a" and "b". On each, one voice reads the total as 2 and the other as 20."""
    monkeypatch.setenv("COLUMNS", "300")
    world.topology(RECEIPT, TWO_VOICES)
    job.drafts_for = lambda text: [receipt(2, "[b]Café"), receipt(20, "[b]Café")]
    run("batch", write_rows(a="first receipt", b="second receipt"))


def review(*typed):
    return run("review", input="".join(f"{line}\n" for line in typed)).stderr


def totals():
    return [(status, answer and answer["total"]) for status, answer in exported("status", "answer")]


@pytest.mark.usefixtures("receipts")
class TestTheScreen:
    def test_the_source_is_beside_the_drafts(self):
        (line,) = [line for line in review("q").splitlines() if "first receipt" in line]
        assert "[1] reason_plan_1" in line

    def test_only_a_field_on_which_the_drafts_differ_is_starred(self):
        screen = review("q")
        assert "* total: 20" in screen
        assert "  shop: [b]Café" in screen

    def test_a_number_takes_that_draft(self):
        review("1", "2")
        assert totals() == [("confirmed", 2), ("corrected", 20)]

    def test_an_unknown_choice_is_asked_again(self):
        assert '"7" is not one of the choices' in review("7", "w")
        assert totals() == [("wrong", None), ("to review", 2)]

    def test_a_correction_starts_from_the_chosen_draft(self):
        review("e2", "Inn", "")
        assert exported("answer")[0] == (receipt(20, "Inn"),)

    def test_a_field_that_does_not_fit_is_asked_again(self):
        assert 'total "lots" is not a number' in review("e", "", "lots", "4")
        assert totals()[0] == ("corrected", 4)

    def test_a_skipped_row_comes_up_again(self):
        assert "1 reviewed, 1 left" in review("s", "1")
        assert "1 of 1: a (disputed)" in review("1")
        assert "Nothing needs review" in review()

    def test_one_field_is_edited_by_its_name(self):
        assert 'Did you mean "total"?' in review("f totl", "f Total", "4")
        assert exported("answer")[0] == (receipt(4, "[b]Café"),)

    def test_a_row_can_be_dismissed(self):
        review("d")
        assert totals()[0] == ("dismissed", None)


def test_a_list_is_edited_an_item_at_a_time(job):
    Path("multidraft.toml").unlink()
    run("init", "--fields", "lines:[item, amount:money]", "--no-model")
    Path("multidraft.toml").write_text(
        Path("multidraft.toml").read_text().partition("[[perception]]")[0] + TWO_VOICES
    )
    drafted = [{"item": "Tape", "amount": 1}, {"item": "Ink", "amount": 2}]
    job.drafts_for = lambda text: [{"lines": drafted}]
    run("batch", write_rows(a="a receipt"))
    review("f lines", "d 1", "1", "", "2.50", "a", "Glue", "3", "")
    corrected = [{"item": "Ink", "amount": 2.5}, {"item": "Glue", "amount": 3}]
    assert exported("answer") == [({"lines": corrected},)]
    run("feedback", "a", json.dumps({"lines": corrected[1:]}))
    removal = {"field": "lines.0", "before": corrected[0], "after": None}
    assert run_json("history")[-1]["changes"] == [removal]
