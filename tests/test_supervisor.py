"""How long a topology lives, and that nothing is left of it afterwards."""

import signal
from contextlib import closing

import pytest

import multidraft
from multidraft.runtime.registry import SUPERVISOR, ProcessInfo
from tests.command_line import run
from tests.world import drafter, until

WITH_GRANDCHILD = """
def parent(percept, context):
    if not pathlib.Path("gate.go").exists():
        subprocess.Popen(["sleep", "600"])
        pathlib.Path("gate.reached").touch()
        re.match("(a+)+$", "a" * 60 + "b")  # holds the interpreter, so no thread can help
    return 4
"""


def wait_until_no_process_is_left(world):
    until(lambda: not world.processes(), timeout=10)


def spawn_with_a_stuck_strategy(world):
    """Returns the supervisor's process, and the request on which the strategy is stuck."""
    world.mine(WITH_GRANDCHILD)
    world.topology(drafter("mine:parent"))
    supervisor = world.spawn()
    with world.open() as mind:
        ticket = mind.submit("q")
    world.reached()
    processes = world.processes()
    assert "sleep" in [process.name() for process in processes]
    return supervisor, ticket


def test_ctrl_c_leaves_no_child_or_grandchild_and_the_request_resumes(world):
    supervisor, ticket = spawn_with_a_stuck_strategy(world)
    supervisor.send_signal(signal.SIGINT)
    wait_until_no_process_is_left(world)
    assert supervisor.wait() == 0

    world.let_go()
    with world.open() as mind:
        assert mind.result(ticket).answer == 4


def test_no_child_or_grandchild_outlives_a_killed_supervisor(world):
    supervisor, _ = spawn_with_a_stuck_strategy(world)
    supervisor.kill()
    wait_until_no_process_is_left(world)


def test_a_dead_supervisors_child_is_not_taken_for_one_started_by_hand(world):
    world.topology(drafter("mine:say"))
    world.home.create()
    orphan = ProcessInfo("action_1", "action", 0, "", 0, "", supervised=True)
    with closing(world.registry.hold(orphan.name)) as orphans_name:
        world.registry.announce(orphan)
        with world.open() as mind:
            orphans_name.close()
            assert mind.ask("q").answer == 4


def test_a_started_topology_lives_until_its_last_client_leaves(world):
    world.topology(drafter("mine:say"))
    first = world.open()
    second = world.open()
    first.close()
    assert second.ask("q").answer == 4
    second.close()
    wait_until_no_process_is_left(world)


def test_a_topology_stops_when_its_only_client_is_killed(world):
    world.topology(drafter("mine:gated"))
    client = world.start("multidraft", "ask", "q")
    world.reached()
    client.kill()
    wait_until_no_process_is_left(world)


def test_a_client_is_told_when_the_topology_stops_under_it(world):
    world.topology(drafter("mine:gated"))
    with world.open() as mind:
        ticket = mind.submit("q")
        run("quit")
        with pytest.raises(multidraft.Error, match="What was submitted is kept"):
            mind.result(ticket)


def test_a_topology_that_another_version_started_is_named_as_such(world):
    world.topology(drafter("mine:say"))
    world.home.create()
    with closing(world.registry.hold(SUPERVISOR)):
        world.registry.announce(ProcessInfo(SUPERVISOR, SUPERVISOR, 0, "", 0, ""))
        (world.home.run / "supervisor.json").write_text('{"topology": {"unknown": 1}}')
        with pytest.raises(multidraft.InputError, match=r"another version.*`multidraft quit`"):
            world.open()
