"""Real processes under kills, hangs and a misbehaving model: nothing is lost or doubled."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from multidraft.app.request_store import RequestStore
from tests.fake_ollama import Reply, said
from tests.world import ROOT, drafter, need, until

pytestmark = pytest.mark.slow

EVERYWHERE = """
def slow_reader(request, context):
    held("perception_1")
    return request.text

def slow_check(answer, request):
    held("action_1")
    return True
"""


def kinds(world, request):
    rows = [row for row in world.rows("") if row.request == request]
    return Counter(row.record.kind for row in rows if not row.topic.startswith("call."))


def once(percepts, drafts):
    single = dict.fromkeys(("submitted", "opened", "decided", "reply"), 1)
    return {**single, "percept": percepts, "draft": drafts, "judged": drafts}


def states(result):
    return [draft.state for draft in result.drafts]


def test_killing_each_component_in_mid_request_loses_and_doubles_nothing(world):
    world.mine(EVERYWHERE)
    world.topology(
        '[[perception]]\nreader = "mine:slow_reader"',
        drafter("mine:gated", gate="reason_plan_1"),
        drafter("mine:say"),
        '[[short_term]]\n[[check]]\nuse = "mine:slow_check"',
    )
    with world.open() as mind:
        ticket = mind.submit("q")
        for name in ("perception_1", "reason_plan_1", "action_1"):
            world.reached(name)
            for victim in (name, "short_term_1"):
                os.kill(pid := world.pid(victim), signal.SIGKILL)
                until(lambda: world.pid(victim) != pid)  # noqa: B023
            world.let_go(name)
        result = mind.result(ticket)
        (memory,) = [each for each in mind.status() if each["kind"] == "short_term"]
    assert (result.outcome, result.answer) == ("agreed", 4)
    assert kinds(world, ticket) == once(1, 2)
    assert [item["id"] for item in memory["last"]["window"]] == ["percept.1:1"]


def test_kills_at_any_moment_of_a_stream_of_requests(world):
    world.topology(
        "[[perception]]\n[[perception]]",
        drafter("mine:echo"),
        drafter("mine:echo", tag="other", samples=2),
        "[[action]]\n[[action]]\n[limits]\nlease = 1",
    )
    names = [f"{kind}_{n}" for n in (1, 2) for kind in ("perception", "reason_plan", "action")]
    with world.open() as mind:
        tickets = []
        for name in names:
            tickets += [mind.submit(f"{name} {n}") for n in range(10)]
            mind.result(tickets[-8])
            os.kill(world.pid(name), signal.SIGKILL)
        results = [mind.result(ticket) for ticket in tickets]
    assert [each.answer for each in results] == [f"{name} {n}" for name in names for n in range(10)]
    counts = Counter((row.request, row.record.kind) for row in world.rows("") if row.request)
    assert counts == {(t, kind): n for t in tickets for kind, n in once(2, 6).items()}


def test_case_1_everything_is_killed_just_after_a_submit(world):
    world.topology(drafter("mine:gated"))
    ticket = world.run("ask", "q", "--no-wait").stdout.strip()
    world.kill_everything()
    assert [each["request"] for each in world.json("list")] == [ticket]
    world.let_go()
    assert world.json("explain", ticket, "--wait")["answer"] == 4
    assert kinds(world, ticket) == once(1, 1)


def test_case_2_one_answers_one_raises_and_one_hangs(world):
    world.topology(
        *(drafter(f"mine:{name}") for name in ("say", "boom")),
        drafter("mine:gated", on="hang"),
        "[decide]\ndeadline = 2",
    )
    with world.open() as mind:
        result = mind.ask("hang")
        assert (result.answer, result.outcome) == (4, "unconfirmed")
        assert [(draft.state, draft.error) for draft in result.drafts] == [
            ("drafted", None),
            ("failed", "ValueError: boom"),
            ("failed", "no answer by the deadline of 2 s"),
        ]
        assert states(mind.ask("the hung drafter serves the next")) == [
            "drafted",
            "failed",
            "drafted",
        ]
        world.let_go()
        until(lambda: states(mind.explain(result.request))[2] == "late")
        assert mind.explain(result.request).outcome == "unconfirmed"


def test_case_8_empty_replies_cannot_win_a_vote(world, ollama):
    ollama.script = lambda call: "4" if "real" in said(call) else Reply((), done_reason="length")
    world.topology(*(drafter("direct", prompt=prompt) for prompt in ("a", "b", "real")))
    result = world.json("ask", "q")
    assert (result["answer"], result["outcome"]) == ("4", "unconfirmed")
    assert [draft["state"] for draft in result["drafts"]] == ["failed", "failed", "drafted"]


def test_case_6_other_drafts_go_on_when_the_model_fails(world, ollama):
    ollama.play(Reply(status=500, error="runner crashed"))
    world.topology(drafter("direct"), drafter("mine:say"))
    result = world.json("ask", "q")
    assert (result["answer"], result["usage"]["model_calls"]) == (4, 3)
    assert "runner crashed" in result["drafts"][0]["error"]


@pytest.mark.parametrize("strategy", ["direct", "passthrough"])
def test_case_10_a_cancel_closes_an_endless_reply_for_good(world, ollama, strategy):
    ollama.script = lambda call: Reply(endless="endless" in said(call))
    world.topology(drafter(strategy))
    with world.open() as mind:
        ticket = mind.submit("endless")
        until(lambda: ollama.calls)
        assert mind.cancel(ticket)
        cancelled = time.monotonic()
        assert until(lambda: ollama.hang_ups)[0] - cancelled < 1
    with world.open() as mind:
        assert mind.ask("next").answer == "4"
        assert mind.result(ticket).state == "cancelled"
    assert len(ollama.calls) == 2


def test_a_frozen_action_that_wakes_after_its_lease_decides_nothing(world):
    world.topology(drafter("mine:gated"), "[[action]]\n[[action]]\n[limits]\nlease = 1")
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
        until(lambda: all(each["state"] == "idle" for each in mind.status()))
    (decision,) = world.rows("action.", "decided")
    assert decision.topic != holder.replace("_", ".")
    assert kinds(world, ticket) == once(1, 1)


def test_an_input_that_keeps_killing_its_reader_is_passed_over(world):
    world.topology(drafter("mine:poison"))
    with world.open() as mind:
        bad, good = mind.submit("poison"), mind.submit("fine")
        assert "died 3 times" in mind.result(bad).error
        assert mind.result(good).answer == 4


def test_with_every_wake_up_lost_the_slow_poll_finishes_the_request(world):
    world.topology(drafter("mine:say"))
    with world.open() as mind:
        listeners = list(world.home.listeners.iterdir())
        assert len(listeners) == 3
        for listener in listeners:
            listener.unlink()
        assert mind.ask("q", timeout=30).answer == 4


def test_time_spent_queued_is_not_charged_to_the_deadline(world, ollama):
    ollama.script = lambda call: threading.Event().wait(0.7) or "4"
    world.topology(drafter("direct"), "[decide]\ndeadline = 3\n[limits]\nopen_rounds = 6")
    with world.open() as mind:
        tickets = [mind.submit(f"q{n}") for n in range(6)]
        assert [mind.result(ticket).state for ticket in tickets] == ["done"] * 6


@pytest.mark.timeout(300)
def test_a_short_storm_of_every_kind_of_fault():
    allowed = shutil.which("unshare") and not subprocess.call(["unshare", "-rm", "true"])
    need(allowed, "user namespaces are not allowed")
    command = [sys.executable, "-m", "tests.storm", "--requests=440", "--faults=11", "--minutes=4"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(json.loads(done.stdout)["faults"]) == 9
