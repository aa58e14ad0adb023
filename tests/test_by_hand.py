"""Instances that are started one by one, with no supervisor."""

import pytest

from tests.command_line import refusal, run, run_json
from tests.world import until


def start(world, *command_lines):
    """Start instances such as ("action", 0, 1). Returns each process's line that it is ready."""
    processes = [world.start(f"multidraft.{kind}", *rest) for kind, *rest in command_lines]
    return {process: process.stderr.readline() for process in processes}


def test_instances_started_by_hand_work_together_until_quit(world):
    started = start(
        world,
        ("perception", 0, 1),
        ("perception", 0, 2),
        ("reason_plan", 0, 1, "1,2"),
        ("action", 0, 1),
        ("short_term", 0, 1),
    )
    assert all("is ready on port" in line for line in started.values())

    drafts = run_json("ask", "What is 2 plus 2?")["drafts"]
    assert [(draft["by"], draft["from"], draft["kind"]) for draft in drafts] == [
        ("reason_plan_1", "perception_1", "prompt"),
        ("reason_plan_1", "perception_2", "prompt"),
    ]

    run("quit")
    assert [process.wait(5) for process in started] == [0] * 5
    assert run_json("status") == []


@pytest.fixture(scope="module")
def mismatched(module_world):
    """The drafter's only source is not running. Returns the drafter's line that it is ready."""
    started = start(module_world, ("perception", 0, 1), ("action", 0, 1), ("reason_plan", 0, 1, 2))
    return list(started.values())[-1]


def test_a_drafter_says_that_its_source_is_not_running(mismatched):
    assert mismatched.endswith("as passthrough on perception_2 (not running)\n")


def test_ask_says_that_no_drafter_has_a_running_source(mismatched):
    assert "running Perception instance (1) as a source" in refusal("ask", "q", code=1)


def test_one_process_at_a_time_holds_a_name(mismatched, module_world):
    twin = module_world.start("multidraft.perception", 0, 1)
    assert twin.wait() == 2
    assert "perception_1 is already running" in twin.stderr.read()


def test_quit_forgets_an_instance_that_was_killed(mismatched, module_world):
    (process,) = start(module_world, ("short_term", 0, 1))
    process.kill()
    until(lambda: not module_world.registry.alive("short_term_1"))
    run("quit", "short_term_1")
    names = [snapshot["name"] for snapshot in run_json("status")]
    assert names == ["perception_1", "reason_plan_1", "action_1"]
