"""The SQLite store's own matters: its format, its chain, and many processes on one file."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import msgpack
import pytest

from multidraft.base.errors import InputError, LogBusy, StorageError
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.log import Entry, open_log, scan
from multidraft.log.schema import postgres as postgres_schema
from multidraft.log.schema import sqlite as schema
from multidraft.log.sqlite import LOCK_TIMEOUT, SqliteLog
from multidraft.log.write_lock import write_lock
from tests.world import until

WRITERS = 8
ROWS_EACH = 100
# Forks its writers, so that the imports are paid for once. Each says when it is about to open.
WRITING = f"""
import multiprocessing, pathlib, sys
import sqlite_utils
from multidraft.formats import records as r
from multidraft.log import Entry
from multidraft.log.sqlite import SqliteLog

def write(writer):
    print(flush=True)
    log = SqliteLog(pathlib.Path(sys.argv[1]))
    for n in range({ROWS_EACH}):
        with log.transaction() as transaction:
            transaction.append(Entry(f"percept.{{writer % 4}}", r.Perceived(f"{{writer}}-{{n}}")))

fork = multiprocessing.get_context("fork")
writers = [fork.Process(target=write, args=[n]) for n in range({WRITERS})]
for writer in writers:
    writer.start()
for writer in writers:
    writer.join()
sys.exit(any(writer.exitcode for writer in writers))
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.delenv("MULTIDRAFT_STORE", raising=False)
    return Home(tmp_path / "home").create()


@pytest.fixture
def filled(home):
    """A home whose topic "t" has the rows a, b and c."""
    with closing(open_log(home)) as log, log.transaction() as transaction:
        for text in "abc":
            transaction.append(Entry("t", r.Perceived(text), "request"))
    return home


def run_sql(home, sql):
    with closing(sqlite3.connect(home.database, isolation_level=None)) as db:
        return db.execute(sql).fetchall()


def texts_in(home):
    with closing(open_log(home)) as log:
        return [row.record.raw for row in log.read("t")]


def read_on(log, observer):
    """The texts that are new to an observer, whose cursors move past them."""
    texts = []
    for topic in log.heads():
        position = log.cursors(observer).get(topic, 0)
        rows = list(scan(log, topic, position))
        with log.transaction() as transaction:
            transaction.advance(observer, topic, position, position + len(rows))
        texts += [row.record.raw for row in rows]
    return texts


# Many processes


def test_processes_that_open_a_new_log_together_lose_and_repeat_no_row(home):
    command = [sys.executable, "-c", WRITING, home.database]
    with write_lock(home.path / "log.db.lock", timeout=1):
        writing = subprocess.Popen(command, stdout=subprocess.PIPE)
        for _ in range(WRITERS):
            writing.stdout.readline()

    seen = {"first": [], "second": [], "third": []}

    def observe_until_the_end():
        has_ended = writing.poll() is not None
        for observer, texts in seen.items():
            texts += read_on(log, observer)
        return has_ended

    with writing, closing(open_log(home)) as log:
        until(observe_until_the_end, timeout=90)
        assert [log.verify(topic) for topic in log.heads()] == [None] * 4

    assert writing.returncode == 0
    written = []
    for writer in range(WRITERS):
        written += [f"{writer}-{n}" for n in range(ROWS_EACH)]
    assert [sorted(texts) for texts in seen.values()] == [sorted(written)] * 3


def test_a_connection_waits_as_long_as_the_write_lock_does_and_not_sqlites_five_seconds(home):
    with closing(SqliteLog(home.database)) as log:
        log.compact()  # which shortens the wait for a while
        assert log.query("PRAGMA busy_timeout") == [(60_000,)]
    assert LOCK_TIMEOUT == 60


def test_waiting_too_long_for_the_lock_names_its_holder(tmp_path):
    path = tmp_path / "lock"
    with write_lock(path, 1), pytest.raises(LogBusy, match=f"process {os.getpid()} has held"):
        write_lock(path, 0.05).__enter__()
    with write_lock(path, 10):  # the waiter that gave up has not kept it
        pass


def test_a_synced_transaction_returns_only_once_its_rows_are_on_disk(home, monkeypatch):
    synced = []

    def note_sync(descriptor):
        synced.append((os.fstat(descriptor).st_ino, log.heads()))

    with closing(open_log(home)) as log:
        monkeypatch.setattr(os, "fsync", note_sync)
        for sync in (False, True):
            with log.transaction(sync) as transaction:
                transaction.append(Entry("t", r.Perceived("a")))
        wal = home.path / "log.db-wal"
        assert synced == [(wal.stat().st_ino, {"t": 2})]


# The format


@pytest.mark.parametrize(
    ("damage", "offset"),
    [
        ("UPDATE rows SET body = x'80' WHERE position = 2", 2),
        ("UPDATE rows SET body = NULL WHERE position = 2", 2),
        ("UPDATE rows SET body_hash = 7 WHERE position = 2", 2),
        ("UPDATE rows SET request = 'other' WHERE position = 1", 1),
        ("DELETE FROM rows WHERE position = 2", 2),
        ("DELETE FROM rows WHERE position = 3", 3),
        ("UPDATE topics SET head = 2", 3),
    ],
)
def test_the_chain_shows_where_a_row_was_changed(filled, damage, offset):
    run_sql(filled, damage)
    with closing(open_log(filled)) as log:
        assert log.verify("t") == offset


def test_bodies_are_plain_msgpack(filled):
    [(body,)] = run_sql(filled, "SELECT body FROM rows WHERE position = 1")
    assert msgpack.unpackb(body) == {"raw": "a"}


def test_the_file_is_for_its_owner_alone(filled):
    assert filled.path.stat().st_mode & 0o777 == 0o700
    assert filled.database.stat().st_mode & 0o777 == 0o600


def test_both_stores_have_the_same_format(filled):
    assert run_sql(filled, "PRAGMA user_version") == [(len(postgres_schema.MIGRATIONS),)]


def test_a_migration_runs_once_and_keeps_the_rows(filled, monkeypatch):
    def add_a_column(db):
        db["rows"].add_column("note", str)

    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, add_a_column])
    assert texts_in(filled) == ["a", "b", "c"]
    assert texts_in(filled) == ["a", "b", "c"]
    assert run_sql(filled, "PRAGMA user_version") == [(len(schema.MIGRATIONS),)]


def test_a_migration_that_fails_changes_nothing(filled, monkeypatch):
    def fail_halfway(db):
        db.execute("DELETE FROM rows")
        db.execute("SELECT nonsense")

    with monkeypatch.context() as patched:
        patched.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, fail_halfway])
        with pytest.raises(StorageError):
            open_log(filled)
    assert texts_in(filled) == ["a", "b", "c"]


def test_a_row_of_a_later_release_is_refused(filled):
    run_sql(filled, "UPDATE rows SET version = 99")
    with pytest.raises(StorageError, match="row t:1 was written by a later release"):
        texts_in(filled)


def test_a_log_of_a_later_format_is_refused(filled):
    run_sql(filled, "PRAGMA user_version = 99")
    with pytest.raises(InputError, match="has format 99"):
        open_log(filled)


def test_another_programs_database_is_left_alone(home):
    run_sql(home, "CREATE TABLE theirs (x)")
    before = home.database.read_bytes()
    with pytest.raises(InputError, match="not a multidraft log"):
        open_log(home)
    assert home.database.read_bytes() == before


def test_where_there_is_a_full_sync_as_on_macos_a_synced_commit_uses_it(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", lambda _fd, command: asked.append(command))
    with closing(SqliteLog(tmp_path / "log.db")) as log:
        with log.transaction(sync=True) as transaction:
            transaction.append(Entry("input", r.Cancelled(), "a"))
        assert asked == [51]
        assert log.query("PRAGMA fullfsync") == [(1,)]
