"""Two hosts on one PostgreSQL log, and a network that fails."""

import json
import shutil
from contextlib import ExitStack, closing
from typing import NamedTuple

import pytest

from tests.hosts import Host, Namespace
from tests.plans import appending, tool, write
from tests.postgres import Postgres, programs
from tests.world import drafter, need, until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(240)]


class Cluster(NamedTuple):
    database: Postgres
    first: Host
    second: Host


@pytest.fixture
def cluster(world):
    need(programs(), "PostgreSQL is not installed")
    need(shutil.which("ip"), "iproute2 is not installed")
    world.topology(
        drafter("mine:say"),
        drafter("mine:gated", on="slow"),
        tool("mine:append_and_hang", policy="allow", timeout=5, read_back="mine:has_line"),
        "[[action]]\n[[action]]\n[[episodic]]\n[limits]\nlease = 2\nstall = 8",
    )
    write(world, appending("a", tool="append_and_hang"))
    with ExitStack() as stack:
        hub = Namespace(stack)
        database = stack.enter_context(closing(Postgres(hub.enter, "0.0.0.0")))
        first = Host(stack, world, hub, database, 1)
        second = Host(stack, world, hub, database, 2)
        yield Cluster(database, first, second)


def test_two_hosts_through_a_partition_and_a_restart_of_the_database(cluster):
    """One test of four stages, since each needs the hosts as the one before has left them."""
    share_the_instances(cluster.first, cluster.second)
    ask_on_one_host_and_recall_on_the_other(cluster.first, cluster.second)
    finish_a_batch_through_both_faults(cluster)
    stop_the_second_host_from_the_first(cluster.first, cluster.second)


def share_the_instances(first, second):
    first.spawn("perception,reason_plan_1,action_1")
    assert first.states()["reason_plan_2"] == "dead"
    refusal = second.run("spawn", "--detach", "--only", "action_1", code=2)
    assert "already running on another host" in refusal
    second.spawn("reason_plan_2,action_2,episodic")
    assert first.sees_all_up()
    assert len(second.states()) == 6


def ask_on_one_host_and_recall_on_the_other(first, second):
    assert second.json("ask", "the first thing")["outcome"] == "agreed"
    assert "the first thing" in first.run("recall", "first")


def finish_a_batch_through_both_faults(cluster):
    database, first, second = cluster
    rows = [json.dumps({"text": f"slow {number}"}) for number in range(30)]
    (first.folder / "rows.jsonl").write_text("\n".join(rows))
    batch = first.start("batch", "rows.jsonl")
    until((second.folder / "gate.reached").exists)

    second.disconnect()
    (second.folder / "gate.go").touch()
    until(lambda: first.states()["reason_plan_2"] == "unresponsive")
    assert "cannot use the log" in second.run("status", "action_1")
    second.reconnect()
    database.crash()
    database.start()

    printed, _ = batch.communicate(timeout=120)
    results = [json.loads(line) for line in printed.splitlines()]
    assert [result["outcome"] for result in results] == ["agreed"] * 30
    assert [len(result["drafts"]) for result in results] == [2] * 30
    assert first.json("audit")["findings"] == []
    until(first.sees_all_up)


def stop_the_second_host_from_the_first(first, second):
    first.run("quit", "episodic_1")
    until(lambda: first.states()["episodic_1"] == "stopped")
    assert "reason_plan_2" not in first.run("quit", "--here")
    assert "reason_plan_2" in first.run("quit")
    until(lambda: second.json("status") == [])


def test_an_effect_on_a_host_that_is_cut_off_is_not_repeated_by_another(cluster):
    _, first, second = cluster
    second.spawn("action_2")
    request = second.run("run", "plan.json", "--no-wait").strip()
    until((second.folder / "append.reached").exists)

    second.disconnect()
    first.spawn("perception,reason_plan,action_1,episodic")
    (question,) = until(lambda: first.json("questions"), timeout=90)
    assert "may still be running" in question["message"]

    second.reconnect()
    first.run("respond", question["id"], "done")
    assert first.json("explain", request, "--wait")["state"] == "done"
    assert not (first.folder / "out.txt").exists()
    assert (second.folder / "out.txt").read_text() == "a\n"
    assert first.json("audit")["findings"] == []
