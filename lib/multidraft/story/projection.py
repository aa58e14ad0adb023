"""Tables that are derived from the log, kept in step with it, and rebuilt from it (rule 1)."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

import msgspec

from multidraft.base.errors import StorageError
from multidraft.base.home import Home
from multidraft.base.values import digest
from multidraft.formats import records as r
from multidraft.log import Log, Row
from multidraft.log.base import PAGE, follows, reached
from multidraft.log.write_lock import write_lock

logger = logging.getLogger(__name__)

Found = TypeVar("Found")

LOCK_TIMEOUT = 20.0
FOLDER = "projections"  # in the home

_OWN_TABLES = {
    # The hash is that of the log's row at the position. It tells this log from any other.
    "cursors": "CREATE TABLE cursors (topic PRIMARY KEY, position, hash)",
    "shape": "CREATE TABLE shape (digest)",
}
_PRAGMAS = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON"


class LogProjection:
    """One SQLite file that holds nothing which the log does not.

    A subclass declares its tables and the rows that it follows, and implements `take`. A reader
    calls `catch_up` and then `select`. Each page of rows commits together with the cursor that
    passes it, so any number of threads and processes may share the file.

    The file is built anew if it is missing or damaged, if it was made with other tables,
    `revision` or `settings`, or if the log is not the one that it was filled from.
    """

    tables: ClassVar[dict[str, str]]  # by name, the statements that make each
    topics: ClassVar[tuple[str, ...]]  # a topic, or a prefix that ends in a dot
    kinds: ClassVar[tuple[type[r.Record], ...]]
    revision: ClassVar[int] = 1  # raise it when the same rows would fill the tables differently

    db: sqlite3.Connection  # for use in `take`, or else inside `reading` or `writing`

    def __init__(self, path: Path, log: Log, settings: object = None) -> None:
        """`settings` is a JSON value: whatever the tables' content depends on, beside the log."""
        self.log = log
        self.path = path
        self._shape = digest([self.revision, self.tables, _OWN_TABLES, settings])
        self._connection_lock = threading.RLock()
        self._last_read: tuple[object, object] = (None, None)  # its question, and what it found
        with self._explaining_errors():
            self._open()

    def take(self, rows: Sequence[Row[Any]]) -> None:
        """Apply the next rows of one topic to `db`, inside a transaction.

        Each topic's rows come in order. The result must not depend on the order between topics.
        """
        raise NotImplementedError

    def connected(self) -> None:
        """Called with each new connection, so that a subclass can add SQL functions to `db`."""

    def catch_up(self, seconds: float | None = None) -> bool:
        """Take in what the log has gained. Returns False if `seconds` ran out first."""
        started = time.monotonic()
        with self._connection_lock, self._explaining_errors():
            if self._was_replaced():
                self.db.close()
                self._open()
            positions = self.positions()
        for topic, head in self.log.heads().items():
            if not follows(self.topics, topic):
                continue
            position = positions.get(topic, 0)
            while position < head:
                if seconds is not None and time.monotonic() - started > seconds:
                    return False
                position = self._take_page(topic, head)
        return True

    def select(self, sql: str, *parameters: object) -> list[Any]:
        with self._connection_lock, self._explaining_errors():
            return self.db.execute(sql, parameters).fetchall()

    def each(self, sql: str, *parameters: object) -> Iterator[Any]:
        """As `select`, a row at a time. Other threads wait until the last has been taken."""
        with self._connection_lock, self._explaining_errors():
            yield from self.db.execute(sql, parameters)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Every `select` inside sees the tables as they were at one moment."""
        with self._connection_lock, self._explaining_errors(), self.db:
            self.db.execute("BEGIN")
            yield

    def read_once(self, read: Callable[..., Found], *arguments: object) -> Found:
        """Call `read` inside `reading`, unless it was the last call and the log is as it was.

        So what it returns may be shared, and must not be changed.
        """
        with self.reading():
            cursors = self.select("SELECT * FROM cursors ORDER BY topic")
            question = (read.__qualname__, arguments, cursors)
            if self._last_read[0] != question:
                self._last_read = (question, read(*arguments))
            return cast("Found", self._last_read[1])

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, beside which no other thread or process writes."""
        with self._connection_lock, self._explaining_errors(), self._file_lock(), self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield

    def close(self) -> None:
        with self._connection_lock:
            self.db.close()

    def _take_page(self, topic: str, head: int) -> int:
        """Returns the topic's new position."""
        with self.writing():
            position = self.positions().get(topic, 0)
            if position >= head:  # another thread or process got here first
                return position
            rows = self.log.read(topic, position, PAGE, self.kinds)
            self.take(rows)
            position = reached(rows, head)
            cursor = (topic, position, self.log.hash_at(topic, position))
            self.db.execute("REPLACE INTO cursors VALUES (?, ?, ?)", cursor)
        return position

    def positions(self) -> dict[str, int]:
        """How far each topic has been taken in. For use inside `reading` or `writing`."""
        return dict(self.db.execute("SELECT topic, position FROM cursors").fetchall())

    def _open(self) -> None:
        with self._file_lock():
            if not self._open_existing():
                self._create()
            self._file_status = self.path.stat()

    def _open_existing(self) -> bool:
        """Returns False, and leaves nothing open, if there is no file that can be used."""
        if not self.path.exists():
            return False
        try:
            self._connect()
            if self._has_this_shape() and self._is_of_this_log():
                return True
            logger.info("%s is stale, and is rebuilt from the log", self.path)
        except sqlite3.DatabaseError as error:
            logger.info("%s is damaged (%s), and is rebuilt from the log", self.path, error)
        self.db.close()
        return False

    def _has_this_shape(self) -> bool:
        names = {name for (name,) in self.db.execute("SELECT name FROM sqlite_master")}
        if not names >= {*self.tables, *_OWN_TABLES}:
            return False
        return self.db.execute("SELECT digest FROM shape").fetchall() == [(self._shape,)]

    def _is_of_this_log(self) -> bool:
        cursors = self.db.execute("SELECT topic, position, hash FROM cursors").fetchall()
        return all(self.log.hash_at(topic, position) == seen for topic, position, seen in cursors)

    def _create(self) -> None:
        for ending in ("", "-wal", "-shm"):
            self.path.with_name(self.path.name + ending).unlink(missing_ok=True)
        self.path.touch(mode=0o600)
        self._connect()
        self.db.executescript(";".join(["BEGIN", *self.tables.values(), *_OWN_TABLES.values()]))
        self.db.execute("INSERT INTO shape VALUES (?)", [self._shape])
        self.db.execute("COMMIT")

    def _connect(self) -> None:
        self.db = sqlite3.connect(
            self.path, timeout=LOCK_TIMEOUT, isolation_level=None, check_same_thread=False
        )
        self.db.executescript(_PRAGMAS)
        self.connected()

    def _was_replaced(self) -> bool:
        """Whether the open file has been deleted, or rebuilt by another process."""
        try:
            return not os.path.samestat(self.path.stat(), self._file_status)
        except FileNotFoundError:
            return True

    @contextmanager
    def _file_lock(self) -> Iterator[None]:
        self.path.parent.mkdir(mode=0o700, exist_ok=True)  # the whole folder may be deleted
        with write_lock(self.path.with_suffix(".lock"), LOCK_TIMEOUT):
            yield

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StorageError(
                f"cannot use {self.path}: {error}. It may be deleted: it is rebuilt from the log."
            ) from None


def projection_file(home: Home, name: str) -> Path:
    """Where a home keeps the projection of that name."""
    return home.path / FOLDER / f"{name}.db"


def as_json(value: Any) -> str:
    """A value as JSON text, such as a list for SQL's `json_each`."""
    return msgspec.json.encode(value).decode()
