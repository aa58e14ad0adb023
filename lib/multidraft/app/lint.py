"""Checking a topology as its processes would, without starting them."""

from collections import Counter
from contextlib import closing
from pathlib import Path

from multidraft.base.errors import Error, InputError
from multidraft.base.home import Home
from multidraft.checks import Judge
from multidraft.execution.recipe_vetting import check_against
from multidraft.tools.commands import program
from multidraft.tools.settings import unknown_tool
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import Topology
from multidraft.topology.extensions import bind
from multidraft.topology.recipes.checking import load


def mistakes(topology: Topology) -> list[str]:
    """Imports the modules that the topology names, and starts its MCP servers to list tools."""
    found = []
    uses = [(each.name, "reader", each.reader, each.options) for each in topology.perception]
    uses += [(each.name, "strategy", each.strategy, each.options) for each in topology.reason_plan]
    uses += [
        (f'specialist "{e.name}"', "strategy", e.strategy, e.options) for e in topology.specialist
    ]
    for name, role, use, options in uses:
        try:
            bind(role, use, topology.folder, options, {"task": topology.task})
        except InputError as error:
            found.append(f"{name}: {error}")
    try:
        Judge(topology)
    except InputError as error:
        found.append(str(error))
    try:
        found += _check_tools(topology)
    except Error as error:
        found.append(str(error))
    return found


def _check_tools(topology: Topology) -> list[str]:
    with closing(Toolbox(topology, Home.find(), calling=False)) as toolbox:
        names = [tool.name for tool in toolbox.every()]
        found = [each for recipe in topology.loaded for each in check_against(recipe, toolbox)]
    for specialist in topology.specialist:
        for name in set(specialist.tools or ()) - set(names):
            raise InputError(f'specialist "{specialist.name}": {unknown_tool(name, names)}')
    if topology.operator.notify:
        program(topology.operator.notify, topology.folder)
    return found


def warnings(topology: Topology) -> list[str]:
    readers = tuple(reader.name for reader in topology.perception)
    seats = [topology.seat(d, readers, topology.recipe(d.recipe)) for d in topology.reason_plan]
    voices = Counter(seat.voice for seat in seats)
    found = [
        f"{' and '.join(s.by for s in seats if s.voice == voice)} are one voice, with one vote."
        for voice, count in voices.items()
        if count > 1
    ]
    if 0 < len(voices) < topology.decide.quorum and not any(
        check.proves for check in topology.check
    ):
        found.append(
            f"no answer can be agreed: the quorum is {topology.decide.quorum}, with "
            f"{len(voices)} voice(s). Add an unlike strategy."
        )
    strategies = {drafter.strategy for drafter in topology.reason_plan}
    for recipe in topology.loaded:
        found += load(Path(recipe.file))[1].warnings
        if recipe.paradigm not in strategies:
            found.append(f'no drafter follows "{recipe.name}". Add strategy = "{recipe.paradigm}".')
    read = {source for seat in seats for source in seat.sources}
    return found + [
        f"no Reason/Plan instance reads {name}." for name in readers if seats and name not in read
    ]
