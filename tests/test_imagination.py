"""Plans are rehearsed in a copy before Action chooses, and the real workspace is untouched."""

import os
import shutil

import pytest

from multidraft.imagination.changes import ChangeTracker
from multidraft.imagination.sandbox import find_sandbox
from tests.command_line import run
from tests.fake_ollama import said
from tests.pipeline import Pipeline, ask_once, run_once
from tests.plans import appending, lines, plan, step, tool
from tests.world import ROOT, need

GOOD = "def median(n):\n    n = sorted(n)\n    return (n[len(n) // 2] + n[(len(n) - 1) // 2]) / 2\n"
BAD = "```python\ndef median(n):\n    return 2\n```"
APPEND_IN_COPY = tool("mine:append", simulate="copy")


@pytest.fixture(params=["off", "required"])
def imagination(request):
    """Its table, with the sandbox and without."""
    if request.param == "required":
        need(shutil.which("bwrap"), "bubblewrap is not installed")
        if not find_sandbox():
            pytest.skip("this machine lets no user make namespaces")
    return f'[[imagination]]\nsandbox = "{request.param}"\n'


@pytest.fixture
def buggy_file(world, imagination):
    """That of the example "repair", which the world then holds."""
    shutil.copytree(ROOT / "examples/repair", world.path, dirs_exist_ok=True)
    topology = world.path / "multidraft.toml"
    topology.write_text(topology.read_text().replace("[[imagination]]\n", imagination))
    return world.path / "project/stats.py"


def prediction(world, *steps):
    """What the first approval of a written plan shows."""
    return run_once(world, plan(*steps)).questions[0].predicted


@pytest.mark.slow
def test_only_a_passing_patch_is_written_though_two_voices_agree_on_another(
    world, ollama, buggy_file
):
    ollama.script = lambda call: GOOD if "as little" in said(call) else BAD
    result = world.json("ask", "Mend stats.py")
    assert (result["outcome"], buggy_file.read_text()) == ("verified", GOOD)
    assert [draft["checks"][0]["passed"] for draft in result["drafts"]] == [False, False, True]
    assert "-    ordered = sorted(numbers)" in result["drafts"][2]["predicted"]["diff"]
    assert [row.record.tool for row in world.rows("tool.action", "intent")] == ["file_write"]
    assert sorted(os.listdir(buggy_file.parent)) == ["stats.py", "test_stats.py"]
    run("audit")


@pytest.mark.slow
def test_with_no_passing_patch_nothing_is_written(world, ollama, buggy_file):
    ollama.play(BAD)
    before = buggy_file.read_text()
    assert "rejected by tests" in ask_once(world, "Mend stats.py").error
    assert buggy_file.read_text() == before


@pytest.mark.slow
@pytest.mark.parametrize("imagination", ["off"], indirect=True)
def test_with_imagination_down_an_unproved_patch_asks(world, ollama, buggy_file):
    ollama.play(BAD)
    with Pipeline(world, without=["imagination"]) as pipeline:
        (question,) = pipeline.ask("Mend stats.py").questions
    assert question.predicted.unknown == {"*": "imagination_1 is down"}


@pytest.mark.slow
def test_the_approval_shows_the_diff_and_what_cannot_be_simulated(world, imagination):
    world.mine("def fake(line):\n    return 'would send ' + line")
    world.write("real/old.txt", "old\n")
    os.symlink(world.path / "real", "link")
    world.topology(
        imagination,
        APPEND_IN_COPY,
        tool("mine:append", name="send", simulate="mine:fake"),
        tool("mine:append", name="opaque"),
    )
    predicted = prediction(
        world,
        appending("a", tool="send"),
        step("b", "append", {"line": "${a}", "file": "link/old.txt"}),
        appending("c", tool="opaque", after="b"),
        appending("d", "${c}"),
    )
    assert predicted.diff.splitlines() == [
        "--- a/real/old.txt",
        "+++ b/real/old.txt",
        "@@ -1 +1,2 @@",
        " old",
        "+would send a",
    ]
    assert predicted.unknown == {"c": "opaque has no `simulate`", "d": "it needs step c"}
    assert "+would send a" in run("questions").stdout
    assert (lines(world), lines(world, "real/old.txt")) == ([], ["old"])


@pytest.mark.slow
@pytest.mark.parametrize("imagination", ["required"], indirect=True)
def test_in_the_sandbox_a_tool_cannot_reach_real_files(world, imagination):
    world.write("work/.keep", "")
    world.topology('workspace = "work"', imagination, APPEND_IN_COPY)
    predicted = prediction(
        world,
        step("a", "append", {"line": "a", "file": str(world.path / "work/out.txt")}),
        step("b", "append", {"line": "b", "file": str(world.path / "out.txt")}, after="a"),
    )
    assert predicted.sandbox
    assert "+++ b/out.txt" in predicted.diff
    assert "Read-only file system" in predicted.failure
    assert (lines(world), lines(world, "work/out.txt")) == ([], [])


@pytest.mark.slow
def test_an_absolute_path_into_the_workspace_leads_into_the_copy(world, imagination):
    real = world.write("work/a.txt", "old\n")
    os.symlink(real.parent, "alias")
    script = f"echo fixed >> {real}; echo {real}"
    world.topology(
        'workspace = "work"',
        imagination,
        APPEND_IN_COPY,
        tool("file_write"),
        tool(name="fixed", command=["sh", "-c", script], simulate="copy"),
    )
    predicted = prediction(
        world,
        step("a", "append", {"line": f"see {real}", "file": str(real)}),
        step("b", "append", {"line": "linked", "file": str(world.path / "alias/a.txt")}, after="a"),
        step("c", "fixed", after="b"),
        step("d", "file_write", {"path": f"{real}2", "content": "new\n"}, after="c"),
    )
    assert f" old\n+see {real}\n+linked\n+fixed\n--- /dev/null\n+++ b/a.txt2" in predicted.diff
    assert predicted.failure is None
    assert (os.listdir("work"), real.read_text()) == (["a.txt"], "old\n")


def test_a_check_in_the_copy_sees_the_same_request_as_a_real_one(world):
    world.mine("""
        def is_named(answer, request):
            return request.text == "Make it" and (request.workspace / "made").exists()
    """)
    world.topology(
        '[[imagination]]\nsandbox = "off"',
        tool(name="make", command=["touch", "made"], simulate="copy"),
        '[[check]]\nuse = "mine:is_named"',
    )
    (draft,) = run_once(world, plan(step("a", "make")) | {"objective": "Make it"}).drafts
    assert [check.passed for check in draft.checks] == [True]
    assert not (world.path / "made").exists()


def test_a_workspace_too_large_to_copy_is_unknown(world):
    world.topology(
        '[[imagination]]\nsandbox = "off"\ncopy_bytes = 10',
        tool(name="make", command=["touch", "made"], simulate="copy", policy="allow"),
    )
    result = run_once(world, plan(step("a", "make")))
    assert result.state == "done"
    assert "over 10 bytes" in result.drafts[0].predicted.unknown["*"]


def test_the_diff_misses_no_kind_of_change(tmp_path):
    real = tmp_path / "real"
    copy = tmp_path / "copy"
    (real / "gone").mkdir(parents=True)
    for name in ("ended", "run", "same"):
        (real / name).write_text("text")
        (real / name).chmod(0o644)
    shutil.copytree(real, copy)
    changes = ChangeTracker(real, copy, tmp_path / "home", respell=str)
    (copy / "ended").write_text("text\n")
    (copy / "same").write_text("text")
    (copy / "run").chmod(0o755)
    (copy / "gone").rename(copy / "made")
    assert changes.diff().splitlines() == [
        "--- a/ended",
        "+++ b/ended",
        "@@ -1 +1 @@",
        "-text",
        "\\ No newline at end of file",
        "+text",
        "removed gone/",
        "added made/",
        "mode of run: -rw-r--r-- to -rwxr-xr-x",
    ]
