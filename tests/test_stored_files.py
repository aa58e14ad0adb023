"""A request's file: who reads it, and how audit, backup, prune and forget treat it (rule 19)."""

import dataclasses
import math
import os
import pickle
from contextlib import closing

import pytest

from multidraft import Request
from multidraft.app import upkeep
from multidraft.app.inputs import Input
from multidraft.app.intake import placing
from multidraft.app.intake.records import Columns
from multidraft.app.intake.sources import Source
from multidraft.app.request_store import RequestStore
from multidraft.app.submitter import KeyReused, Submitter
from multidraft.app.terms import Terms
from multidraft.formats import records as r
from multidraft.formats.extension_api import amended
from multidraft.log import open_log
from multidraft.log.sql_log import SqlLog
from multidraft.log.sqlite import SqliteLog
from multidraft.topology import load
from tests.command_line import refusal, run, run_json
from tests.pipeline import Pipeline
from tests.stored_files import edit
from tests.world import drafter

SCAN = b"%PDF-1.4 the scan of a bill"
MINE = """
def size(request, context):
    return str(len(request.data))

def by_page(request, context):
    def read():
        with open("reads.txt", "a") as reads:
            reads.write("read\\n")
        return b"27"
    return context.readings(request.data)(1, "by_page 1", read).decode()

def echo(percept, context):
    return int(percept.text)

def any_answer(answer, request):
    return True
"""


def reader(name):
    return f'[[perception]]\nreader = "mine:{name}"'


@pytest.fixture
def scan(world):
    world.mine(MINE)
    world.topology(reader("size"), drafter("mine:echo"), '[[check]]\nuse = "mine:any_answer"')
    file = world.path / "bill.pdf"
    file.write_bytes(SCAN)
    return file


@pytest.fixture
def log(world):
    with closing(open_log(world.home)) as opened:
        yield opened


@pytest.fixture
def fetches(monkeypatch):
    """The hash of each file that is fetched from a log."""
    fetched = []
    fetch = SqlLog.file

    def noting(log, file_hash):
        fetched.append(file_hash)
        return fetch(log, file_hash)

    monkeypatch.setattr(SqlLog, "file", noting)
    return fetched


def ask_about(world, file):
    with Pipeline(world) as pipeline:
        return pipeline.ask("", file)


def findings():
    return run_json("audit", code=1)["findings"]


# Request.data


def test_the_bytes_are_fetched_at_their_first_use_and_once():
    unfetched = [SCAN]
    request = amended(Request("id", "", data=unfetched.pop), text="total?")
    assert unfetched == [SCAN]
    assert (request.data, request.data, request.text) == (SCAN, SCAN, "total?")


def test_a_request_is_still_a_frozen_dataclass_that_holds_bytes():
    def lazy():
        return Request("id", "", data=lambda: SCAN)

    assert lazy() == Request("id", "", data=SCAN)
    assert dataclasses.replace(lazy(), text="other").data == SCAN
    assert dataclasses.asdict(lazy())["data"] == SCAN
    assert pickle.loads(pickle.dumps(lazy())).data == SCAN
    assert Request("id", "").data is None
    with pytest.raises(dataclasses.FrozenInstanceError):
        lazy().data = b""


def test_only_the_reader_fetches_the_file(world, scan, fetches):
    result = ask_about(world, scan)
    assert result.answer == len(SCAN)
    for command in ("list", "stats", "export", "log", f"explain {result.request} --full"):
        run(*command.split())
    assert fetches == [r.file_hash(SCAN)]


# Submitting


def test_a_retry_names_the_file_and_fetches_nothing(world, scan, fetches):
    first = ask_about(world, scan)
    fetches.clear()
    with RequestStore(world.home) as store:
        earlier = store.find(first.request)
        again = store.find(Submitter(store, load(world.path / "multidraft.toml")).retry(earlier))
        assert fetches == []
        assert again.submitted.content == earlier.submitted.content
        assert again.request.data == SCAN


def test_a_key_that_is_repeated_with_the_same_file_gives_the_same_request(world, scan):
    with RequestStore(world.home) as store:
        submitter = Submitter(store, load(world.path / "multidraft.toml"))

        def admit(data):
            return submitter.admit(Input("", "bill", "application/pdf", data), Terms(), "key", 9)

        assert [admit(SCAN).is_new, admit(SCAN).is_new] == [True, False]
        with pytest.raises(KeyReused):
            admit(SCAN + b" and more")


def test_a_batch_does_not_gather_its_files_in_memory(world, scan, monkeypatch):
    monkeypatch.setattr(placing, "MOST_UNSUBMITTED_BYTES", 2 * len(SCAN))
    (world.path / "inbox").mkdir()
    for number in range(7):
        (world.path / "inbox" / f"{number}.pdf").write_bytes(SCAN)
    topology = load(world.path / "multidraft.toml")
    source = Source(world.path / "inbox", topology, world.home, Columns(), None)
    with RequestStore(world.home) as store:
        placer = placing.Placer(store, topology, source, placing.BatchOptions())
        stored = []
        for item in source.items():
            placer.place([item])
            stored.append(store.log.heads().get(r.INPUT, 0))
    assert stored == [0, 0, 3, 3, 3, 6, 6]


# Readings


def test_two_readers_and_a_retry_read_a_page_once(world, scan):
    world.topology(reader("by_page"), reader("by_page"), drafter("mine:echo"))
    with Pipeline(world) as pipeline:
        assert pipeline.retry(pipeline.ask("", scan)).answer == 27
    assert (world.path / "reads.txt").read_text() == "read\n"


# Damage

DAMAGE = pytest.mark.parametrize(
    ("sql", "what"),
    [
        ("DELETE FROM files", "is missing"),
        ("UPDATE files SET body = 'other'", "has been changed"),
        ("UPDATE files SET body = NULL", "has been changed"),
    ],
)


@DAMAGE
def test_the_audit_names_the_request_whose_file_is_damaged(world, scan, log, sql, what):
    request = ask_about(world, scan).request
    edit(log, sql)
    [finding] = findings()
    assert (finding["rule"], finding["subject"]) == ("file", request)
    assert finding["message"].startswith(
        f"bill.pdf: the stored file {r.file_hash(SCAN)[:12]} {what}"
    )


@DAMAGE
def test_giving_the_file_again_repairs_it(world, scan, log, sql, what):
    ask_about(world, scan)
    edit(log, sql)
    assert ask_about(world, scan).answer == len(SCAN)
    run("audit")


def test_a_changed_file_is_never_answered(world, scan, log):
    with Pipeline(world) as pipeline:
        first = pipeline.ask("", scan)
        edit(log, "UPDATE files SET body = 'other'")
        result = pipeline.retry(first)
    assert (result.state, result.answer) == ("failed", None)
    assert "has been changed" in result.error


def test_the_audit_finds_a_file_that_was_passed_on_with_another_text(world):
    with RequestStore(world.home) as store:
        store.submit({"first": r.Submitted("total?", "job", data=SCAN)})
        file = store.find("first").submitted.file
        store.submit({"second": r.Submitted("date?", "job", data=file)})
    assert [(found["rule"], found["subject"]) for found in findings()] == [("file", "second")]


def test_a_prune_during_an_audit_is_no_damage(world, scan, monkeypatch):
    ask_about(world, scan)
    fetch = SqlLog.file

    def prune_first(log, file_hash):
        upkeep.prune(log, before=math.inf)
        return fetch(log, file_hash)

    monkeypatch.setattr(SqlLog, "file", prune_first)
    assert run_json("audit")["findings"] == []


# Upkeep


def test_a_backup_has_the_file(world, scan):
    ask_about(world, scan)
    run("backup", "copy.db")
    with closing(SqliteLog(world.path / "copy.db")) as copy:
        assert copy.file(r.file_hash(SCAN)) == SCAN


def test_a_missing_file_leaves_no_backup(world, scan, log):
    ask_about(world, scan)
    edit(log, "DELETE FROM files")
    os.mkdir("out")
    assert "bill.pdf: the stored file" in refusal("backup", "out/copy.db", code=1)
    assert os.listdir("out") == []


def test_no_file_in_the_home_keeps_a_pruned_file(world, scan):
    ask_about(world, scan)
    run("prune", "--older-than", "0s")
    in_the_home = [path for path in world.home.path.rglob("*") if path.is_file()]
    assert [file for file in in_the_home if SCAN in file.read_bytes()] == []
    run("audit")


def test_pruning_keeps_a_file_that_an_unfinished_request_names(world, scan):
    ask_about(world, scan)
    with RequestStore(world.home) as store:
        store.submit({"queued": r.Submitted("", "job", data=SCAN)})
        assert run("prune", "--older-than", "0s").stderr.startswith("Pruned 1 request.")
        assert store.find("queued").request.data == SCAN


def test_a_forgotten_request_keeps_its_file_until_it_is_pruned(world, scan, log):
    run("forget", ask_about(world, scan).request)
    assert log.file(r.file_hash(SCAN)) == SCAN
    run("prune", "--older-than", "0s")
    assert log.query("SELECT hash FROM files") == []
