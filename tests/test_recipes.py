"""Recipes: their contracts, how one is chosen, and what holds a paradigm to its bounds."""

import json
import shutil
import subprocess
import sys

import pytest

from multidraft.formats import records as r
from multidraft.topology import load
from multidraft.topology.recipes import board, checking
from multidraft.topology.recipes.choice import choose
from multidraft.topology.recipes.contracts import CONTRACTS
from multidraft.topology.spec import PARADIGMS
from tests.plans import appending, gate, lines, plan, step, sums, tool
from tests.world import ROOT, drafter

SOURCE = '[[source]]\nname = "{}"\nread = "{}"\nwrite = "{}"\n'
TASK = '[[task]]\nname = "go"\n'


def recipe(world, paradigm, text, name="own"):
    return world.write(f"recipes/{name}.toml", f'paradigm = "{paradigm}"\n{text}')


def test_every_paradigm_has_a_contract():
    assert tuple(CONTRACTS) == PARADIGMS


@pytest.mark.parametrize(
    ("paradigm", "text", "message"),
    [
        (
            "rewoo",
            'synthesize = "x"',
            ":1: paradigm: rewoo requires plan. Add [plan], with prompt.",
        ),
        ("htn", TASK, ':2: [[task]] "go": it has no method. Add a [[method]] with task = "go"'),
        (
            "blackboard",
            '\n[[source]]\nname = "a"',
            ':3: [[source]] "a": it has no "write". Add it.',
        ),
        (
            "rewoo",
            'tools = []\nplan = "x"\n[[step]]\ntool = "calculator"',
            ':4: [[step]] "1": the tool "calculator" is not among its tools. Add it to tools.',
        ),
        (
            "rewoo",
            '[synthesize]\nprompt = "x"\n[plan]\nprompt = "x"',
            ":2: synthesize: the order is plan, step",
        ),
        ("rewoo", 'plan = "x"\nverify = "x"', ":3: verify: rewoo has no such directive."),
        ("rewoo", 'plan = "x"\n[[step]]\ntool = "t"\nargs.a = "${b}"', 'refers to "b"'),
        ("rewoo", 'keywords = 3\nplan = "x"', ":2: keywords"),
        ("planner", '[plan]\nprompt = "x"\nverify = "y"', "Move it above the first table."),
        ("rewooo", "", 'Did you mean "rewoo"?'),
        ("blackboard", '[source]\nname = "a"', "Write it as [[source]]."),
        ("blackboard", SOURCE.format("a", "request", "b") + 'when = "a b c"', "is no condition"),
        ("supervisor", 'instruction = "{rooster}"', 'Did you mean "roster"?'),
        (
            "htn",
            f'[[method]]\ntask = "go"\nsubtasks = ["stop"]\n{TASK}',
            'no [[task]] or [[step]] is "stop"',
        ),
        (
            "htn",
            f'[[method]]\ntask = "go"\nsubtasks = ["s ?x"]\n{TASK}[[step]]\nname = "s ?y"',
            "nothing binds ?x",
        ),
    ],
)
def test_a_mistake_has_its_file_place_and_fix(world, paradigm, text, message):
    file = recipe(world, paradigm, text)
    mistake, *_ = checking.load(file)[1].mistakes
    assert mistake.startswith(str(file)) and message in mistake


def test_lint_checks_literal_arguments_and_warns_of_an_early_read(world):
    recipe(
        world, "blackboard", SOURCE.format("late", "b", "c") + SOURCE.format("a", "request", "b")
    )
    recipe(world, "rewoo", 'plan = "x"\n[[step]]\ntool = "file_read"\nargs.start = 1', "bad")
    world.topology('recipes = "recipes"', drafter("rewoo"), tool("file_read"))
    early, bad = (
        world.run("lint", f"recipes/{n}.toml", code=c).stderr for n, c in (("own", 0), ("bad", 2))
    )
    assert 'own.toml:2: [[source]] "late": it reads "b", which nothing wrote before it' in early
    assert 'bad.toml:3: [[step]] "1": file_read is blocked: $.path required' in bad
    assert "$.path required" in world.error("ask", "q")


@pytest.mark.parametrize(
    ("text", "wish", "chosen"),
    [
        ("Please FIX  the test", {}, ("long", 'the request has its keyword "fix the test"')),
        ("fix it", {}, ("short", 'the request has its keyword "fix"')),
        ("a prefix", {}, (None, None)),
        ("some planning", {}, ("long", 'the request has its family "planning"')),
        ("fix it", {"family": "planning"}, ("long", 'it is the first of the family "planning"')),
        ("fix it", {"recipe": "long"}, ("long", "it was pinned")),
    ],
)
def test_how_a_recipe_is_chosen(world, text, wish, chosen):
    recipe(world, "react", 'goal = "x"\nkeywords = "fix"', "short")
    recipe(world, "react", 'goal = "x"\nkeywords = ["fix the test"]\nfamily = "planning"', "long")
    topology = load(world.topology('recipes = ["recipes"]', drafter("react"), drafter("direct")))
    found, other = (
        choose(topology, d, r.Submitted(text, "job", **wish)) for d in topology.reason_plan
    )
    assert (found[0] and found[0].name, found[1]) == chosen
    assert other == (None if wish else (None, None))


def test_a_pinned_recipe_is_on_record_holds_to_its_tools_and_can_be_retried(world, ollama):
    recipe(world, "rewoo", 'tools = ["calculator"]\nplan = "x"\ndescription = "Sums only."')
    ollama.play({"steps": [appending("a")]}, {"steps": [sums("a", "2 + 2")]}, "4")
    voices = drafter("rewoo") + drafter("mine:say", value=5)
    world.topology('recipes = ["recipes"]', voices, tool("mine:append", policy="allow"))
    assert [(each["name"], each["description"]) for each in world.json("recipes")] == [
        ("own", "Sums only.")
    ]
    assert 'Did you mean "own"?' in world.error("ask", "q", "--recipe", "onw")
    first = world.json("ask", "q", "--recipe", "own", code=1)
    assert "its drafter may not use append" in first["error"]
    again = world.json("retry", first["request"])
    assert (again["answer"], len(again["drafts"]), lines(world)) == ("4", 1, [])
    assert "own, since it was pinned" in world.run("explain", again["request"]).stdout
    before, after = (call["options"] for call in ollama.calls[:2])
    assert before["seed"] != after["seed"] and before["temperature"] < after["temperature"]


def test_a_retry_repeats_no_write_blindly(world):
    world.topology(tool("mine:append", policy="allow"))
    with world.open() as mind:
        again = mind.result(mind.retry(mind.run(plan(appending("a"))).request))
    assert ("made this very call" in again.questions[0].message, lines(world)) == (True, ["a"])


def test_a_strategys_own_option_named_recipe_still_reaches_it(world):
    world.mine("def cook(percept, context, recipe):\n    return recipe")
    world.topology(drafter("mine:cook", recipe="soup"))
    assert world.json("ask", "q")["answer"] == "soup"


@pytest.mark.parametrize(
    ("condition", "held"),
    [(text, True) for text in ("a", "missing b", "a.n is 3", "t contains FIRE")]
    + [(text, False) for text in ("empty", "missing a", "a.n is not 3", "t lacks fire", "b is 3")],
)
def test_a_sources_conditions(condition, held):
    assert board.holds(condition, {"a": {"n": 3}, "empty": [], "t": "Fire!"}) == held


CALL = json.dumps({"name": "append", "arguments": {"line": "x"}})


@pytest.mark.parametrize("strategy", ["react", "planner"])
def test_case_20_a_call_as_plain_text_is_gated_and_one_in_prose_does_not_run(
    world, ollama, strategy
):
    world.topology(drafter(strategy), tool("mine:append"))
    with world.open() as mind:
        for text in (CALL, f"<tool_call>{CALL}</tool_call>", f"```json\n{CALL}\n```"):
            ollama.play(text)
            assert [question.args for question in mind.ask("q").questions] == [{"line": "x"}]
        ollama.play(CALL.replace("line", "text"))
        assert "$.line required" in mind.ask("q").error
        for text in (f"You could use {CALL} for that.", f"Do not run this:\n```json\n{CALL}\n```"):
            ollama.play(text)
            assert mind.ask("q").state == "failed"
    assert (gate(world), lines(world)) == ([("append", "ask")] * 3, [])


@pytest.mark.parametrize(
    ("strategy", "call", "model_calls", "runs"),
    [
        ("react", {"tool": "calculator", "args": {"expression": "1 + 1"}}, 3, 1),
        ("react", {"tool": "append", "args": {"line": "x"}}, 3, 1),
        ("supervisor", {"tool": "invoke_specialist", "args": {"name": "s", "input": "x"}}, 4, 1),
    ],
)
def test_case_21_one_call_for_ever_stops_within_three(
    world, ollama, strategy, call, model_calls, runs
):
    ollama.play(call | {"plan": "Ask."})
    specialist = '[[specialist]]\nname = "s"\nstrategy = "mine:say"'
    world.topology(drafter(strategy, turns=50), tool("mine:append", policy="allow"), specialist)
    assert f"it was wandering: it chose {call['tool']}" in world.error("ask", "q", code=1)
    made = [row for row in world.rows("tool.", "intent") if row.record.tool == call["tool"]]
    assert (len(ollama.calls), len(made)) == (model_calls, runs)


def test_specialists_calls_count_against_the_requests_budget(world, ollama):
    ollama.play({"thought": "So.", "answer": 1})
    world.topology(tool("file_read"), "[budget]\ncalls = 2")
    steps = [step(name, delegate="react", after=list("ab"[:n])) for n, name in enumerate("abc")]
    with world.open() as mind:
        result = mind.run(plan(*steps))
    assert ("budget of 2 calls" in result.error, result.usage.model_calls) == (True, 2)


def test_htn_tries_another_method_where_a_step_fails_and_keeps_what_is_done(world):
    method = '[[method]]\ntask = "go"\nsubtasks = ["note start", {}]\n'
    steps = '[[step]]\nname = "note ?x"\ntool = "append"\nargs.line = "?x"\n'
    steps += '[[step]]\nname = "read"\ntool = "file_read"\nargs.path = "none"'
    recipe(world, "htn", method.format('"read"') + method.format('"note instead"') + TASK + steps)
    append = tool("mine:append", policy="allow", when_untrusted="allow")
    world.topology(drafter("htn", recipe="recipes/own.toml"), append, tool("file_read"))
    assert (world.json("ask", "q")["state"], lines(world)) == ("done", ["start", "instead"])


@pytest.mark.slow
def test_the_blocks_example_reaches_its_goals_though_a_block_is_moved(world):
    tower = [["handempty"], ["ontable", "a"], ["on", "b", "a"], ["on", "c", "b"], ["clear", "c"]]
    apart = json.loads((ROOT / "examples/blocks/start.json").read_text())
    goals = [[["on", "a", "b"], ["on", "b", "c"]], [["on", "b", "a"], ["on", "a", "c"]]]
    rows = [
        {"id": f"{n}{m}", "init": i, "goal": g}
        for n, i in enumerate([tower, apart])
        for m, g in enumerate(goals)
    ]
    world.write("data/blocks.jsonl", "\n".join(map(json.dumps, rows)))
    command = [sys.executable, ROOT / "scripts/bench/blocks.py", "data"]
    report = json.loads(subprocess.check_output(command))
    for run in (report["undisturbed"], report["disturbed"]):
        assert (run["solved"], run["kept_finished_steps"], run["model_calls"]) == (4, 4, 0)
    assert (report["undisturbed"]["repaired"], report["disturbed"]["repaired"] > 1) == (0, True)


def test_the_examples_lint(world):
    shutil.copytree(ROOT / "examples/paradigms", "examples")
    files = sorted((world.path / "examples").glob("*.toml"))
    assert {file.stem for file in files} == {*PARADIGMS, "compete"}
    assert world.run("lint", *files).stderr.count("ok: ") == len(files)


def test_a_result_that_misses_the_standard_is_repaired_only_so_often(world, ollama):
    steps = '[[step]]\ntool = "calculator"\nargs.expression = "1"\n'
    recipe(world, "planner", f'plan = "x"\nverify = "y"\n{steps}')
    world.topology(drafter("planner", recipe="recipes/own.toml", questions=False))
    call = {"goal": "again", "tool": "calculator", "args": {"expression": "2"}}
    verdicts = []

    def script(asked):
        if "meets" not in json.dumps(asked["format"]):
            return {"steps": [call]}
        verdicts.append(asked)
        return {"assessment": "bad", "meets": False}

    ollama.script = script
    assert "1 retries are used up" in world.json("ask", "2", code=1)["error"]
    assert len(verdicts) == 2
