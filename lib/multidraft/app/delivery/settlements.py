"""Putting each change to a job's settled rows on record, for the feed and for delivery alike.

Applied in order, the settlements give the rows that `export --settled` has. A row that is being
drafted again keeps its last settlement until it is decided.
"""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from multidraft.app.bounding.carrying import carry_over
from multidraft.app.request_store import RequestStore
from multidraft.app.rows.row import SETTLED, JobRow
from multidraft.base.values import digest
from multidraft.formats import records as r
from multidraft.log import Entry, Log, Row
from multidraft.log.base import PAGE
from multidraft.topology import Topology

NO_COLUMNS = digest({})

_CHANGED_ROWS = f"""
    SELECT id, changes, content, (SELECT pruned FROM requests WHERE requests.id = rows.request),
        (SELECT position FROM settlements WHERE row = rows.id AND is_latest)
    FROM rows INDEXED BY changed_rows WHERE job = ? AND changes > examined
    ORDER BY position LIMIT {PAGE}
"""


class _Changed(NamedTuple):
    row_id: int
    changes: int
    content: str | None
    is_pruned: bool | None  # then its columns are gone
    last_settlement: int | None


def record_settlements(store: RequestStore, topology: Topology) -> bool:
    """For a page of the rows that have changed. Returns whether there may be more."""
    if topology.accept.max_error is not None:
        carry_over(store, topology.name, topology.accept.max_error)
    examined: list[_Changed] = []
    step = partial(_due, store, topology.name, examined)
    store.append_checked(step, outdated_by=(r.Settlement, r.Moved, r.Unreadable))
    if examined:
        tables = store.rows().tables
        with tables.writing():
            tables.db.executemany(
                "UPDATE rows SET examined = ?2 WHERE id = ?1 AND changes = ?2",
                [(changed.row_id, changed.changes) for changed in examined],
            )
    return len(examined) == PAGE


def settlement_at(log: Log, position: int) -> Row[r.Settlement]:
    (row,) = log.read(r.INPUT, position - 1, 1)
    return row


def _due(store: RequestStore, job: str, examined: list[_Changed]) -> list[Entry]:
    """Fills `examined` with the rows that it has looked at."""
    index = store.rows()
    with index.tables.reading():
        examined[:] = [_Changed(*found) for found in index.tables.select(_CHANGED_ROWS, job)]
        rows = list(index.with_ids([changed.row_id for changed in examined], iso_dates=True))
    entries = []
    for changed, row in zip(examined, rows, strict=True):
        position = changed.last_settlement
        last = settlement_at(store.log, position).record if position else None
        if settlement := _next_settlement(job, row, changed, last):
            entries.append(Entry(r.INPUT, settlement))
    return entries


def _next_settlement(
    job: str, row: JobRow, changed: _Changed, last: r.Settlement | None
) -> r.Settlement | None:
    if row.status in ("unfinished", "taught"):
        return None
    now = r.Settlement(
        job=job,
        event="settled",
        key=last.key if last else digest([job, row.origin, row.id, row.request]),
        revision=last.revision + 1 if last else 1,
        row=row.id,
        origin=row.origin,
        status=row.status,
        answer=row.answer,
        request=row.request,
        content=changed.content,
        columns=digest(row.columns),
    )
    is_settled = row.status in SETTLED
    if last and changed.is_pruned and not row.columns and last.columns != NO_COLUMNS:
        # Losing them is no change. But the receiver is to get them again once they are back.
        last = replace(last, columns=None)
        now = replace(now, columns=None)
    if last is None or last.event == "withdrawn":
        return now if is_settled else None
    if not is_settled:
        return replace(now, event="withdrawn", answer=None)
    return None if now.substance == last.substance else replace(now, event="corrected")
