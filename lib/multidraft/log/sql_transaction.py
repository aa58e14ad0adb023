"""Writing the log, in the SQL that both stores share. `base.Transaction` documents each method."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from multidraft.base.errors import Conflict
from multidraft.log import codec
from multidraft.log.base import KEPT, Entry, Row, Stage, TablePage, Ticket
from multidraft.log.schema import COLUMNS
from multidraft.log.sql import SqlConnection, kind_list

FOREVER = 1e18  # seconds


class SqlTransaction:
    """An open transaction, whose store holds the write lock and will `flush` and commit it.

    Offsets come from each topic's row in `topics`, which changes in the same transaction. They do
    not come from a sequence: a cursor over one would skip a row that commits late.
    """

    def __init__(self, db: SqlConnection, clock: Callable[[], float] = time.time) -> None:
        self.marks: set[tuple[str, str]] = set()
        self._db = db
        self._clock = clock
        self._heads: dict[str, tuple[int, bytes]] = {}  # the last offset and hash of each topic
        self._new_rows: list[tuple[Any, ...]] = []

    def append(self, entry: Entry) -> Row[Any]:
        topic = entry.topic
        record = entry.record
        head = self._heads.get(topic)
        if head is None:
            stored = self._db.execute("SELECT head, hash FROM topics WHERE topic = ?", (topic,))
            head = stored.fetchone() or (0, codec.GENESIS)
        last_offset, previous_hash = head
        offset = last_offset + 1
        at = self._clock()

        envelope = (
            topic,
            offset,
            record.kind,
            record.version,
            entry.request,
            entry.round,
            entry.cause,
            at,
        )
        body = codec.pack(record)
        body_hash = codec.body_hash(body)
        row_hash = codec.row_hash(previous_hash, envelope, body_hash)

        self._new_rows.append((*envelope, body_hash, row_hash, body))
        self._heads[topic] = (offset, row_hash)
        self.marks.add((topic, record.kind))
        return Row(topic, offset, at, entry.request, entry.round, entry.cause, record, row_hash)

    def flush(self) -> None:
        """Write the appended rows, all at once: on a server, each statement is a round trip."""
        if not self._new_rows:
            return
        self._insert("rows", self._new_rows)
        self._db.executemany(
            "INSERT INTO topics VALUES (?, ?, ?)"
            " ON CONFLICT (topic) DO UPDATE SET head = excluded.head, hash = excluded.hash",
            [(topic, *head) for topic, head in self._heads.items()],
        )

    def _insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        placeholders = ", ".join("?" * len(rows[0]))
        sql = f"INSERT INTO {table} ({COLUMNS[table]}) VALUES ({placeholders})"
        self._db.executemany(sql, rows)

    def advance(self, observer: str, topic: str, old: int, new: int) -> None:
        if old == 0:
            sql = "INSERT INTO cursors VALUES (?, ?, 0) ON CONFLICT DO NOTHING"
            self._db.execute(sql, (observer, topic))
        moved = self._db.execute(
            "UPDATE cursors SET position = ? WHERE observer = ? AND topic = ? AND position = ?",
            (new, observer, topic, old),
        )
        if not moved.rowcount:
            raise Conflict(f"the cursor of {observer} on {topic} has moved. Run one {observer}.")

    # The queue

    def enqueue(self, request: str, job: str, batch: bool) -> None:
        sql = "INSERT INTO queue (request, job, batch) VALUES (?, ?, ?)"
        self._db.execute(sql, (request, job, int(batch)))

    def claim(self, seen: Ticket, holder: str, seconds: float) -> int | None:
        # Only the holder itself need not wait for the lease to end.
        taken = self._db.execute(
            "UPDATE queue SET holder = ?, fence = fence + 1, expires = clock() + ?"
            " WHERE request = ? AND fence = ? AND expires = ?"
            " AND (expires <= clock() OR holder = ?)",
            (holder, seconds, seen.request, seen.fence, seen.expires, holder),
        )
        return seen.fence + 1 if taken.rowcount else None

    def renew(self, request: str, fence: int, seconds: float, stage: Stage | None = None) -> bool:
        new_stage = None if stage is None else int(stage)
        renewed = self._db.execute(
            "UPDATE queue SET expires = clock() + ?, parked = coalesce(?, parked)"
            " WHERE request = ? AND fence = ?",
            (seconds, new_stage, request, fence),
        )
        return bool(renewed.rowcount)

    def shelve(self, request: str, seconds: float | None) -> None:
        if seconds is None:
            seconds = FOREVER
        self._db.execute(
            "UPDATE queue SET holder = NULL, fence = fence + 1, expires = clock() + ?, parked = ?"
            " WHERE request = ?",
            (seconds, int(Stage.WAITING), request),
        )

    def wake(self, request: str) -> bool:
        # A request that is held keeps its lease, but is matched too, so that it counts as found.
        found = self._db.execute(
            "UPDATE queue SET expires = CASE WHEN holder IS NULL THEN 0 ELSE expires END"
            " WHERE request = ?",
            (request,),
        )
        return bool(found.rowcount)

    def finish(self, request: str) -> bool:
        removed = self._db.execute("DELETE FROM queue WHERE request = ?", (request,))
        return bool(removed.rowcount)

    # Upkeep

    def prune(self, request: str) -> None:
        sql = f"UPDATE rows SET body = NULL WHERE request = ? AND kind NOT IN {kind_list(KEPT)}"
        self._db.execute(sql, (request,))

    def load(self, page: TablePage) -> None:
        self._insert(page.table, page.rows)
