"""Pruning a log, and backing one up."""

import json
import os
import shutil
from contextlib import closing

import pytest

from multidraft.app import upkeep
from multidraft.formats import records as r
from multidraft.log import Entry, open_log
from tests.command_line import execute_sql, refusal, restore_recorded_log, run, run_json
from tests.plans import appending, lines, plan, step, tool
from tests.world import drafter


@pytest.fixture
def requests(world, tmp_path_factory):
    return restore_recorded_log(world, tmp_path_factory)


def prune_all():
    return run("prune", "--older-than", "0s").stderr


def restore(backup, home):
    os.mkdir(home)
    shutil.copy(backup, f"{home}/log.db")


def test_a_dry_run_counts_the_finished_requests_and_prunes_none(requests):
    assert run("prune", "--older-than", "0s", "--dry-run").stderr == "3 requests would be pruned.\n"
    assert not run_json("explain", requests["agreed"])["pruned"]


def test_younger_requests_are_not_pruned(requests):
    assert run("prune", "--older-than", "1d").stderr.startswith("Pruned 0 requests.")


def test_a_request_is_pruned_once(requests):
    assert prune_all().startswith("Pruned 3 requests.")
    assert prune_all().startswith("Pruned 0 requests.")


def test_a_waiting_request_is_not_pruned(requests):
    before = run_json("explain", requests["waiting"])
    prune_all()
    assert run_json("explain", requests["waiting"]) == before


def test_a_pruned_request_keeps_its_outcome_and_answer(requests):
    prune_all()
    result = run_json("explain", requests["agreed"])
    assert (result["pruned"], result["outcome"], result["answer"]) == (True, "agreed", 4)
    assert result["drafts"] == []


def test_a_pruned_request_keeps_its_verdict(requests):
    prune_all()
    assert "verdict  not accepted" in run("explain", requests["unconfirmed"]).stdout


def test_no_command_shows_a_pruned_input(requests):
    request = requests["agreed"]
    assert "5; 4; 4" in run("list").stdout
    prune_all()
    for command in ("log", "list", "stats", f"explain {request} --full", f"trace {request}"):
        assert "5; 4; 4" not in run(*command.split()).stdout


def test_no_file_in_the_home_keeps_a_pruned_input(world, requests):
    run("list")  # builds the index
    prune_all()
    files = [path for path in world.home.path.rglob("*") if path.is_file()]
    assert [file for file in files if b"5; 4; 4" in file.read_bytes()] == []


def test_an_earlier_digest_holds_after_pruning(requests):
    digest = run("audit").stdout.strip()
    prune_all()
    run("audit", "--expect", digest)


def test_a_backup_restores_to_the_same_log(requests):
    digest = run("audit").stdout.strip()
    run("backup", "copy.db")
    restore("copy.db", "restored")
    assert run("audit", "--home", "restored").stdout.strip() == digest
    assert run_json("questions", "--home", "restored") == run_json("questions")


def test_a_backup_is_for_its_owner_alone(requests):
    run("backup", "copy.db")
    assert os.stat("copy.db").st_mode & 0o77 == 0


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("mine.py", "mine.py exists"),
        (".multidraft/copy.db", "is inside the home"),
        ("nowhere/copy.db", "there is no folder nowhere"),
    ],
)
def test_a_backup_needs_a_new_file_outside_the_home(requests, file, message):
    assert message in refusal("backup", file)


def test_a_damaged_log_leaves_no_backup(world, requests):
    execute_sql(world, "UPDATE rows SET at = at + 1 WHERE kind = 'percept'")
    os.mkdir("out")
    assert "the hash chain breaks at percept.1:1" in refusal("backup", "out/copy.db", code=1)
    assert os.listdir("out") == []


def test_a_backup_is_of_one_moment_while_work_goes_on(world, requests, monkeypatch):
    digest = run("audit").stdout.strip()
    with closing(open_log(world.home)) as log:
        dump = log.dump

        def dump_beside_a_writer():
            for page in dump():
                yield page
                with log.transaction() as transaction:
                    transaction.append(Entry(r.INPUT, r.Told("job", "name", "value")))

        monkeypatch.setattr(log, "dump", dump_beside_a_writer)
        upkeep.backup(log, world.path / "copy.db")
    restore("copy.db", "restored")
    assert run("audit", "--home", "restored").stdout.strip() == digest


@pytest.mark.slow
def test_an_approval_that_waited_through_a_pruning_is_carried_out_in_the_restored_log(world):
    world.topology(drafter("mine:say"), tool("mine:append"))
    with world.open() as mind:
        mind.ask("q")
        waiting = mind.run(plan(appending("a"))).request
    assert prune_all().startswith("Pruned 1 request.")
    run("backup", "copy.db")
    restore("copy.db", "restored")
    run("respond", waiting, "yes", "--home", "restored")
    assert lines(world) == ["a"]


@pytest.mark.slow
def test_an_input_that_many_steps_share_is_stored_once_and_pruning_frees_it(world):
    text = os.urandom(50_000).hex()
    uses_it = {"big": {"const": "${big}"}}
    steps = [step(f"s{n}", "calculator", {"expression": "1"}, requires=uses_it) for n in range(90)]
    steps += [step(f"w{n}", "size", {"text": "${big}"}) for n in range(10)]
    world.mine("def size(text: str) -> int:\n    return len(text)")
    world.topology(tool("mine:size", effect="read"))
    with world.open() as mind:
        assert mind.run(plan(*steps), {"big": text}).answer == len(text)
    assert run("log", "--json").stdout.count(text[:200]) == 1

    size_before = world.home.database.stat().st_size
    prune_all()
    assert size_before - world.home.database.stat().st_size > len(text)


@pytest.mark.slow
def test_a_pruned_row_keeps_its_correction_and_only_eval_asks_it_again(world):
    world.topology(drafter("mine:say"), "[[episodic]]")
    world.write("rows.jsonl", '{"id": "a", "text": "secret", "expected": 4}')
    with world.open() as mind:
        run("batch", "rows.jsonl")
        mind.feedback("a", 5)
        assert len(mind.recall("secret")) == 1
        prune_all()

        assert mind.recall("secret") == []
        assert "Finished before: 1" in run("batch", "rows.jsonl").stderr
        assert "was pruned" in refusal("retry", "a")
        assert json.loads(run("export", "--format", "jsonl").stdout)["answer"] == 5
        assert "secret" not in run("replay").stdout
        (voice,) = run_json("eval", "rows.jsonl")["voices"].values()
        assert voice["right"] == 1
