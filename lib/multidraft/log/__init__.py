"""The durable topics. `base` is the interface; `open_log` is the only way to a store."""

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
    if not (store := home.create().store):
        return SqliteLog(home.database, on_commit)
    from multidraft.log.connections import server
    from multidraft.log.postgres import PostgresLog

    if home.database.exists() and not home.store_file.exists():
        with closing(SqliteLog(home.database)) as own:
            if own.heads():
                raise InputError(
                    f"{STORE} is set, but {home.path} has a log of its own. "
                    "Copy it there with `multidraft migrate`, or choose another --home."
                )
    place = server(store).place
    before = home.store_file.read_text() if home.store_file.exists() else place
    if server(before).database != server(store).database:  # a server may move; a log keeps its name
        raise InputError(
            f"{home.path} is used with the log at {before}, and {STORE} names another. "
            f"Choose another --home, or if that log has been renamed, delete {home.store_file}."
        )
    log = PostgresLog(store, on_commit, patience)
    remember_store(home, log.place)
    return log


def remember_store(home: Home, place: str) -> None:
    """So that a shell without the setting does not begin a second log."""
    if not home.store_file.exists() or home.store_file.read_text() != place:
        replace_file(home.store_file, place.encode(), sync=True)
