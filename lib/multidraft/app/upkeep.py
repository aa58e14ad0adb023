"""Pruning a log, and copying one whole: to a backup, or into PostgreSQL."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from multidraft.base.errors import InputError, StorageError
from multidraft.base.home import STORE, Home
from multidraft.base.text import sync_path
from multidraft.formats import records as r
from multidraft.log import Entry, Log, remember_store
from multidraft.log.base import PAGE
from multidraft.log.sqlite import SqliteLog
from multidraft.runtime.registry import SUPERVISOR, Registry

# What finds a batch's row again, and says whether its answer was accepted.
REMAINS = (
    *("to", "batch", "row", "origin", "name", "media", "require", "min_confidence"),
    *("conversation", "plan_only", "read_only", "retry_of", "retries"),
)


def prunable(log: Log, before: float) -> Iterator[list[str]]:
    after = ""
    while page := log.prunable(before, after, PAGE):
        yield page
        after = page[-1]


def prune(log: Log, before: float) -> int:
    """Each request is pruned whole or not at all. Returns how many were."""
    count = 0
    for page in prunable(log, before):
        with log.transaction(sync=True) as transaction:
            for request in page:
                for row in log.about([request], [r.Submitted]):
                    if not row.record.pruned:
                        transaction.append(Entry(r.INPUT, _remains(row.record), request, 0, row.id))
                    transaction.prune(request)
                    count += 1
    return count


def _remains(given: r.Submitted) -> r.Pruned:
    kept = {name: getattr(given, name) for name in REMAINS}
    return r.Pruned(r.Submitted("", given.job, pruned=given.content, **kept))


def _copy(source: Log, target: Log) -> int:
    """All or nothing. Returns how many rows the copy has."""
    with target.transaction(sync=True) as transaction:
        if target.heads():
            raise InputError(f"the log at {target.place} has rows. Name an empty database.")
        for table in source.dump():
            transaction.load(table)
    return sum(target.heads().values())


def _require_whole(log: Log) -> None:
    for topic in log.heads():
        if at := log.verify(topic):
            raise StorageError(f"the hash chain breaks at {topic}:{at}. Run `multidraft audit`.")


def backup(log: Log, path: Path) -> int:
    """The file appears only once it is whole, checked and on disk."""
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=path.parent) as folder:
        with closing(SqliteLog(draft := Path(folder, "log.db"))) as target:
            count = _copy(log, target)
            _require_whole(target)
        sync_path(draft)
        os.replace(draft, path)
    sync_path(path.parent)
    return count


def migrate(home: Home) -> tuple[int, str]:
    """Copy the home's SQLite log to its store. Returns the rows, and where they now are."""
    if not (store := home.store):
        raise InputError(f"{STORE} is not set. Set it to the URL of an empty database.")
    if not home.database.exists():
        raise InputError(f"there is no {home.database} to copy. Name its home with --home.")
    from multidraft.log.postgres import PostgresLog

    registry = Registry(home.create())
    if registry.alive(SUPERVISOR) or registry.live_processes():
        raise InputError(f"a topology is running in {home.path}. Stop it: multidraft quit")
    with (
        closing(SqliteLog(home.database)) as source,
        closing(PostgresLog(store)) as target,
        source.transaction(),  # so that no row comes meanwhile
    ):
        _require_whole(source)
        count = _copy(source, target)
        _require_whole(target)
        remember_store(home, target.place)
    return count, target.place
