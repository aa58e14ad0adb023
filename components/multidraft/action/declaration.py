"""Putting the topology on record, so that each round can name the one that it was opened under."""

from multidraft.formats import records as r
from multidraft.log import Entry, Transaction
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import declared_at


class Declaration:
    def __init__(self, services: ProcessServices) -> None:
        self._services = services
        self.row: str | None = None  # the id of the row that declares it, once there is one
        self._is_same: dict[str, bool] = {}  # by the row of another declaration

    def write(self, transaction: Transaction) -> None:
        """Declare the topology, unless it is the last one that was declared."""
        topology = self._services.topology
        latest = self._services.log.tail(r.TOPOLOGY, 1)
        if latest and latest[0].record.digest == topology.digest:
            self.row = latest[0].id
        else:
            declared = r.Declared(topology.digest, topology.to_dict())
            self.row = transaction.append(Entry(r.TOPOLOGY, declared)).id

    def is_same_as(self, row: str | None) -> bool:
        """On another host, the same topology may have been declared from another folder."""
        if row == self.row:
            return True
        if row is None or not self._services.home.store:
            return False
        if row not in self._is_same:
            theirs = declared_at(self._services.log, row)
            self._is_same[row] = theirs.portable == self._services.topology.portable
        return self._is_same[row]
