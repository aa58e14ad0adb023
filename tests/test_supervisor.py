"""Starting, watching, restarting and stopping."""

import os
import signal
import threading
import time

import pytest
from msgspec.structs import replace

import multidraft
from multidraft.runtime import control
from tests.fake_ollama import Reply
from tests.world import drafter, until

SNAPSHOT = "version name kind pid host state uptime_s cursors counters last error flags"
FRAIL = """
import os
assert not os.path.exists("broken"), "no disk"
def f(percept, context): return 5
"""
WITH_GRANDCHILD = """
def parent(percept, context):
    if not pathlib.Path("gate.go").exists():
        subprocess.Popen(["sleep", "600"])
        pathlib.Path("gate.reached").touch()
        re.match("(a+)+$", "a" * 60 + "b")  # holds the interpreter, so no thread can help
    return 4
"""


def status(world, name):
    return world.json("status", name)[0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_case_4_no_child_or_grandchild_outlives_the_supervisor(world, number):
    world.mine(WITH_GRANDCHILD)
    world.topology(drafter("mine:parent"))
    supervisor = world.spawn()
    with world.open() as mind:
        ticket = mind.submit("q")
    world.reached()
    assert "sleep" in [process.name() for process in world.processes()]
    supervisor.send_signal(number)
    until(lambda: not world.processes(), timeout=5)
    assert supervisor.wait() == (0 if number == signal.SIGINT else -number)
    world.let_go()
    with world.open() as mind:
        assert mind.result(ticket).answer == 4


def test_a_dead_supervisors_child_is_not_taken_for_one_started_by_hand(world):
    world.topology(drafter("mine:say"))
    orphan = world.start("multidraft.action", 0, 1, "--supervised")
    world.pid("action_1")
    with world.open() as mind:
        orphan.kill()
        assert mind.ask("q").answer == 4


def test_what_keeps_dying_is_given_up_with_the_reason_and_the_rest_go_on(world):
    world.write("frail.py", FRAIL)
    world.topology(drafter("frail:f"), drafter("mine:say"))
    supervisor = world.spawn()
    world.write("broken", "")
    os.kill(world.pid("reason_plan_1"), signal.SIGKILL)
    lines = [supervisor.stderr.readline() for _ in range(5)]
    assert all("starting it again" in line for line in lines[:4])
    assert "given up after 5 deaths" in lines[4] and "no disk" in lines[4]
    assert status(world, "reason_plan_1")["state"] == "dead"
    result = world.json("ask", "q")
    assert (result["answer"], result["drafts"][0]["state"]) == (4, "failed")
    assert "reason_plan_1 is dead" in world.run("doctor", code=1).stdout
    (world.path / "broken").unlink()
    world.run("spawn", "--detach")
    assert world.json("ask", "q")["drafts"][0]["answer"] == 5


def test_every_snapshot_has_one_shape_and_comes_in_the_middle_of_a_model_call(world, ollama):
    ollama.play(Reply(gate=threading.Event()))
    world.topology(drafter("direct"), "[[short_term]]")
    with world.open() as mind:
        mind.submit("q")
        until(lambda: ollama.calls)
        cards = world.registry.live_processes()
        assert len(cards) == 4
        assert control.call(cards, "status", timeout=0.25).keys() == {
            process_info.name for process_info in cards
        }
        snapshots = world.json("status")
    assert [" ".join(each) for each in snapshots] == [SNAPSHOT] * 4
    assert snapshots[1]["state"] == "working"
    assert snapshots[1]["cursors"]["percept.1"] == {"at": 0, "lag": 1}


def test_only_who_can_read_the_home_may_query_or_stop(world):
    world.topology(drafter("mine:say"))
    with world.open() as mind:
        guesses = [
            replace(process_info, token="guess") for process_info in world.registry.live_processes()
        ]
        assert control.call(guesses, "status") == control.call(guesses, "quit") == {}
        assert mind.ask("q").answer == 4
        cards = list(world.home.run.glob("*.card"))
        assert [process_info.stat().st_mode & 0o77 for process_info in cards] == [0] * 4


def test_a_frozen_component_is_marked_with_its_lag_and_then_replaced(world):
    world.topology(drafter("mine:say"), "[limits]\nstall = 6")
    with world.open() as mind:
        os.kill(frozen := world.pid("reason_plan_1"), signal.SIGSTOP)
        ticket = mind.submit("q")
        until(lambda: world.rows("percept."))
        header, _, row, _, flag = world.run("status").stdout.splitlines()
        assert "stalled" in flag
        assert row.split()[:2] == ["reason_plan_1", "unresponsive"]
        assert row[header.index("LAG") :].split()[0] == "2"  # the opening and the percept
        assert mind.result(ticket).answer == 4
        assert world.pid("reason_plan_1") != frozen


@pytest.mark.slow
def test_quit_stops_one_for_good_and_then_all(world):
    world.topology(drafter("mine:say"), drafter("mine:echo"))
    world.run("spawn", "--detach")
    watcher = world.start("multidraft", "status", "--watch")
    assert sum(watcher.stdout.readline().startswith("NAME") for _ in range(10)) == 2
    watcher.send_signal(signal.SIGINT)
    assert watcher.wait() == 0
    world.run("quit", "reason_plan_2")
    until(lambda: status(world, "reason_plan_2")["state"] == "stopped")
    assert world.json("ask", "q")["outcome"] == "unconfirmed"
    assert "already running" in world.error("spawn")
    world.run("spawn", "--detach")
    assert world.json("ask", "4")["outcome"] == "agreed"
    os.kill(world.pid("reason_plan_1"), signal.SIGSTOP)
    world.run("quit", "reason_plan_1")
    assert world.json("ask", "q")["drafts"][0]["error"] == "it is down: it was told to quit"
    assert "reason_plan_1: it is down" in world.run("ask", "q").stderr
    world.run("quit")
    until(lambda: not world.processes(), timeout=5)
    assert world.json("status") == []


def test_a_started_topology_lives_until_its_last_client_leaves(world):
    world.topology(drafter("mine:say"))
    first, second = world.open(), world.open()
    other = world.topology(drafter("mine:echo"), name="other.toml")
    with pytest.raises(multidraft.InputError, match="a different topology"):
        world.open(topology=other)
    first.close()
    with pytest.raises(multidraft.InputError, match="is closed"):
        first.submit("q")
    assert second.ask("q").answer == 4
    second.close()
    until(lambda: not world.processes(), timeout=5)


def test_a_topology_stops_when_its_only_client_is_killed(world):
    world.topology(drafter("mine:gated"))
    client = world.start("multidraft", "ask", "q")
    world.reached()
    client.kill()
    until(lambda: not world.processes(), timeout=10)


def test_instances_started_by_hand_work_together_and_hold_their_names(world):
    by_hand = [
        world.start("multidraft.perception", 0, 1),
        world.start("multidraft.perception", 0, 2),
        world.start("multidraft.reason_plan", 0, 1, "1,2"),
        world.start("multidraft.action", 0, 1),
        world.start("multidraft.short_term", 0, 1),
    ]
    assert all("is ready on port" in each.stderr.readline() for each in by_hand)
    twin = world.start("multidraft.reason_plan", 0, 1, "1")
    result = world.json("ask", "What is 2 plus 2?")
    assert [(d["by"], d["from"], d["kind"]) for d in result["drafts"]] == [
        ("reason_plan_1", f"perception_{n}", "prompt") for n in (1, 2)
    ]
    assert (twin.wait(), "already running" in twin.stderr.read()) == (2, True)
    world.run("quit")
    assert [each.wait(5) for each in by_hand] == [0] * 5


def test_a_by_hand_instance_whose_source_is_not_running_is_named(world):
    by_hand = [world.start(f"multidraft.{kind}", 0, 1) for kind in ("perception", "action")]
    by_hand.append(world.start("multidraft.reason_plan", 0, 1, 2))
    *_, ready = [each.stderr.readline() for each in by_hand]
    assert ready.endswith("as passthrough on perception_2 (not running)\n")
    assert "running Perception instance (1) as a source" in world.error("ask", "q", code=1)
    by_hand[2].kill()
    by_hand[2].wait()
    world.run("quit", "reason_plan_1")
    assert [each["name"] for each in world.json("status")] == ["perception_1", "action_1"]


def test_a_new_observer_can_start_from_the_beginning_and_changes_no_decision(world):
    world.topology(drafter("mine:say"))
    with world.open() as mind:
        ticket = mind.ask("old").request
        world.start("multidraft.reason_plan", 0, 9, 1, "--strategy", "mine:echo", "--from-start")
        until(lambda: len(mind.explain(ticket).drafts) == 2)
        result = mind.explain(ticket)
    assert [(d.answer, d.state) for d in result.drafts] == [(4, "drafted"), ("old", "late")]
    assert result.answer == 4


def test_a_client_is_told_when_the_topology_stops_under_it(world):
    world.topology(drafter("mine:gated"))
    with world.open() as mind:
        ticket = mind.submit("q")
        started = time.monotonic()
        with pytest.raises(TimeoutError):
            mind.result(ticket, timeout=0.2)
        assert time.monotonic() - started >= 0.2
        world.run("quit")
        with pytest.raises(multidraft.Error, match="What was submitted is kept"):
            mind.result(ticket)
