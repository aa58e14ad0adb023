"""Written plans on the command line: what `run` refuses, forecasts and carries out."""

import json

import pytest

import multidraft
from tests.command_line import refusal, run, run_json
from tests.plans import GIVE, appending, lines, plan, step, sums, tool, write
from tests.world import drafter

APPEND = tool("mine:append", policy="allow")


class TestWithNothingRunning:
    @pytest.mark.parametrize(
        ("written", "flags", "message"),
        [
            (step("a", "calculater"), (), 'step "a": unknown tool "calculater". Did you mean'),
            (step("a", "file_write"), (), 'Add [[tool]] use = "file_write"'),
            (step("a", "file_read"), (), "file_read is blocked: $.path required"),
            (sums("a", "${b}"), (), 'refers to "b", which is no step and no input'),
            (sums("a", "${b}"), ("--set", "c=1"), 'has no input "c"'),
            (sums("a", "1"), ("--set", "c"), "--set takes NAME=VALUE"),
            (step("a", "file_read", {"path": "${p}"}), ("--set", "p=../x"), "out of the workspace"),
            (step("a", delegate="nobody"), (), 'unknown specialist "nobody"'),
            (sums("a", "1", expect={"tool": "append", "schema": {}}), (), "Use a read-only"),
        ],
    )
    def test_a_bad_plan_is_refused_before_anything_starts(self, world, written, flags, message):
        world.topology(APPEND, tool("file_read"))
        write(world, written)
        assert message in refusal("run", "plan.json", *flags)
        assert not world.home.path.exists()

    @pytest.fixture
    def three_steps(self, world):
        world.topology(APPEND, GIVE)
        write(world, appending("c", "${b}"), appending("a"), step("b", "give", {"value": "x"}))
        yield
        assert lines(world) == []
        assert not world.home.path.exists()

    def test_a_dry_run_says_what_the_gate_would(self, three_steps):
        forecast = run_json("run", "plan.json", "--dry-run")["steps"]
        rulings = [(step["id"], step["gate"]) for step in forecast]
        assert rulings == [("a", "allow"), ("b", "allow"), ("c", "ask")]

    def test_a_read_only_dry_run_names_the_writes(self, three_steps):
        done = run("run", "plan.json", "--dry-run", "--read-only", code=1)
        assert "refuse step a, c" in done.stderr

    def test_a_dry_run_heeds_the_budget(self, world, three_steps):
        world.topology(APPEND, GIVE, "[budget]\nsteps = 2")
        assert "beyond the budget" in run("run", "plan.json", "--dry-run", code=1).stdout

    def test_lint_takes_a_plan(self, three_steps):
        assert run("lint", "plan.json").stderr == "ok: plan.json\n"


@pytest.fixture(scope="module")
def running(module_world):
    """A started topology, whose one voice always drafts a write."""
    write(module_world, appending("a"), file="drafted.json")
    voice = drafter("mine:plan", file="drafted.json")
    module_world.topology(voice, APPEND, tool("file_write", policy="allow"))
    with module_world.open():
        yield module_world


def test_set_gives_inputs_and_keeps_007_as_text(running):
    saving = step("b", "file_write", {"path": "${file}", "content": "${a}"})
    share = sums("a", "${share}% of 550")
    write(running, share, saving, inputs={"share": 20}, answer=["${a}", "${share}"])
    result = run_json("run", "plan.json", "--set", "share=10", "--set", "file=007")
    assert result["answer"] == [55, 10]
    assert lines(running, "007") == ["55"]


def test_a_write_drafted_from_standard_input_asks(running):
    assert "standard input" in run("ask", "-", input="piped", code=3).stderr


def test_a_write_drafted_from_a_batchs_row_asks(running):
    before = lines(running)
    run("batch", "-", input='{"text": "row"}', code=3)
    assert lines(running) == before


def test_a_write_drafted_from_ones_own_words_runs_and_can_be_confirmed(running):
    request = run_json("ask", "my own words")["request"]
    run("feedback", request, "--right")
    exported = map(json.loads, run("export", "--format", "jsonl").stdout.splitlines())
    assert [row["status"] for row in exported if row["request"] == request] == ["confirmed"]


def test_plan_only_prints_a_plan_that_run_takes(running):
    running.write("mine.json", run("ask", "add a line", "--plan-only").stdout)
    assert run_json("run", "mine.json")["answer"] == "ok"


def test_the_python_client_refuses_a_bad_plan(running):
    with running.open() as mind, pytest.raises(multidraft.InputError, match="cycle"):
        mind.run(plan(sums("a", "${a}")))


def test_mermaid_keeps_text_as_text(running):
    write(running, sums("a", "1", goal='x"] --> <b>y\n%%'), sums("b", "${a}"))
    request = run_json("run", "plan.json")["request"]
    assert run("explain", request, "--mermaid").stdout.splitlines()[:4] == [
        "flowchart TD",
        '  s0["a: x#34;#93; --#62; #60;b#62;y #37;#37;<br>(done)"]:::done',
        '  s1["b: do b<br>(done)"]:::done',
        "  s0 --> s1",
    ]
