"""A row stays the same row when its job or its input moves, and no other row is taken for it."""

import os
import shutil
from pathlib import Path

import pytest

from multidraft.app.intake.moves import Likeness
from multidraft.app.settled_answers import settled_answers
from multidraft.base.home import Home
from multidraft.story.job_identity import load_job
from multidraft.tools.toolbox import workspace_of
from tests.archives import extract
from tests.command_line import refusal, run
from tests.intake import (
    TWO_VOICES,
    exported,
    job_in_process,
    parse_table,
    pick,
    write_files,
    write_rows,
)
from tests.world import ROOT, drafter


@pytest.fixture(autouse=True)
def job(world, monkeypatch):
    return job_in_process(world, monkeypatch)


def enter_new_job(world, folder, topology=TWO_VOICES):
    """A job with no `name`, and so named after its folder."""
    world.write(f"{folder}/multidraft.toml", topology)
    os.chdir(world.path / folder)


def move_job(world, old, new, move=shutil.move):
    os.chdir(world.path)
    move(old, new)
    os.chdir(new)


def origins():
    return [Path(origin).name for (origin,) in exported("origin")]


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree], ids=["renamed", "copied"])
def test_a_job_folder_that_moves_keeps_one_line_for_each_row(world, job, move):
    enter_new_job(world, "bills")
    run("batch", write_files("inbox", rent="1 1", gas="2 2"))
    run("feedback", "rent.txt", "950")
    move_job(world, "bills", "paid", move)
    write_files("inbox", gas="3 3")
    run("batch", "inbox")
    assert exported() == [("gas.txt", "accepted", "3"), ("rent.txt", "corrected", 950)]
    assert exported("origin") == [(str(world.path / "paid/inbox"),)] * 2
    assert job.asked == ["2 2", "1 1", "3 3"]


def test_a_job_that_is_renamed_twice_keeps_its_first_name(world):
    enter_new_job(world, "first")
    run("batch", write_rows(a="1"))
    move_job(world, "first", "second")
    run("batch", write_rows(a="2"))
    move_job(world, "second", "third")
    assert load_job(Home.find(), None).name == "first"


def test_a_job_whose_home_is_elsewhere_survives_a_rename(world, job):
    home = ("--home", world.home.path)
    enter_new_job(world, "bills")
    run("batch", write_files("inbox", rent="1 1"), *home)
    move_job(world, "bills", "paid")
    run("batch", "inbox", *home)
    assert exported("id", flags=home) == [("rent.txt",)]
    assert job.asked == ["1 1"]


def test_two_folders_that_share_a_home_are_two_jobs(world):
    enter_new_job(world, "bills")
    run("batch", write_rows(a="1"), "--home", world.home.path)
    enter_new_job(world, "letters")
    assert load_job(world.home, None).name == "letters"


def test_another_job_does_not_inherit_the_name_of_one_that_was_deleted(world):
    enter_new_job(world, "bills")
    run("batch", write_rows(a="1"), "--home", world.home.path)
    enter_new_job(world, "letters", drafter("mine:echo"))
    shutil.rmtree(world.path / "bills")
    assert load_job(world.home, None).name == "letters"


def test_the_key_function_is_found_in_the_folder_that_the_job_has_now(world):
    enter_new_job(world, "bills", '[decide]\nkey = "keys:folded"\n' + TWO_VOICES)
    Path("keys.py").write_text("def folded(answer): return answer.lower()")
    run("batch", write_rows(a="yes yes"))
    move_job(world, "bills", "paid")
    run("feedback", "a", "YES")
    assert exported() == [("a", "confirmed", "YES")]


def test_an_export_does_not_write_over_the_input_of_a_job_that_has_moved(world):
    enter_new_job(world, "bills")
    run("batch", write_rows(a="1"))
    move_job(world, "bills", "paid")
    assert "is a batch's input" in refusal("export", "-o", "rows.jsonl")


def test_twins_in_two_folders_are_two_rows_and_the_second_names_the_first():
    run("batch", write_files("jan", rent="9 9"))
    run("batch", write_files("feb", rent="9 9"), "-o", "feb.csv")
    assert exported("id", "duplicate_of") == [("rent.txt", None), ("rent.txt", "rent.txt")]
    assert origins() == ["jan", "feb"]
    assert pick(parse_table(Path("feb.csv").read_text()), "duplicate_of") == [("rent.txt",)]


def test_a_correction_does_not_spread_to_a_twin():
    run("batch", write_files("jan", rent="9 9"))
    run("feedback", "rent.txt", "8")
    run("batch", write_files("feb", rent="9 9"))
    assert exported("status") == [("corrected",), ("accepted",)]


def test_an_id_that_two_inputs_have_is_refused_for_feedback():
    run("batch", write_files("jan", rent="1"))
    run("batch", write_files("feb", rent="2"))
    assert "is a row of several inputs" in refusal("feedback", "rent.txt", "--right")


def test_february_is_not_taken_for_a_january_that_was_put_away():
    write_files("feb", rent="9 9", gym="3 3", phone="2 2")
    run("batch", write_files("jan", rent="9 9", gym="3 3", phone="2 2"))
    shutil.move("jan", "archive")
    run("batch", "feb")
    assert origins() == ["jan"] * 3 + ["feb"] * 3


def test_a_renamed_input_folder_keeps_its_rows_and_corrections(job):
    run("batch", write_files("inbox", rent="1 1", gas="2 2"))
    run("feedback", "rent.txt", "950")
    shutil.move("inbox", "scans")
    write_files("scans", gas="3 3")
    assert "This input was at" in run("batch", "scans").stderr
    assert exported() == [("gas.txt", "accepted", "3"), ("rent.txt", "corrected", 950)]
    assert origins() == ["scans", "scans"]
    assert job.asked == ["2 2", "1 1", "3 3"]


def test_a_new_folder_in_the_place_of_a_moved_one_has_rows_of_its_own():
    run("batch", write_files("inbox", rent="9 9"))
    shutil.move("inbox", "jan")
    run("batch", "jan")
    run("batch", write_files("inbox", rent="9 9"))
    assert origins() == ["jan", "inbox"]


def test_a_renamed_table_keeps_its_rows():
    run("batch", write_rows("old.jsonl", a="1 1"))
    shutil.move("old.jsonl", "new.jsonl")
    run("batch", "new.jsonl")
    assert origins() == ["new.jsonl"]


def likeness(same_name=False, same_inode=False, same_rows=0, untouched_rows=0):
    return Likeness(same_name, same_inode, 20, same_rows, untouched_rows)


@pytest.mark.parametrize(
    ("evidence", "is_move"),
    [
        pytest.param(likeness(same_inode=True, same_rows=1, untouched_rows=1), True, id="renamed"),
        pytest.param(likeness(same_inode=True, same_rows=20), False, id="inode used again"),
        pytest.param(likeness(same_name=True, same_rows=10), True, id="copied, then deleted"),
        pytest.param(likeness(True, same_rows=9, untouched_rows=9), False, id="mostly other rows"),
        pytest.param(likeness(same_rows=20, untouched_rows=20), False, id="a twin, made earlier"),
        pytest.param(likeness(False, None, 10, 3), True, id="renamed, with no inode on record"),
    ],
)
def test_what_shows_that_an_input_has_moved(evidence, is_move):
    assert evidence.shows_a_move() is is_move


@pytest.fixture
def released_rows(world):
    """What a release exported of its home, which is now in the test's folder."""
    extract(ROOT / "tests/released/aefe4cb.home.tar.xz", world.path)
    text = Path("multidraft.toml").read_text()
    Path("multidraft.toml").write_text(text.replace('model = "tiny"', ""))
    return exported("id", "status", "answer", "request")


def test_the_rows_of_a_release_are_recognised_in_a_moved_job(job, released_rows):
    run("batch", "inbox", code=1)
    run("batch", "lines.csv")
    assert exported("id", "status", "answer", "request") == released_rows
    assert job.asked == []


def test_the_rows_of_a_release_are_recognised_in_a_renamed_input(job, released_rows):
    shutil.move("inbox", "scans")
    run("batch", "scans", code=1)
    assert exported("id", "status", "answer", "request") == released_rows
    assert job.asked == []


def test_a_job_that_has_moved_has_no_other_topology(world):
    enter_new_job(world, "bills")
    run("batch", write_rows(a="1"))
    move_job(world, "bills", "paid")
    for output in ("out.csv", "out.jsonl"):
        assert "Finished before: 1; --fresh" in run("batch", "rows.jsonl", "-o", output).stderr


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree], ids=["renamed", "copied"])
def test_a_rows_file_is_found_after_its_job_has_moved_and_before_any_batch(world, move):
    enter_new_job(world, "bills")
    run("batch", write_files("inbox", rent="1 1"))
    move_job(world, "bills", "paid", move)
    workspace = workspace_of(load_job(Home.find(), None), Home.find())
    assert [row["path"] for row in settled_answers(workspace=workspace)] == ["inbox/rent.txt"]
