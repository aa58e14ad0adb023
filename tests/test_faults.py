"""Real processes under kills and freezes: nothing is lost or doubled."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections import Counter

import pytest

from multidraft.app.request_store import RequestStore
from tests.command_line import run, run_json
from tests.postgres import programs
from tests.storm_faults import POSTGRES_FAULTS, SQLITE_FAULTS
from tests.world import ROOT, drafter, need, until

pytestmark = pytest.mark.slow

HELD_READER_AND_CHECK = """
def slow_reader(request, context):
    held("perception_1")
    return request.text

def slow_check(answer, request):
    held("action_1")
    return True
"""


def row_counts(rows, request):
    """How many rows of each kind the request has, without those of calls."""
    own_rows = [row for row in rows if row.request == request]
    return Counter(row.record.kind for row in own_rows if not row.topic.startswith("call."))


def counts_of_one_round(percepts, drafts):
    return {
        "submitted": 1,
        "opened": 1,
        "percept": percepts,
        "draft": drafts,
        "judged": drafts,
        "decided": 1,
        "reply": 1,
    }


def kill_and_wait_for_restart(world, name):
    pid = world.pid(name)
    os.kill(pid, signal.SIGKILL)
    until(lambda: world.pid(name) != pid)


def test_killing_each_component_in_mid_request_loses_and_doubles_nothing(world):
    world.mine(HELD_READER_AND_CHECK)
    world.topology(
        '[[perception]]\nreader = "mine:slow_reader"',
        drafter("mine:gated", gate="reason_plan_1"),
        drafter("mine:say"),
        "[[short_term]]",
        '[[check]]\nuse = "mine:slow_check"',
    )
    with world.open() as mind:
        ticket = mind.submit("q")
        for name in ("perception_1", "reason_plan_1", "action_1"):
            world.reached(name)
            kill_and_wait_for_restart(world, name)
            kill_and_wait_for_restart(world, "short_term_1")
            world.let_go(name)
        result = mind.result(ticket)
        (short_term,) = run_json("status", "short_term_1")
    assert (result.outcome, result.answer) == ("agreed", 4)
    assert row_counts(world.rows(""), ticket) == counts_of_one_round(percepts=1, drafts=2)
    assert [item["id"] for item in short_term["last"]["window"]] == ["percept.1:1"]


def test_kills_at_any_moment_of_a_stream_of_requests_lose_and_double_nothing(world):
    world.topology(
        "[[perception]]\n[[perception]]",
        drafter("mine:echo"),
        drafter("mine:echo", tag="other", samples=2),
        "[[action]]\n[[action]]",
        "[limits]\nlease = 1",
    )
    victims = ["perception_1", "reason_plan_1", "action_1"]
    victims += ["perception_2", "reason_plan_2", "action_2"]
    sent = {}
    with world.open() as mind:
        for victim in victims:
            texts = [f"{victim} {number}" for number in range(10)]
            tickets = [mind.submit(text) for text in texts]
            sent.update(zip(tickets, texts, strict=True))
            mind.result(tickets[2])  # so that the kill comes while the rest are under way
            os.kill(world.pid(victim), signal.SIGKILL)
        answers = {ticket: mind.result(ticket).answer for ticket in sent}
    assert answers == sent
    rows = world.rows("")
    assert {row.request for row in rows if row.request} == sent.keys()
    for ticket in sent:
        assert row_counts(rows, ticket) == counts_of_one_round(percepts=2, drafts=6)


def test_a_request_survives_a_kill_of_everything_just_after_its_submit(world):
    world.topology(drafter("mine:gated"))
    ticket = run("ask", "q", "--no-wait").stdout.strip()
    world.kill_everything()
    assert [listed["request"] for listed in run_json("list")] == [ticket]
    world.let_go()
    assert run_json("explain", ticket, "--wait")["answer"] == 4
    assert row_counts(world.rows(""), ticket) == counts_of_one_round(percepts=1, drafts=1)


def test_a_frozen_action_that_wakes_after_its_lease_decides_nothing(world):
    world.topology(drafter("mine:gated"), "[[action]]\n[[action]]", "[limits]\nlease = 1")
    with world.open() as mind, RequestStore(world.home) as store:
        ticket = mind.submit("q")
        world.reached()
        with store.log.transaction():  # so that it is not frozen with the write lock
            holder = store.log.queue("job", False, 1)[0].holder
            os.kill(world.pid(holder), signal.SIGSTOP)
            world.frozen(holder)
        world.let_go()
        assert mind.result(ticket).answer == 4
        os.kill(world.pid(holder), signal.SIGCONT)
        until(lambda: all(snapshot["state"] == "idle" for snapshot in mind.status()))
    (decision,) = world.rows("action.", "decided")
    assert decision.topic != holder.replace("_", ".")
    assert row_counts(world.rows(""), ticket) == counts_of_one_round(percepts=1, drafts=1)


def test_an_input_that_keeps_killing_its_drafter_is_passed_over(world):
    world.topology(drafter("mine:poison"))
    with world.open() as mind:
        poisonous = mind.submit("poison")
        harmless = mind.submit("fine")
        assert "died 3 times" in mind.result(poisonous).error
        assert mind.result(harmless).answer == 4


def test_with_every_wake_up_lost_the_slow_poll_finishes_the_request(world):
    world.topology(drafter("mine:say"))
    with world.open() as mind:
        listeners = list(world.home.listeners.iterdir())
        assert len(listeners) == 3
        for listener in listeners:
            listener.unlink()
        assert mind.ask("q", timeout=30).answer == 4


def storm(faults, *options):
    """The report of a storm in which each of these faults strikes once."""
    can_unshare = shutil.which("unshare") and subprocess.call(["unshare", "-rm", "true"]) == 0
    need(can_unshare, "user namespaces are not allowed")
    size = [f"--requests={40 * len(faults)}", f"--faults={len(faults)}", "--minutes=4"]
    command = [sys.executable, "-m", "tests.storm", "--files", *size, *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


@pytest.mark.timeout(300)
def test_a_short_storm_of_every_kind_of_fault_leaves_a_sound_log():
    report = storm(SQLITE_FAULTS)
    assert report["faults"].keys() == {fault.__name__ for fault in SQLITE_FAULTS}


@pytest.mark.timeout(300)
def test_a_short_storm_on_postgresql_leaves_a_sound_log():
    need(programs(), "PostgreSQL is not installed")
    report = storm(POSTGRES_FAULTS, "--postgres")
    assert report["faults"].keys() == {fault.__name__ for fault in POSTGRES_FAULTS}


@pytest.mark.timeout(300)
def test_a_short_storm_on_an_intake_job_delivers_each_row_once():
    report = storm(SQLITE_FAULTS, "--intake")
    assert report["examples"] > 0
    assert report["audits"]["certified"] > 0
    assert report["deliveries"]["settled"] >= report["rows"]["accepted"] > 0
