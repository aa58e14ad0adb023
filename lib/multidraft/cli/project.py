"""The commands lint and recipes."""

import sys
from pathlib import Path
from typing import Any

import click

from multidraft.app.lint_files import LintReport, lint_file, topology_to_inspect
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import options, show
from multidraft.story.job_identity import JOB_FILE
from multidraft.topology.spec import Recipe


@click.command("lint")
@click.argument("files", metavar="FILE...", type=Path, nargs=-1)
@options.topology
@options.home
def lint_command(files: tuple[Path, ...], topology_file: Path | None, home: Home) -> None:
    """Check topologies, recipes and plans, and what they name. Default: ./multidraft.toml.

    A plan or a recipe is checked against the topology's tools.
    """
    if not files:
        files = (topology_file or Path(JOB_FILE),)
    has_mistake = False
    for file in files:
        report = lint_file(file, topology_file, home)
        _print_lint_report(file, report)
        if report.mistakes:
            has_mistake = True
    if has_mistake:
        sys.exit(InputError.exit_code)


def _print_lint_report(file: Path, report: LintReport) -> None:
    if report.mistakes:
        for mistake in report.mistakes:
            show.say(mistake, "error")
        return
    for warning in report.warnings:
        show.say(warning, "warning")
    show.say(str(file), "ok")


@click.command("recipes")
@options.as_json
@options.topology
@options.home
def recipes_command(as_json: bool, topology_file: Path | None, home: Home) -> None:
    """List the topology's recipes."""
    recipes = topology_to_inspect(topology_file, home).loaded
    if as_json:
        show.json_out([_recipe_json(recipe) for recipe in recipes])
    elif recipes:
        header = ("NAME", "PARADIGM", "FAMILY", "KEYWORDS", "DESCRIPTION")
        show.print_table(header, [_recipe_row(recipe) for recipe in recipes])
    else:
        show.say('The topology has no recipes. Name them with recipes = ["FOLDER"].')


def _recipe_json(recipe: Recipe) -> dict[str, Any]:
    return {
        "name": recipe.name,
        "paradigm": recipe.paradigm,
        "description": recipe.description,
        "family": recipe.family,
        "keywords": recipe.keywords,
        "tools": recipe.tools,
        "file": recipe.file,
    }


def _recipe_row(recipe: Recipe) -> list[object]:
    return [
        recipe.name,
        recipe.paradigm,
        ", ".join(recipe.family) or None,
        ", ".join(recipe.keywords) or None,
        preview(recipe.description),
    ]
