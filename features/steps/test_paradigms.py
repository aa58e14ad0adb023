import json

from pytest_bdd import given, parsers, scenarios, then, when

from tests.fake_ollama import said
from tests.plans import lines, states, sums, tool
from tests.world import ROOT, drafter

scenarios("paradigms.feature")


@given(
    'the tools "file_read" and "append", and a file "note.txt" that says "the code is 7"',
    target_fixture="tools",
)
def tools(world):
    world.write("note.txt", "the code is 7")
    return tool("file_read") + tool("mine:append", policy="allow", when_untrusted="allow")


@given(parsers.re(r'the strategy "(?P<name>\w+)"'))
def strategy(world, tools, name):
    world.topology(drafter(name), tools)


@given(parsers.parse('the strategy "{name}" with the recipe'))
def with_recipe(world, tools, name, docstring):
    world.write("own.toml", f'paradigm = "{name}"\n{docstring}')
    world.topology(drafter(name, recipe="own.toml"), tools)


@given('the strategy "reflect", and a check that wants 4')
def reflecting(world):
    task = '[task]\nschema = { type = "number" }'
    world.topology(task, drafter("reflect"), '[[check]]\nuse = "mine:is_four"')


@given('the strategy "supervisor", and the specialists "zed" and "abe", who say their names')
def supervising(world):
    table = '[[specialist]]\nname = "{0}"\ndescription = "Says {0}."\n'
    table += 'strategy = "mine:say"\nvalue = "{0}"'
    world.topology(drafter("supervisor"), *map(table.format, ("zed", "abe")))


@given("a model that replies in turn")
def model(ollama, datatable):
    ollama.play(*(row[0] for row in datatable))


@given(parsers.parse('the example topology "{file}", and a model that misleads only reflect'))
def competing(world, ollama, file):
    world.write("multidraft.toml", (ROOT / "examples" / file).read_text())

    def script(call):
        form, last = json.dumps(call.get("format")), call["messages"][-1]["content"]
        if '"steps"' in form:
            return {"steps": [sums("a", "14 * 25"), sums("b", "${a} - 87")]}
        if '"thought"' in form and not last.startswith("Observation"):
            return {"thought": "Sum.", "tool": "calculator", "args": {"expression": "14 * 25 - 87"}}
        if '"meets"' in form:
            return {"assessment": "Fine.", "meets": True}
        return {"answer": 263} if "263" in last else "Answer: 350"

    ollama.script = script


@when(parsers.re(r'I ask "(?P<text>.*)"'), target_fixture="result")
def ask(world, text):
    with world.open() as mind:
        return mind.ask(text).to_dict()


@when(
    parsers.parse('every process is killed, and the operator replies "{value}"'),
    target_fixture="result",
)
def replies(world, result, value):
    world.kill_everything()
    world.run("respond", result["questions"][0]["id"], value)
    return world.json("explain", result["request"])


@then(
    parsers.re(
        r"the answer is (?P<answer>.*), after (?P<calls>.) model calls? and (?P<rounds>.) rounds?"
    )
)
def answered(result, ollama, answer, calls, rounds):
    assert (result["error"], result["answer"]) == (None, json.loads(answer))
    assert result["usage"]["model_calls"] == len(ollama.calls) == int(calls)
    assert max(draft["round"] for draft in result["drafts"]) == int(rounds)


@then(parsers.re(r'model call (?P<number>\d+) was shown "(?P<text>.*)"'))
def shown(ollama, number, text):
    assert text.replace("\\n", "\n") in said(ollama.calls[int(number) - 1])


@then(parsers.parse('the lines written are "{written}"'))
def written(world, written):
    assert ", ".join(lines(world)) == written


@then(parsers.parse('the steps are "{steps}"'))
def steps_are(result, steps):
    assert ", ".join(map(" ".join, states(result))) == steps


@then(parsers.parse('the calls on record are "{names}"'))
def on_record(world, names):
    assert ", ".join(row.record.tool for row in world.rows("tool.", "intent")) == names


@then(parsers.parse('the drafts are "{drafts}", and the outcome is {outcome}'))
def drafts_are(result, drafts, outcome):
    found = [f"{each['voice'].partition('@')[0]} {each['answer']}" for each in result["drafts"]]
    assert (", ".join(found), result["outcome"]) == (drafts, outcome)
