"""Reading and linting topology files."""

import pytest

from multidraft.app import lint
from multidraft.base.errors import InputError
from multidraft.topology import load
from multidraft.topology.spec import INSTANCE_KINDS
from tests.logged_jobs import write_topology
from tests.world import drafter

DIRECT = drafter("direct")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n[[reason_plan]\n", "(at line 3, column 14). Correct it there."),
        ('model =\N{NO-BREAK SPACE}"m"', "There is a no-break space there. Type it again"),
        ("model = “m”", "There is a left double quotation mark there."),
        ("", "there is no reason_plan instance. Add the table [[reason_plan]]."),
        ("[reason_plan]", "Write it as [[reason_plan]]."),
        (DIRECT + "[[decide]]", "Write it as [decide]."),
        ("modle = 'x'\n" + DIRECT, 'unknown key "modle". Did you mean "model"?'),
        ("model = 3\n" + DIRECT, "model must be text, not a whole number."),
        (DIRECT + "[decide]\nsetle = 'all'", '[decide] has the unknown key "setle". Did you mean'),
        (DIRECT + "[decide]\nsettle = 'erly'", 'settle cannot be "erly". Did you mean "early"?'),
        (DIRECT + "[decide]\ndeadline = -1", "[decide]: deadline must be more than 0."),
        (DIRECT + "[operator]\nnotify = 'ls -l'", "notify must be a list, not text. Write it as"),
        (DIRECT + "[[action]]\nport = 1", '[[action]] number 1 has the unknown key "port".'),
        (drafter("direct", tier="one"), "[[reason_plan]] number 1: tier must be a whole number"),
        (drafter("direct", sources=["7"]), 'unknown source "7". Use the id of a [[perception]]: 1'),
        (drafter("direct", id="../x"), '"../x" cannot be an id.'),
        (drafter("direct", id="a") * 2, "two instances named reason_plan_a."),
        (DIRECT + "[task]\nschema = {type = 'nubmer'}", "not a JSON Schema"),
        (DIRECT + "[task]\nschema = 'nonesuch.json'", "cannot read"),
        (DIRECT + "[task.schema]\n'$ref' = 'https://example.invalid/s'", "not inside it"),
        (
            DIRECT + "[task]\nschema = {type = 'number'}\nexamples = [{text = 'q', answer = []}]",
            "example 1 does not fit",
        ),
    ],
)
def test_a_broken_file_names_its_place_and_the_fix_in_one_line(tmp_path, text, message):
    with pytest.raises(InputError) as raised:
        write_topology(tmp_path, text)
    (line,) = str(raised.value).splitlines()
    assert line.startswith(str(tmp_path / "job.toml"))
    assert message in line


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (drafter("mine:nonesuch"), 'mine has no function "nonesuch"'),
        (drafter("yours:draft"), "Put yours.py in"),
        (drafter("os:getcwd"), "It must take (percept, context)"),
        (drafter("direct", reasonning=True), 'Did you mean "reasoning"?'),
        ("[[reason_plan]]\nstratgy = 'direct'", 'Did you mean "strategy"?'),
        (drafter("direct", reasoning="yes"), '"direct" must be true or false, not text.'),
        (DIRECT + "[[perception]]\nreader = 'eyes'", 'unknown reader "eyes"'),
        (DIRECT + "[[check]]\nuse = 'pattern'\npattern = '('", "not a regular expression"),
        (DIRECT + "[[check]]\nuse = 'pattern'\npattern = 'a'\nproves = true", "cannot prove"),
        (DIRECT + "[[check]]\nuse = 'relation'\nholds = 'open(1)'", "not a relation"),
        (DIRECT + "[[check]]\nuse = 'command'\ncommand = ['nonesuch']", "no program"),
    ],
)
def test_lint_finds_what_the_processes_would(tmp_path, text, message):
    (mistake,) = lint.mistakes(write_topology(tmp_path, text))
    assert message in mistake


def test_lint_warns_of_a_reading_that_nobody_drafts_for(tmp_path):
    drafters = drafter("direct", sources=[1]) + drafter("compute", sources=[1])
    topology = write_topology(tmp_path, "[[perception]]\n" * 2, drafters)
    assert lint.warnings(topology) == ["no Reason/Plan instance reads perception_2."]


def test_recipe_is_an_option_of_a_strategy_that_follows_no_recipes(tmp_path):
    (instance,) = write_topology(tmp_path, drafter("mine:first", recipe="soup")).reason_plan
    assert instance.recipe is None
    assert instance.options == {"recipe": "soup"}


def test_every_kind_of_table_is_an_instance(tmp_path):
    topology = write_topology(tmp_path, *(f"[[{kind}]]" for kind in INSTANCE_KINDS))
    assert [instance.kind for instance in topology.instances] == list(INSTANCE_KINDS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = '[task]\ninstruction = """Café\nmenu"""\n' + DIRECT
    clean = write_topology(tmp_path, text)
    (tmp_path / "job.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load(tmp_path / "job.toml") == clean
