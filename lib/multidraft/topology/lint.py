"""Checking a topology as its processes would, without starting them."""

from collections import Counter
from contextlib import closing

from multidraft.checks import Judge
from multidraft.errors import Error, InputError
from multidraft.extensions import bind
from multidraft.home import Home
from multidraft.tools.commands import program
from multidraft.tools.settings import unknown_tool
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import Topology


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
        _check_tools(topology)
    except Error as error:
        found.append(str(error))
    return found


def _check_tools(topology: Topology) -> None:
    with closing(Toolbox(topology, Home.find(), calling=False)) as toolbox:
        names = [tool.name for tool in toolbox.every()]
    for specialist in topology.specialist:
        for name in set(specialist.tools or ()) - set(names):
            raise InputError(f'specialist "{specialist.name}": {unknown_tool(name, names)}')
    if topology.operator.notify:
        program(topology.operator.notify, topology.folder)


def warnings(topology: Topology) -> list[str]:
    readers = tuple(reader.name for reader in topology.perception)
    seats = [topology.seat(drafter, readers) for drafter in topology.reason_plan]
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
    read = {source for seat in seats for source in seat.sources}
    return found + [
        f"no Reason/Plan instance reads {name}." for name in readers if seats and name not in read
    ]
