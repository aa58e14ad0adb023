"""Checking a topology as its processes would, without starting them."""

from collections import Counter

from multidraft.checks import Judge
from multidraft.errors import InputError
from multidraft.extensions import bind
from multidraft.topology import Topology


def mistakes(topology: Topology) -> list[str]:
    """Imports the modules that the topology names, which runs their top-level code."""
    found = []
    uses = [(each.name, "reader", each.reader, each.options) for each in topology.perception]
    uses += [(each.name, "strategy", each.strategy, each.options) for each in topology.reason_plan]
    for name, role, use, options in uses:
        try:
            bind(role, use, topology.folder, options, {"task": topology.task})
        except InputError as error:
            found.append(f"{name}: {error}")
    try:
        Judge(topology)
    except InputError as error:
        found.append(str(error))
    return found


def warnings(topology: Topology) -> list[str]:
    readers = tuple(reader.name for reader in topology.perception)
    seats = [topology.seat(drafter, readers) for drafter in topology.reason_plan]
    voices = Counter(seat.voice for seat in seats)
    found = [
        f"{' and '.join(s.by for s in seats if s.voice == voice)} are one voice, with one vote."
        for voice, count in voices.items()
        if count > 1
    ]
    if len(voices) < topology.decide.quorum and not any(check.proves for check in topology.check):
        found.append(
            f"no answer can be agreed: the quorum is {topology.decide.quorum}, with "
            f"{len(voices)} voice(s). Add an unlike strategy."
        )
    read = {source for seat in seats for source in seat.sources}
    return found + [
        f"no Reason/Plan instance reads {name}." for name in readers if name not in read
    ]
