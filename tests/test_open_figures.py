"""A point before three digits, in a right answer, where the locale would make thousands of it."""

from pathlib import Path

import pytest

from tests.command_line import run
from tests.files import workbook
from tests.intake import (
    RECEIPT,
    TWO_VOICES,
    export_without,
    exported,
    job_in_process,
    receipt,
    write_rows,
)


@pytest.fixture(autouse=True)
def job(world, monkeypatch):
    return job_in_process(world, monkeypatch)


@pytest.mark.parametrize("is_pruned", [False, True])
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_an_export_with_three_decimals_comes_back_as_it_was_in_any_locale(
    world, job, name, is_pruned
):
    world.topology('[task]\nlocale = "de_DE"', RECEIPT, TWO_VOICES)
    job.drafts_for = lambda _text: [receipt(3.142)] * 2
    run("batch", write_rows(a="Total 3,142 KWD"))
    run("export", "-o", name)
    if is_pruned:
        run("prune", "--older-than", "0s")
    assert "1 left as exported" in run("feedback", "--from", name).stderr
    assert exported() == [("a", "accepted", receipt(3.142))]


@pytest.mark.parametrize(("cell", "total"), [(3.142, 3.142), ("3.142", 3142)])
def test_a_workbooks_number_is_no_text_for_the_locale_to_read(world, job, cell, total):
    world.topology('[task]\nlocale = "de_DE"', RECEIPT, TWO_VOICES)
    job.drafts_for = lambda _text: [receipt(1)] * 2
    run("batch", write_rows(a="a receipt"))
    Path("known.xlsx").write_bytes(workbook(["id", "shop", "total"], ["a", "Café", cell]))
    run("feedback", "--from", "known.xlsx")
    assert exported("answer") == [(receipt(total),)]


@pytest.fixture
def german(world, job):
    world.topology('[task]\nlocale = "de_DE"', RECEIPT, TWO_VOICES)
    job.drafts_for = lambda _text: [receipt(7.125)] * 2


def type_in_an_argument(figure, **expecting):
    return run("feedback", "a", "--set", f"total={figure}", **expecting)


def type_in_an_export(figure, **expecting):
    table = run("export").stdout.replace(",7.125,", f",{figure},")
    Path("edited.csv").write_text(table)
    return run("feedback", "--from", "edited.csv", **expecting)


def type_in_a_table(figure):
    Path("own.csv").write_text(f"id,shop,total\na,Café,{figure}\n")
    return run("feedback", "--from", "own.csv")


@pytest.mark.usefixtures("german")
@pytest.mark.parametrize("type_in", [type_in_an_argument, type_in_an_export, type_in_a_table])
@pytest.mark.parametrize(
    ("printed", "typed", "total"),
    [
        ("3.1420", "3.142", 3.142),
        ("3,142", "3.142", 3.142),
        ("-3,142", "-3.142", -3.142),
        ("3.140", "3.140", 3140),
        ("3140,00", "3.140", 3140),
        ("1200", "1.200", 1200),
        ("1.200,00", "1.200", 1200),
    ],
)
def test_the_document_settles_a_typed_point(type_in, printed, typed, total):
    run("batch", write_rows(a=f"Summe {printed}"))
    type_in(typed)
    assert exported("answer") == [(receipt(total),)]


@pytest.mark.usefixtures("german")
@pytest.mark.parametrize("type_in", [type_in_an_argument, type_in_an_export])
def test_a_typed_point_that_the_document_does_not_settle_is_refused(type_in):
    run("batch", write_rows(a="Summe 12,50"))
    assert "two ways. Write 1200 or 1.2000." in type_in("1.200", code=2).stderr
    type_in("1.2000")
    assert exported("answer") == [(receipt(1.2),)]


@pytest.mark.usefixtures("german")
def test_in_ones_own_table_the_locale_settles_such_a_point():
    run("batch", write_rows(a="Summe 12,50"))
    type_in_a_table("1.200")
    assert exported("answer") == [(receipt(1200),)]


@pytest.mark.usefixtures("german")
@pytest.mark.parametrize("printed", ["3.142", "3.1420", "12,50"])
@pytest.mark.parametrize("deleted", [[], ["status"], ["status", "request", "outcome", "text"]])
def test_an_export_that_comes_back_keeps_a_correction_with_three_decimals(printed, deleted):
    run("batch", write_rows(a=f"Summe {printed}"))
    type_in_an_argument("3.1420")
    export_without("out.csv", *deleted)
    run("feedback", "--from", "out.csv")
    assert exported("answer") == [(receipt(3.142),)]


@pytest.mark.usefixtures("german")
@pytest.mark.parametrize("deleted", [[], ["status"], ["status", "origin", "outcome"]])
def test_such_a_figure_of_an_old_export_is_no_thousands_though_it_is_printed(deleted):
    run("batch", write_rows(a="Summe 3.142"))
    type_in_an_argument("3.1420")
    export_without("old.csv", *deleted)
    type_in_an_argument("7")
    assert "two ways" in run("feedback", "--from", "old.csv", code=2).stderr
    type_in_an_argument("3.142")
    assert exported("answer") == [(receipt(3142),)]


@pytest.mark.usefixtures("german")
def test_a_number_in_json_as_a_rows_text_is_no_thousands():
    Path("rows.jsonl").write_text('{"id": "a", "text": 3.142}\n{"id": "b", "text": "3.142"}')
    run("batch", "rows.jsonl")
    assert exported("text") == [("3.1420",), ("3.142",)]


@pytest.mark.usefixtures("german")
def test_ones_own_table_corrects_a_voice_that_took_the_printed_point_for_decimals():
    run("batch", write_rows(a="Summe 7.125"))
    type_in_a_table("7.125")
    assert exported() == [("a", "corrected", receipt(7125))]
