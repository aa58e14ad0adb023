"""Moving a log to PostgreSQL, and keeping that server's password out of files and messages."""

import shutil
from contextlib import closing

import pytest

from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.log import Entry, open_log
from multidraft.log.base import ReadingKey
from tests.command_line import refusal, run
from tests.plans import appending, lines, tool, write
from tests.postgres import PASSWORD, Postgres, programs
from tests.stored_files import edit, write_format_1
from tests.world import need

SECRET = "of-the-tests"  # a part of the password that looks the same in a URL
SCAN = b"%PDF-1.4 \0\xff" * 1000
PAGE_1 = ReadingKey(r.file_hash(SCAN), r.file_hash(SCAN), 1, "method")

pytestmark = [pytest.mark.slow, pytest.mark.timeout(240)]


@pytest.fixture
def database():
    need(programs(), "PostgreSQL is not installed")
    assert SECRET in PASSWORD
    with closing(Postgres()) as server:
        yield server


def files_with_the_secret(world):
    files = [path for path in world.path.rglob("*") if path.is_file()]
    return [file for file in files if SECRET.encode() in file.read_bytes()]


def test_a_log_moves_whole_and_its_work_goes_on(world, database, monkeypatch):
    world.topology(tool("mine:append"))
    write(world, appending("a", "nul and é"))
    waiting = world.json("run", "plan.json", code=3)["request"]
    digest = world.run("audit").stdout.strip()
    rows = world.run("log", "--json").stdout
    assert "is not set" in world.error("migrate")

    monkeypatch.setenv("MULTIDRAFT_STORE", database.url())
    assert "`multidraft migrate`" in world.error("list")
    assert SECRET not in world.run("migrate").stderr
    assert SECRET not in world.error("migrate")
    assert world.run("audit").stdout.strip() == digest
    assert world.run("log", "--json").stdout == rows
    world.run("respond", waiting, "yes")
    assert lines(world) == ["nul and é"]

    world.run("backup", "copy.db")
    world.run("prune", "--older-than", "0s")
    world.run("audit", "--expect", digest)
    assert files_with_the_secret(world) == []

    monkeypatch.delenv("MULTIDRAFT_STORE")
    (world.path / "restored").mkdir()
    shutil.copy("copy.db", "restored/log.db")
    world.run("audit", "--home", "restored", "--expect", digest)


def test_files_of_both_formats_move_with_their_readings_and_come_back(world, database, monkeypatch):
    monkeypatch.delenv("MULTIDRAFT_STORE", raising=False)
    write_format_1(world.home, [r.Submitted("", "job", data=b"of format 1")])
    with closing(open_log(world.home)) as log, log.transaction() as transaction:
        transaction.append(Entry(r.INPUT, r.Submitted("", "job", data=SCAN), "new"))
        transaction.enqueue("new", "job", False)
        transaction.begin_reading(PAGE_1, "holder", 60)
        transaction.keep_reading(PAGE_1, b"words")
    digest = run("audit").stdout.strip()

    def assert_whole(home):
        run("audit", "--home", str(home.path), "--expect", digest)
        with closing(open_log(home)) as log:
            files = [log.file(row.record.file.hash) for row in log.read(r.INPUT)]
            assert (files, log.reading(PAGE_1)) == ([b"of format 1", SCAN], b"words")

    monkeypatch.setenv("MULTIDRAFT_STORE", database.url())
    run("migrate")
    assert_whole(world.home)
    restored = Home(world.path / "restored").create()
    run("backup", str(restored.database))
    monkeypatch.delenv("MULTIDRAFT_STORE")
    assert_whole(restored)


def test_a_log_with_a_changed_file_is_not_moved(world, database, monkeypatch):
    monkeypatch.delenv("MULTIDRAFT_STORE", raising=False)
    with closing(open_log(world.home)) as log:
        with log.transaction() as transaction:
            transaction.append(Entry(r.INPUT, r.Submitted("", "job", data=SCAN), "q"))
        edit(log, "UPDATE files SET body = 'other'")
    monkeypatch.setenv("MULTIDRAFT_STORE", database.url())
    assert "has been changed" in refusal("migrate", code=1)
    with closing(open_log(Home(world.path / "other"))) as log:
        assert log.heads() == {}


def test_the_password_is_in_no_tool_file_or_message(world, database, monkeypatch):
    url = database.url()
    monkeypatch.setenv("MULTIDRAFT_STORE", url)
    world.topology(tool(name="env", command=["env"], effect="read"))
    write(world, {"id": "e", "tool": "env"})
    environment = world.run("run", "plan.json").stdout
    assert "PATH=" in environment
    assert SECRET not in environment
    assert SECRET not in world.run("doctor").stdout

    monkeypatch.setenv("MULTIDRAFT_STORE", url.replace("tests:", "nobody:"))
    assert SECRET not in world.error("list", code=1)
    unusable_urls = [
        url.replace("fish", "/fish"),
        url.replace("fish", "@fish"),
        url.replace("fish", "%fish"),
        url.replace("postgresql", "mysql"),
        f"{url}2",
    ]
    for unusable in unusable_urls:
        monkeypatch.setenv("MULTIDRAFT_STORE", unusable)
        assert SECRET not in world.error("list")

    monkeypatch.delenv("MULTIDRAFT_STORE")  # the home remembers, and begins no second log
    assert "no password supplied" in world.error("list", code=1)
    assert files_with_the_secret(world) == []
