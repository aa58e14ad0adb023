"""Reading a round on record as if its voices had been named as they are now."""

from collections.abc import Mapping

from msgspec.structs import replace

from multidraft.deciding.track import panel_of
from multidraft.formats import records as r
from multidraft.log import Log
from multidraft.story.round import Round
from multidraft.story.story import declared_at
from multidraft.topology import Topology
from multidraft.topology.voices import NAMING, Voices


class Renaming:
    """It imports no module of a job: a log may be read far from the folder that it names.

    `then` renames once more, for whoever has imported them: see `Voices.renamed_by_defaults`.
    """

    def __init__(self, log: Log, then: Mapping[str, str] = {}) -> None:
        self._log = log
        self._then = then
        self._topologies: dict[str, Topology] = {}  # by the row that declared each
        self._names: dict[tuple[str, tuple[r.Seat, ...]], dict[str, str]] = {}

    def topology(self, round_: Round) -> Topology:
        """The topology that the round was opened under."""
        assert round_.opening and round_.opening.cause
        declared = round_.opening.cause
        if declared not in self._topologies:
            self._topologies[declared] = declared_at(self._log, declared)
        return self._topologies[declared]

    def names(self, round_: Round) -> dict[str, str]:
        """For each voice of the round, its present name."""
        if round_.opening is None or round_.opening.record.naming == NAMING:
            return {seat.voice: seat.voice for seat in round_.seats.values()}
        opened = round_.opening.record
        key = (opened.topology, opened.seats)
        if key not in self._names:
            names = Voices(self.topology(round_), own_modules=False).present_names(opened)
            self._names[key] = {old: self._then.get(new, new) for old, new in names.items()}
        return self._names[key]

    def decision(self, round_: Round) -> r.Decided:
        """The round's decision, with the present names of its voices and its panel."""
        assert round_.decision
        names = self.names(round_)
        if all(old == new for old, new in names.items()):
            return round_.decision
        ballots = [replace(ballot, voice=names[ballot.voice]) for ballot in round_.decision.ballots]
        panel = panel_of(self.topology(round_), names.values())
        return replace(round_.decision, ballots=tuple(ballots), panel=panel)
