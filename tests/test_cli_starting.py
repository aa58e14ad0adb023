"""Commands that start a topology of their own, each for what only that topology shows."""

import json
import signal

import pytest

from tests.command_line import refusal, run, run_json
from tests.fake_ollama import FakeOllama
from tests.world import drafter, until


def test_ctrl_c_cancels_the_request_and_leaves_nothing_running(world):
    world.topology(drafter("mine:gated"))
    asking = world.start("multidraft", "ask", "q")
    world.reached()
    asking.send_signal(signal.SIGINT)
    assert asking.wait() == 130
    assert run_json("list")[0]["state"] == "cancelled"
    until(lambda: not world.processes())


def test_an_unknown_strategy_gets_one_line_and_leaves_nothing_running(world):
    world.topology(drafter("driect"))
    assert 'unknown strategy "driect". Did you mean "direct"?' in refusal("ask", "q")
    until(lambda: not world.processes())


def test_with_no_model_the_default_topology_does_sums_and_says_how_to_get_one(world, ollama):
    ollama.stop()
    with world.open():
        asked = run("ask", "What is 2 plus 2?")
        failure = refusal("ask", "Name a colour.", code=1)
    assert asked.stdout == "4\n"
    assert "multidraft setup" in asked.stderr
    assert f"Ollama does not answer at {ollama.host}" in failure
    assert failure.count("ollama serve") == 1
    assert not (world.path / "cache").exists()


@pytest.mark.slow
def test_spawn_only_runs_a_part(world):
    world.topology(drafter("mine:say"))
    run("spawn", "--detach", "--only", "perception,reason_plan_1")
    assert [snapshot["state"] for snapshot in run_json("status")] == ["idle", "idle", "dead"]

    world.start("multidraft.action", 0, 1)
    world.pid("action_1")
    assert run("ask", "q").stdout == "4\n"


@pytest.mark.slow
def test_a_batch_pauses_until_an_instances_own_ollama_is_up(world):
    own = FakeOllama()
    own.script = lambda call: "5"
    own.stop()
    world.topology('model = "tiny"', drafter("direct"), drafter("direct", ollama_host=own.host))
    batch = world.start("multidraft", "batch", world.write("rows.jsonl", '{"text": "q"}'))
    assert "paused" in batch.stderr.readline()
    own.start()
    try:
        result = json.loads(batch.stdout.readline())
    finally:
        own.stop()
    assert [draft["answer"] for draft in result["drafts"][-2:]] == ["4", "5"]
