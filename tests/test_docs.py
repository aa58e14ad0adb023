"""The docs name all that there is, and their examples work."""

import re
import subprocess
import sys
import tomllib

import pytest

import multidraft
from multidraft.app import lint
from multidraft.cli import COMMANDS, cli
from multidraft.formats.plan.shape import Plan, Step
from multidraft.formats.records import KINDS
from multidraft.topology import load, spec
from multidraft.topology.extensions import registered
from multidraft.topology.recipes.contracts import CONTRACTS
from tests.world import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCE_TREES = [ROOT / "lib" / "multidraft", ROOT / "components" / "multidraft"]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_and_flag_has_help_and_docs(name):
    command = cli.get_command(None, name)
    shared, _, own = page("cli").partition("## The result")[0].partition("| Command |")
    (line,) = re.findall(rf"(?m)^\| `{name}\b.*", own)
    assert command.help
    options = [param for param in command.params if param.param_type_name == "option"]
    flags = [flag for option in options for flag in option.opts]
    assert [option.name for option in options if not option.help] == []
    assert [flag for flag in flags if f"`{flag}" not in line + shared] == []


def keys_of(*structs):
    return {key for struct in structs for key in struct.__struct_fields__}


def topology_keys():
    tables = [spec.Topology, spec.Task, spec.Check, spec.Decide, spec.Budget, spec.Limits]
    tables += [spec.Operator, spec.Specialist, *spec.INSTANCE_KINDS.values()]
    return keys_of(*tables) - {"folder", "loaded", "options"}


def recipe_keys():
    directives = [directive for contract in CONTRACTS.values() for directive in contract]
    names = {directive.name for directive in directives}
    shapes = {directive.shape for directive in directives} - {Step}  # whose keys are in plans.md
    return names | keys_of(*shapes)


NAMES_BY_PAGE = {
    "topology": topology_keys(),
    "tools": {*keys_of(spec.Tool), *registered("tool")} - {"options"},
    "model": keys_of(spec.Server),
    "plans": keys_of(Plan, Step),
    "recipes": recipe_keys(),
    "voices": {*registered("reader"), *registered("strategy"), *registered("check")},
    "log": KINDS,
    "python": multidraft.__all__,
}


@pytest.mark.parametrize("topic", NAMES_BY_PAGE)
def test_each_key_built_in_and_kind_of_row_is_documented(topic):
    text = page(topic)
    names = NAMES_BY_PAGE[topic]
    assert [name for name in names if not re.search(rf"`(\[*|multidraft\.){name}\b", text)] == []


@pytest.mark.parametrize("topic", ["architecture", "development"])
def test_the_files_that_a_page_names_exist(topic):
    paths = re.findall(r"`([\w.]+/[\w./]*)`", page(topic))
    folders = [ROOT, *SOURCE_TREES]
    missing = [path for path in paths if not any((folder / path).exists() for folder in folders)]
    assert paths
    assert missing == []


def test_the_architecture_page_has_the_layers_of_the_contract():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    (contract,) = settings["tool"]["importlinter"]["contracts"]
    enforced = [set(re.findall(r"\w+", layer)) - {"__main__"} for layer in contract["layers"]]
    section = page("architecture").partition("## Layers")[2].partition("## Rules")[0]
    first_cells = re.findall(r"(?m)^\| (`.*?) \|", section)
    assert [set(re.findall(r"\w+", cell)) for cell in first_cells] == enforced


def test_each_rule_that_the_code_cites_is_on_the_architecture_page():
    section = page("architecture").partition("## Rules")[2].partition("## One request")[0]
    numbered = set(re.findall(r"(?m)^\| (\d+) \|", section))
    cited = set()
    for tree in SOURCE_TREES:
        for file in tree.rglob("*.py"):
            cited.update(re.findall(r"\brules? (\d+)", file.read_text()))
    assert cited
    assert cited <= numbered


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", file.read_text()):
        target = file.parent / path if path else file
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]


def test_the_topologies_in_the_docs_and_examples_are_sound(world):
    written = (
        blocks("topology", "toml")
        + blocks("voices", "toml")
        + blocks("tools", "toml")
        + blocks("memory", "toml")
        + blocks("model", "toml")
    )
    files = [world.write(f"{n}.toml", text) for n, text in enumerate(written)]
    files += ROOT.glob("examples/*/multidraft.toml")
    assert [lint.mistakes(load(file)) for file in files] == [[]] * len(files)
    assert len(files) > 5


def test_the_python_examples_run(world):
    client, functions = blocks("python", "python")
    world.write("mine.py", functions)
    world.topology(
        '[[perception]]\nreader = "mine:read"\n[[reason_plan]]\nstrategy = "mine:draft"',
        '[[check]]\nuse = "mine:is_even"',
    )
    printed = subprocess.check_output([sys.executable, "-c", client], text=True)
    assert printed == "done unconfirmed 4 False\nreason_plan_1 drafted 4 None\n"
