"""Recipes: their mistakes, how one is chosen, and the examples."""

import json
import subprocess
import sys

import pytest

from multidraft import InputError
from multidraft.app.lint_files import lint_file
from multidraft.formats.records import Submitted
from multidraft.topology import load
from multidraft.topology.extensions import registered
from multidraft.topology.recipes import board, checking
from multidraft.topology.recipes.choice import Choice, check_wish, choose
from multidraft.topology.recipes.contracts import CONTRACTS
from tests.pipeline import Pipeline, ask_once
from tests.plans import appending, lines, sums, tool
from tests.recipes import write_recipe
from tests.world import ROOT, drafter

TASK = '[[task]]\nname = "go"\n'
EXAMPLES = ROOT / "examples"
BOARD = {"a": {"n": 3}, "empty": [], "t": "Fire!"}


def source(name, read, write):
    return f'[[source]]\nname = "{name}"\nread = "{read}"\nwrite = "{write}"\n'


def test_every_paradigm_is_a_strategy():
    assert CONTRACTS.keys() <= registered("strategy").keys()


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
        ("react", '[goal]\npromt = "x"', 'has the unknown key "promt". Did you mean "prompt"?'),
        ("reflect", 'critic = { standard = "x", retries = 9 }', "retries must be at most 5."),
        ("rewooo", "", 'Did you mean "rewoo"?'),
        ("blackboard", '[source]\nname = "a"', "Write it as [[source]]."),
        (
            "blackboard",
            source("a", read="request", write="b") + 'when = "a b c"',
            "is no condition",
        ),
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
    file = write_recipe(world, paradigm, text)
    mistake = checking.load(file).findings.mistakes[0]
    assert mistake.startswith(str(file))
    assert message in mistake


def test_lint_warns_of_a_source_that_reads_too_early(world):
    sources = source("late", read="b", write="c") + source("early", read="request", write="b")
    file = write_recipe(world, "blackboard", sources)
    report = lint_file(file, None, world.home)
    assert report.mistakes == []
    assert report.warnings == [
        f'{file}:2: [[source]] "late": it reads "b", which nothing wrote before it. '
        "Move it below the source that does."
    ]


@pytest.fixture
def recipe_with_bad_arguments(world):
    world.topology('recipes = "recipes"', drafter("rewoo"), tool("file_read"))
    return write_recipe(world, "rewoo", 'plan = "x"\n[[step]]\ntool = "file_read"\nargs.start = 1')


def test_lint_holds_literal_arguments_to_the_tools_schema(world, recipe_with_bad_arguments):
    (mistake,) = lint_file(recipe_with_bad_arguments, None, world.home).mistakes
    assert 'own.toml:3: [[step]] "1": file_read is blocked: $.path required' in mistake


def test_a_recipe_with_bad_arguments_stops_the_topology(world, recipe_with_bad_arguments):
    assert "$.path required" in world.error("ask", "q")


@pytest.fixture
def two_recipes(world):
    """A topology with the recipes "short" and "long" for its first drafter, and a second one."""
    write_recipe(world, "react", 'goal = "x"\nkeywords = "fix"', "short")
    long = 'goal = "x"\nkeywords = ["fix the test"]\nfamily = "planning"'
    write_recipe(world, "react", long, "long")
    return load(world.topology('recipes = ["recipes"]', drafter("react"), drafter("direct")))


@pytest.mark.parametrize(
    ("text", "wish", "name", "reason"),
    [
        ("Please FIX  the test", {}, "long", 'the request has its keyword "fix the test"'),
        ("fix it", {}, "short", 'the request has its keyword "fix"'),
        ("some planning", {}, "long", 'the request has its family "planning"'),
        ("fix it", {"family": "planning"}, "long", 'it is the first of the family "planning"'),
        ("fix it", {"recipe": "long"}, "long", "it was pinned"),
    ],
)
def test_a_recipe_is_chosen_with_a_reason(two_recipes, text, wish, name, reason):
    choice = choose(two_recipes, two_recipes.reason_plan[0], Submitted(text, "job", **wish))
    assert choice.recipe.name == name
    assert choice.reason == reason


def test_a_keyword_inside_a_word_chooses_nothing(two_recipes):
    assert choose(two_recipes, two_recipes.reason_plan[0], Submitted("a prefix", "job")) == Choice()


def test_a_keyword_matches_however_its_accents_are_stored(world):
    write_recipe(world, "react", 'goal = "x"\nkeywords = "cafe\N{COMBINING ACUTE ACCENT}"')
    topology = load(world.topology('recipes = ["recipes"]', drafter("react")))
    choice = choose(topology, topology.reason_plan[0], Submitted("the café", "job"))
    assert choice.recipe.name == "own"


def test_a_drafter_of_another_strategy_takes_part_with_no_recipe(two_recipes):
    assert choose(two_recipes, two_recipes.reason_plan[1], Submitted("fix it", "job")) == Choice()


@pytest.mark.parametrize("wish", [{"family": "planning"}, {"recipe": "long"}])
def test_a_wish_leaves_out_the_drafters_that_cannot_follow_it(two_recipes, wish):
    assert choose(two_recipes, two_recipes.reason_plan[1], Submitted("q", "job", **wish)) is None


@pytest.mark.parametrize(
    ("recipe", "family", "message"),
    [
        ("lnog", None, 'there is no recipe "lnog". Did you mean "long"?'),
        (None, "planing", 'there is no family "planing". Did you mean "planning"?'),
        ("short", "planning", '"short" is not of the family "planning". Leave out one of the two.'),
    ],
)
def test_a_wish_that_no_recipe_meets_is_refused(two_recipes, recipe, family, message):
    with pytest.raises(InputError) as refusal:
        check_wish(two_recipes, recipe, family)
    assert str(refusal.value) == message


@pytest.fixture
def sums_only(world):
    """The recipe "own" may use only the calculator, in a topology that also has `append`."""
    write_recipe(world, "rewoo", 'tools = ["calculator"]\nplan = "x"\ndescription = "Sums only."')
    voices = drafter("rewoo") + drafter("mine:say", value=5)
    world.topology('recipes = ["recipes"]', voices, tool("mine:append", policy="allow"))


def test_the_recipes_are_listed_with_their_descriptions(world, sums_only):
    (listed,) = world.json("recipes")
    assert listed["name"] == "own"
    assert listed["description"] == "Sums only."


def test_a_draft_is_held_to_its_recipes_tools(world, ollama, sums_only):
    ollama.play(appending("a"), {"tool": "none"})
    assert "its drafter may not use append" in ask_once(world, "2 + 2", recipe="own").error
    assert lines(world) == []


def test_a_pin_is_on_record_and_holds_for_a_retry(world, ollama, sums_only):
    ollama.play(appending("a"), sums("a", "2 + 2"), "4")
    with world.open():  # so that the topology is started only once
        failed = world.json("ask", "2 + 2", "--recipe", "own", code=1)
        retried = world.json("retry", failed["request"])
    assert retried["answer"] == "4"
    assert len(retried["drafts"]) == 1
    assert "own, since it was pinned" in world.run("explain", retried["request"]).stdout


def test_a_retry_samples_with_another_seed_and_a_higher_temperature(world, ollama):
    world.topology(drafter("direct"))
    with Pipeline(world) as pipeline:
        pipeline.retry(pipeline.ask("q"))
    first, second = (call["options"] for call in ollama.calls)
    assert first["seed"] != second["seed"]
    assert first["temperature"] < second["temperature"]


def test_a_strategys_own_option_named_recipe_still_reaches_it(world):
    world.mine("def cook(percept, context, recipe):\n    return recipe")
    world.topology(drafter("mine:cook", recipe="soup"))
    assert ask_once(world, "q").answer == "soup"


@pytest.mark.parametrize("condition", ["a", "missing b", "a.n is 3", "t contains FIRE"])
def test_a_sources_condition_holds(condition):
    assert board.holds(condition, BOARD) is True


@pytest.mark.parametrize(
    "condition", ["empty", "missing a", "a.n is not 3", "t lacks fire", "b is 3"]
)
def test_a_sources_condition_does_not_hold(condition):
    assert board.holds(condition, BOARD) is False


@pytest.mark.parametrize("name", [*CONTRACTS, "compete"])
def test_each_paradigm_has_an_example_with_no_mistake(world, name):
    assert lint_file(EXAMPLES / "paradigms" / f"{name}.toml", None, world.home).mistakes == []


@pytest.mark.slow
def test_the_blocks_example_reaches_its_goals_though_a_block_is_moved(world):
    tower = [["handempty"], ["ontable", "a"], ["on", "b", "a"], ["on", "c", "b"], ["clear", "c"]]
    apart = json.loads((EXAMPLES / "blocks/start.json").read_text())
    a_on_top = [["on", "a", "b"], ["on", "b", "c"]]
    b_on_top = [["on", "b", "a"], ["on", "a", "c"]]
    problems = [
        {"id": "00", "init": tower, "goal": a_on_top},
        {"id": "01", "init": tower, "goal": b_on_top},
        {"id": "10", "init": apart, "goal": a_on_top},
        {"id": "11", "init": apart, "goal": b_on_top},
    ]
    world.write("data/blocks.jsonl", "\n".join(map(json.dumps, problems)))
    command = [sys.executable, ROOT / "scripts/bench/blocks.py", "data"]
    report = json.loads(subprocess.check_output(command))
    for run in (report["undisturbed"], report["disturbed"]):
        assert run["solved"] == 4
        assert run["kept_finished_steps"] == 4
        assert run["model_calls"] == 0
    assert report["undisturbed"]["repaired"] == 0
    assert report["disturbed"]["repaired"] > 1
