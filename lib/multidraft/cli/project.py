"""init, lint and recipes."""

import json
import sys
from contextlib import closing
from pathlib import Path

import click

from multidraft.app import lint
from multidraft.app.inputs import file_name
from multidraft.app.written_plans import check_written
from multidraft.base.errors import Error, InputError
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import options, show
from multidraft.execution.recipe_vetting import check_against
from multidraft.formats.plan.shape import read_plan
from multidraft.runtime.running import choose
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import load
from multidraft.topology.load import DEFAULT
from multidraft.topology.recipes import checking
from multidraft.topology.recipes.reading import is_recipe

OWN_STRATEGY = """
# Your own strategy and check, from mine.py beside this file:
#
# [[reason_plan]]
# id = "5"
# strategy = "mine:draft"
#
# [[check]]
# use = "mine:is_short"
"""
MINE = '''"""Strategies and checks for multidraft.toml. Name them there as "mine:draft"."""

import multidraft


def draft(percept, context):
    """Return an answer (any JSON value), a multidraft.Prompt, or None to pass."""
    return context.ask(f"{percept.text}\\n\\nReply in one word or one number.")


def is_short(answer, request):
    """Return True, False or multidraft.Reject(reason), or None to abstain."""
    return len(str(answer)) <= 200 or multidraft.Reject("it is over 200 characters")
'''


@click.command("init")
@click.argument("folder", type=Path, default=Path())
def init_command(folder: Path) -> None:
    """Write a starter multidraft.toml and mine.py. No file is overwritten."""
    topology, mine = folder / "multidraft.toml", folder / "mine.py"
    if topology.exists():
        raise InputError(f"{topology} already exists. Edit it, or name another folder.")
    name = json.dumps(file_name(folder.resolve().name) or "job", ensure_ascii=False)
    starter = DEFAULT.read_text(encoding="utf-8").split("\n", 2)[2]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        topology.write_text(f"name = {name}\n{starter}{OWN_STRATEGY}", encoding="utf-8")
        written = [topology]
        if not mine.exists():
            mine.write_text(MINE, encoding="utf-8")
            written.append(mine)
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}. Name another.") from None
    show.say(f"Wrote {' and '.join(map(str, written))}.")
    show.say('In that folder, try: multidraft ask "What is 2 plus 2?"')


@click.command("lint")
@click.argument("files", metavar="FILE...", type=Path, nargs=-1)
@options.topology
@options.home
def lint_command(files: tuple[Path, ...], topology_file: Path | None, home: Home) -> None:
    """Check topologies, recipes and plans, and what they name. Default: ./multidraft.toml.

    A plan or a recipe is checked against the topology's tools.
    """
    failed = False
    for file in files or (topology_file or Path("multidraft.toml"),):
        try:
            mistakes, warnings = _findings(file, topology_file, home)
        except Error as error:
            mistakes, warnings = [str(error)], []
        for mistake in mistakes:
            show.say(mistake, "error")
        if not mistakes:
            for warning in warnings:
                show.say(warning, "warning")
            show.say(str(file), "ok")
        failed |= bool(mistakes)
    sys.exit(InputError.exit_code if failed else 0)


def _findings(file: Path, topology_file: Path | None, home: Home) -> tuple[list[str], list[str]]:
    if file.suffix.lower() == ".json":
        plan = read_plan(file)
        topology = load(topology_file) if topology_file else choose(home, None, None)
        try:
            check_written(plan, topology, home)
        except InputError as error:
            return [f"{file}: {error}"], []
        return [], []
    if file.is_file() and is_recipe(file):
        return _recipe_findings(file, topology_file, home)
    topology = load(file)
    found = (lint.mistakes(topology), lint.warnings(topology))
    mistakes, warnings = ([f"{file}: {each}" for each in said] for said in found)
    return mistakes, warnings


def _recipe_findings(
    file: Path, topology_file: Path | None, home: Home
) -> tuple[list[str], list[str]]:
    recipe, found = checking.load(file)
    places = [folder / "multidraft.toml" for folder in (*file.resolve().parents[:2], Path())]
    beside = topology_file or next(filter(Path.is_file, places), None)
    if recipe and not found.mistakes:
        try:
            with closing(Toolbox(load(beside or DEFAULT), home, calling=False)) as toolbox:
                against = check_against(recipe, toolbox)
        except InputError as error:
            return [], [*found.warnings, f"{file}: its tools were not checked, since {error}"]
        if beside or not against:
            return against, found.warnings
        found.warnings.append(f"{file}: its tools were not checked. Name a topology with -t.")
    return found.mistakes, found.warnings


@click.command("recipes")
@options.as_json
@options.topology
@options.home
def recipes_command(as_json: bool, topology_file: Path | None, home: Home) -> None:
    """List the topology's recipes."""
    found = (load(topology_file) if topology_file else choose(home, None, None)).loaded
    if as_json:
        keys = ("name", "paradigm", "description", "family", "keywords", "tools", "file")
        show.json_out([{key: getattr(each, key) for key in keys} for each in found])
    elif found:
        rows = [
            (
                r.name,
                r.paradigm,
                ", ".join(r.family) or None,
                ", ".join(r.keywords) or None,
                preview(r.description),
            )
            for r in found
        ]
        click.echo(show.table(("NAME", "PARADIGM", "FAMILY", "KEYWORDS", "DESCRIPTION"), rows))
    else:
        show.say('The topology has no recipes. Name them with recipes = ["FOLDER"].')
