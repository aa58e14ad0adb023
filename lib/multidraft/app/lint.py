"""Checking a topology as its processes would, without starting them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from multidraft.app.delivery import vetting as delivery
from multidraft.base.errors import Error, InputError
from multidraft.base.home import Home
from multidraft.checks import Judge
from multidraft.execution.recipe_vetting import check_against
from multidraft.formats.records import Seat
from multidraft.tools.commands import program
from multidraft.tools.settings import unknown_tool
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import Topology
from multidraft.topology.extensions import bind
from multidraft.topology.recipes.checking import load
from multidraft.topology.voices import Voices


def mistakes(topology: Topology) -> list[str]:
    """Imports the modules that the topology names, and starts its MCP servers to list tools."""
    found = list(_function_mistakes(topology))
    try:
        Judge(topology)
    except InputError as error:
        found.append(str(error))
    try:
        found += _tool_mistakes(topology)
    except Error as error:
        found.append(str(error))
    return found


def warnings(topology: Topology) -> list[str]:
    """What will run, but is unlikely to be meant."""
    readers = tuple(reader.name for reader in topology.perception)
    voices = Voices(topology)
    seats = [
        voices.seat(drafter, readers, topology.recipe(drafter.recipe))
        for drafter in topology.reason_plan
    ]
    return [
        *_shared_voices(seats),
        *_quorum_out_of_reach(topology, seats),
        *_recipe_warnings(topology),
        *_unread_percepts(readers, seats),
        *delivery.warnings(topology),
    ]


def _function_mistakes(topology: Topology) -> Iterator[str]:
    def try_binding(owner: str, role: str, use: str, options: Mapping[str, Any]) -> Iterator[str]:
        offered: dict[str, object] = {"task": topology.task}
        if role == "reader":
            offered["topology_folder"] = topology.folder
        try:
            bind(role, use, topology.folder, options, offered)
        except InputError as error:
            yield f"{owner}: {error}"

    for reader in topology.perception:
        yield from try_binding(reader.name, "reader", reader.reader, reader.options)
    for drafter in topology.reason_plan:
        yield from try_binding(drafter.name, "strategy", drafter.strategy, drafter.options)
    for specialist in topology.specialist:
        owner = f'specialist "{specialist.name}"'
        yield from try_binding(owner, "strategy", specialist.strategy, specialist.options)


def _tool_mistakes(topology: Topology) -> list[str]:
    found = []
    with closing(Toolbox(topology, Home.find(), calling=False)) as toolbox:
        names = [tool.name for tool in toolbox.every()]
        delivery.check_plans(topology, toolbox)
        for recipe in topology.loaded:
            found += check_against(recipe, toolbox)
    for specialist in topology.specialist:
        unknown = [name for name in specialist.tools or () if name not in names]
        if unknown:
            found.append(f'specialist "{specialist.name}": {unknown_tool(unknown[0], names)}')
    if topology.operator.notify:
        program(topology.operator.notify, topology.folder)
    return found


def _shared_voices(seats: list[Seat]) -> Iterator[str]:
    instances = defaultdict(list)
    for seat in seats:
        instances[seat.voice].append(seat.by)
    for names in instances.values():
        if len(names) > 1:
            yield f"{' and '.join(names)} are one voice, with one vote."


def _quorum_out_of_reach(topology: Topology, seats: list[Seat]) -> Iterator[str]:
    voices = len({seat.voice for seat in seats})
    quorum = topology.decide.quorum
    can_prove = any(check.proves for check in topology.check)
    if 0 < voices < quorum and not can_prove:
        yield (
            f"no answer can be agreed: the quorum is {quorum}, with {voices} voice(s). "
            "Add an unlike strategy."
        )


def _recipe_warnings(topology: Topology) -> Iterator[str]:
    strategies = {drafter.strategy for drafter in topology.reason_plan}
    for recipe in topology.loaded:
        _, findings = load(Path(recipe.file))
        yield from findings.warnings
        if recipe.paradigm not in strategies:
            yield f'no drafter follows "{recipe.name}". Add strategy = "{recipe.paradigm}".'


def _unread_percepts(readers: tuple[str, ...], seats: list[Seat]) -> Iterator[str]:
    if not seats:  # the topology only runs written plans
        return
    for reader in readers:
        if not any(reader in seat.sources for seat in seats):
            yield f"no Reason/Plan instance reads {reader}."
