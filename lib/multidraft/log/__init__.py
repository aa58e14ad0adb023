"""The log: durable, append-only topics (rule 1).

`base` is the interface, and `open_log` gives a home's store. `sqlite` and `postgres` are the two
stores, which share the SQL of `sql_log` and `sql_transaction`. `schema` has their tables.
"""

from contextlib import closing

from multidraft.base.errors import InputError
from multidraft.base.home import STORE, Home
from multidraft.base.text import replace_file
from multidraft.log.base import Entry, Log, OnCommit, Row, Stage, Ticket, Transaction, scan
from multidraft.log.sqlite import SqliteLog

__all__ = ["Entry", "Log", "Row", "Stage", "Ticket", "Transaction", "open_log", "scan"]


def open_log(home: Home, on_commit: OnCommit | None = None, patience: float = 0.0) -> Log:
    """The home's log, made or migrated as needed. `on_commit` is told what was appended.

    A read waits `patience` seconds for a server that has gone away.
    """
    url = home.create().store
    if not url:
        return SqliteLog(home.database, on_commit)

    from multidraft.log.postgres import PostgresLog  # its driver is an optional extra

    if home.store_file.exists():
        _require_same_database(home, url)
    else:
        _require_no_local_rows(home)
    log = PostgresLog(url, on_commit, patience)
    remember_store(home, log.place)
    return log


def remember_store(home: Home, place: str) -> None:
    """Note where the home's log is, so that a shell without the setting begins no second one."""
    if not home.store_file.exists() or home.store_file.read_text() != place:
        replace_file(home.store_file, place.encode(), sync=True)


def _require_same_database(home: Home, url: str) -> None:
    """Only the database's name is compared, since its server may move."""
    from multidraft.log.connections import server  # its driver is an optional extra

    remembered = home.store_file.read_text()
    if server(url).database != server(remembered).database:
        raise InputError(
            f"{home.path} is used with the log at {remembered}, and {STORE} names another. "
            f"Choose another --home, or if that log has been renamed, delete {home.store_file}."
        )


def _require_no_local_rows(home: Home) -> None:
    if not home.database.exists():
        return
    with closing(SqliteLog(home.database)) as local_log:
        if local_log.heads():
            raise InputError(
                f"{STORE} is set, but {home.path} has a log of its own. "
                "Copy it there with `multidraft migrate`, or choose another --home."
            )
