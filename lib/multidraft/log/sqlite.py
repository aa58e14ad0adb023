"""The log in one SQLite file."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from multidraft.errors import Conflict, StorageError
from multidraft.log import codec, schema
from multidraft.log.base import PAGE, Entry, Kinds, Row, Stage, Ticket
from multidraft.log.write_lock import write_lock
from multidraft.records import Record

LOCK_TIMEOUT = 60.0
NEVER = 1e18
ENVELOPE = "topic, position, kind, version, request, round, cause, at"


class SqliteTransaction:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute
        self.topics: set[str] = set()

    def append(self, entry: Entry) -> Row[Any]:
        topic, record, at = entry.topic, entry.record, time.time()
        last = self._execute("SELECT head, hash FROM topics WHERE topic = ?", (topic,)).fetchone()
        offset, previous = (last[0] + 1, last[1]) if last else (1, codec.GENESIS)
        place = (entry.request, entry.round, entry.cause)
        envelope = (topic, offset, record.kind, record.version, *place, at)
        body = codec.pack(record)
        body_hash = codec.body_hash(body)
        row_hash = codec.link(previous, envelope, body_hash)
        self._execute(
            f"INSERT INTO rows ({ENVELOPE}, body_hash, hash, body) VALUES (?,?,?,?,?,?,?,?,?,?,?)",
            (*envelope, body_hash, row_hash, body),
        )
        self._execute("REPLACE INTO topics VALUES (?, ?, ?)", (topic, offset, row_hash))
        self.topics.add(topic)
        return Row(topic, offset, at, *place, record, row_hash)

    def advance(self, observer: str, topic: str, old: int, new: int) -> None:
        self._execute("INSERT OR IGNORE INTO cursors VALUES (?, ?, 0)", (observer, topic))
        moved = self._execute(
            "UPDATE cursors SET position = ? WHERE observer = ? AND topic = ? AND position = ?",
            (new, observer, topic, old),
        )
        if not moved.rowcount:
            raise Conflict(f"the cursor of {observer} on {topic} has moved. Run one {observer}.")

    def enqueue(self, request: str, job: str, batch: bool) -> None:
        self._execute(
            "INSERT INTO queue (request, job, batch) VALUES (?, ?, ?)", (request, job, batch)
        )

    def claim(self, seen: Ticket, holder: str, seconds: float) -> int | None:
        now = time.time()
        taken = self._execute(
            "UPDATE queue SET holder = ?, fence = fence + 1, expires = ?"
            " WHERE request = ? AND fence = ? AND expires = ? AND (expires <= ? OR holder = ?)",
            (holder, now + seconds, seen.request, seen.fence, seen.expires, now, holder),
        )
        return seen.fence + 1 if taken.rowcount else None

    def renew(self, request: str, fence: int, seconds: float, stage: Stage | None = None) -> bool:
        renewed = self._execute(
            "UPDATE queue SET expires = ?, parked = coalesce(?, parked)"
            " WHERE request = ? AND fence = ?",
            (time.time() + seconds, stage, request, fence),
        )
        return bool(renewed.rowcount)

    def shelve(self, request: str, seconds: float | None) -> None:
        self._execute(
            "UPDATE queue SET holder = NULL, fence = fence + 1, expires = ?, parked = ?"
            " WHERE request = ?",
            (NEVER if seconds is None else time.time() + seconds, Stage.WAITING, request),
        )

    def wake(self, request: str) -> bool:
        sql = "UPDATE queue SET expires = iif(holder IS NULL, 0, expires) WHERE request = ?"
        return bool(self._execute(sql, (request,)).rowcount)

    def finish(self, request: str) -> bool:
        return bool(self._execute("DELETE FROM queue WHERE request = ?", (request,)).rowcount)


class SqliteLog:
    def __init__(
        self, path: Path, on_commit: Callable[[Collection[str]], None] | None = None
    ) -> None:
        self._path = path
        self._lock = path.with_name(f"{path.name}.lock")
        self._on_commit = on_commit
        self._idle: list[sqlite3.Connection] = []
        with self._explained():
            if not self._is_current():
                # Concurrent first opens fail in the switch to WAL unless they take turns.
                with write_lock(self._lock, LOCK_TIMEOUT):
                    if not path.exists():  # closing a live database's file drops SQLite's locks
                        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
                    with closing(self._connect()) as connection:
                        schema.migrate(connection, str(path))

    def _is_current(self) -> bool:
        # An empty file is being made by another process, which a reader would disturb.
        if not self._path.exists() or not self._path.stat().st_size:
            return False
        with self._connection() as connection:
            return not schema.pending(connection, str(self._path))

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._path, timeout=LOCK_TIMEOUT, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA journal_size_limit = 8388608")
        return connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StorageError(
                f"cannot use the log {self._path}: {error}. "
                "Check the disk's free space and the file's permissions, or choose another --home."
            ) from None

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """A connection for this thread alone. One that met an error is rolled back and dropped."""
        with self._explained():
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                yield connection
            except BaseException:
                connection.close()
                raise
            self._idle.append(connection)

    @contextmanager
    def transaction(self, sync: bool = False) -> Iterator[SqliteTransaction]:
        with self._explained(), write_lock(self._lock, LOCK_TIMEOUT), self._connection() as db:
            db.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
            db.execute("BEGIN IMMEDIATE")
            transaction = SqliteTransaction(db)
            yield transaction
            db.execute("COMMIT")
        if self._on_commit and transaction.topics:
            self._on_commit(transaction.topics)

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        with self._connection() as connection:
            return connection.execute(sql, parameters).fetchall()  # a half-read cursor pins the WAL

    def _rows(self, where: str, kinds: Kinds, order: str, *parameters: object) -> list[Row[Any]]:
        if kinds is not None:
            where += " AND kind IN ({})".format(", ".join(f"'{kind.kind}'" for kind in kinds))
        sql = f"SELECT {ENVELOPE}, hash, body FROM rows WHERE {where} ORDER BY {order}"
        return [_row(columns) for columns in self._query(sql, *parameters)]

    def heads(self) -> dict[str, int]:
        return dict(self._query("SELECT topic, head FROM topics ORDER BY topic"))

    def cursors(self, observer: str) -> dict[str, int]:
        return dict(self._query("SELECT topic, position FROM cursors WHERE observer = ?", observer))

    def read(
        self, topic: str, after: int = 0, limit: int = PAGE, kinds: Kinds = None
    ) -> list[Row[Any]]:
        where = "topic = ? AND position > ?"
        return self._rows(where, kinds, "position LIMIT ?", topic, after, limit)

    def tail(
        self, topic: str, limit: int, before: int | None = None, kinds: Kinds = None
    ) -> list[Row[Any]]:
        end = 2**62 if before is None else before
        where = "topic = ? AND position < ?"
        return self._rows(where, kinds, "position DESC LIMIT ?", topic, end, limit)

    def about(self, requests: Collection[str], kinds: Kinds = None) -> list[Row[Any]]:
        where = "request IN (SELECT value FROM json_each(?))"
        return self._rows(where, kinds, "seq", json.dumps(list(requests)))

    def requests(self, prefix: str, limit: int) -> list[str]:
        sql = "SELECT DISTINCT request FROM rows WHERE request >= ? AND request < ? LIMIT ?"
        return [found for (found,) in self._query(sql, prefix, prefix + "\U0010ffff", limit)]

    def _tickets(self, where: str, *parameters: object) -> list[Ticket]:
        now, sql = time.time(), "SELECT request, holder, fence, expires, parked FROM queue WHERE "
        return [
            Ticket(request, holder, fence, expires, expires <= now, Stage(stage))
            for request, holder, fence, expires, stage in self._query(sql + where, *parameters)
        ]

    def queue(self, job: str, batch: bool, limit: int) -> list[Ticket]:
        where = "job = ? AND batch = ? AND parked < ? ORDER BY seq LIMIT ?"
        return self._tickets(where, job, batch, Stage.ACTING, limit)

    def aside(self, job: str) -> list[Ticket]:
        where = "job = ? AND (parked = ? OR parked = ? AND expires <= ?) ORDER BY seq"
        return self._tickets(where, job, Stage.ACTING, Stage.WAITING, time.time())

    def under_way(self) -> list[str]:
        return [ticket.request for ticket in self._tickets("fence > 0 ORDER BY seq")]

    def queued(self, requests: Collection[str]) -> set[str]:
        where = "request IN (SELECT value FROM json_each(?))"
        return {ticket.request for ticket in self._tickets(where, json.dumps(list(requests)))}

    def requests_after(self, request: str, limit: int) -> list[str]:
        sql = "SELECT DISTINCT request FROM rows WHERE request > ? ORDER BY request LIMIT ?"
        return [found for (found,) in self._query(sql, request, limit)]

    def topics_with_rows(self) -> list[str]:
        return [topic for (topic,) in self._query("SELECT DISTINCT topic FROM rows")]

    def hash_at(self, topic: str, offset: int) -> bytes | None:
        sql = "SELECT CAST(hash AS BLOB) FROM rows WHERE topic = ? AND position = ?"
        return next((found for (found,) in self._query(sql, topic, offset)), None)

    def unfinished(self, job: str) -> int:
        return int(self._query("SELECT count(*) FROM queue WHERE job = ? AND NOT batch", job)[0][0])

    def count(self, request: str, kind: type[Record]) -> int:
        sql = "SELECT count(*) FROM rows WHERE request = ? AND kind = ?"
        return int(self._query(sql, request, kind.kind)[0][0])

    def verify(self, topic: str) -> int | None:
        head = self.heads().get(topic, 0)
        previous, expected = codec.GENESIS, 1
        while page := self._query(
            f"SELECT {ENVELOPE}, body_hash, hash, CAST(body AS BLOB) FROM rows"
            " WHERE topic = ? AND position >= ? ORDER BY position LIMIT ?",
            *(topic, expected, PAGE),
        ):
            for *envelope, body_hash, row_hash, body in page:
                whole = envelope[1] == expected and codec.body_hash(body or b"") == body_hash
                if not whole or codec.link(previous, envelope, body_hash) != row_hash:
                    return expected
                previous, expected = row_hash, expected + 1
        known = self.heads().get(topic, 0)  # later, since the topic may have grown meanwhile
        return expected if expected <= head else known + 1 if expected - 1 > known else None

    def close(self) -> None:
        # Only the last connection to close checkpoints, and it holds the file exclusively.
        with suppress(IndexError):
            while True:
                self._idle.pop().close()


def _row(columns: Sequence[Any]) -> Row[Any]:
    topic, offset, kind, version, request, round_, cause, at, row_hash, body = columns
    record = codec.unpack(f"{topic}:{offset}", kind, version, body)
    return Row(topic, offset, at, request, round_, cause, record, row_hash)
