"""Opening a log of format 1, whose files are inside its rows. CI runs this on both stores."""

import base64
import json
import math
import multiprocessing
import os
import signal
import sqlite3
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import pytest

from multidraft.app import upkeep
from multidraft.app.audit.offline import audit
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.log import codec, open_log, sql_transaction
from multidraft.log.connections import server
from multidraft.log.schema import MEMBER_LEASE
from multidraft.log.sql_log import SqlLog
from multidraft.log.sql_transaction import SqlTransaction
from multidraft.runtime.registry import ProcessInfo, Registry
from tests.archives import extract
from tests.command_line import run, run_json
from tests.stored_files import edit, write_format_1

RELEASED_HOME = Path(__file__).with_name("released") / "aefe4cb.home.tar.xz"
RELEASED_DIGEST = (  # as that release's `audit` printed it
    "md1.94b5e361d777daba928c159c4505dad214c8fc4ea9438ec05ab6d856a2e93b24."
    "eNpdzsEKwzAIBuB3ybkEkh029jJFEhmCqEvtoYy9-5KWwuhNv1_RT4DipBJTeN7zFAowx4awqMzG"
    "IHP3vLtUquA4BlP6h3yF2wFotGilcm6Q2Oq9fEzBsBU0P5P3im27Xh2Bq3I8HtxpiCnra-vN9weN8zrt"
)
FORKS = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
# msgpack writes the length of bytes in one, two or four bytes.
FILES = [b"", b"x" * 255, b"y" * 256, b"\xa4data" * 20_000, b"x" * 255]
SUBMISSIONS = [
    r.Submitted("data", "job", schema={"data": "no file"}),
    *(r.Submitted("total?", "job", name="data", data=data, via="mail") for data in FILES),
]


@pytest.fixture
def home(tmp_path, store):
    return Home(tmp_path / "home")


@pytest.fixture
def one_row_a_step(monkeypatch):
    monkeypatch.setattr(sql_transaction, "UPGRADE_STEP_BYTES", 0)


@pytest.fixture
def upgraded(home):
    write_format_1(home, SUBMISSIONS)
    with closing(open_log(home)) as log:
        yield log


def assert_upgraded(home, hashes):
    with closing(open_log(home)) as log:
        rows = log.read(r.INPUT)
        assert [row.hash for row in rows] == hashes
        assert [row.record for row in rows] == [given.as_stored() for given in SUBMISSIONS]
        assert [log.file(row.record.file.hash) for row in rows[1:]] == FILES
        assert log.query("SELECT count(*) FROM files") == [(4,)]
        assert log.query("SELECT count(*) FROM file_uses") == [(5,)]
        assert log.query("SELECT * FROM upgrade") == []
        assert audit(log).findings == []


def test_the_files_leave_the_rows_and_no_hash_changes(home):
    assert_upgraded(home, write_format_1(home, SUBMISSIONS))


def test_openers_that_come_together_share_the_upgrade(home, one_row_a_step):
    hashes = write_format_1(home, SUBMISSIONS)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(assert_upgraded, [home] * 4, [hashes] * 4))


@contextmanager
def running_process(home):
    """What a process of the release leaves for others to see, for as long as it runs."""
    registry = Registry(home)
    with closing(registry.hold("action_1")):
        registry.announce(ProcessInfo("action_1", "action", os.getpid(), "box", 0, "token"))
        set_member(home, silent_for=0)
        yield
    set_member(home, silent_for=MEMBER_LEASE)


def set_member(home, silent_for):
    if home.store:
        with closing(server(home.store)) as database:
            database.query("DELETE FROM members", ())
            sql = "INSERT INTO members (name, host, seen) VALUES ('action_1', 'box', clock() - ?)"
            database.query(sql, (silent_for,))


def test_a_log_is_not_upgraded_until_the_release_that_runs_on_it_has_died(home):
    hashes = write_format_1(home, SUBMISSIONS)
    refusal = "an earlier release is running on .* multidraft quit"
    with running_process(home), pytest.raises(InputError, match=refusal):
        open_log(home)
    assert_upgraded(home, hashes)


def open_and_die(home, rows_moved):
    move = SqlTransaction._move_file_out

    def move_and_die(transaction, offset, request):
        move(transaction, offset, request)
        if offset == rows_moved:
            os.kill(os.getpid(), signal.SIGKILL)

    SqlTransaction._move_file_out = move_and_die
    open_log(home)


def interrupt_upgrade(home, rows_moved):
    opener = multiprocessing.get_context("fork").Process(
        target=open_and_die, args=(home, rows_moved)
    )
    opener.start()
    opener.join()
    assert opener.exitcode == -signal.SIGKILL


@FORKS
@pytest.mark.parametrize("rows_moved", range(1, len(SUBMISSIONS) + 1))
def test_an_upgrade_that_was_killed_is_finished_by_the_next_opener(
    home, one_row_a_step, rows_moved
):
    hashes = write_format_1(home, SUBMISSIONS)
    interrupt_upgrade(home, rows_moved)
    assert_upgraded(home, hashes)


def test_the_upgrade_and_the_audit_hold_one_file_at_a_time(home):
    size = 500_000
    write_format_1(home, (r.Submitted("", "job", data=os.urandom(size)) for _ in range(40)))
    import sqlite_utils  # noqa: F401  its import is not what is measured

    tracemalloc.start()
    try:
        with closing(open_log(home)) as log:
            assert audit(log).findings == []
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 12 * size


@pytest.mark.parametrize(
    "change",
    [
        {"text": "subtotal?"},
        {"data": r.StoredFile.of("total?", FILES[1])},
        {"data": r.StoredFile(r.file_hash(FILES[2]), 256, "0" * 64)},
        {"data": None},
    ],
    ids=["its text", "another file", "the hash of its input", "no file"],
)
def test_an_edit_of_an_upgraded_row_breaks_the_chain(upgraded, change):
    edited = msgspec.structs.replace(upgraded.read(r.INPUT)[3].record, **change)
    edit(upgraded, "UPDATE rows SET body = ? WHERE position = 4", codec.pack(edited))
    assert upgraded.verify(r.INPUT) == 4


def test_a_changed_file_of_an_upgraded_row_breaks_the_chain_and_is_named(upgraded):
    edit(upgraded, "UPDATE files SET body = ? WHERE hash = ?", b"z", r.file_hash(FILES[2]))
    found = [(finding.rule, finding.subject) for finding in audit(upgraded).findings]
    assert found == [("chain", "input:4"), ("file", "request4")]


def test_a_prune_while_upgraded_rows_are_verified_breaks_no_chain(upgraded, monkeypatch):
    edit(upgraded, "DELETE FROM queue")
    fetch_page = SqlLog._rows_to_verify

    def fetch_and_prune(log, *arguments, **keywords):
        page = fetch_page(log, *arguments, **keywords)
        upkeep.prune(log, before=math.inf)
        return page

    monkeypatch.setattr(SqlLog, "_rows_to_verify", fetch_and_prune)
    assert upgraded.verify(r.INPUT) is None


def test_a_row_that_was_damaged_before_is_left_as_it_is_for_the_audit(tmp_path):
    home = Home(tmp_path)
    write_format_1(home, SUBMISSIONS)
    forged = codec.pack(r.Submitted("total?", "job", data=b"forged"))
    with closing(sqlite3.connect(home.database)) as database, database:
        database.execute("UPDATE rows SET body = ? WHERE position = 3", [forged])
    with closing(open_log(home)) as log:
        assert log.query("SELECT body FROM rows WHERE position = 3") == [(forged,)]
        assert log.read(r.INPUT)[3].record.file.size == 256
        assert log.verify(r.INPUT) == 3


# A home that the release wrote


@pytest.fixture
def released_pdf(tmp_path, monkeypatch):
    monkeypatch.delenv("MULTIDRAFT_STORE", raising=False)
    extract(RELEASED_HOME, tmp_path)
    monkeypatch.chdir(tmp_path)
    return (tmp_path / "inbox/hardware.pdf").read_bytes()


def test_a_digest_of_the_release_holds_through_upgrade_backup_and_prune(released_pdf):
    assert run("audit").stdout.strip() == RELEASED_DIGEST
    os.mkdir("restored")
    run("backup", "restored/log.db")
    assert Path("restored/log.db").read_bytes().count(released_pdf[:200]) == 1
    run("prune", "--older-than", "0s", "--home", "restored")
    assert released_pdf[:200] not in Path("restored/log.db").read_bytes()
    assert run_json("audit", "--home", "restored", "--expect", RELEASED_DIGEST)["findings"] == []


@FORKS
def test_the_home_of_the_release_is_whole_after_a_kill_at_each_of_its_files(
    released_pdf, one_row_a_step
):
    home = Home(Path(".multidraft").resolve())
    with closing(sqlite3.connect(home.database)) as database:
        sql = "SELECT position FROM rows WHERE kind = 'submitted' AND instr(body, ?) ORDER BY 1"
        [(first,), (second,)] = database.execute(sql, [released_pdf]).fetchall()
    interrupt_upgrade(home, first)
    interrupt_upgrade(home, second)
    assert run("audit").stdout.strip() == RELEASED_DIGEST
    with closing(open_log(home)) as log:
        rows = [row for row in log.read(r.INPUT) if row.offset in (first, second)]
        assert [log.file(row.record.file.hash) for row in rows] == [released_pdf] * 2


def test_the_rows_of_the_release_are_printed_with_their_files_as_they_were(released_pdf):
    rows = map(json.loads, run("log", "input", "--json").stdout.splitlines())
    printed = [(row["version"], row["body"]["data"]) for row in rows if "data" in row["body"]]
    assert printed == [(1, base64.b64encode(released_pdf).decode())] * 2
