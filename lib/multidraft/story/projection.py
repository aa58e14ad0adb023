"""A faculty's tables: one SQLite file that holds nothing which the log does not."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import msgspec

from multidraft.base.errors import StorageError
from multidraft.base.home import Home
from multidraft.base.values import digest
from multidraft.formats import records as r
from multidraft.log import Log, Row
from multidraft.log.base import PAGE, follows, reached
from multidraft.log.write_lock import write_lock
from multidraft.story.story import Story, stories
from multidraft.topology import Instance, Topology

LOCK_TIMEOUT = 20.0
REVISION = 2  # of the rules by which tables are filled; a file made under others is rebuilt
ENDINGS = (r.Replied, r.Feedback, r.Forgotten, r.Pruned)
_OUTLINE = (r.Submitted, r.Opened, r.Perceived, r.Drafted, r.Decided, *ENDINGS)


class Projection:
    """For one thread. A command may use the file beside the faculty: both move its cursors."""

    tables: ClassVar[dict[str, str]]  # by name, the statement that makes it
    topics: ClassVar[tuple[str, ...]] = (r.INPUT, "action.")
    kinds: ClassVar[tuple[type[r.Record], ...]] = ENDINGS

    def __init__(self, home: Home, log: Log, topology: Topology, instance: Instance) -> None:
        self._log, self._topology = log, topology
        folder = home.path / "memory"
        self._path = folder / f"{instance.name}-{digest(topology.name, 8)}.db"
        self._shape = digest(
            [REVISION, self.tables, self.settings(instance), home.store and log.place]
        )
        with self._explained():
            folder.mkdir(mode=0o700, exist_ok=True)
            with write_lock(self._path.with_suffix(".lock"), LOCK_TIMEOUT):
                self._open()

    def settings(self, instance: Instance) -> Any:
        """What the tables' content depends on, beside the log."""

    def take(self, rows: Sequence[Row[Any]]) -> None:
        """The result must not depend on the order between topics, nor on a row coming twice."""
        raise NotImplementedError

    def _open(self) -> None:
        try:
            self._connect()
            names = {name for (name,) in self.db.execute("SELECT name FROM sqlite_master")}
            at, heads = self._cursors(), self._log.heads()
            is_ours = self.db.execute("SELECT digest FROM shape").fetchall() == [(self._shape,)]
            if (
                is_ours
                and names >= self.tables.keys()
                and all(at[t] <= heads.get(t, 0) for t in at)
            ):
                return
        except sqlite3.DatabaseError:
            pass
        self.db.close()
        for ending in ("", "-wal", "-shm"):
            self._path.with_name(self._path.name + ending).unlink(missing_ok=True)
        self._connect()
        own = ["CREATE TABLE cursors (topic PRIMARY KEY, position)", "CREATE TABLE shape (digest)"]
        self.db.executescript(";".join(["BEGIN", *self.tables.values(), *own]))
        self.db.execute("INSERT INTO shape VALUES (?)", [self._shape])
        self.db.execute("COMMIT")

    def _connect(self) -> None:
        if not self._path.exists():
            os.close(os.open(self._path, os.O_CREAT, 0o600))
        self.db = sqlite3.connect(self._path, timeout=LOCK_TIMEOUT, isolation_level=None)
        self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StorageError(
                f"cannot use {self._path}: {error}. It may be deleted: it is rebuilt from the log."
            ) from None

    def select(self, sql: str, *parameters: object) -> list[Any]:
        with self._explained():
            return self.db.execute(sql, parameters).fetchall()

    def _cursors(self) -> dict[str, int]:
        return dict(self.db.execute("SELECT topic, position FROM cursors").fetchall())

    def catch_up(self, seconds: float = float("inf")) -> bool:
        """False if the time ran out first."""
        give_up = time.monotonic() + seconds
        with self._explained():
            at = self._cursors()
            for topic, head in self._log.heads().items():
                while follows(self.topics, topic) and at.get(topic, 0) < head:
                    if time.monotonic() > give_up:
                        return False
                    at[topic] = self._page(topic, head)
        return True

    def _page(self, topic: str, head: int) -> int:
        with write_lock(self._path.with_suffix(".lock"), LOCK_TIMEOUT), self.db:
            self.db.execute("BEGIN IMMEDIATE")
            after = self._cursors().get(topic, 0)
            rows = self._log.read(topic, after, PAGE, self.kinds)
            self.take(rows)
            end = max(after, reached(rows, head))
            self.db.execute("REPLACE INTO cursors VALUES (?, ?)", (topic, end))
        return end

    def outlines(self, rows: Sequence[Row[Any]]) -> list[Story]:
        """This job's stories that the rows are about, as they are now, without their steps."""
        found = stories(self._log, {row.request for row in rows if row.request}, _OUTLINE)
        return [story for story in found.values() if story.submitted.job == self._topology.name]

    def close(self) -> None:
        self.db.close()


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
