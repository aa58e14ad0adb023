"""Many rows at once, from a program that names them. They queue as a batch's rows do."""

from collections.abc import Sequence

from msgspec import Struct

from multidraft.app.intake.item import Item
from multidraft.app.intake.placing import BatchOptions, Place, Placer
from multidraft.app.request_store import RequestStore
from multidraft.app.submitter import OWN_ROWS
from multidraft.base.errors import Backlog, InputError
from multidraft.topology import Topology


class Taken(Struct, frozen=True):
    """A row with its request, or with why it was not taken."""

    id: str
    request: str | None
    error: str | None


def take_rows(store: RequestStore, topology: Topology, items: Sequence[Item]) -> list[Taken]:
    """They are on disk on return. A row that is there with the same content is left as it is."""
    seen = set()
    for item in items:
        if item.id in seen:
            raise InputError(f'two rows have the id "{item.id}". Give each its own.')
        seen.add(item.id)
    backlog = topology.limits.backlog
    if len(items) > backlog:
        raise InputError(f"there are over {backlog:,} rows. Split them, or raise [limits] backlog.")
    if store.log.holds_over(backlog - len(items)):
        raise Backlog(f"over {backlog:,} rows would be waiting. Send these later.")
    placer = Placer(store, topology, Place(OWN_ROWS), BatchOptions(retry_failed=True, briefly=True))
    placed = placer.place(items)
    taken = [Taken(handled.item.id, handled.request, handled.problem) for handled in placed]
    placer.submit_new()
    return taken
