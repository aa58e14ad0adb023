"""review, feedback and export."""

import csv
import io
import json

import pytest

from tests.world import drafter

TASK = """
[task.schema]
type = "object"
required = ["shop", "total"]
properties = { shop = { type = "string" }, total = { type = "number" } }
"""
READS = """
def reads(percept, context, word):
    return {"shop": "[b]Café", "total": percept.text.split()[word]}
"""


@pytest.fixture
def job(world):
    """One agreed row, two disputed ones, and one that failed."""
    world.mine(READS)
    world.topology(TASK, drafter("mine:reads", word=0), drafter("mine:reads", word=1))
    world.write("rows.csv", "id,text\na,1 1\nb,2 20\nc,3 30\nd,x y\n")
    world.run("batch", "rows.csv", code=1)
    return world


def exported(world, *arguments):
    rows = map(json.loads, world.run("export", "--format", "jsonl", *arguments).stdout.splitlines())
    return {row["id"]: (row["status"], row["answer"] and row["answer"]["total"]) for row in rows}


def test_review_picks_corrects_skips_and_resumes(job):
    screen = job.run("review", input="1\n7\n2\ns\ne\nShop\nlots\n4\n", env=job.wide).stderr
    assert "1 of 4: a (spot check)" in screen and "2 of 4: b (disputed)" in screen
    assert any("2 20" in line and "[1] reason_plan_1" in line for line in screen.splitlines())
    assert "* total: 20" in screen and "shop: [b]Café" in screen
    assert "'lots' is not of type 'number'" in screen and "3 reviewed, 1 left" in screen
    assert exported(job) == {
        "a": ("confirmed", 1),
        "b": ("corrected", 20),
        "c": ("to review", 3),
        "d": ("corrected", 4),
    }
    assert "1 of 1: c" in job.run("review", input="w\n").stderr
    assert "Nothing needs review" in job.run("review").stderr
    assert list(exported(job, "--settled")) == ["a", "b", "d"]


def test_feedback_in_each_form_and_the_latest_counts(job):
    job.run("feedback", "a", "--wrong")
    job.run("feedback", "b", "--pick", "candidate.2:2")
    job.run("feedback", "c", "--right")
    job.run("feedback", "c", "--set", "total=-5")
    job.run("feedback", "d", '{"shop": "S", "total": "4"}')
    corrected = {"b": ("corrected", 20), "c": ("corrected", -5), "d": ("corrected", 4)}
    assert exported(job) == {"a": ("wrong", None), **corrected}
    assert "does not fit the task" in job.error("feedback", "a", "-5")
    assert 'Did you mean "total"' in job.error("feedback", "a", "--set", "totl=1")
    assert "has no answer" in job.error("feedback", "d", "--right")
    assert "give one of" in job.error("feedback", "a")
    job.run("batch", "rows.csv", "--fresh", code=1)
    assert exported(job) == {"a": ("wrong", None), **corrected, "b": ("confirmed", 20)}
    job.run("export", "-o", "out.csv")
    with open(job.path / "out.csv", encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[2][:4] == ["b", "confirmed", "[b]Café", "20"]
    assert (job.path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_an_export_owns_up_to_unreadable_and_repeated_rows(world):
    world.topology("[task]\nschema = {format = 'date'}", drafter("mine:echo"))
    for name in ("a", "b", "copy"):
        world.write(f"in/{name}", "3 Feb 2024" if name != "b" else "4 Feb 2024")

    def lines():
        table = csv.DictReader(io.StringIO(world.run("export", "--iso-dates").stdout))
        return [(row["id"], row["status"], row["answer"], row["duplicate_of"]) for row in table]

    with world.open():
        world.run("batch", "in")
        whole = lines()
        assert whole[::2] == [("a", "to review", "2024-02-03", ""), ("copy", *whole[0][1:3], "a")]
        world.write("in/b", "")
        world.run("batch", "in", code=1)
        assert lines()[1] == ("b", "unreadable", "", "")
        world.write("in/b", "4 Feb 2024")
        world.run("batch", "in")
        assert lines() == whole
        world.run("batch", world.write("more.csv", "id,text\na,other\n"))
    assert "is a row of several inputs" in world.error("feedback", "a", "--right")
    assert "is a batch's input" in world.error("export", "-o", "more.csv")
