"""What holds for every faculty: its tables can be rebuilt, and drafting can do without it."""

import sqlite3
from contextlib import closing

import pytest

from multidraft.base.errors import Unanswered
from multidraft.formats import records as r
from multidraft.memory import client
from multidraft.runtime import faculty
from tests.command_line import refusal
from tests.memories import QUERIES, Job

ALL_THREE = "[[short_term]]\n[[episodic]]\n[[representation]]"


@pytest.fixture
def job(world):
    with closing(Job(world, ALL_THREE)) as started:
        yield started


# Rebuilding


def table_names(db):
    names = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    return [name for name in names if not name.startswith(("search_", "sqlite_"))]


def contents(files):
    """The rows of each table that holds memories, by its name."""
    found = {}
    for file in files:
        with closing(sqlite3.connect(file)) as db:
            for name in set(table_names(db)) - {"cursors", "shape"}:
                columns = "rowid, *" if name == "search" else "*"
                found[name] = sorted(db.execute(f"SELECT {columns} FROM {name}"), key=repr)
    return found


def drop_tables(file):
    with closing(sqlite3.connect(file)) as db:
        for name in set(table_names(db)) - {"shape"}:
            db.execute(f"DROP TABLE {name}")


def overwrite(file):
    for part in file.parent.glob(f"{file.name}*"):
        part.unlink()
    file.write_text("damaged" * 999)


def live_through_many_changes(job):
    """The tables follow each change as it happens, as they do in running processes."""
    questions = [job.answered(f"question {n} of all") for n in range(6)]
    turns = [job.answered(f"turn {n}", conversation=f"c{n % 2}") for n in range(5)]
    job.answered("turn 4", conversation="c0", retry_of=turns[4])
    job.observed({"web.port": 80})
    job.tick()
    job.forget(turns[3])
    job.mark_wrong(questions[4])
    for number, request in enumerate(questions[:4] * 2):
        job.correct(request, f"answer {number}")
        job.tick()
    job.forget(questions[0])
    job.tell("web.port", 1)
    job.forget_fact("web.port")
    job.observed({"web.port": 81})
    job.tick()


@pytest.mark.parametrize("damage", [drop_tables, overwrite])
def test_damaged_tables_are_rebuilt_to_the_same_state(world, job, damage):
    live_through_many_changes(job)
    files = list((world.home.path / "memory").glob("*.db"))
    before = contents(files)
    assert [len(before[name]) for name in ("episodes", "statements", "turns")] == [10, 4, 5]

    for file in files:
        damage(file)
    job.start(ALL_THREE)
    job.tick()
    assert contents(files) == before


# Asking


def test_a_query_is_put_once(job):
    memory = job.client("q")
    memory.facts()
    memory.facts()
    assert job.log.heads()[QUERIES] == 1


def test_with_a_faculty_down_a_drafter_gets_nothing_and_a_note(job):
    job.down.add("episodic_1")
    memory = job.client("q")
    assert memory.episodes(None, None, None) == []
    note = "episodic_1 is down; drafted without it"
    assert memory.recalled == (r.Recall("episodic_1", note=note),)


def test_a_silent_faculty_is_waited_for_once(job, monkeypatch):
    monkeypatch.setattr(client, "PATIENCE", 0.05)
    job.silent.add("episodic_1")
    memory = job.client("q")
    assert memory.episodes("one", None, None) == []
    assert memory.episodes("another", None, None) == []
    note = "episodic_1 did not answer within 0.05 s; drafted without it"
    assert memory.recalled == (r.Recall("episodic_1", note=note),)
    assert job.log.heads()[QUERIES] == 1


def test_a_second_instance_answers_for_one_that_is_down(job):
    job.start("[[representation]]\n[[representation]]")
    job.down.add("representation_1")
    memory = job.client("q")
    memory.facts()
    assert [(recall.by, recall.note) for recall in memory.recalled] == [("representation_2", None)]


def test_nothing_counts_as_known_while_the_tables_are_behind(job, monkeypatch):
    monkeypatch.setattr(faculty, "CATCH_UP_SECONDS_PER_QUERY", -1)
    with pytest.raises(Unanswered, match="representation_1 was still catching up with the log"):
        job.client("q").known("web.port")


def test_a_faculty_that_the_topology_lacks_gives_nothing_and_no_note(job):
    job.start()
    memory = job.client("q")
    assert memory.episodes(None, None, None) == []
    assert memory.facts() == []
    assert memory.recalled == ()


@pytest.mark.parametrize(
    ("command", "table"),
    [
        (["ask", "q", "--conversation", "c"], "short_term"),
        (["recall", "q"], "episodic"),
        (["tell", "a", "1"], "representation"),
    ],
)
def test_a_command_names_the_table_that_the_topology_lacks(job, command, table):
    job.start()
    assert f"Add the table [[{table}]]" in refusal(*command)
