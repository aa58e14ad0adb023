"""Handing files and batches in over HTTP, and following the settled rows."""

import base64
import shutil

import pytest

from tests.command_line import run
from tests.pipeline import Pipeline
from tests.serving import gateway_in_process
from tests.world import drafter

MINE = """
def word(percept, context, place):
    return percept.text.split()[place]
"""


@pytest.fixture
def http(world):
    world.mine(MINE)
    voices = drafter("mine:word", place=0) + drafter("mine:word", place=-1)
    world.topology(voices, "[limits]\nfile_bytes = 100")
    with gateway_in_process(world) as client:
        yield client


@pytest.fixture
def answer(world, http):
    """Has the rows of a batch drafted."""
    with Pipeline(world) as pipeline:

        def answer(**text_by_id):
            rows = [{"id": name, "text": text} for name, text in text_by_id.items()]
            for taken in http.post("/api/batches", json={"rows": rows}).json()["rows"]:
                pipeline.result(taken["request"])

        yield answer


def feed(http, **query):
    page = http.get("/api/feed", params=query).json()
    return [(one["event"], one["id"], one["answer"]) for one in page["changes"]], page["after"]


def test_a_file_is_taken_as_the_body_or_from_a_form_and_its_id_makes_it_one_row(http):
    first = http.post("/api/files?id=in/a.txt", content=b"4 4")
    again = http.post("/api/files?id=in/a.txt", files={"file": ("a.txt", b"4 4")})
    changed = http.post("/api/files?id=in/a.txt", content=b"5 5")
    assert [reply.status_code for reply in (first, again, changed)] == [201, 200, 201]
    assert first.json()["request"] == again.json()["request"]
    row = http.get("/api/rows/in/a.txt").json()
    assert (row["request"], row["text"]) == (changed.json()["request"], "5 5")


def test_a_file_over_the_limit_is_too_large(http):
    assert http.post("/api/files", content=b"4" * 101).status_code == 413


def test_a_bad_row_of_a_batch_spoils_no_other_and_a_batch_may_be_sent_again(http):
    file = base64.b64encode(b"4 4").decode()
    rows = [{"id": "a", "file": file, "columns": {"by": "post"}}, {"id": "b", "text": " "}]
    first, again = (http.post("/api/batches", json={"rows": rows}).json() for _ in range(2))
    assert first == again
    assert [row["error"] for row in first["rows"]] == [
        None,
        "row 2: the input is empty. Give some text.",
    ]
    assert http.get("/api/rows/a").json()["columns"] == {"by": "post"}


def test_a_batch_with_one_id_twice_is_refused_whole(http):
    rows = [{"id": "a", "text": "4"}, {"id": "a", "text": "5"}]
    assert "two rows have the id" in http.post("/api/batches", json={"rows": rows}).text
    assert http.get("/api/rows/a").status_code == 404


def test_a_form_may_have_documents_and_tables(http):
    files = [("f", ("a.txt", b"4 4")), ("f", ("t.csv", b"id,text\nb,5 5\nc,6 6\n"))]
    taken = http.post("/api/batches", files=files).json()["rows"]
    assert [row["id"] for row in taken] == ["a.txt", "t.csv/b", "t.csv/c"]


def test_rows_with_no_id_are_told_apart_by_their_columns_and_twins_are_numbered(http):
    rows = [{"text": "Fee", "columns": {"for": name}} for name in "aab"]
    first, twin, other = http.post("/api/batches", json={"rows": rows}).json()["rows"]
    assert twin["id"] == f"{first['id']}#2"
    assert first["id"] not in other["id"]


def test_a_row_that_is_sent_again_is_not_accepted_once_a_person_has_overruled_it(http, answer):
    answer(a="4 4")
    assert http.post("/api/requests", json={"id": "a", "text": "4 4"}).json()["accepted"]
    run("feedback", "a", "5")
    again = http.post("/api/requests", json={"id": "a", "text": "4 4"}).json()
    assert not again["accepted"]
    assert again["shortfall"] == "a person has marked it corrected"


def test_the_feed_goes_on_from_its_cursor_even_if_the_index_is_lost(world, http, answer):
    answer(a="4 4", b="4 5", c="6 6")
    changes, after = feed(http, limit=1)
    assert changes == [("settled", "a", "4")]
    shutil.rmtree(world.home.path / "projections")
    run("feedback", "a", "7")
    run("feedback", "b", "5")
    run("feedback", "c", "--wrong")
    changes, after = feed(http, after=after)
    assert changes == [
        ("settled", "c", "6"),
        ("corrected", "a", 7),
        ("settled", "b", 5),
        ("withdrawn", "c", None),
    ]
    assert feed(http, after=after, wait=0.1) == ([], after)


def test_the_feed_has_every_row_of_more_than_a_page(http, answer):
    answer(**{f"r{number}": "4" for number in range(230)})
    assert len(feed(http, limit=1000)[0]) == 230


@pytest.mark.parametrize("cursor", ["1-00000000", "99999-00000000", "7", "0-"])
def test_a_cursor_of_another_log_is_refused(http, answer, cursor):
    answer(a="4 4")
    assert "not of this log" in http.get("/api/feed", params={"after": cursor}).text
