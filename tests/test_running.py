"""Status, quit and clients, on one spawned topology. Each test leaves it as it found it."""

import os
import signal
import stat
import threading
import time

import pytest
from msgspec.structs import replace

import multidraft
from multidraft.runtime import control
from multidraft.runtime.registry import QUIT, SUPERVISOR
from tests.command_line import refusal, run, run_json
from tests.fake_ollama import Reply
from tests.world import drafter, until

NAMES = ["perception_1", "reason_plan_1", "reason_plan_2", "action_1", "short_term_1"]
SNAPSHOT_KEYS = [
    *("version", "name", "kind", "pid", "host", "state", "uptime_s"),
    *("cursors", "counters", "last", "error", "flags", "stall", "given_up", "restarts"),
]


@pytest.fixture(scope="module")
def world(module_world):
    module_world.topology(
        drafter("direct"), drafter("mine:echo"), "[[short_term]]", "[limits]\nstall = 6"
    )
    run("spawn", "--detach")
    return module_world


@pytest.fixture
def mind(world):
    with world.open() as opened:
        yield opened


@pytest.fixture
def ticket_in_a_model_call(mind, module_ollama):
    gate = threading.Event()
    module_ollama.play(Reply(gate=gate))
    module_ollama.calls.clear()
    ticket = mind.submit("q")
    until(lambda: module_ollama.calls)
    yield ticket
    gate.set()
    mind.result(ticket)


@pytest.fixture
def quit_second_drafter(world):
    """Call it to quit reason_plan_2, which is started again after the test."""

    def quit_it():
        run("quit", "reason_plan_2")
        until(lambda: snapshot_of("reason_plan_2")["state"] == "stopped")

    yield quit_it
    run("spawn", "--detach")


def snapshot_of(name):
    (snapshot,) = run_json("status", name)
    return snapshot


def lag_of(name):
    return sum(cursor["lag"] for cursor in snapshot_of(name)["cursors"].values())


def test_every_snapshot_has_the_same_keys(world):
    snapshots = run_json("status")
    assert [snapshot["name"] for snapshot in snapshots] == NAMES
    assert [list(snapshot) for snapshot in snapshots] == [SNAPSHOT_KEYS] * len(NAMES)


def test_a_snapshot_comes_in_the_middle_of_a_model_call(world, ticket_in_a_model_call):
    percepts = len(world.rows("percept."))
    snapshot = snapshot_of("reason_plan_1")
    assert snapshot["state"] == "working"
    assert snapshot["cursors"]["percept.1"] == {"at": percepts - 1, "lag": 1}


def test_a_wait_for_a_result_ends_at_its_timeout(mind, ticket_in_a_model_call):
    started = time.monotonic()
    with pytest.raises(TimeoutError):
        mind.result(ticket_in_a_model_call, timeout=0.2)
    assert time.monotonic() - started >= 0.2


@pytest.mark.parametrize("command", ["status", "quit"])
def test_a_command_with_the_wrong_token_is_refused(world, command):
    processes = world.registry.live_processes()
    with_wrong_tokens = [replace(process, token="stale") for process in processes]
    assert control.call(with_wrong_tokens, command) == {}
    assert control.call(processes, "ping", timeout=10).keys() == set(NAMES)


def test_only_the_homes_owner_can_read_the_tokens(world):
    modes = [stat.S_IMODE(card.stat().st_mode) for card in world.home.run.glob("*.card")]
    assert modes == [0o600] * (len(NAMES) + 1)  # the supervisor has one too


def test_a_frozen_component_is_marked_with_its_lag_and_then_replaced(world, mind):
    until(lambda: lag_of("reason_plan_2") == 0)
    percepts = len(world.rows("percept."))
    frozen_pid = world.pid("reason_plan_2")
    os.kill(frozen_pid, signal.SIGSTOP)
    ticket = mind.submit("4")
    until(lambda: len(world.rows("percept.")) > percepts)

    header, row, flag = run("status", "reason_plan_2").stdout.splitlines()
    assert row.split()[:2] == ["reason_plan_2", "unresponsive"]
    assert (
        int(row[header.index("LAG") :].split()[0]) >= 2
    )  # the opening, the percept, and any later
    assert "stalled" in flag
    assert mind.result(ticket).outcome == "agreed"
    assert world.pid("reason_plan_2") != frozen_pid


def test_rounds_go_on_without_an_instance_that_was_told_to_quit(mind, quit_second_drafter):
    quit_second_drafter()
    result = mind.ask("4")
    assert result.outcome == "unconfirmed"
    assert result.drafts[1].error == "it is down: it was told to quit"
    assert "reason_plan_2: it is down" in run("ask", "4").stderr


def test_an_instance_that_quits_says_itself_that_it_is_to_stay_down(world, quit_second_drafter):
    supervisor_pid = world.pid(SUPERVISOR)
    os.kill(supervisor_pid, signal.SIGSTOP)
    control.call(world.registry.process_infos(["reason_plan_2"]), "quit")
    until(lambda: not world.registry.alive("reason_plan_2"))
    mark = world.registry.down("reason_plan_2")
    os.kill(supervisor_pid, signal.SIGCONT)
    assert mark == QUIT


def test_spawning_again_starts_what_was_told_to_quit(mind, quit_second_drafter):
    quit_second_drafter()
    run("spawn", "--detach")
    assert mind.ask("4").outcome == "agreed"


@pytest.mark.slow
def test_quit_ends_a_frozen_instance_for_good(world, quit_second_drafter):
    os.kill(world.pid("reason_plan_2"), signal.SIGSTOP)
    quit_second_drafter()
    assert not world.registry.alive("reason_plan_2")


@pytest.mark.slow
def test_status_is_watched_until_ctrl_c(world):
    watcher = world.start("multidraft", "status", "--watch")
    two_tables = [watcher.stdout.readline() for _ in range(2 * (len(NAMES) + 1))]
    watcher.send_signal(signal.SIGINT)
    assert [line.split()[0] for line in two_tables] == ["NAME", *NAMES] * 2
    assert watcher.wait() == 0


def test_a_home_runs_one_topology_at_a_time(world):
    assert "already running" in refusal("spawn")


def test_a_client_that_names_another_topology_is_refused(world):
    other = world.topology(drafter("mine:say"), name="other.toml")
    with pytest.raises(multidraft.InputError, match="a different topology"):
        world.open(topology=other)


def test_a_closed_client_takes_no_request(mind):
    mind.close()
    with pytest.raises(multidraft.InputError, match="is closed"):
        mind.submit("q")


def test_a_new_observer_can_start_from_the_beginning_and_changes_no_decision(world, mind):
    ticket = mind.ask("4").request
    world.start("multidraft.reason_plan", 0, 9, 1, "--strategy", "mine:say", "--from-start")
    until(lambda: len(mind.explain(ticket).drafts) == 3)
    run("quit", "reason_plan_9")

    result = mind.explain(ticket)
    states = {draft.by: draft.state for draft in result.drafts}
    assert states == {
        "reason_plan_1": "drafted",
        "reason_plan_2": "drafted",
        "reason_plan_9": "late",
    }
    assert result.answer == "4"
