"""The SQLite log's tables. The format version is the number of migrations that it has had."""

import sqlite3
from collections.abc import Callable
from typing import TYPE_CHECKING

from multidraft.base.errors import InputError

if TYPE_CHECKING:
    from sqlite_utils import Database

APPLICATION_ID = 0x4D445246


def _topics_cursors_and_queue(db: "Database") -> None:
    rows = db.create_table(
        "rows",
        {
            "seq": int,
            "topic": str,
            "position": int,
            "kind": str,
            "version": int,
            "request": str,
            "round": int,
            "cause": str,
            "at": float,
            "body_hash": bytes,
            "hash": bytes,
            "body": bytes,
        },
        pk="seq",
    )
    rows.create_index(["topic", "position"], unique=True)
    rows.create_index(["request"])
    db.create_table("topics", {"topic": str, "head": int, "hash": bytes}, pk="topic")
    db.create_table(
        "cursors", {"observer": str, "topic": str, "position": int}, pk=("observer", "topic")
    )
    queue = db.create_table(
        "queue",
        {
            "seq": int,
            "request": str,
            "job": str,
            "batch": int,
            "holder": str,
            "fence": int,
            "expires": float,
            "parked": int,
        },
        pk="seq",
        defaults={"fence": 0, "expires": 0, "parked": 0},
    )
    queue.create_index(["request"], unique=True)
    queue.create_index(["job", "batch"])


# Append only: a released migration never changes.
MIGRATIONS: list[Callable[["Database"], None]] = [_topics_cursors_and_queue]


def pending(connection: sqlite3.Connection, name: str) -> list[Callable[["Database"], None]]:
    """The migrations that this file lacks. Refuses a file that is not ours to change."""
    version, owner, tables = connection.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and owner != APPLICATION_ID:
        raise InputError(f"{name} is not a multidraft log. Choose another home with --home.")
    if version > len(MIGRATIONS):
        raise InputError(
            f"{name} has format {version}, and this release reads up to {len(MIGRATIONS)}. "
            "Upgrade multidraft."
        )
    return MIGRATIONS[version:]


def migrate(connection: sqlite3.Connection, name: str) -> None:
    """Bring the file up to date, each step with its version number. Hold the write lock."""
    from sqlite_utils import Database  # slow to import, and seldom needed

    steps = pending(connection, name)
    db = Database(connection, execute_plugins=False)
    db.enable_wal()
    for version, step in enumerate(steps, len(MIGRATIONS) - len(steps) + 1):
        with db.atomic():
            step(db)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {version}")
