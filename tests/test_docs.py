"""The docs name all that there is, and their examples work."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest

import multidraft
from multidraft.app import lint
from multidraft.app.delivery.vetting import KEYS_OF_A_ROW
from multidraft.cli import COMMANDS, cli
from multidraft.formats.plan.shape import Plan, Step
from multidraft.formats.records import KINDS
from multidraft.topology import load, spec
from multidraft.topology.extensions import registered
from multidraft.topology.recipes.contracts import CONTRACTS
from tests.pipeline import run_once
from tests.plans import plan, step, tool
from tests.tool_calls import returned, toolbox_of
from tests.world import ROOT, drafter

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*/*.md"))]
SOURCE_TREES = [ROOT / "lib" / "multidraft", ROOT / "components" / "multidraft"]


def page(name):
    (file,) = (file for file in PAGES if file.stem == name)
    return file.read_text()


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
    return keys_of(*tables) - {"folder", "loaded", "options", "schema_class"}


def recipe_keys():
    directives = [directive for contract in CONTRACTS.values() for directive in contract]
    names = {directive.name for directive in directives}
    shapes = {directive.shape for directive in directives} - {Step}  # whose keys are in plans.md
    return names | keys_of(*shapes)


NAMES_BY_PAGE = {
    "topology": topology_keys(),
    "tools": {*keys_of(spec.Tool), *registered("tool")} - {"options"},
    "delivery": keys_of(spec.Deliver) - {"loaded"} | KEYS_OF_A_ROW,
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


def test_the_tool_in_the_docs_counts_lines(world):
    (function,) = blocks("tools", "python")
    world.write("counting.py", function)
    world.write("a.txt", "1\n2\n")
    toolbox = toolbox_of(world, '[[tool]]\nuse = "counting:count_lines"')
    assert returned(toolbox, "count_lines", path="a.txt") == 2


def test_the_repair_in_the_docs_reads_the_copy(world):
    (function,) = blocks("plans", "python")
    world.mine(function)
    world.write("copy.txt", "spare")
    world.topology(drafter("mine:repair"), tool("file_read"))
    assert run_once(world, plan(step("a", "file_read", {"path": "lost.txt"}))).answer == "spare"


@pytest.mark.slow
def test_the_tutorials_program_runs(world):
    no_topology = shutil.ignore_patterns("multidraft.toml", ".multidraft")
    shutil.copytree(ROOT / "examples/receipts", world.path, dirs_exist_ok=True, ignore=no_topology)
    program = world.write("program.py", "\n".join(blocks("program", "python")))
    printed = subprocess.check_output([sys.executable, program], text=True).splitlines()
    assert printed[0] == "30 taught"
    assert printed[-1] == (
        "Receipt(company='NORTHGATE TAXIS LTD', date=datetime.date(2025, 2, 21), "
        "total=Decimal('15.7'))"
    )
    assert (world.path / "receipts.xlsx").exists()


def test_no_page_has_a_python_example_that_no_test_runs():
    """tests/test_clients.py runs those of the clients' page."""
    with_python = {file.stem for file in PAGES if "```python" in file.read_text()}
    assert with_python == {"clients", "plans", "program", "python", "tools"}


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [file.name for file in PAGES[1:] if str(file.relative_to(ROOT)) not in readme] == []


@pytest.mark.slow
def test_the_samples_come_to_the_table_in_the_readme(world):
    no_home = shutil.ignore_patterns(".multidraft")
    shutil.copytree(ROOT / "examples/receipts", "samples", ignore=no_home)
    done = world.run("setup", "--job", "samples")
    table = re.search(r"```text\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1]
    accepted = [line.split() for line in table.splitlines() if line.endswith("accepted")]
    printed = [line.split() for line in done.stdout.splitlines()]
    assert [line for line in printed if line[-1] == "accepted"] == accepted
    assert len(printed) == 7
    assert re.search(r"cd samples && \S+/multidraft serve\n$", done.stderr)
