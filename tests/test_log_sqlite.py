"""The SQLite store's own matters: its format, its chain, and many processes on one file."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import msgpack
import pytest

from multidraft.base.errors import InputError, LogBusy, StorageError
from multidraft.formats import records as r
from multidraft.log import Entry, open_log, scan, schema
from multidraft.log.write_lock import write_lock
from tests.world import until

WRITER = """
import sys
from multidraft.formats import records as r
from multidraft.base.home import Home
from multidraft.log import Entry, open_log
print(flush=True)
log, me = open_log(Home.find()), int(sys.argv[1])
for n in range(500):
    with log.transaction() as transaction:
        transaction.append(Entry(f"percept.{me % 4}", r.Perceived(f"{me}-{n}")))
"""


def filled(world):
    with closing(open_log(world.home)) as log, log.transaction() as transaction:
        for text in "abc":
            transaction.append(Entry("t", r.Perceived(text), "request"))


def edit(world, sql, *parameters):
    with closing(sqlite3.connect(world.home.database, isolation_level=None)) as db:
        return db.execute(sql, parameters).fetchall()


def test_case_3_eight_processes_open_a_new_log_while_the_write_lock_is_held(world):
    lock = world.home.create().database.with_name("log.db.lock")
    with write_lock(lock, 1):
        command = [sys.executable, "-c", WRITER]
        writers = [subprocess.Popen([*command, str(n)], stdout=subprocess.PIPE) for n in range(8)]
        for writer in writers:
            writer.stdout.readline()
        time.sleep(6)  # the case itself: longer than SQLite's usual patience
    seen = {name: [] for name in ("first", "second", "third")}

    def observe():
        finished = all(writer.poll() is not None for writer in writers)
        for name, texts in seen.items():
            for topic in log.heads():
                at = log.cursors(name).get(topic, 0)
                rows = list(scan(log, topic, at))
                with log.transaction() as transaction:
                    transaction.advance(name, topic, at, at + len(rows))
                texts += [row.record.raw for row in rows]
        return finished

    with closing(open_log(world.home)) as log:
        until(observe, 90)
        assert [log.verify(topic) for topic in log.heads()] == [None] * 4
    assert [writer.wait() for writer in writers] == [0] * 8
    everything = sorted(f"{writer}-{n}" for writer in range(8) for n in range(500))
    assert [sorted(texts) for texts in seen.values()] == [everything] * 3


def test_waiting_too_long_for_the_lock_names_its_holder(tmp_path):
    path = tmp_path / "lock"
    with write_lock(path, 1), pytest.raises(LogBusy, match=f"process {os.getpid()} has held"):
        write_lock(path, 0.05).__enter__()
    with write_lock(path, 10):  # the waiter that gave up has not kept it
        pass


@pytest.mark.parametrize(
    ("damage", "offset"),
    [
        ("UPDATE rows SET body = x'80' WHERE position = 2", 2),
        ("UPDATE rows SET request = 'other' WHERE position = 1", 1),
        ("DELETE FROM rows WHERE position = 2", 2),
        ("DELETE FROM rows WHERE position = 3", 3),
    ],
)
def test_the_chain_shows_where_a_row_was_changed(world, damage, offset):
    filled(world)
    edit(world, damage)
    with closing(open_log(world.home)) as log:
        assert log.verify("t") == offset


def test_bodies_are_plain_msgpack_in_a_file_for_the_owner_alone(world):
    filled(world)
    assert msgpack.unpackb(edit(world, "SELECT body FROM rows")[0][0]) == {"raw": "a"}
    assert edit(world, "PRAGMA user_version") == [(len(schema.MIGRATIONS),)]
    assert [p.stat().st_mode & 0o77 for p in (world.home.path, world.home.database)] == [0, 0]


def test_a_migration_runs_once_and_keeps_the_rows(world, monkeypatch):
    filled(world)
    steps = [*schema.MIGRATIONS, lambda db: db["rows"].add_column("note", str)]
    monkeypatch.setattr(schema, "MIGRATIONS", steps)
    for _ in range(2):
        with closing(open_log(world.home)) as log:
            assert [row.record.raw for row in log.read("t")] == ["a", "b", "c"]
    assert edit(world, "PRAGMA user_version") == [(len(steps),)]


def test_a_migration_that_fails_changes_nothing(world, monkeypatch):
    filled(world)

    def broken(db):
        db.execute("DELETE FROM rows")
        db.execute("SELECT nonsense")

    with monkeypatch.context() as patched:
        patched.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, broken])
        with pytest.raises(StorageError):
            open_log(world.home)
    assert len(world.rows("t")) == 3


def test_what_a_later_release_wrote_is_refused(world):
    filled(world)
    edit(world, "UPDATE rows SET version = 99")
    with pytest.raises(StorageError, match="later release"):
        world.rows("t")
    edit(world, "PRAGMA user_version = 99")
    assert "has format 99" in world.error("list")


def test_another_programs_database_is_left_alone(world):
    world.home.create()
    edit(world, "CREATE TABLE theirs (x)")
    before = world.home.database.read_bytes()
    with pytest.raises(InputError, match="not a multidraft log"):
        open_log(world.home)
    assert world.home.database.read_bytes() == before


def test_a_synced_transaction_returns_only_once_its_rows_are_on_disk(world, monkeypatch):
    synced = []
    with closing(open_log(world.home)) as log:
        wal = world.home.path / "log.db-wal"
        monkeypatch.setattr(
            os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, log.heads()))
        )
        for sync in (False, True):
            with log.transaction(sync) as transaction:
                transaction.append(Entry("t", r.Perceived("a")))
        assert synced == [(wal.stat().st_ino, {"t": 2})]
