"""The log's tables in SQLite, and bringing a file up to date."""

import sqlite3
from collections.abc import Callable
from typing import TYPE_CHECKING

from multidraft.base.errors import InputError
from multidraft.log.schema import APPLICATION_ID

if TYPE_CHECKING:
    from sqlite_utils import Database


def _format_1(db: "Database") -> None:
    """Rows, topics, cursors and the queue."""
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


def _format_2(db: "Database") -> None:
    """Files and their readings. `SqlLog.finish_upgrade` then moves the files out of the rows."""
    db.create_table("files", {"hash": str, "body": bytes}, pk="hash")
    file_uses = db.create_table("file_uses", {"request": str, "file": str}, pk="request")
    file_uses.create_index(["file"])
    db.create_table(
        "readings",
        {
            "file": str,
            "part": str,
            "page": int,
            "method": str,
            "holder": str,
            "expires": float,
            "body_hash": bytes,
            "body": bytes,
        },
        pk=("file", "part", "page", "method"),
    )
    db.create_table("upgrade", {"position": int})
    db.execute("INSERT INTO upgrade SELECT 0 FROM topics WHERE topic = 'input'")


MIGRATIONS: list[Callable[["Database"], None]] = [_format_1, _format_2]


def is_current(connection: sqlite3.Connection, name: str) -> bool:
    """Whether the file has had every migration. `name` is what an error calls it."""
    return _version(connection, name) == len(MIGRATIONS)


def migrate(connection: sqlite3.Connection, name: str, is_in_use: Callable[[], bool]) -> None:
    """Run the missing migrations, each in one transaction. The caller holds the write lock."""
    from sqlite_utils import Database  # slow to import, and seldom needed

    version = _version(connection, name)
    if 0 < version < len(MIGRATIONS) and is_in_use():
        raise InputError(
            f"{name} needs an upgrade, but an earlier release is running on it. "
            "Stop it: multidraft quit"
        )
    db = Database(connection, execute_plugins=False)
    db.enable_wal()
    for migration in MIGRATIONS[version:]:
        version += 1
        with db.atomic():
            migration(db)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {version}")


def _version(connection: sqlite3.Connection, name: str) -> int:
    """The file's format, which is 0 if it is empty. Refuses a file that is not ours to change."""
    version, application_id, table_count = connection.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if table_count and application_id != APPLICATION_ID:
        raise InputError(f"{name} is not a multidraft log. Choose another home with --home.")
    if version > len(MIGRATIONS):
        raise InputError(
            f"{name} has format {version}, and this release reads up to {len(MIGRATIONS)}. "
            "Upgrade multidraft."
        )
    return int(version)
