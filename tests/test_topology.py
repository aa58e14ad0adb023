"""Reading and linting topology files."""

import pytest

from multidraft.app import lint
from multidraft.base.errors import InputError
from multidraft.topology import load
from tests.world import drafter

DIRECT = drafter("direct")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[reason_plan]\n", r"not valid TOML.*line 3"),
        ("", r"no reason_plan instance. Add the table \[\[reason_plan\]\]"),
        ("[reason_plan]", r"Write it as \[\[reason_plan\]\]"),
        ("modle = 'x'\n" + DIRECT, 'unknown key "modle". Did you mean "model"'),
        (
            DIRECT + "[decide]\nsetle = 'all'",
            r'\[decide\] has the unknown key "setle". Did you mean "settle"',
        ),
        (DIRECT + "[decide]\ndeadline = -1", r"\[decide\]: deadline must be more than 0"),
        (drafter("direct", tier="one"), r"\[\[reason_plan\]\] number 1: tier must be a whole"),
        (drafter("direct", sources=["7"]), 'unknown source "7". Use the id of a'),
        (drafter("direct", id="../x"), "cannot be an id"),
        (drafter("direct", id="a") * 2, "two instances named reason_plan_a"),
        (DIRECT + "[task]\nschema = {type = 'nubmer'}", "not a JSON Schema"),
        (DIRECT + "[task]\nschema = 'nonesuch.json'", "cannot read"),
        (DIRECT + "[task.schema]\n'$ref' = 'https://example.invalid/s'", "not inside it"),
        (
            DIRECT + "[task]\nschema = {type = 'number'}\nexamples = [{text = 'q', answer = []}]",
            "example 1 does not fit",
        ),
    ],
)
def test_a_broken_file_names_its_place_and_the_fix(world, text, message):
    with pytest.raises(InputError, match=message) as raised:
        load(world.topology("", text))
    assert "multidraft.toml" in str(raised.value) and "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (drafter("mine:nonesuch"), 'mine has no function "nonesuch"'),
        (drafter("yours:draft"), "Put yours.py in"),
        (drafter("mine:held"), "It must take (percept, context)"),
        (drafter("direct", reasonning=True), 'Did you mean "reasoning"?'),
        ("[[reason_plan]]\nstratgy = 'direct'", 'Did you mean "strategy"?'),
        (drafter("direct", reasoning="yes"), "must be true or false"),
        (DIRECT + "[[perception]]\nreader = 'eyes'", 'unknown reader "eyes"'),
        (DIRECT + "[[check]]\nuse = 'pattern'\npattern = '('", "not a regular expression"),
        (DIRECT + "[[check]]\nuse = 'pattern'\npattern = 'a'\nproves = true", "cannot prove"),
        (DIRECT + "[[check]]\nuse = 'relation'\nholds = 'open(1)'", "not a relation"),
        (DIRECT + "[[check]]\nuse = 'command'\ncommand = ['nonesuch']", "no program"),
    ],
)
def test_lint_finds_what_the_processes_would(world, text, message):
    (mistake,) = lint.mistakes(load(world.topology(text)))
    assert message in mistake


def test_lint_warns_of_instances_that_are_one_voice(world):
    world.topology(DIRECT, drafter("direct", temperature=0.9))
    warnings = world.run("lint").stderr
    assert "reason_plan_1 and reason_plan_2 are one voice" in warnings
    assert "no answer can be agreed" in warnings


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(world, encoding):
    file = world.topology('[task]\ninstruction = """Café\nmenu"""', DIRECT)
    clean = load(file)
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode(encoding))
    assert load(file) == clean
