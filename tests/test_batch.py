"""Which rows a batch asks, and what it writes. test_batch_processes.py has the wiring."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from multidraft.app.feedback import give_answer
from multidraft.app.intake import batch
from tests.command_line import refusal, run, run_json
from tests.intake import (
    job_in_process,
    open_store,
    parse_lines,
    parse_table,
    pick,
    write_files,
    write_rows,
)


@pytest.fixture(autouse=True)
def job(world, monkeypatch):
    return job_in_process(world, monkeypatch)


def answers(*arguments, code=0):
    return pick(parse_lines(run("batch", *arguments, code=code).stdout), "id", "answer")


def test_a_second_batch_asks_only_new_and_changed_rows(job):
    run("batch", write_rows(a="1", b="2"))
    assert answers(write_rows(c="3", a="1", b="4")) == [("c", "3"), ("a", "1"), ("b", "4")]
    assert job.asked == ["1", "2", "3", "4"]


def test_a_resumed_row_has_the_line_that_it_had():
    first = run("batch", write_rows(a="1"))
    second = run("batch", "rows.jsonl")
    assert second.stdout == first.stdout
    assert "Finished before: 1; --fresh asks again." in second.stderr


def test_a_row_that_changes_back_is_asked_again(job):
    for text in ("1", "2", "1"):
        run("batch", write_rows(a=text))
    assert job.asked == ["1", "2", "1"]


def test_a_rows_id_names_its_latest_request():
    run("batch", write_rows(a="1"))
    run("batch", write_rows(a="2"))
    assert run_json("explain", "a")["answer"] == "2"


def test_fresh_asks_every_row_again(job):
    run("batch", write_rows(a="1", b="2"))
    run("batch", "rows.jsonl", "--fresh")
    assert job.asked == ["1", "2", "1", "2"]


def test_retry_failed_asks_only_the_failed_rows_again(job):
    run("batch", write_rows(a="fail", b="2"), code=1)
    run("batch", "rows.jsonl", "--retry-failed", code=1)
    assert job.asked == ["fail", "2", "fail"]


def test_bad_and_failed_rows_are_reported_and_the_rest_go_on(world):
    file = world.write("rows.jsonl", '{"text": "fail"}\n{broken\n{"text": "ok"}\n')
    done = run("batch", file, code=1)
    assert pick(parse_lines(done.stdout), "state") == [("failed",), ("failed",), ("done",)]
    assert "line 1: no draft survived" in done.stderr
    assert "line 2: it is not JSON" in done.stderr


def test_a_row_below_what_was_required_gives_exit_code_3():
    done = run("batch", write_rows(a="1 2"), "--require", "agreed", code=3)
    assert done.stderr.endswith("Next: multidraft review --require agreed\n")


def test_a_resumed_row_is_held_to_what_this_run_requires():
    run("batch", write_rows(a="1 1"))
    lines = parse_lines(run("batch", "rows.jsonl", "--require", "verified", code=3).stdout)
    assert pick(lines, "status", "accepted") == [("to review", False)]


def test_only_so_many_rows_are_held_behind_one_that_is_unfinished(job, monkeypatch):
    earlier = {f"n{number}": "1" for number in range(10)}
    run("batch", write_rows(**earlier))
    monkeypatch.setattr(batch, "MOST_HELD", 4)
    held = []
    collect = batch.Batch._collect

    def noting(self):
        held.append(len(self._held))
        collect(self)

    monkeypatch.setattr(batch.Batch, "_collect", noting)
    assert len(answers(write_rows(new="2", **earlier))) == 11
    assert max(held) == 4


def interrupt(text):
    raise KeyboardInterrupt


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_ctrl_c_in_a_second_batch_leaves_the_old_output(world, job, name):
    run("batch", write_rows(a="1", b="2"), "-o", name)
    old = Path(name).read_text()
    job.drafts_for = interrupt
    done = run("batch", write_rows(a="1", b="3"), "-o", name, code=130)
    assert Path(name).read_text() == old
    assert "Stopped after 1 row" in done.stderr
    assert list(world.path.glob(".out*")) == []


def test_ctrl_c_with_no_old_table_writes_the_rows_so_far(job):
    run("batch", write_rows(a="1"))
    job.drafts_for = interrupt
    run("batch", write_rows(a="1", b="2"), "-o", "out.csv", code=130)
    assert pick(parse_table(Path("out.csv").read_text()), "id") == [("a",)]


def test_a_table_has_just_the_rows_that_the_input_has_now_in_its_order():
    run("batch", write_rows(a="1", b="2", c="3"), "-o", "out.csv")
    run("batch", write_rows(c="3", a="1"), "-o", "out.csv")
    assert pick(parse_table(Path("out.csv").read_text()), "id") == [("c",), ("a",)]


def test_a_linked_folder_that_is_left_out_is_reported():
    write_files("in", a="1")
    Path("in/again").symlink_to(".")
    assert "in/again is not followed" in run("batch", "in").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["batch", "rows.jsonl", "-o", "rows.jsonl"], "both the input and the output"),
        (["batch", "rows.jsonl", "-o", ".multidraft/log.db"], "inside the home"),
        (["batch", "rows.jsonl", "-o", "nowhere/out.jsonl"], "cannot write"),
        (["batch", "-", "--watch"], "cannot be watched"),
        (["eval", "rows.jsonl"], 'has "expected"'),
    ],
)
def test_a_run_that_cannot_succeed_is_refused_before_any_work(world, arguments, message):
    write_rows(a="1")
    assert message in refusal(*arguments)
    assert not world.home.path.exists()


@pytest.mark.parametrize(("flags", "code"), [([], 130), (["--watch"], 0)])
def test_a_fresh_batch_that_is_stopped_does_not_promise_to_go_on(job, flags, code):
    def interrupt(_text):
        raise KeyboardInterrupt

    run("batch", write_rows(a="1"))
    job.drafts_for = interrupt
    stopped = run("batch", "rows.jsonl", "--fresh", *flags, code=code)
    assert "--fresh starts from the first row" in stopped.stderr


def watch(monkeypatch, *changes, output):
    """Each change is made once the watch has taken in the one before. Returns its last line."""
    todo = [None, None, *(step for change in changes for step in (change, None, None))]

    def between_looks(_seconds):
        if not todo:
            raise KeyboardInterrupt
        if change := todo.pop(0):
            change()

    monkeypatch.setattr("multidraft.app.intake.sources.SETTLED_AFTER", -1)
    monkeypatch.setattr("multidraft.app.intake.run.time", SimpleNamespace(sleep=between_looks))
    return run("batch", "in", "--watch", "-o", output).stderr.splitlines()[-1]


def correct(row, answer):
    with open_store() as store:
        give_answer(store, store.find(row), answer, "client")


def test_a_watched_table_follows_feedback_and_the_rows_that_the_input_has(monkeypatch):
    write_files("in", b="1 1", c="1 1", d="1 1")
    summary = watch(
        monkeypatch,
        lambda: write_files("in", a="5 5", d="6 6"),
        lambda: correct("b.txt", "9"),
        Path("in/c.txt").unlink,
        output="out.csv",
    )
    assert pick(parse_table(Path("out.csv").read_text()), "id", "status", "answer") == [
        ("a.txt", "accepted", "5"),
        ("b.txt", "corrected", "9"),
        ("d.txt", "accepted", "6"),
    ]
    assert summary == "3 rows: 2 accepted, 1 corrected."


def test_a_watch_adds_one_line_for_each_correction(monkeypatch):
    write_files("in", a="1 1", b="1 1")
    corrections = [lambda: correct("a.txt", "8"), lambda: correct("a.txt", "9")]
    watch(monkeypatch, *corrections, output="out.jsonl")
    assert pick(parse_lines(Path("out.jsonl").read_text()), "id", "status", "correction") == [
        ("a.txt", "accepted", None),
        ("b.txt", "accepted", None),
        ("a.txt", "corrected", "8"),
        ("a.txt", "corrected", "9"),
    ]
