"""A job's settlements, from wherever a reader has left off."""

import re
from typing import Any

from msgspec import Struct

from multidraft.app.bounding.settling import settle
from multidraft.app.delivery.settlements import NO_COLUMNS, record_settlements
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.log import Log, Row, scan
from multidraft.topology import Topology

_CURSOR = re.compile(r"(?P<position>[1-9][0-9]{0,17})-[0-9a-f]{8}")


class Change(Struct, frozen=True):
    cursor: str
    event: r.Event
    key: str
    revision: int
    id: str
    origin: str | None
    status: str
    answer: Any
    columns: dict[str, Any] | None  # None if it had some, and they are gone
    request: str | None
    at: float


class Feed(Struct, frozen=True):
    changes: list[Change]
    after: str  # gives the changes that follow these


def read_feed(store: RequestStore, topology: Topology, after: str, most: int) -> Feed:
    """It has fewer than `most` changes only if there are no more now."""
    position = _position_of(after, store.log)
    if topology.accept.max_error is not None:
        settle(store, topology.name, topology.accept)
    changes: list[Change] = []
    may_have_more = True
    while may_have_more and len(changes) < most:
        may_have_more = record_settlements(store, topology)
        for row in scan(store.log, r.INPUT, position, [r.Settlement]):
            if len(changes) == most:
                break
            position = row.offset
            if row.record.job == topology.name:
                changes.append(change_of(store, row))
    return Feed(changes, changes[-1].cursor if changes else after)


def change_of(store: RequestStore, row: Row[r.Settlement]) -> Change:
    settlement = row.record
    index = store.rows()
    ((row_id,),) = index.tables.select("SELECT row FROM settlements WHERE position = ?", row.offset)
    (now,) = index.with_ids([row_id])  # its input may have moved, and its columns changed
    return Change(
        cursor=_cursor(row.offset, row.hash),
        event=settlement.event,
        key=settlement.key,
        revision=settlement.revision,
        id=settlement.row,
        origin=now.origin,
        status=settlement.status,
        answer=settlement.answer,
        columns=now.columns or ({} if settlement.columns == NO_COLUMNS else None),
        request=settlement.request,
        at=row.at,
    )


def _cursor(position: int, row_hash: bytes) -> str:
    """With a part of the row's hash, so that another log's cursor skips nothing in silence."""
    return f"{position}-{row_hash.hex()[:8]}"


def _position_of(cursor: str, log: Log) -> int:
    if not cursor:
        return 0
    parts = _CURSOR.fullmatch(cursor)
    position = int(parts["position"]) if parts else 0
    if _cursor(position, log.hash_at(r.INPUT, position) or b"") != cursor or not parts:
        raise InputError(
            "that cursor is not of this log, which may have been restored from a backup. "
            "Leave out `after`, to begin again."
        )
    return position
