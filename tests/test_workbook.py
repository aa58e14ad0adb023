"""The export as a workbook, and the input's other columns in any export."""

import io
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from multidraft.app.rows.row import JobRow
from multidraft.app.rows.workbook import write_workbook
from multidraft.app.starting.names import schema_of_fields
from multidraft.topology import Task
from tests.command_line import refusal, run
from tests.intake import RECEIPT, TWO_VOICES, exported, job_in_process, parse_table, receipt

INVOICE = Task(
    schema=schema_of_fields(
        "number:id, date:date, paid:boolean?, total:money, lines:[item, amount:money]"
    )
)


def written(*answers, task=INVOICE):
    stream = io.BytesIO()
    rows = [JobRow(f"r{n}", "accepted", answer) for n, answer in enumerate(answers, 1)]
    write_workbook(rows, [task], stream)
    return stream


def lines(stream, sheet="rows", first=2, count=4):
    return [line[first : first + count] for line in openpyxl.load_workbook(stream)[sheet].values]


def test_cells_are_typed_and_in_the_order_of_the_schema():
    answer = {"total": 1234.5, "paid": True, "date": "14 March 2025", "number": "007"}
    assert lines(written(answer)) == [
        ("number", "date", "paid", "total"),
        ("007", datetime(2025, 3, 14), True, 1234.5),
    ]


def test_each_list_has_a_sheet_whose_lines_name_their_row():
    first = {"lines": [{"amount": 2, "item": "Tape"}, {"item": "Ink", "amount": 3.5}]}
    assert lines(written(first, {"lines": []}), "lines", first=0) == [
        ("id", "#", "item", "amount"),
        ("r1", 1, "Tape", 2),
        ("r1", 2, "Ink", 3.5),
    ]


def test_with_no_schema_the_answers_give_the_columns_and_the_sheets():
    stream = written({"to": {"city": "Oslo"}, "a/b": [{"tags": ["x", "y"]}]}, task=Task())
    assert openpyxl.load_workbook(stream).sheetnames == ["rows", "a_b", "a_b.tags"]
    assert lines(stream, count=1) == [("to.city",), ("Oslo",)]
    assert lines(stream, "a_b.tags", first=1, count=2)[1:] == [("1.1", "x"), ("1.2", "y")]


@pytest.mark.parametrize("text", ["=1+1", "+1", "@SUM(A1)", "#N/A", "1e5", "<r><t>x</t></r>"])
def test_text_stays_text(text):
    cell = openpyxl.load_workbook(written(text, task=Task()))["rows"]["C2"]
    assert (cell.value, cell.data_type) == (text, "s")


@pytest.mark.parametrize(
    ("answer", "cell"),
    [
        ({"total": 1234567890123456789}, "1234567890123456789"),
        ({"date": "04/05/2023"}, "04/05/2023"),
        ({"date": "1850-01-02"}, "1850-01-02"),
    ],
)
def test_what_excel_would_change_or_could_misread_stays_text(answer, cell):
    assert cell in lines(written(answer))[1]


def test_a_control_code_is_encoded_and_text_that_looks_so_is_kept():
    archive = zipfile.ZipFile(written("a\x07b _x0041_", task=Task()))
    content = b"".join(map(archive.read, archive.namelist()))
    assert b"a_x0007_b _x005F_x0041_" in content


class TestTheCommand:
    @pytest.fixture(autouse=True)
    def job(self, world, monkeypatch):
        made = job_in_process(world, monkeypatch)
        world.topology(RECEIPT, TWO_VOICES)
        made.drafts_for = lambda text: [dict(reversed(receipt(2).items()))]
        self.batch("id,Customer,text,Total,expected\na,Elm,one,=9,3\n")
        return made

    def batch(self, table):
        Path("in.csv").write_text(table)
        run("batch", "in.csv")

    def test_the_other_columns_are_carried_through_and_pass_for_no_answer(self):
        (line,) = parse_table(run("export").stdout)
        assert list(line)[2:4] == ["shop", "total"]
        assert list(line.items())[-2:] == [("Customer", "Elm"), ("input.Total", "'=9")]
        run("export", "-o", "out.xlsx")
        assert lines("out.xlsx") == [
            ("shop", "total", "Customer", "input.Total"),
            ("Café", 2, "Elm", "=9"),
        ]

    def test_a_changed_cell_is_taken_in_and_nothing_is_drafted_again(self, job):
        self.batch("id,Customer,text\na,Oak,one\n")
        assert exported("columns") == [({"Customer": "Oak"},)]
        assert job.asked == ["one"]

    def test_pruning_removes_them_with_the_text(self):
        run("prune", "--older-than", "0s")
        assert exported("columns") == [({},)]

    def test_a_workbook_needs_a_file(self):
        assert "Name it with -o" in refusal("export", "--format", "xlsx")
