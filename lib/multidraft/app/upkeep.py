"""Pruning a log, and copying one whole: to a backup, or into PostgreSQL."""

import os
import tempfile
from collections.abc import Container, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from multidraft.app.audit.offline import broken_chains, damaged_files
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError, StorageError
from multidraft.base.home import STORE, Home
from multidraft.base.text import sync_path
from multidraft.formats import records as r
from multidraft.learning.examples import confirmed_in
from multidraft.log import Entry, Log, Row, Transaction, remember_store
from multidraft.log.base import PAGE
from multidraft.log.sqlite import SqliteLog
from multidraft.runtime.registry import SUPERVISOR, Registry
from multidraft.story.job_identity import DeclaredTopologies
from multidraft.story.story import WITHOUT_CALLS, Story, stories


class PruneReport(NamedTuple):
    requests: int
    bytes_before: int
    bytes_after: int


class Migration(NamedTuple):
    rows: int
    place: str  # where they now are


def count_prunable(store: RequestStore, before: float) -> int:
    """How many requests `prune_and_compact` would take."""
    pages = _prunable_pages(store.log, before, store.rows().still_needed())
    return sum(map(len, pages))


def prune(log: Log, before: float, spared: Container[str] = ()) -> int:
    """Remove the bodies of the finished requests with no row since `before` (rule 4).

    Each request is pruned whole or not at all. Returns how many were.
    """
    count = 0
    jobs = DeclaredTopologies(log).by_job()
    learning_jobs = {job for job, history in jobs.items() if any(one.learner for one in history)}
    for page in _prunable_pages(log, before, spared):
        with log.transaction(sync=True) as transaction:
            for story in stories(log, page if learning_jobs else (), WITHOUT_CALLS).values():
                if story.submitted.job in learning_jobs:
                    _retain_example(transaction, story)
            for submission in log.about(page, [r.Submitted]):
                _prune_request(transaction, submission)
                count += 1
    return count


def prune_and_compact(store: RequestStore, before: float) -> PruneReport:
    """Prune the log and the index of its rows, and give the space back to the disk."""
    log = store.log
    bytes_before = log.size()
    count = prune(log, before, store.rows().still_needed())
    store.rows().drop_pruned_text()
    try:
        log.compact()
    except StorageError as error:
        raise StorageError(
            f"pruned {count} request(s), but the space is not given back: {error}"
        ) from None
    return PruneReport(count, bytes_before, log.size())


def _prunable_pages(log: Log, before: float, spared: Container[str]) -> Iterator[list[str]]:
    after = ""
    while page := log.prunable(before, after, PAGE):
        yield [request for request in page if request not in spared]
        after = page[-1]


def _retain_example(transaction: Transaction, story: Story) -> None:
    """What a job has learned must still follow from its log (rule 21)."""
    if not story.pruned and (confirmed := confirmed_in(story)):
        transaction.append(Entry(r.INPUT, confirmed.material, story.id, cause=story.submission.id))


def _prune_request(transaction: Transaction, submission: Row[r.Submitted]) -> None:
    request = submission.request
    assert request is not None
    if not submission.record.pruned:  # one that was pruned before may have gained a late draft
        remains = r.Pruned(_without_content(submission.record))
        transaction.append(Entry(r.INPUT, remains, request, cause=submission.id))
    transaction.prune(request)


def _without_content(submitted: r.Submitted) -> r.Submitted:
    """What finds a batch's row again, and says whether its answer was accepted.

    It names what stays, so that a field which is added later goes unless it is added here.
    """
    return r.Submitted(
        text="",
        pruned=submitted.content,
        job=submitted.job,
        to=submitted.to,
        batch=submitted.batch,
        taught=submitted.taught,
        row=submitted.row,
        origin=submitted.origin,
        origin_inode=submitted.origin_inode,
        name=submitted.name,
        media=submitted.media,
        require=submitted.require,
        min_confidence=submitted.min_confidence,
        conversation=submitted.conversation,
        plan_only=submitted.plan_only,
        read_only=submitted.read_only,
        retry_of=submitted.retry_of,
        retries=submitted.retries,
        user=submitted.user,
        delivers=submitted.delivers,
    )


def check_backup_path(path: Path, home: Home) -> None:
    """Raise InputError unless `path` is a new file outside the home."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists. Name a new file.")
    if path.resolve().is_relative_to(home.path):
        raise InputError(f"{path} is inside the home. Name a file elsewhere.")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent}. Make it, or name another file.")


def backup(log: Log, path: Path) -> int:
    """Copy the log to a SQLite file, and return how many rows that has.

    The file appears only once it is whole, checked and on disk.
    """
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=path.parent) as folder:
        unfinished = Path(folder, "log.db")
        with closing(SqliteLog(unfinished)) as target:
            count = _copy(log, target)
        sync_path(unfinished)
        os.replace(unfinished, path)
    sync_path(path.parent)
    return count


def migrate(home: Home) -> Migration:
    """Copy the home's SQLite log into the empty database that MULTIDRAFT_STORE names."""
    url = home.store
    if not url:
        raise InputError(f"{STORE} is not set. Set it to the URL of an empty database.")
    if not home.database.exists():
        raise InputError(f"there is no {home.database} to copy. Name its home with --home.")
    registry = Registry(home.create())
    if registry.alive(SUPERVISOR) or registry.live_processes():
        raise InputError(f"a topology is running in {home.path}. Stop it: multidraft quit")

    from multidraft.log.postgres import PostgresLog  # its driver is an optional extra

    with (
        closing(SqliteLog(home.database)) as source,
        closing(PostgresLog(url)) as target,
        source.transaction(),  # so that no row comes meanwhile
    ):
        _require_whole(source)
        count = _copy(source, target)
        remember_store(home, target.place)
    return Migration(count, target.place)


def _copy(source: Log, target: Log) -> int:
    """Copy all or nothing, check the copy, and return how many rows it has."""
    with target.transaction(sync=True) as transaction:
        if target.heads():
            raise InputError(f"the log at {target.place} has rows. Name an empty database.")
        for table in source.dump():
            transaction.load(table)
    _require_whole(target)
    return sum(target.heads().values())


def _require_whole(log: Log) -> None:
    if breaks := broken_chains(log):
        raise StorageError(f"the hash chain breaks at {breaks[0]}. Run `multidraft audit`.")
    if finding := next(damaged_files(log), None):
        raise StorageError(f"request {finding.subject}: {finding.message}")
