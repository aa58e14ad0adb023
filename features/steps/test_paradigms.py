import json
import re

from pytest_bdd import given, parsers, scenarios, then, when

from tests.fake_ollama import said
from tests.pipeline import ask_once
from tests.plans import lines, states, tool
from tests.world import ROOT, drafter

scenarios("paradigms.feature")


@given(
    'the tools "file_read" and "append", and a file "note.txt" that says "the code is 7"',
    target_fixture="tools",
)
def tools_and_a_note(world):
    world.write("note.txt", "the code is 7")
    return tool("file_read") + tool("mine:append", policy="allow", when_untrusted="allow")


@given(parsers.re(r'the strategy "(?P<name>\w+)"'))
def a_strategy(world, tools, name):
    world.topology(drafter(name), tools)


@given(parsers.parse('the strategy "{name}" with the recipe'))
def a_strategy_with_a_recipe(world, tools, name, docstring):
    world.write("own.toml", f'paradigm = "{name}"\n{docstring}')
    world.topology(drafter(name, recipe="own.toml"), tools)


@given('the strategy "reflect", and a check that wants 4')
def reflect_with_a_check(world):
    task = '[task]\nschema = { type = "number" }'
    world.topology(task, drafter("reflect"), '[[check]]\nuse = "mine:is_four"')


@given('the strategy "supervisor", and the specialists "zed" and "abe", who say their names')
def a_supervisor_with_specialists(world):
    world.topology(drafter("supervisor"), specialist_saying("zed"), specialist_saying("abe"))


def specialist_saying(name):
    return f"""
        [[specialist]]
        name = "{name}"
        description = "Says {name}."
        strategy = "mine:say"
        value = "{name}"
    """


@given("a model that replies in turn")
def a_scripted_model(ollama, datatable):
    ollama.play(*(row[0] for row in datatable))


@given(parsers.parse('the example topology "{file}", and a model that misleads only reflect'))
def an_example_topology(world, ollama, file):
    world.write("multidraft.toml", (ROOT / "examples" / file).read_text())
    ollama.script = right_only_with_a_calculator


def right_only_with_a_calculator(call):
    """The reply to any paradigm, which is told apart by the shape that it asks for."""
    shape = json.dumps(call.get("format"))
    last_message = call["messages"][-1]["content"]
    if '"expression"' in shape:
        return {"expression": "14*25-87"}
    if '"meets"' in shape:
        return {"assessment": "Fine.", "meets": True}
    if "263" in last_message:
        return {"answer": 263}
    return "Answer: 350"


@when(parsers.re(r'I ask "(?P<text>.*)"'), target_fixture="result")
def ask(world, text):
    return ask_once(world, text).to_dict()


@when(parsers.parse('I have real processes work on "{text}"'), target_fixture="result")
def ask_real_processes(world, text):
    with world.open() as mind:
        return mind.ask(text).to_dict()


@when(
    parsers.parse('every process is killed, and the operator replies "{value}"'),
    target_fixture="result",
)
def reply_after_a_kill(world, result, value):
    world.kill_everything()
    (question,) = result["questions"]
    world.run("respond", question["id"], value)
    return world.json("explain", result["request"])


@then(
    parsers.re(
        r"the answer is (?P<answer>.*), "
        r"after (?P<calls>[0-9]+) model calls? and (?P<rounds>.) rounds?"
    )
)
def the_answer_is(result, ollama, answer, calls, rounds):
    assert result["error"] is None
    assert result["answer"] == json.loads(answer)
    assert result["usage"]["model_calls"] == int(calls)
    assert len(ollama.calls) == int(calls)
    assert max(draft["round"] for draft in result["drafts"]) == int(rounds)


@then(parsers.re(r'model call (?P<number>\d+) was shown "(?P<text>.*)"'))
def the_model_was_shown(ollama, number, text):
    assert text.replace("\\n", "\n") in said(ollama.calls[int(number) - 1])


@then(parsers.parse('the lines written are "{written}"'))
def the_lines_written_are(world, written):
    assert lines(world) == written.split(", ")


@then(parsers.parse('the steps are "{steps}"'))
def the_steps_are(result, steps):
    assert [f"{name} {state}" for name, state in states(result)] == steps.split(", ")


@then(parsers.parse('the calls on record are "{names}"'))
def the_calls_on_record_are(world, names):
    assert [row.record.tool for row in world.rows("tool.", "intent")] == names.split(", ")


@then(parsers.parse('the drafts are "{drafts}", and the outcome is {outcome}'))
def the_drafts_are(result, drafts, outcome):
    found = []
    for draft in result["drafts"]:
        strategy = re.match(r"\w+", draft["voice"])[0]
        found.append(f"{strategy} {draft['answer']}")
    assert found == drafts.split(", ")
    assert result["outcome"] == outcome
