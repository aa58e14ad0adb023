"""Reading a round on record as if its voices had been named as they are now."""

from collections.abc import Mapping

from msgspec.structs import replace

from multidraft.deciding.track import panel_of
from multidraft.formats import records as r
from multidraft.log import Log
from multidraft.story.job_identity import DeclaredTopologies
from multidraft.story.round import Round
from multidraft.topology import Topology
from multidraft.topology.voices import NAMING, Voices


class Renaming:
    """It imports no module of a job: a log may be read far from the folder that it names.

    Whoever has imported them passes `Voices.renamed_by_defaults()`, which is applied last.
    """

    def __init__(self, log: Log, renamed: Mapping[str, str] = {}) -> None:
        self._declared = DeclaredTopologies(log)
        self._renamed = renamed
        self._names: dict[tuple[str, tuple[r.Seat, ...]], dict[str, str]] = {}

    def topology(self, round_: Round) -> Topology:
        """The topology that the round was opened under."""
        assert round_.opening and round_.opening.cause
        return self._declared.at(round_.opening.cause)

    def names(self, round_: Round) -> dict[str, str]:
        """For each voice of the round, its present name."""
        if round_.opening is None or round_.opening.record.naming == NAMING:
            return {seat.voice: seat.voice for seat in round_.seats.values()}
        opened = round_.opening.record
        key = (opened.topology, opened.seats)
        if key not in self._names:
            names = Voices(self.topology(round_), own_modules=False).present_names(opened)
            self._names[key] = {old: self._renamed.get(new, new) for old, new in names.items()}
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
