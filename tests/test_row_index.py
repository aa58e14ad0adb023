"""The row index says what the log says, and spares every command from scanning the log."""

import shutil
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from multidraft.app import upkeep
from multidraft.app.listing import list_requests
from multidraft.app.rows.review import review_queue
from multidraft.formats import records as r
from multidraft.log import codec
from tests import files
from tests.command_line import run
from tests.intake import exported, job_in_process, open_store, pick, write_files, write_rows

MANY = 450  # more than two pages


@pytest.fixture(autouse=True)
def job(world, monkeypatch):
    return job_in_process(world, monkeypatch)


def delete_index(world):
    shutil.rmtree(world.home.path / "projections")


def prune_everything():
    with open_store() as store:
        upkeep.prune(store.log, time.time() + 60)
        store.rows().drop_pruned_text()


def listed(limit=10, **filters):
    with open_store() as store:
        return [found["id"] for found in list_requests(store, limit, **filters).requests]


def test_a_rebuilt_index_gives_the_same_export(world):
    run("batch", write_files("inbox", a="1 1", b="1 2", c="", d="fail", twin="1 1"), code=1)
    run("feedback", "b.txt", "2")
    shutil.move("inbox", "scans")
    run("batch", write_files("scans", c="3 3", e=""), "--fresh", code=1)
    run("feedback", "a.txt", "--wrong")
    before = run("export").stdout
    delete_index(world)
    assert run("export").stdout == before


def test_a_damaged_index_is_rebuilt(world):
    run("batch", write_rows(a="1 1"))
    (world.home.path / "projections/rows.db").write_text("not a database" * 100)
    assert exported() == [("a", "accepted", "1")]


def test_a_restored_backup_takes_the_index_back_with_it(world, store):
    if store:
        return  # a backup is restored to PostgreSQL through a new home
    run("batch", write_rows(a="1 1"))
    run("backup", "earlier.db")
    run("feedback", "a", "2")
    assert exported() == [("a", "corrected", 2)]
    for file in world.home.path.glob("log.db*"):
        file.unlink()
    shutil.copy("earlier.db", world.home.database)
    assert exported() == [("a", "accepted", "1")]


def test_pruned_rows_keep_their_answers_and_are_not_asked_again(world, job):
    run("batch", write_rows(a="1 1", b="2 3"))
    run("feedback", "b", "3")
    prune_everything()
    run("batch", "rows.jsonl")
    expected = [("accepted", "1", ""), ("corrected", 3, "")]
    assert exported("status", "answer", "text") == expected
    delete_index(world)
    assert exported("status", "answer", "text") == expected
    assert job.asked == ["1 1", "2 3"]


def test_pruning_leaves_no_input_in_the_index(world):
    run("batch", write_rows(a="1 SECRET"))
    exported()
    prune_everything()
    stored = b"".join(file.read_bytes() for file in world.home.path.glob("projections/*"))
    assert b"SECRET" not in stored


def test_a_pruned_row_is_not_offered_for_review():
    run("batch", write_rows(a="1 2"))
    prune_everything()
    assert "Nothing needs review" in run("review").stderr


def submit_again(store, row, request, **changes):
    store.submit({request: replace(store.find(row).submitted, **changes)})


def test_a_cancelled_request_does_not_replace_a_rows_answer():
    run("batch", write_rows(a="1 1"))
    with open_store() as store:
        submit_again(store, "a", "again")
        assert exported() == [("a", "unfinished", None)]
        store.cancel("again")
    assert exported() == [("a", "accepted", "1")]


def test_a_retry_of_a_request_from_before_a_move_stays_with_its_row():
    run("batch", write_files("inbox", a="1 1"))
    shutil.move("inbox", "scans")
    run("batch", "scans")
    with open_store() as store:
        submit_again(store, "a.txt", "again", retry_of=store.find("a.txt").id)
    assert exported("id", "request") == [("a.txt", "again")]


def test_a_move_to_a_path_that_has_rows_merges_them(world):
    run("batch", write_files("old", a="1 1", b="2 2"))
    run("batch", write_files("new", b="3 3"))
    with open_store() as store:
        store.append(r.Moved("job", str(world.path / "old"), str(world.path / "new")))
    assert exported() == [("a.txt", "accepted", "1"), ("b.txt", "accepted", "3")]


def test_rows_are_counted_by_status():
    run("batch", write_rows(a="1 1", b="1 2", c="3 3"))
    with open_store() as store:
        assert store.rows().counts("job") == {"accepted": 2, "to review": 1}
        assert store.rows().counts("another job") == {}


def test_a_search_needs_every_word_in_any_case():
    run("batch", write_rows(a="Café Müller", b="Café Rouge"))
    assert listed(search="MÜLLER café") == listed(search="muller cafe") == ["a"]


def test_a_search_tells_apart_the_marked_letters_of_other_scripts():
    run("batch", write_rows(a="мой", b="мои"))
    assert listed(search="МОЙ") == ["a"]


def test_a_search_covers_what_perception_read(job):
    job.drafts_for = lambda text: [4]
    write_files("inbox", letter="other words")
    Path("inbox/bill.pdf").write_bytes(files.pdf("x"))
    run("batch", "inbox")
    assert listed(search="on a scan") == ["bill.pdf"]


def test_requests_are_listed_by_state_or_outcome():
    run("batch", write_rows(a="1 1", b="1 2", c="fail"), code=1)
    assert listed(state="disputed") == ["b"]
    assert listed(state="done") == ["b", "a"]


def test_a_page_of_requests_leads_to_the_next():
    run("batch", write_rows(a="1", b="2", c="3"))
    with open_store() as store:
        first = list_requests(store, 2)
        second = list_requests(store, 2, before=first.before)
    assert pick(first.requests, "id") == [("c",), ("b",)]
    assert pick(second.requests, "id") == [("a",)]
    assert second.before is None


def test_no_command_reads_more_of_a_long_log_than_the_rows_that_it_is_about(monkeypatch):
    run("batch", write_rows(**{f"n{number}": f"{number} 0" for number in range(MANY)}))
    assert len(exported()) == MANY
    kinds_read = []
    unpack = codec.unpack

    def counting(topic, offset, kind, *rest):
        if kind != "declared":
            kinds_read.append(kind)
        return unpack(topic, offset, kind, *rest)

    def submissions_read(action):
        kinds_read.clear()
        action()
        return kinds_read.count("submitted")

    def first_screen():
        with open_store() as store:
            review_queue(store, "job", limit=200)

    monkeypatch.setattr(codec, "unpack", counting)
    assert submissions_read(exported) == 0
    assert submissions_read(first_screen) == 0
    assert submissions_read(lambda: listed(search="no such word")) == 0
    assert kinds_read == []
    assert submissions_read(lambda: run("review", input="q\n")) == 1
    assert submissions_read(lambda: run("feedback", "n7", "5")) == 1
    assert submissions_read(lambda: run("batch", write_rows(n1="1 0", n2="2 0"))) == 2
    assert len(kinds_read) < 30
