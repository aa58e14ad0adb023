"""file_move, file_copy and settled_answers."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from multidraft import Error
from multidraft.tools import moving
from tests.pipeline import Pipeline, run_once
from tests.plans import plan, step, tool
from tests.tool_calls import toolbox_of
from tests.tool_user import calling
from tests.world import ROOT, drafter

BOTH = pytest.mark.parametrize("place", [moving.file_move, moving.file_copy])


@pytest.fixture
def workspace(world):
    world.write("in/a.txt", "first")
    with closing(toolbox_of(world, tool("file_move"))) as toolbox:
        yield toolbox.workspace


@BOTH
@pytest.mark.parametrize(
    ("to", "path"),
    [
        ("new/deep/", "new/deep/a.txt"),
        (".", "a.txt"),
        ("in/b.md", "in/b.md"),
        ("Co./", "Co./a.txt"),
    ],
)
def test_a_file_goes_into_a_folder_or_gets_a_name(world, workspace, place, to, path):
    os.utime(world.path / "in/a.txt", (1000, 1000))
    assert place("in/a.txt", to, workspace=workspace) == {"path": path}
    assert (world.path / path).read_text() == "first"
    assert (world.path / path).stat().st_mtime == 1000
    assert (world.path / "in/a.txt").exists() == (place is moving.file_copy)


@BOTH
@pytest.mark.parametrize(
    ("to", "message"),
    [
        ("taken/", "taken/a.txt exists, and is not replaced"),
        ("done", 'may be a folder or a name. Write "done/"'),
        ("../", "leads out of the workspace"),
        ("mine.py", "could change the topology"),
    ],
)
def test_nothing_is_replaced_or_misplaced(world, workspace, place, to, message):
    world.write("taken/a.txt", "other")
    with pytest.raises(Error, match=message):
        place("in/a.txt", to, workspace=workspace)
    assert (world.path / "in/a.txt").read_text() == "first"
    assert os.listdir(world.path / "taken") == ["a.txt"]
    assert (world.path / "taken/a.txt").read_text() == "other"


def test_of_moves_that_want_one_name_at_once_just_one_gets_it(world, workspace):
    def tries(number):
        try:
            return bool(moving.file_move(f"{number}/x.txt", "out/", workspace=workspace))
        except Error:
            return False

    for number in range(8):
        world.write(f"{number}/x.txt", str(number))
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(tries, range(8))) == 1
    assert len(list(world.path.glob("*/x.txt"))) == 8


def test_a_copy_that_is_there_already_is_done(workspace):
    for _ in range(2):
        assert moving.file_copy("in/a.txt", "out/", workspace=workspace) == {"path": "out/a.txt"}


@pytest.mark.parametrize(("path", "message"), [("link.txt", "is a link"), ("in", "is not a file")])
def test_only_a_file_itself_is_moved(world, workspace, path, message):
    (world.path / "link.txt").symlink_to("in/a.txt")
    with pytest.raises(Error, match=message):
        moving.file_move(path, "out/", workspace=workspace)


def test_reading_back_tells_whether_a_move_happened(world, workspace):
    def was_moved():
        return moving.was_moved("in/a.txt", "out/", workspace=workspace)

    assert was_moved() is False
    moving.file_move("in/a.txt", "out/", workspace=workspace)
    assert was_moved().value == {"path": "out/a.txt"}
    world.write("in/a.txt", "another")
    assert was_moved() is None


# Settled answers

INVOICES = {
    "1.txt": "Supplier: Acme A/S\nDate: 17 January 2024",
    "2.txt": "Supplier: ACME A/S\nDate: 3 March 2024",
    "3.txt": "Supplier: ../Birch\nDate: 9 December 2023",
    "unsettled.txt": "Nothing to be read here.",
}
FILING_TOOLS = tool("file_list") + tool("file_move") + tool("settled_answers")


@pytest.fixture
def invoices(world):
    for name, text in INVOICES.items():
        world.write(f"inbox/{name}", text)
    shutil.copy(ROOT / "examples/filing/invoices.toml", world.path)
    world.run("batch", "inbox", "-t", "invoices.toml", code=1)
    return world


def test_one_sentence_and_one_approval_file_what_is_settled_and_unchanged(invoices, ollama):
    invoices.topology(drafter("planner"), FILING_TOOLS)
    (settled, *_) = run_once(invoices, plan(step("a", "settled_answers"))).answer
    assert settled["answer"] == {"supplier": "Acme A/S", "date": "2024-01-17"}
    assert settled["names"]["date_month"] == "2024-01"

    invoices.write("inbox/changed.txt", "Supplier: Old\nDate: 1 May 2020")
    invoices.run("batch", "inbox", "-t", "invoices.toml", code=1)
    invoices.write("inbox/changed.txt", "Supplier: New\nDate: 1 May 2020")
    ollama.script = calling(("file_move", {"path": "inbox/*", "to": "filed/${supplier}/"}))
    with Pipeline(invoices) as pipeline:
        waiting = pipeline.ask("File the invoices in inbox into filed by supplier.")
        assert pipeline.respond(waiting, "yes").state == "done"
    filed = sorted(
        str(path.relative_to(invoices.path)) for path in invoices.path.rglob("filed/*/*")
    )
    assert filed == ["filed/-Birch/3.txt", "filed/Acme A-S/1.txt", "filed/Acme A-S/2.txt"]
    assert sorted(os.listdir(invoices.path / "inbox")) == ["changed.txt", "unsettled.txt"]


def test_settled_answers_says_so_where_no_job_has_rows(world):
    world.topology(FILING_TOOLS)
    result = run_once(world, plan(step("a", "settled_answers")))
    assert "no job in this home has had a batch" in result.error
