"""Checking a recipe against the tools and specialists of a topology."""

from contextlib import suppress
from pathlib import Path

from multidraft.base.errors import InputError, choices
from multidraft.base.text import read_text
from multidraft.formats.plan.shape import Step
from multidraft.tools.toolbox import Toolbox
from multidraft.topology.recipes import contracts as c
from multidraft.topology.recipes.checking import tool_uses
from multidraft.topology.recipes.reading import Findings
from multidraft.topology.spec import Recipe
from multidraft.topology.specialists import roster


def check_against(recipe: Recipe, toolbox: Toolbox) -> list[str]:
    """The mistakes that show only beside a topology: unknown tools, and arguments that misfit."""
    found = Findings(Path(recipe.file))
    with suppress(InputError):
        found.text = read_text(found.path)
    for name in recipe.tools or ():
        with found.at("tools"):
            toolbox.settings(name)
    for place, name, args, must_read in [] if found.mistakes else tool_uses(recipe):
        with found.at(*place):
            tool = toolbox.get(name)
            if must_read and (tool.settings.effect, tool.settings.policy) != ("read", "allow"):
                raise InputError(f"{name} cannot be used to look. Use a read-only, allowed tool.")
            if problem := tool.problem(args, toolbox.workspace, unresolved=True):
                raise InputError(f"{problem}. Correct its args.")
    known = roster(toolbox.topology)
    steps = [] if recipe.paradigm == "htn" else c.every(recipe, "step", Step)
    for number, step in enumerate(steps):
        if step.delegate and step.delegate not in known:
            with found.at("step", number, step.id):
                raise InputError(f"unknown specialist. {choices(step.delegate, known)}")
    order = c.one(recipe, "roster", c.Roster)
    staff = [each.name for each in toolbox.topology.specialist] or ["react", "model"]
    for name in (name for name in (order.order if order else ()) if name not in staff):
        with found.at("roster"):
            raise InputError(f'unknown specialist "{name}". {choices(name, staff)}')
    return found.mistakes
