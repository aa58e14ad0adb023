"""Limits, pruning, backups, the WAL, and logs of earlier releases."""

import json
import os
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

import multidraft
from multidraft.formats import records as r
from multidraft.log import Entry, open_log
from tests.fake_ollama import FakeOllama
from tests.plans import appending, lines, plan, step, sums, tool
from tests.world import drafter, until

pytestmark = pytest.mark.slow

READER = """
from multidraft.base.home import Home
from multidraft.log import open_log
log = open_log(Home.find())
print(flush=True)
while True:
    log.tail("t", 200)
"""


def test_case_22_a_shared_input_is_stored_once_and_pruning_frees_it(world):
    text = os.urandom(50_000).hex()
    steps = [
        step(f"s{n}", "calculator", {"expression": "1"}, requires={"big": {"const": "${big}"}})
        for n in range(990)
    ]
    steps += [step(f"w{n}", "size", {"text": "${big}"}) for n in range(10)]
    world.mine("def size(text: str) -> int:\n    return len(text)")
    world.topology(tool("mine:append"), tool("mine:size", effect="read"))
    with world.open() as mind:
        assert mind.run(plan(*steps), {"big": text}).answer == 100_000
        waiting = mind.run(plan(appending("a")))
    with closing(open_log(world.home)):
        pass
    assert world.run("log", "--json").stdout.count(text[:200]) == 1
    before = world.home.database.stat().st_size
    assert "Pruned 1 request." in world.run("prune", "--older-than", "0s").stderr
    assert before - world.home.database.stat().st_size > 400_000
    assert text[:200].encode() not in world.home.database.read_bytes()
    world.run("respond", waiting.request, "yes")
    assert lines(world) == ["a"]


def test_case_23_the_wal_stays_under_32_mb_though_readers_never_pause(world):
    log, largest = open_log(world.home), 0
    readers = [world.start("timeit", "-n1", READER) for _ in range(2)]
    for reader in readers:
        reader.stdout.readline()
    wal = world.home.path / "log.db-wal"
    with closing(log):
        for n in range(50_000):
            with log.transaction() as transaction:
                transaction.append(Entry("t", r.Perceived("x" * 100), f"{n:x}"))
            largest = max(largest, wal.stat().st_size)
    assert [reader.poll() for reader in readers] == [None, None]
    assert largest < 32 * 2**20


def test_a_pruned_request_keeps_its_outcome_and_feedback_and_is_not_asked_again(world):
    world.topology(drafter("mine:say"), drafter("mine:say", tag=2), "[[episodic]]")
    world.write(
        "rows.jsonl", '{"id": "a", "text": "secret one"}\n{"id": "b", "text": "secret two"}'
    )
    with world.open() as mind:
        world.run("batch", "rows.jsonl")
        mind.feedback("a", 5)
        assert len(mind.recall("secret")) == 2
        digest = world.run("audit").stdout.strip()
        assert "0 requests would" in world.run("prune", "--older-than", "1h", "--dry-run").stderr
        assert "Pruned 2 requests" in world.run("prune", "--older-than", "0s").stderr
        assert "Pruned 0 requests" in world.run("prune", "--older-than", "0s").stderr
        assert (mind.recall("secret"), mind.ask("new").answer) == ([], 4)
        told = mind.explain("b")
        assert (told.pruned, told.outcome, told.answer, told.drafts) == (True, "agreed", 4, [])
        assert "Finished before: 2" in world.run("batch", "rows.jsonl").stderr
        assert "was pruned" in world.error("retry", "a")
    exported = world.run("export", "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)["answer"] for line in exported] == [5, 4, 4]
    for command in ("log", "list", "stats", "replay", "explain a --full", "trace a", "doctor"):
        assert "secret" not in world.run(*command.split()).stdout
    world.run("audit", "--expect", digest)
    assert "no age" in world.error("prune", "--older-than", "30")


def test_a_body_that_was_removed_without_pruning_breaks_the_chain(world):
    world.topology(drafter("mine:say"))
    world.run("ask", "q")
    with closing(sqlite3.connect(world.home.database)) as db, db:
        db.execute("UPDATE rows SET body = NULL WHERE kind = 'percept'")
    assert "chain" in {each["rule"] for each in world.json("audit", code=1)["findings"]}


def test_a_backup_is_whole_while_work_goes_on(world):
    world.topology(drafter("mine:say"))
    with world.open() as mind:
        done, first = threading.Event(), mind.ask("first").request
        work = threading.Thread(target=lambda: [mind.ask("more") for _ in iter(done.is_set, True)])
        work.start()
        try:
            world.run("backup", "copy.db")
        finally:
            done.set()
            work.join()
    assert "exists" in world.error("backup", "copy.db")
    assert os.stat("copy.db").st_mode & 0o77 == 0
    os.mkdir("restored")
    shutil.copy("copy.db", "restored/log.db")
    world.run("audit", "--expect", world.run("audit", "--home", "restored").stdout.strip())
    assert world.json("explain", first, "--home", "restored") == world.json("explain", first)
    assert world.run("ask", "again", "--home", "restored").stdout == "4\n"


def test_limits_refuse_before_anything_is_stored(world):
    world.topology(
        drafter("mine:gated"), "[[representation]]\n[limits]\nbacklog = 2\nplan_steps = 2"
    )
    deep = 1
    for _ in range(70):
        deep = [deep]
    with world.open() as mind:
        with pytest.raises(multidraft.InputError, match="over the limit of 2"):
            mind.run(plan(*(sums(name, "1") for name in "abc")))
        with pytest.raises(multidraft.InputError, match="64 levels"):
            mind.run(plan(sums("a", "1"), answer=deep))
        with pytest.raises(multidraft.InputError, match="over the limit"):
            mind.tell("big", "a" * 2_000_000)
        tickets = [mind.submit("a"), mind.submit("b")]
        with pytest.raises(multidraft.Error, match=r"raise \[limits\] backlog"):
            mind.submit("c")
        assert len(world.rows("input")) == 2
        mind.cancel(tickets[1])
        mind.submit("c")


def test_an_instance_may_have_an_ollama_of_its_own(world, ollama):
    other = FakeOllama()
    other.script = lambda call: "5"
    world.topology('model = "tiny"', drafter("direct"), drafter("direct", ollama_host=other.host))
    try:
        assert [each["answer"] for each in world.json("ask", "q")["drafts"]] == ["4", "5"]
        other.stop()
        assert "reason_plan_2: Ollama does not answer" in world.run("doctor", code=1).stdout
        batch = world.start("multidraft", "batch", world.write("rows.jsonl", '{"text": "q"}'))
        assert "paused" in batch.stderr.readline()
        other.start()
        assert json.loads(batch.stdout.readline())["outcome"] == "disputed"
    finally:
        other.stop()
    world.topology(drafter("direct", ollama_host="http://me:secret@gpu"))
    assert "secret" not in world.error("ask", "q")


def test_spawn_only_runs_a_part(world):
    world.topology(drafter("mine:say"))
    assert 'Did you mean "action_1"' in world.error("spawn", "--only", "acton_1")
    world.run("spawn", "--detach", "--only", "perception,reason_plan_1")
    assert [each["state"] for each in world.json("status")] == ["idle", "idle", "dead"]
    world.start("multidraft.action", 0, 1).stderr.readline()
    assert until(lambda: world.run("ask", "q").stdout) == "4\n"


def test_eval_asks_a_pruned_row_again(world):
    world.topology(drafter("mine:say"))
    world.write("rows.jsonl", '{"text": "q", "expected": 4}')
    world.run("eval", "rows.jsonl")
    world.run("prune", "--older-than", "0s")
    assert [each["right"] for each in world.json("eval", "rows.jsonl")["voices"].values()] == [1]
