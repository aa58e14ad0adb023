"""What holds a paradigm to its bounds, whatever the model replies."""

import json

import pytest

from tests.pipeline import Pipeline, ask_once
from tests.plans import appending, gate, lines, plan, step, tool
from tests.recipes import write_recipe
from tests.tool_user import calling
from tests.world import drafter

CALL = json.dumps({"name": "append", "arguments": {"line": "x"}})
CALLING_STRATEGIES = pytest.mark.parametrize("strategy", ["react", "planner"])


@CALLING_STRATEGIES
@pytest.mark.parametrize(
    "reply",
    [CALL, f"<tool_call>{CALL}</tool_call>", f"```json\n{CALL}\n```"],
    ids=["bare", "in tags", "fenced"],
)
def test_a_call_in_plain_text_is_gated_like_any_other(world, ollama, strategy, reply):
    ollama.play(reply)
    world.topology(drafter(strategy), tool("mine:append"))
    (question,) = ask_once(world, "q").questions
    assert question.args == {"line": "x"}
    assert gate(world) == [("append", "ask")]
    assert lines(world) == []


@CALLING_STRATEGIES
def test_a_call_in_plain_text_is_held_to_the_tools_schema(world, ollama, strategy):
    ollama.play({"name": "append", "arguments": {"text": "x"}})
    world.topology(drafter(strategy), tool("mine:append"))
    assert "$.line required" in ask_once(world, "q").error
    assert gate(world) == []


@CALLING_STRATEGIES
@pytest.mark.parametrize(
    "reply",
    [f"You could use {CALL} for that.", f"Do not run this:\n```json\n{CALL}\n```"],
    ids=["in a sentence", "fenced after one"],
)
def test_a_call_among_other_words_does_not_run(world, ollama, strategy, reply):
    ollama.play(reply)
    world.topology(drafter(strategy), tool("mine:append"))
    assert ask_once(world, "q").state == "failed"
    assert gate(world) == []


@pytest.mark.parametrize(
    ("name", "args"), [("calculator", {"expression": "1+1"}), ("append", {"line": "x"})]
)
def test_react_makes_a_call_once_and_is_then_held_to_answering(world, ollama, name, args):
    ollama.script = lambda call: calling((name, args), answer="enough")(call)
    world.topology(drafter("react", turns=50), tool("mine:append", policy="allow"))
    assert ask_once(world, "1 and 1").answer == "enough"
    assert [row.record.tool for row in world.rows("tool.", "intent")] == [name]
    assert len(ollama.calls) == 5


def test_a_supervisors_call_that_is_chosen_for_ever_runs_once_and_fails_the_third_time(
    world, ollama
):
    ollama.play({"tool": "invoke_specialist", "args": {"name": "s", "input": "x"}, "plan": "Ask."})
    specialist = '[[specialist]]\nname = "s"\nstrategy = "mine:say"'
    world.topology(drafter("supervisor", turns=50), specialist)
    assert "it was wandering: it chose invoke_specialist" in ask_once(world, "q").error
    tools_run = [row.record.tool for row in world.rows("tool.", "intent")]
    assert tools_run.count("invoke_specialist") == 1
    assert len(ollama.calls) == 4  # one for its plan


def test_a_retry_repeats_no_write_blindly(world):
    world.topology(tool("mine:append", policy="allow"))
    with Pipeline(world) as pipeline:
        retried = pipeline.retry(pipeline.run(plan(appending("a"))))
    (question,) = retried.questions
    assert "made this very call" in question.message
    assert lines(world) == ["a"]


def test_specialists_calls_count_against_the_requests_budget(world, ollama):
    ollama.play({"thought": "So.", "answer": 1})
    world.topology(tool("file_read"), "[budget]\ncalls = 2")
    three_in_turn = plan(
        step("a", delegate="react"),
        step("b", delegate="react", after=["a"]),
        step("c", delegate="react", after=["b"]),
    )
    with Pipeline(world) as pipeline:
        result = pipeline.run(three_in_turn)
    assert "budget of 2 calls" in result.error
    assert result.usage.model_calls == 2


TWO_METHODS = """
[[method]]
task = "go"
subtasks = ["note start", "read"]
[[method]]
task = "go"
subtasks = ["note start", "note instead"]
[[task]]
name = "go"
[[step]]
name = "note ?x"
tool = "append"
args.line = "?x"
[[step]]
name = "read"
tool = "file_read"
args.path = "no such file"
"""


def test_htn_tries_another_method_where_a_step_fails_and_keeps_what_is_done(world):
    write_recipe(world, "htn", TWO_METHODS)
    append = tool("mine:append", policy="allow", when_untrusted="allow")
    world.topology(drafter("htn", recipe="recipes/own.toml"), append, tool("file_read"))
    assert ask_once(world, "q").state == "done"
    assert lines(world) == ["start", "instead"]


def test_a_result_that_misses_the_standard_is_repaired_only_so_often(world, ollama):
    authored = '[[step]]\ntool = "calculator"\nargs.expression = "1"\n'
    write_recipe(world, "planner", f'plan = "x"\nverify = "y"\n{authored}')
    world.topology(drafter("planner", recipe="recipes/own.toml", questions=False))
    missed = {"assessment": "bad", "meets": False}
    repair = {"expression": "2+2"}
    ollama.play(missed, repair, missed)
    assert "1 retries are used up" in ask_once(world, "2").error
    assert len(ollama.calls) == 3
