"""The steps of intake.feature."""

import csv
import shutil

from pytest_bdd import given, parsers, scenarios, then, when

from tests.command_line import run
from tests.world import ROOT

scenarios("intake.feature")


def first_values_and_last_total(call):
    """The last of each field's choices is "none of these"."""
    offered = {name: field["enum"][:-1] for name, field in call["format"]["properties"].items()}
    return {name: values[-1] if name == "total" else values[0] for name, values in offered.items()}


@given(
    "the receipts example with patterns, "
    "and a model that takes the first company and date and the last total"
)
def receipts_example(world, ollama):
    leftovers = shutil.ignore_patterns(".multidraft")
    shutil.copytree(
        ROOT / "examples/receipts-rules", world.path, dirs_exist_ok=True, ignore=leftovers
    )
    ollama.script = first_values_and_last_total


@when(parsers.parse('"{command}" is run'), target_fixture="messages")
def run_command(command):
    return run(*command.split()).stderr


@then(parsers.parse('it says "{words}"'))
def it_says(messages, words):
    assert words in messages


@when(parsers.parse('the reviewer corrects the date of {name} to "{day}"'))
def correct_the_date(name, day):
    keystrokes = ["e", "", day, ""]  # correct it; keep the company; the date; keep the total
    screen = run("review", "--spot-checks", "0", input="\n".join(keystrokes) + "\n").stderr
    assert f"1 of 1: {name} (disputed)" in screen


@then("receipts.csv holds exactly")
def the_table_holds(world, datatable):
    with open(world.path / "receipts.csv", newline="") as file:
        assert [row[:5] for row in csv.reader(file)] == datatable
