"""Who has which row open, so that the reviewers of one home are given different rows.

A claim only steers. What keeps one person from overwriting another is in rulings.py.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from multidraft.base.errors import StorageError
from multidraft.base.home import Home

_TABLE = "CREATE TABLE IF NOT EXISTS claims (row INTEGER PRIMARY KEY, seat, user, until)"


class Claim(NamedTuple):
    seat: str
    user: str | None


class Claims:
    """A seat is one tab or one terminal. It holds one row at most, for `seconds` unless renewed."""

    def __init__(self, home: Home, seconds: float) -> None:
        self._path = home.create().run / "claims.db"
        self._seconds = seconds

    def take(self, row_id: int, claim: Claim) -> bool:
        """False if another seat has the row. The seat gives up its earlier row either way."""
        with self._transaction() as db:
            db.execute("DELETE FROM claims WHERE seat = ?", [claim.seat])
            values = (row_id, *claim, time.time() + self._seconds)
            return (
                db.execute("INSERT OR IGNORE INTO claims VALUES (?, ?, ?, ?)", values).rowcount > 0
            )

    def release(self, seat: str) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM claims WHERE seat = ?", [seat])

    def all(self) -> dict[int, Claim]:
        with self._transaction() as db:
            found = db.execute("SELECT row, seat, user FROM claims").fetchall()
        return {row_id: Claim(seat, user) for row_id, seat, user in found}

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, isolation_level=None)) as db, db:
                db.execute("PRAGMA synchronous = OFF")
                db.execute("BEGIN IMMEDIATE")
                db.execute(_TABLE)
                db.execute("DELETE FROM claims WHERE until < ?", [time.time()])
                yield db
        except sqlite3.Error as error:
            raise StorageError(f"cannot use {self._path}: {error}. It may be deleted.") from None
