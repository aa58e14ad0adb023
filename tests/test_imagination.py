"""Plans are tried in a copy before Action chooses, and the real workspace is untouched."""

import os
import shutil

import pytest

from multidraft.imagination import sandbox
from multidraft.imagination.changes import ChangeTracker
from tests.fake_ollama import said
from tests.plans import appending, lines, plan, step, tool
from tests.world import ROOT, need

pytestmark = pytest.mark.slow

GOOD = "def median(n):\n    n = sorted(n)\n    return (n[len(n) // 2] + n[(len(n) - 1) // 2]) / 2\n"
BAD = "```python\ndef median(n):\n    return 2\n```"


@pytest.fixture(params=["off", "required"])
def imagination(request):
    if request.param == "required":
        need(shutil.which("bwrap"), "bubblewrap is not installed")
        if not sandbox.find():
            pytest.skip("this machine lets no user make namespaces")
    return f'[[imagination]]\nsandbox = "{request.param}"\n'


@pytest.fixture
def repair(world, imagination):
    shutil.copytree(ROOT / "examples/repair", world.path, dirs_exist_ok=True)
    file = world.path / "multidraft.toml"
    file.write_text(file.read_text().replace("[[imagination]]\n", imagination))
    return world.path / "project/stats.py"


def test_only_a_passing_patch_reaches_the_folder_though_two_voices_agree_on_another(
    world, ollama, repair
):
    ollama.script = lambda call: GOOD if "as little" in said(call) else BAD
    result = world.json("ask", "Mend stats.py")
    assert (result["outcome"], repair.read_text()) == ("verified", GOOD)
    assert [[c["passed"] for c in draft["checks"]] for draft in result["drafts"]] == [
        [False],
        [False],
        [True],
    ]
    assert "-    ordered = sorted(numbers)" in result["drafts"][2]["predicted"]["diff"]
    assert [row.record.tool for row in world.rows("tool.action", "intent")] == ["file_write"]
    assert sorted(os.listdir(repair.parent)) == ["stats.py", "test_stats.py"]
    assert world.run("audit")


def test_with_no_passing_patch_nothing_is_written_and_with_imagination_down_it_asks(
    world, ollama, repair
):
    ollama.play(BAD)
    before = repair.read_text()
    with world.open() as mind:
        assert "rejected by tests" in mind.ask("Mend stats.py").error
        world.run("quit", "imagination_1")
        (question,) = mind.ask("Mend stats.py").questions
    assert (question.predicted.unknown, repair.read_text()) == (
        {"*": "imagination_1 is down"},
        before,
    )


def test_the_approval_shows_the_diff_and_what_cannot_be_simulated_is_unknown(world, imagination):
    world.mine("def fake(line):\n    return 'would send ' + line")
    world.write("real/old.txt", "old\n")
    os.symlink(world.path / "real", "link")
    world.topology(
        imagination,
        tool("mine:append", simulate="copy"),
        tool("mine:append", name="send", simulate="mine:fake"),
        tool("mine:append", name="opaque"),
    )
    steps = [
        appending("a", tool="send"),
        step("b", "append", {"line": "${a}", "file": "link/old.txt"}),
        appending("c", tool="opaque", after="b"),
        appending("d", "${c}"),
    ]
    with world.open() as mind:
        result = mind.run(plan(*steps))
    predicted = result.questions[0].predicted
    assert (
        predicted.diff
        == "--- a/real/old.txt\n+++ b/real/old.txt\n@@ -1 +1,2 @@\n old\n+would send a"
    )
    assert predicted.unknown == {"c": "opaque has no `simulate`", "d": "it needs step c"}
    assert "+would send a" in world.run("questions").stdout
    assert (lines(world), lines(world, "real/old.txt")) == ([], ["old"])


@pytest.mark.parametrize("imagination", ["required"], indirect=True)
def test_in_the_sandbox_a_tool_cannot_reach_real_files(world, imagination):
    world.write("work/.keep", "")
    world.topology('workspace = "work"', imagination, tool("mine:append", simulate="copy"))
    inside, outside = (str(world.path / name) for name in ("work/out.txt", "out.txt"))
    steps = [
        step(n, "append", {"line": n, "file": file}) for n, file in (("a", inside), ("b", outside))
    ]
    with world.open() as mind:
        predicted = mind.run(plan(steps[0], steps[1] | {"after": "a"})).questions[0].predicted
    assert predicted.sandbox and "+++ b/out.txt" in predicted.diff
    assert "Read-only file system" in predicted.failure
    assert (lines(world), lines(world, "work/out.txt")) == ([], [])


def test_an_absolute_path_into_the_workspace_leads_into_the_copy(world, imagination):
    real = world.write("work/a.txt", "old\n")
    os.symlink(real.parent, "alias")
    fixed = f"echo fixed >> {real}; echo {real}"
    world.topology(
        'workspace = "work"',
        imagination,
        tool("mine:append", simulate="copy"),
        tool("file_write"),
        f'[[tool]]\nname = "fixed"\ncommand = ["sh", "-c", "{fixed}"]\nsimulate = "copy"',
    )
    steps = [
        step("a", "append", {"line": f"see {real}", "file": str(real)}),
        step("b", "append", {"line": "linked", "file": str(world.path / "alias/a.txt")}, after="a"),
        step("c", "fixed", {}, after="b"),
        step("d", "file_write", {"path": f"{real}2", "content": "new\n"}, after="c"),
    ]
    with world.open() as mind:
        predicted = mind.run(plan(*steps)).questions[0].predicted
    assert f" old\n+see {real}\n+linked\n+fixed\n--- /dev/null\n+++ b/a.txt2" in predicted.diff
    assert (predicted.failure, os.listdir("work"), real.read_text()) == (None, ["a.txt"], "old\n")


def test_the_diff_misses_no_kind_of_change(tmp_path):
    real, copy, home = (tmp_path / name for name in ("real", "copy", "home"))
    (real / "gone").mkdir(parents=True)
    for name in ("ended", "run", "same"):
        (real / name).write_text("text")
        (real / name).chmod(0o644)
    shutil.copytree(real, copy)
    changes = ChangeTracker(real, copy, home, str)
    (copy / "ended").write_text("text\n")
    (copy / "same").write_text("text")
    (copy / "run").chmod(0o755)
    (copy / "gone").rename(copy / "made")
    assert changes.diff().splitlines() == [
        *("--- a/ended", "+++ b/ended", "@@ -1 +1 @@", "-text", "\\ No newline at end of file"),
        *("+text", "removed gone/", "added made/", "mode of run: -rw-r--r-- to -rwxr-xr-x"),
    ]


def test_a_workspace_too_large_to_copy_is_unknown(world):
    world.topology(
        "[[imagination]]\ncopy_bytes = 10", tool("mine:append", simulate="copy", policy="allow")
    )
    with world.open() as mind:
        result = mind.run(plan(appending("a")))
    assert (result.state, "over 10 bytes" in result.drafts[0].predicted.unknown["*"]) == (
        "done",
        True,
    )
