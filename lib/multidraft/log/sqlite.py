"""The log in one SQLite file.

Never open that file by other means in a process that uses it: closing the descriptor drops
SQLite's locks, and rows can then be lost.
"""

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
from multidraft.base.home import Home
from multidraft.base.text import sync_path
from multidraft.log.base import OnCommit
from multidraft.log.schema import sqlite as schema
from multidraft.log.sql_log import SqlLog
from multidraft.log.sql_transaction import SqlTransaction
from multidraft.log.write_lock import write_lock

LOCK_TIMEOUT = 60.0

CHECKPOINT_PAGES = 2500  # more than SQLite's default, since each checkpoint costs two syncs
WAL_BYTES = 16 * 2**20  # beyond which a writer waits for the readers, so that it can be emptied
WAL_RETRY_BYTES = WAL_BYTES // 16  # how much it must change, after that failed, to try again
# Many short tries: one long one would wait on a read slot that new readers keep taking.
WAL_TRIES = 20
WAL_TRY_MS = 10


class SqliteLog(SqlLog):
    def __init__(self, path: Path, on_commit: OnCommit | None = None) -> None:
        super().__init__(on_commit)
        self.place = str(path)
        self._path = path
        self._wal_path = f"{path}-wal"
        self._lock_path = path.with_name(f"{path.name}.lock")
        self._idle: list[sqlite3.Connection] = []  # `pop` and `append` are atomic, so no mutex
        self._stuck_wal_bytes = 0  # the WAL's size when it last could not be emptied
        with self._explaining_errors():
            if not self._is_current():
                self._create_or_migrate()
        self.finish_upgrade()

    def _is_current(self) -> bool:
        # An empty file is being made by another process, which a reader would disturb.
        if not self._path.exists() or self._path.stat().st_size == 0:
            return False
        with self._connection() as db:
            return schema.is_current(db, self.place)

    def _create_or_migrate(self) -> None:
        # Concurrent first opens fail in the switch to WAL unless they take turns.
        with write_lock(self._lock_path, LOCK_TIMEOUT):
            if not self._path.exists():  # made here, so that only its owner may read it
                os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
            with closing(self._connect()) as db:
                schema.migrate(db, self.place, Home(self._path.parent).is_in_use)

    # Reading and writing

    def query(self, sql: str, *parameters: object) -> list[Any]:
        values = [_json_text(value) if type(value) is list else value for value in parameters]
        try:  # with no context manager, which would cost as much as most queries do
            db = self._take_connection()
            rows = db.execute(_translate(sql), values).fetchall()  # a half-read cursor pins the WAL
        except (sqlite3.Error, OSError) as error:
            raise self._storage_error(error) from None
        self._idle.append(db)
        return rows

    @contextmanager
    def _writing(self) -> Iterator[SqlTransaction]:
        with (
            self._explaining_errors(),
            write_lock(self._lock_path, LOCK_TIMEOUT),
            self._connection() as db,
        ):
            db.execute("BEGIN IMMEDIATE")  # a transaction that began by reading could not wait
            yield SqlTransaction(db)
            db.execute("COMMIT")
            with suppress(sqlite3.Error, OSError):  # the commit stands
                wal_bytes = os.stat(self._wal_path).st_size
                if wal_bytes > WAL_BYTES:
                    self._shrink_wal(db, wal_bytes)

    def _sync(self) -> None:
        """What `synchronous = FULL` adds to a commit, but after the lock is free and all are woken.

        A checkpoint that comes first syncs the commit itself. SQLite keeps no lock on the WAL's
        file, so it is safe to open.
        """
        with self._explaining_errors():
            sync_path(self._wal_path)

    @contextmanager
    def _snapshot(self) -> Iterator[sqlite3.Connection]:
        with self._explaining_errors(), closing(self._connect()) as db:
            db.execute("BEGIN")
            yield db

    # Space on disk

    def size(self) -> int:
        files = (self._path, Path(self._wal_path))
        return sum(file.stat().st_size for file in files if file.exists())

    def compact(self) -> None:
        with (
            self._explaining_errors(),
            write_lock(self._lock_path, LOCK_TIMEOUT),
            self._connection() as db,
        ):
            db.execute("VACUUM")
            _empty_wal(db)

    def _shrink_wal(self, db: sqlite3.Connection, wal_bytes: int) -> None:
        # While a long read such as a backup is open, trying after each commit would stall.
        if abs(wal_bytes - self._stuck_wal_bytes) <= WAL_RETRY_BYTES:
            return
        self._stuck_wal_bytes = 0 if _empty_wal(db) else wal_bytes

    # Connections

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(
            self._path, timeout=LOCK_TIMEOUT, isolation_level=None, check_same_thread=False
        )
        db.execute(f"PRAGMA journal_size_limit = {WAL_BYTES * 3 // 4}")
        db.execute(f"PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES}")
        db.execute("PRAGMA synchronous = NORMAL")  # `_sync` adds the rest where it is asked for
        db.execute("PRAGMA fullfsync = ON")  # so that a checkpoint reaches the drive on macOS
        db.create_function("clock", 0, time.time)
        return db

    def _take_connection(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return self._connect()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """A connection for this thread alone.

        After an error it is closed, which rolls back. ROLLBACK would fail on a full disk, where
        SQLite has rolled back already.
        """
        db = self._take_connection()
        try:
            yield db
        except BaseException:
            db.close()
            raise
        self._idle.append(db)

    def close(self) -> None:
        # This needs no write lock: only the last connection to close checkpoints, and it holds
        # the file exclusively.
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    # Errors

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._storage_error(error) from None

    def _storage_error(self, error: Exception) -> StorageError:
        # Errors that do not come from SQLite's library lack the attribute.
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_CORRUPT"):
            fix = "Restore it from a whole backup."
        else:
            fix = (
                "Check the disk's free space and the file's permissions, or choose another --home."
            )
        return StorageError(f"cannot use the log {self._path}: {error}. {fix}")


def _empty_wal(db: sqlite3.Connection) -> bool:
    """Wait briefly for the readers, and return whether the WAL could be emptied.

    By itself, SQLite starts it afresh only when nobody reads, which with busy readers is never.
    """
    db.execute(f"PRAGMA busy_timeout = {WAL_TRY_MS}")
    try:
        for _ in range(WAL_TRIES):
            [(was_busy, _, _)] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            if not was_busy:
                return True
        return False
    finally:
        db.execute(f"PRAGMA busy_timeout = {LOCK_TIMEOUT * 1000:.0f}")


@functools.cache
def _translate(sql: str) -> str:
    return sql.replace("among(?)", "IN (SELECT value FROM json_each(?))")


def _json_text(values: object) -> str:
    return msgspec.json.encode(values).decode()
