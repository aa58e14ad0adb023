"""What an export holds, and how it is written."""

import csv
import json
from pathlib import Path

import pytest

from multidraft.app.rows import export
from multidraft.app.rows.row import JobRow
from tests.command_line import refusal, run
from tests.intake import TWO_VOICES, exported, job_in_process, write_files, write_rows


@pytest.fixture
def job(world, monkeypatch):
    return job_in_process(world, monkeypatch)


def accepted(answer, row="id"):
    return JobRow(row, "accepted", answer, "agreed", request=row, text=row)


def table(*rows):
    return list(csv.reader(export.csv_lines(rows)))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "\n=1"])
def test_text_stays_text_in_a_spreadsheet(text):
    header, row = table(accepted({text: text}, text))
    assert [header[2], row[0], row[2], row[-1]] == [f"'{text}"] * 4


def test_json_lines_leave_a_formula_as_it_is():
    (line,) = export.json_lines([accepted("=1+1")])
    assert json.loads(line)["answer"] == "=1+1"


def test_a_field_that_is_named_like_a_column_gets_a_prefix():
    header, row = table(accepted({"id": -5}))
    assert (header[2], row[2]) == ("answer.id", "-5")


def test_every_field_of_any_answer_gets_a_column():
    lines = table(accepted({"a": 1}), accepted({"b": 2}), accepted(3))
    assert [line[2:5] for line in lines] == [
        ["a", "b", "answer"],
        ["1", "", ""],
        ["", "2", ""],
        ["", "", "3"],
    ]


def test_an_export_that_fails_halfway_leaves_the_old_file(tmp_path):
    def rows():
        yield JobRow("new", "accepted")
        raise KeyboardInterrupt

    (tmp_path / "out.csv").write_text("old\n")
    with pytest.raises(KeyboardInterrupt):
        export.save(rows(), [], tmp_path / "out.csv", "jsonl")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old\n")]


@pytest.mark.usefixtures("job")
class TestTheCommand:
    @pytest.mark.parametrize(("text", "start"), [("tea", b'"id"'), ("café", b'\xef\xbb\xbf"id"')])
    def test_a_file_starts_with_a_mark_only_if_excel_needs_one(self, text, start):
        run("batch", write_rows(a=text))
        run("export", "-o", "out.csv")
        assert Path("out.csv").read_bytes().startswith(start)

    def test_settled_leaves_out_what_still_needs_a_person(self):
        run("batch", write_rows(a="1 1", b="1 2", c="1 2", d="1 2"))
        run("feedback", "c", "2")
        run("feedback", "d", "--wrong")
        assert exported("id", flags=["--settled"]) == [("a",), ("c",)]

    def test_a_stricter_rule_changes_the_status(self):
        run("batch", write_rows(a="1 1"))
        assert exported("status", flags=["--require", "verified"]) == [("to review",)]

    def test_the_topologys_least_confidence_decides_the_status(self, world):
        world.topology("[decide]\nmin_confidence = 0.9", TWO_VOICES)
        assert "1 row: 1 to review." in run("batch", write_rows(a="1 1")).stderr
        assert exported("status") == [("to review",)]

    def test_an_answer_has_the_type_that_the_task_asks_for(self, world):
        world.topology("[task]\nschema = {type = 'number'}", TWO_VOICES)
        run("batch", write_rows(a="1.5 1.5"))
        assert exported("answer") == [(1.5,)]

    def test_dates_can_be_written_as_iso(self, world, job):
        world.topology("[task]\nschema = {format = 'date'}", TWO_VOICES)
        job.drafts_for = lambda text: [text]
        run("batch", write_rows(a="3 Feb 2024"))
        assert exported("answer", flags=["--iso-dates"]) == [("2024-02-03",)]

    def test_a_copy_names_the_earlier_row(self):
        run("batch", write_files("in", a="1", b="2", copy="1"))
        assert exported("duplicate_of") == [(None,), (None,), ("a.txt",)]
        assert "1 with the same content as an earlier row" in run("export").stderr

    def test_a_row_is_unreadable_until_it_can_be_read_again(self):
        run("batch", write_files("in", a="1 1", b="2 2"))
        whole = exported()
        run("batch", write_files("in", a=""), code=1)
        assert exported() == [("a.txt", "unreadable", None), whole[1]]
        run("batch", write_files("in", a="1 1"))
        assert exported() == whole

    def test_a_file_that_was_never_readable_leaves_with_the_file(self):
        run("batch", write_files("in", a="", b="2 2"), code=1)
        assert exported("id") == [("b.txt",), ("a.txt",)]
        Path("in/a.txt").unlink()
        run("batch", "in")
        assert exported("id") == [("b.txt",)]

    def test_an_input_is_not_written_over(self):
        run("batch", write_rows(a="1"))
        assert "is a batch's input" in refusal("export", "-o", "rows.jsonl")

    def test_a_file_inside_an_input_folder_gets_a_warning(self):
        run("batch", write_files("in", a="1"))
        assert "will take in/out.csv for an input" in run("export", "-o", "in/out.csv").stderr
