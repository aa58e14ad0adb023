"""Checking a recipe against the tools and specialists of a topology."""

from contextlib import suppress
from pathlib import Path

from multidraft.base.errors import InputError, choices
from multidraft.base.text import read_text
from multidraft.formats.plan.shape import Step
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import Topology
from multidraft.topology.recipes.contracts import Roster, directive, directives
from multidraft.topology.recipes.findings import Findings, Location
from multidraft.topology.recipes.tool_uses import ToolUse, tool_uses
from multidraft.topology.spec import Recipe
from multidraft.topology.specialists import DEFAULT_TEAM, roster


def check_against(recipe: Recipe, toolbox: Toolbox) -> list[str]:
    """The mistakes that show only beside a topology: unknown tools, and arguments that misfit."""
    findings = Findings(Path(recipe.file))
    with suppress(InputError):  # the text only gives the lines, and the file may be gone
        findings.text = read_text(findings.path)
    _check_tools(recipe, toolbox, findings)
    _check_delegates(recipe, toolbox.topology, findings)
    _check_roster(recipe, toolbox.topology, findings)
    return findings.mistakes


def _check_tools(recipe: Recipe, toolbox: Toolbox, findings: Findings) -> None:
    for name in recipe.tools or ():
        with findings.at(Location("tools")):
            toolbox.settings(name)
    if findings.mistakes:  # each use of an unknown tool would say the same again
        return
    for use in tool_uses(recipe):
        with findings.at(use.place):
            _require_sound(use, toolbox)


def _require_sound(use: ToolUse, toolbox: Toolbox) -> None:
    tool = toolbox.get(use.tool)
    reads_freely = tool.settings.effect == "read" and tool.settings.policy == "allow"
    if use.must_only_read and not reads_freely:
        raise InputError(f"{use.tool} cannot be used to look. Use a read-only, allowed tool.")
    if problem := tool.problem(use.args, toolbox.workspace, unresolved=True):
        raise InputError(f"{problem}. Correct its args.")


def _check_delegates(recipe: Recipe, topology: Topology, findings: Findings) -> None:
    if recipe.paradigm == "htn":  # its steps are no plan's steps, and cannot delegate
        return
    known = roster(topology)
    for position, step in enumerate(directives(recipe, "step", Step)):
        if step.delegate and step.delegate not in known:
            mistake = f"unknown specialist. {choices(step.delegate, known)}"
            findings.add_mistake(Location("step", position, step.id), mistake)


def _check_roster(recipe: Recipe, topology: Topology, findings: Findings) -> None:
    given = directive(recipe, "roster", Roster)
    if given is None:
        return
    team = [specialist.name for specialist in topology.specialist] or list(DEFAULT_TEAM)
    for name in given.order:
        if name not in team:
            mistake = f'unknown specialist "{name}". {choices(name, team)}'
            findings.add_mistake(Location("roster"), mistake)
