"""Reading the log, in the SQL that both stores share. `base.Log` documents each method."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from multidraft.formats import records as r
from multidraft.log import codec, format_1
from multidraft.log.base import (
    PAGE,
    Kinds,
    OnCommit,
    ReadingKey,
    Row,
    Stage,
    TablePage,
    Ticket,
)
from multidraft.log.schema import COLUMNS, ENVELOPE
from multidraft.log.sql import IS_READING, REMOVABLE, SqlConnection, kind_list
from multidraft.log.sql_transaction import SqlTransaction

_STAGES = tuple(Stage)  # by number, which is quicker than calling Stage
_BEYOND_ANY_OFFSET = 2**62
_LAST_CHARACTER = "\U0010ffff"


class SqlLog(ABC):
    """A store supplies connections and the write lock, and inherits the queries."""

    def __init__(self, on_commit: OnCommit | None) -> None:
        self._on_commit = on_commit

    @abstractmethod
    def query(self, sql: str, *parameters: object) -> list[Any]:
        """Run one statement, and return all of its rows."""

    @abstractmethod
    def _writing(self) -> AbstractContextManager[SqlTransaction]:
        """Hold the one write lock, and commit at the end."""

    @abstractmethod
    def _sync(self) -> None:
        """Return once every commit so far is on disk."""

    @abstractmethod
    def _snapshot(self) -> AbstractContextManager[SqlConnection]:
        """A connection that sees the log as it was at its first read."""

    @contextmanager
    def transaction(self, sync: bool = False) -> Iterator[SqlTransaction]:
        with self._writing() as transaction:
            yield transaction
            transaction.flush()
        if self._on_commit and transaction.marks:
            self._on_commit(transaction.marks)
        if sync:
            self._sync()

    def finish_upgrade(self) -> None:
        """Move any files out of rows of format 1, in short transactions.

        Processes that open the log together share the work, and the next resumes after a kill.
        """
        has_more = bool(self.query("SELECT 1 FROM upgrade"))
        while has_more:
            with self.transaction() as transaction:
                has_more = transaction.upgrade_some_rows()

    def _column(self, sql: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self.query(sql, *parameters)]

    def _number(self, sql: str, *parameters: object) -> int:
        [(number,)] = self.query(sql, *parameters)
        return int(number or 0)

    # Topics

    def heads(self) -> dict[str, int]:
        return dict(self.query("SELECT topic, head FROM topics ORDER BY topic"))

    def cursors(self, observer: str) -> dict[str, int]:
        return dict(self.query("SELECT topic, position FROM cursors WHERE observer = ?", observer))

    def read(
        self, topic: str, after: int = 0, limit: int = PAGE, kinds: Kinds = None
    ) -> list[Row[Any]]:
        where = "topic = ? AND position > ?"
        return self._rows(where, kinds, "position LIMIT ?", topic, after, limit)

    def tail(
        self, topic: str, limit: int, before: int | None = None, kinds: Kinds = None
    ) -> list[Row[Any]]:
        if before is None:
            before = _BEYOND_ANY_OFFSET
        where = "topic = ? AND position < ?"
        return self._rows(where, kinds, "position DESC LIMIT ?", topic, before, limit)

    def hash_at(self, topic: str, offset: int) -> bytes | None:
        found = self.query("SELECT hash FROM rows WHERE topic = ? AND position = ?", topic, offset)
        return _as_bytes(found[0][0]) if found else None

    def _rows(self, where: str, kinds: Kinds, order: str, *parameters: object) -> list[Row[Any]]:
        if kinds is not None:
            where += f" AND kind IN {kind_list(tuple(kinds))}"
            where += " AND (body IS NOT NULL OR kind = 'submitted')"
        sql = f"SELECT {ENVELOPE}, hash, body FROM rows WHERE {where} ORDER BY {order}"
        stored = self.query(sql, *parameters)

        rows = []
        for topic, offset, kind, version, request, round_, cause, at, row_hash, body in stored:
            if body is None:
                record = self._pruned_record(topic, offset, kind, request)
            else:
                record = codec.unpack(topic, offset, kind, version, body)
            rows.append(Row(topic, offset, at, request, round_, cause, record, row_hash, version))
        return rows

    def _pruned_record(self, topic: str, offset: int, kind: str, request: str) -> r.Record:
        """What is read in place of a body that `prune` has removed."""
        if kind != r.Submitted.kind:
            return r.Gone(kind)
        pruned: list[Row[r.Pruned]] = self.about([request], [r.Pruned])
        if not pruned:
            raise codec.damaged(topic, offset, "it has no body")
        return pruned[0].record.given

    # Requests

    def about(self, requests: Collection[str], kinds: Kinds = None) -> list[Row[Any]]:
        # No id has a NUL. PostgreSQL would refuse one, and SQLite would cut the id short there.
        possible = [request for request in requests if "\0" not in request]
        return self._rows("request among(?)", kinds, "seq", possible)

    def count(self, request: str, kind: type[r.Record]) -> int:
        sql = "SELECT count(*) FROM rows WHERE request = ? AND kind = ?"
        return self._number(sql, request, kind.kind)

    def requests(self, prefix: str, limit: int) -> list[str]:
        # A range uses the index, and unlike LIKE it gives no character a meaning.
        sql = (
            "SELECT DISTINCT request FROM rows WHERE request >= ? AND request < ?"
            " ORDER BY request LIMIT ?"
        )
        return self._column(sql, prefix, prefix + _LAST_CHARACTER, limit)

    def requests_after(self, request: str, limit: int) -> list[str]:
        sql = "SELECT DISTINCT request FROM rows WHERE request > ? ORDER BY request LIMIT ?"
        return self._column(sql, request, limit)

    # Files

    def file(self, file_hash: str) -> bytes:
        found = self._column("SELECT body FROM files WHERE hash = ?", file_hash)
        if not found:
            raise codec.damaged_file(file_hash, "is missing")
        data = _as_bytes(found[0])
        if r.file_hash(data) != file_hash:
            raise codec.damaged_file(file_hash, "has been changed")
        return data

    def reading(self, key: ReadingKey) -> bytes | None:
        sql = f"SELECT body_hash, body FROM readings WHERE {IS_READING} AND body IS NOT NULL"
        for body_hash, body in self.query(sql, *key):
            if codec.body_hash(_as_bytes(body)) == body_hash:
                return _as_bytes(body)
        return None

    def is_being_read(self, key: ReadingKey) -> bool:
        sql = f"SELECT 1 FROM readings WHERE {IS_READING} AND expires > clock()"
        return bool(self.query(sql, *key))

    # The queue

    def queue(self, job: str, batch: bool, limit: int) -> list[Ticket]:
        where = "job = ? AND batch = ? AND parked < ? ORDER BY seq LIMIT ?"
        return self._tickets(where, job, int(batch), int(Stage.ACTING), limit)

    def aside(self, job: str) -> list[Ticket]:
        where = "job = ? AND (parked = ? OR parked = ? AND expires <= clock()) ORDER BY seq"
        return self._tickets(where, job, int(Stage.ACTING), int(Stage.WAITING))

    def _tickets(self, where: str, *parameters: object) -> list[Ticket]:
        columns = "request, holder, fence, expires, expires <= clock(), parked"
        stored = self.query(f"SELECT {columns} FROM queue WHERE {where}", *parameters)
        return [
            Ticket(request, holder, fence, expires, bool(expired), _STAGES[stage])
            for request, holder, fence, expires, expired, stage in stored
        ]

    def under_way(self) -> list[str]:
        return self._column("SELECT request FROM queue WHERE fence > 0 ORDER BY seq")

    def queued(self, requests: Collection[str]) -> dict[str, Stage]:
        sql = "SELECT request, parked FROM queue WHERE request among(?)"
        return {request: _STAGES[stage] for request, stage in self.query(sql, list(requests))}

    def unfinished(self, job: str) -> int:
        return self._number("SELECT count(*) FROM queue WHERE job = ? AND batch = 0", job)

    def holds_over(self, most: int) -> bool:
        # Counting scans the queue. The span of its keys does not, and is never the smaller.
        span = "SELECT (SELECT max(seq) FROM queue) - (SELECT min(seq) FROM queue) + 1"
        if self._number(span) <= most:
            return False
        return self._number("SELECT count(*) FROM queue") > most

    # Upkeep and audit

    def prunable(self, before: float, after: str, limit: int) -> list[str]:
        sql = f"""
            SELECT request FROM rows
            WHERE request > ? AND kind NOT IN ('pruned', 'retained')
            GROUP BY request
            HAVING max(at) < ?
                AND request NOT IN (SELECT request FROM queue)
                AND count(CASE WHEN body IS NOT NULL AND {REMOVABLE} THEN 1 END) > 0
            ORDER BY request LIMIT ?
        """
        return self._column(sql, after, before, limit)

    def dump(self) -> Iterator[TablePage]:
        with self._snapshot() as db:
            yield from _dump_in_order(db, "rows")
            yield from _dump_in_order(db, "queue")
            yield from _dump_at_once(db, "topics")
            yield from _dump_at_once(db, "cursors")
            yield from _dump_at_once(db, "file_uses")
            yield from _dump_files(db)

    def topics_with_rows(self) -> list[str]:
        return self._column("SELECT DISTINCT topic FROM rows")

    def verify(self, topic: str) -> int | None:
        # The topic may grow meanwhile, so its rows are held between a head from before and after.
        head_before = self.heads().get(topic, 0)
        previous_hash = codec.GENESIS
        last_sound = 0
        while page := self._rows_to_verify(topic, after=last_sound):
            for *envelope, body_hash, row_hash, body, was_pruned in page:
                offset = envelope[1]
                is_sound = (
                    offset == last_sound + 1
                    and isinstance(body_hash, bytes)
                    and (was_pruned or self._has_hash(envelope, _as_bytes(body), body_hash))
                    and codec.row_hash(previous_hash, envelope, body_hash) == row_hash
                )
                if not is_sound:
                    return last_sound + 1
                previous_hash = row_hash
                last_sound += 1

        if last_sound < head_before:  # rows are missing at the end
            return last_sound + 1
        head_after = self.heads().get(topic, 0)
        if last_sound > head_after:  # there are rows that the head does not know
            return head_after + 1
        return None

    def _has_hash(self, envelope: list[Any], body: bytes, body_hash: bytes) -> bool:
        """A row of format 1 was hashed with its file in it."""
        if codec.body_hash(body) == body_hash:
            return True
        topic, offset, kind, version, request, *_ = envelope
        if (kind, version) != (r.Submitted.kind, format_1.ROW_VERSION):
            return False
        file = format_1.file_named_by(body)
        if file is None:
            return False
        found = self._column("SELECT body FROM files WHERE hash = ?", file.hash)
        if not found:  # it may have been pruned since its row was fetched
            return self.count(request, r.Pruned) > 0 and self._is_without_body(topic, offset)
        written = format_1.as_written(body, _as_bytes(found[0]))
        return written is not None and codec.body_hash(written) == body_hash

    def _is_without_body(self, topic: str, offset: int) -> bool:
        sql = "SELECT 1 FROM rows WHERE topic = ? AND position = ? AND body IS NULL"
        return bool(self.query(sql, topic, offset))

    def _rows_to_verify(self, topic: str, after: int) -> list[Any]:
        """A page of stored rows, each with whether `prune` accounts for its missing body."""
        sql = f"""
            SELECT {COLUMNS["rows"]},
                CASE WHEN body IS NULL AND {REMOVABLE} THEN EXISTS (
                    SELECT 1 FROM rows other
                    WHERE other.request = rows.request AND other.kind = 'pruned'
                ) END
            FROM rows WHERE topic = ? AND position > ? ORDER BY position LIMIT ?
        """
        return self.query(sql, topic, after, PAGE)


def _dump_in_order(db: SqlConnection, table: str) -> Iterator[TablePage]:
    """For a table that is long, and whose order has a meaning."""
    sql = f"SELECT seq, {COLUMNS[table]} FROM {table} WHERE seq > ? ORDER BY seq LIMIT ?"
    last_seq = 0
    while rows := db.execute(sql, (last_seq, PAGE)).fetchall():
        yield TablePage(table, [row[1:] for row in rows])
        last_seq = rows[-1][0]


def _dump_at_once(db: SqlConnection, table: str) -> Iterator[TablePage]:
    rows = db.execute(f"SELECT {COLUMNS[table]} FROM {table}").fetchall()
    if rows:
        yield TablePage(table, rows)


def _dump_files(db: SqlConnection) -> Iterator[TablePage]:
    """A page for each file, and one for its readings."""
    file_sql = f"SELECT {COLUMNS['files']} FROM files WHERE hash = ?"
    readings_sql = f"SELECT {COLUMNS['readings']} FROM readings WHERE file = ? AND body IS NOT NULL"
    for key in db.execute("SELECT hash FROM files").fetchall():
        yield TablePage("files", db.execute(file_sql, key).fetchall())
        if readings := db.execute(readings_sql, key).fetchall():
            yield TablePage("readings", readings)


def _as_bytes(value: object) -> bytes:
    """SQLite lets an editor put a value of any type in a column."""
    return value if isinstance(value, bytes) else str(value).encode()
