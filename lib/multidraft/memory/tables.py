"""What the tables of the three memory faculties have in common."""

from collections.abc import Sequence
from typing import Any, ClassVar

from multidraft.base.home import Home
from multidraft.base.values import digest
from multidraft.formats import records as r
from multidraft.log import Log, Row
from multidraft.story.projection import LogProjection
from multidraft.story.story import Story, stories
from multidraft.topology import Instance, Topology

# The rows that change what is remembered of a request.
OUTCOME_KINDS = (r.Replied, r.Feedback, r.Retracted, r.Forgotten, r.Pruned)
OUTLINE_KINDS = (r.Submitted, r.Opened, r.Perceived, r.Drafted, r.Decided, *OUTCOME_KINDS)


class MemoryTables(LogProjection):
    """One faculty instance's projection of one job.

    A new row only says which request to look at again. Its tables are then filled from that
    request's whole story, so the order in which topics are read does not matter.
    """

    topics: ClassVar[tuple[str, ...]] = (r.INPUT, "action.")
    kinds: ClassVar[tuple[type[r.Record], ...]] = OUTCOME_KINDS
    story_kinds: ClassVar[tuple[type[r.Record], ...]] = OUTLINE_KINDS

    def __init__(
        self, home: Home, log: Log, topology: Topology, instance: Instance, settings: object = None
    ) -> None:
        self.job = topology.name
        path = home.path / "memory" / f"{instance.name}-{digest(self.job, 8)}.db"
        super().__init__(path, log, settings)

    def stories_of(self, rows: Sequence[Row[Any]]) -> list[Story]:
        """This job's stories that the rows are about, as they are now, without their steps."""
        requests = {row.request for row in rows if row.request}
        found = stories(self.log, requests, self.story_kinds)
        return [story for story in found.values() if story.submitted.job == self.job]
