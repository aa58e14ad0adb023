"""The docs name all that there is, and their examples work."""

import re
import subprocess
import sys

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
    for option in (each for each in command.params if each.param_type_name == "option"):
        assert option.help and all(f"`{flag}" in line + shared for flag in option.opts)


def test_each_key_built_in_and_kind_of_row_is_documented():
    tables = [spec.Topology, spec.Task, spec.Check, spec.Decide, spec.Budget, spec.Limits]
    tables += [spec.Operator, spec.Specialist]
    keys = {key for t in (*tables, *spec.INSTANCE_KINDS.values()) for key in t.__struct_fields__}
    built_ins = [name for role in ("reader", "strategy", "check") for name in registered(role)]
    for names, where in (
        (keys - {"folder", "loaded", "options"}, "topology"),
        ({*spec.Tool.__struct_fields__, *registered("tool")} - {"options"}, "tools"),
        ({*Plan.__struct_fields__, *Step.__struct_fields__}, "plans"),
        (
            {
                key
                for c in CONTRACTS.values()
                for d in c
                for key in (d.name, *getattr(d.shape, "__struct_fields__", ()))
            },
            "recipes",
        ),
        (built_ins, "voices"),
        (KINDS, "log"),
        (multidraft.__all__, "python"),
    ):
        assert [n for n in names if not re.search(rf"`(\[*|multidraft\.){n}\b", page(where))] == []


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
    assert printed == "done unconfirmed 4 None\nreason_plan_1 drafted 4 None\n"
