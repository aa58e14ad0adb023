"""The log in one SQLite file."""

import functools
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from multidraft.base.errors import StorageError
from multidraft.base.text import sync_path
from multidraft.log import schema
from multidraft.log.base import OnCommit
from multidraft.log.sql import SqlLog, SqlTransaction
from multidraft.log.write_lock import write_lock

LOCK_TIMEOUT = 60.0
WAL_BYTES = 16 * 2**20  # beyond which a writer waits for the readers, so that it can be emptied
WAL_TRIES, WAL_TRY_MS = 20, 10  # in one long try, it would wait on a slot that readers take anew
AMONG = "IN (SELECT value FROM json_each(?))"


class SqliteLog(SqlLog):
    def __init__(self, path: Path, on_commit: OnCommit | None = None) -> None:
        super().__init__(on_commit)
        self._path, self.place, self._wal = path, str(path), f"{path}-wal"
        self._lock = path.with_name(f"{path.name}.lock")
        self._idle: list[sqlite3.Connection] = []
        self._stuck_at = 0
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
        connection.execute(f"PRAGMA journal_size_limit = {WAL_BYTES * 3 // 4}")
        connection.execute("PRAGMA wal_autocheckpoint = 2500")  # pages. Each costs two syncs
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.create_function("clock", 0, time.time)
        return connection

    def _failure(self, error: Exception) -> StorageError:
        fix = "Check the disk's free space and the file's permissions, or choose another --home."
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_CORRUPT"):
            fix = "Restore it from a whole backup."
        return StorageError(f"cannot use the log {self._path}: {error}. {fix}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from None

    def _take(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return self._connect()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """A connection for this thread alone. One that met an error is rolled back and dropped."""
        connection = self._take()
        try:
            yield connection
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)

    @contextmanager
    def _writing(self) -> Iterator[SqlTransaction]:
        with self._explained(), write_lock(self._lock, LOCK_TIMEOUT), self._connection() as db:
            db.execute("BEGIN IMMEDIATE")
            yield SqlTransaction(db)
            db.execute("COMMIT")
            with suppress(sqlite3.Error, OSError):  # the commit stands
                size = os.stat(self._wal).st_size
                # While a long read such as a backup is open, trying after each commit would stall.
                if size > WAL_BYTES and abs(size - self._stuck_at) > WAL_BYTES // 16:
                    self._stuck_at = 0 if self._empty_the_wal(db) else size

    def _sync(self) -> None:
        """What `synchronous = FULL` adds to a commit, but after the lock is free and all are woken.

        A checkpoint that comes first syncs the commit itself. SQLite keeps no lock on this file.
        """
        with self._explained():
            sync_path(self._wal)

    def _empty_the_wal(self, db: sqlite3.Connection) -> bool:
        """SQLite starts it afresh only when nobody reads, which with busy readers is never."""
        db.execute(f"PRAGMA busy_timeout = {WAL_TRY_MS}")
        try:
            tries = (db.execute("PRAGMA wal_checkpoint(TRUNCATE)") for _ in range(WAL_TRIES))
            return any(not each.fetchall()[0][0] for each in tries)
        finally:
            db.execute(f"PRAGMA busy_timeout = {LOCK_TIMEOUT * 1000:.0f}")

    @contextmanager
    def _snapshot(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), closing(self._connect()) as db:
            db.execute("BEGIN")
            yield db

    def query(self, sql: str, *parameters: object) -> list[Any]:
        values = [msgspec.json.encode(p).decode() if type(p) is list else p for p in parameters]
        try:  # by hand, since `_connection` would cost as much as most queries do
            db = self._take()
            rows = db.execute(_dialect(sql), values).fetchall()  # a half-read cursor pins the WAL
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from None
        self._idle.append(db)
        return rows

    def size(self) -> int:
        return sum(os.path.getsize(p) for p in (self._path, self._wal) if os.path.exists(p))

    def compact(self) -> None:
        with self._explained(), write_lock(self._lock, LOCK_TIMEOUT), self._connection() as db:
            db.execute("VACUUM")
            self._empty_the_wal(db)

    def close(self) -> None:
        # Only the last connection to close checkpoints, and it holds the file exclusively.
        with suppress(IndexError):
            while True:
                self._idle.pop().close()


@functools.cache
def _dialect(sql: str) -> str:
    return sql.replace("among(?)", AMONG)
