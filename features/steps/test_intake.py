import csv
import shutil

from pytest_bdd import given, parsers, scenarios, then, when

from tests.world import ROOT, need

scenarios("intake.feature")


@given("the receipts example, and a model that takes the first company and date and the last total")
def example(world, ollama):
    need(shutil.which("tesseract"), "Tesseract is not installed")
    leftovers = shutil.ignore_patterns(".multidraft")
    shutil.copytree(ROOT / "examples/receipts", world.path, dirs_exist_ok=True, ignore=leftovers)
    ollama.script = lambda call: {
        name: offered["enum"][-1 if name == "total" else 0]
        for name, offered in call["format"]["properties"].items()
    }


@when(parsers.parse('"{command}" is run'), target_fixture="told")
def run(world, command):
    return world.run(*command.split()).stderr


@then(parsers.parse('it says "{words}"'))
def says(told, words):
    assert words in told


@when(parsers.parse('the reviewer corrects the date of {name} to "{day}"'))
def review(world, name, day):
    screen = world.run("review", "--spot-checks", "0", input=f"e\n\n{day}\n\n").stderr
    assert f"1 of 1: {name} (disputed)" in screen


@then("receipts.csv holds exactly")
def holds(world, datatable):
    with open(world.path / "receipts.csv", newline="") as file:
        assert [row[:5] for row in csv.reader(file)] == datatable
