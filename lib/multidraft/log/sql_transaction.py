"""Writing the log, in the SQL that both stores share. `base.Transaction` documents each method."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from multidraft.base.errors import Conflict, InputError
from multidraft.formats import records as r
from multidraft.log import codec, format_1
from multidraft.log.base import PAGE, Entry, ReadingKey, Row, Stage, TablePage, Ticket
from multidraft.log.schema import COLUMNS
from multidraft.log.sql import IS_READING, REMOVABLE, SqlConnection

FOREVER = 1e18  # seconds
UPGRADE_STEP_BYTES = 4 * 2**20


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
        if isinstance(record, r.Submitted):
            record = self._with_file_stored(entry.request, record)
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
        return Row(
            topic,
            offset,
            at,
            entry.request,
            entry.round,
            entry.cause,
            record,
            row_hash,
            record.version,
        )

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

    # Files

    def _with_file_stored(self, request: str | None, given: r.Submitted) -> r.Submitted:
        stored = given.as_stored()
        if stored.file is None:
            return stored
        if isinstance(given.data, bytes):
            self._store_file(stored.file.hash, given.data)
        elif not self._has_file(stored.file.hash):
            raise InputError(f"{given.name or 'the file'} is no longer in the log. Give it anew.")
        self._note_use(request, stored.file.hash)
        return stored

    def _has_file(self, file_hash: str) -> bool:
        found = self._db.execute("SELECT 1 FROM files WHERE hash = ?", (file_hash,))
        return bool(found.fetchall())

    def _store_file(self, file_hash: str, data: bytes) -> None:
        """A file that is there already is left alone, unless it is damaged."""
        self._db.execute(
            "INSERT INTO files VALUES (?, ?) ON CONFLICT (hash) DO UPDATE SET body = excluded.body"
            " WHERE files.body IS NULL OR files.body != excluded.body",
            (file_hash, data),
        )

    def _note_use(self, request: str | None, file_hash: str) -> None:
        sql = "INSERT INTO file_uses VALUES (?, ?) ON CONFLICT DO NOTHING"
        self._db.execute(sql, (request, file_hash))

    def _release_file(self, request: str) -> None:
        used = self._db.execute("SELECT file FROM file_uses WHERE request = ?", (request,))
        for (file_hash,) in used.fetchall():
            self._db.execute("DELETE FROM file_uses WHERE request = ?", (request,))
            others = "SELECT 1 FROM file_uses WHERE file = ? LIMIT 1"
            if not self._db.execute(others, (file_hash,)).fetchall():
                self._db.execute("DELETE FROM files WHERE hash = ?", (file_hash,))
                self._db.execute("DELETE FROM readings WHERE file = ?", (file_hash,))

    # Readings

    def begin_reading(self, key: ReadingKey, holder: str, seconds: float) -> None:
        if not self._has_file(key.file):  # nothing would ever remove the reading
            return
        self._db.execute(f"DELETE FROM readings WHERE {IS_READING}", key)
        self._db.execute(
            "INSERT INTO readings (file, part, page, method, holder, expires)"
            " VALUES (?, ?, ?, ?, ?, clock() + ?)",
            (*key, holder, seconds),
        )

    def renew_reading(self, key: ReadingKey, holder: str, seconds: float) -> None:
        sql = f"UPDATE readings SET expires = clock() + ? WHERE {IS_READING} AND holder = ?"
        self._db.execute(sql, (seconds, *key, holder))

    def keep_reading(self, key: ReadingKey, body: bytes) -> None:
        self._db.execute(
            "UPDATE readings SET holder = NULL, expires = NULL, body_hash = ?, body = ?"
            f" WHERE {IS_READING}",
            (codec.body_hash(body), body, *key),
        )

    # Upkeep

    def prune(self, request: str) -> None:
        sql = f"UPDATE rows SET body = NULL WHERE request = ? AND {REMOVABLE}"
        self._db.execute(sql, (request,))
        self._release_file(request)

    def load(self, page: TablePage) -> None:
        self._insert(page.table, page.rows)

    def upgrade_some_rows(self) -> bool:
        """Move the next files out of rows of format 1. False once there are none to look at.

        The table `upgrade` has the offset that has been reached, so a kill loses only this step.
        """
        reached = self._db.execute("SELECT position FROM upgrade").fetchall()
        if not reached:
            return False
        following = self._db.execute(
            "SELECT position, request, length(body) FROM rows WHERE topic = ? AND position > ?"
            " AND kind = 'submitted' AND version = ? ORDER BY position LIMIT ?",
            (r.INPUT, reached[0][0], format_1.ROW_VERSION, PAGE),
        ).fetchall()
        if not following:
            self._db.execute("DELETE FROM upgrade")
            return False

        bytes_read = 0
        for offset, request, size in following:
            self._move_file_out(offset, request)
            bytes_read += size or 0
            if bytes_read > UPGRADE_STEP_BYTES:
                break
        self._db.execute("UPDATE upgrade SET position = ?", (offset,))
        return True

    def _move_file_out(self, offset: int, request: str) -> None:
        where = "WHERE topic = ? AND position = ?"
        stored = self._db.execute(f"SELECT body_hash, body FROM rows {where}", (r.INPUT, offset))
        [(body_hash, body)] = stored.fetchall()
        if not isinstance(body, bytes) or codec.body_hash(body) != body_hash:
            return  # it is pruned; or it is damaged, and stays as it is for `audit` to find
        if moved := format_1.take_file_out(body):
            new_body, file, data = moved
            self._store_file(file.hash, data)
            self._note_use(request, file.hash)
            self._db.execute(f"UPDATE rows SET body = ? {where}", (new_body, r.INPUT, offset))
