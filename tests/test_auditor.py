"""The auditor raises a flag when a rule is broken or a process is unwell, and clears the latter."""

from contextlib import closing

import pytest

from multidraft.auditor import Auditor
from multidraft.auditor.flags import RaisedFlags
from multidraft.auditor.health import HealthWatch
from multidraft.formats import records as r
from multidraft.log import Entry, open_log
from multidraft.runtime.services import ProcessServices
from multidraft.runtime.snapshot import Snapshot
from multidraft.topology import load
from tests.command_line import restore_recorded_log, run, run_json
from tests.world import drafter, until


@pytest.fixture
def requests(world, tmp_path_factory):
    return restore_recorded_log(world, tmp_path_factory)


@pytest.fixture
def log(world, requests):
    with closing(open_log(world.home)) as log:
        yield log


def new_auditor(world, log):
    """An auditor with no process, and the services in which it reports."""
    topology = load(world.topology(drafter("mine:say"), "[[auditor]]"))
    services = ProcessServices("auditor_1", world.home, log, topology)
    return Auditor(services, topology.auditor[0]), services


def append(log, entry):
    with log.transaction() as transaction:
        return transaction.append(entry)


def forge_an_effect(log, request):
    return append(log, Entry("tool.action_1", r.ToolBegan("rm", "write", "x"), request, 1))


def snapshot(pid=1, state="idle", lag=0, **more):
    cursors = {"input": {"at": 0, "lag": lag}}
    return Snapshot(name="x", kind="k", pid=pid, host="", state=state, cursors=cursors, **more)


def rules_at(now, watch, seen):
    return [flag.rule for flag in watch.flags([seen], now)]


def test_a_sound_log_raises_no_flag(world, log):
    auditor, services = new_auditor(world, log)
    assert list(auditor.handle(world.rows(""))) == []
    assert services.counters["checked"] == 4  # three replies and one effect


def test_a_forged_effect_is_flagged_as_it_is_written(world, log, requests):
    auditor, _ = new_auditor(world, log)
    effect = forge_an_effect(log, requests["agreed"])
    (entry,) = auditor.handle([effect])
    assert (entry.record.rule, entry.request, entry.cause) == ("ungated", effect.request, effect.id)


def test_a_restarted_auditor_shows_its_flags_and_does_not_raise_them_again(world, log, requests):
    auditor, _ = new_auditor(world, log)
    effect = forge_an_effect(log, requests["agreed"])
    (entry,) = auditor.handle([effect])
    append(log, entry)

    restarted, services = new_auditor(world, log)
    assert services.flags == [f"ungated: {effect.request}: {entry.record.message}"]
    assert list(restarted.handle([effect])) == []


def test_lag_is_flagged_above_the_limit():
    watch = HealthWatch(most_lag=10)
    assert rules_at(0, watch, snapshot(lag=10)) == []
    assert rules_at(1, watch, snapshot(lag=11)) == ["lag"]


def test_three_restarts_in_a_minute_are_a_crash_loop_for_that_minute():
    watch = HealthWatch(most_lag=10)
    for pid in (1, 2, 3):
        assert rules_at(pid, watch, snapshot(pid)) == []
    assert rules_at(4, watch, snapshot(pid=4)) == ["crash_loop"]
    assert rules_at(70, watch, snapshot(pid=4)) == []


def test_a_process_is_down_once_it_is_dead_at_two_polls():
    watch = HealthWatch(most_lag=10)
    assert rules_at(0, watch, snapshot(state="dead")) == []
    assert rules_at(1, watch, snapshot(state="dead")) == ["down"]


def test_a_process_that_was_given_up_is_a_crash_loop():
    given_up = snapshot(state="dead", error="it kept dying", given_up=True)
    assert rules_at(0, HealthWatch(most_lag=10), given_up) == ["crash_loop"]


def test_a_health_flag_whose_figure_changes_is_not_raised_again():
    raised = RaisedFlags([r.Flagged("lag", "x", "it is 11 rows behind")])
    assert raised.update_health([r.Flagged("lag", "x", "it is 12 rows behind")]) == []


def test_a_health_flag_clears_and_a_breach_does_not():
    breach = r.Flagged("ungated", "request", "it calls rm")
    raised = RaisedFlags([breach, r.Flagged("lag", "x", "behind")])
    assert raised.update_health([]) == [r.Flagged("lag", "x", "behind", cleared=True)]
    assert raised.oldest_first() == [breach]


def test_a_worker_that_is_alive_but_takes_no_work_is_flagged_until_it_does(world):
    world.topology(drafter("mine:gated"), "[[auditor]]\nevery = 0.2", "[limits]\nstall = 2")
    with world.open() as mind:
        mind.submit("first")
        mind.submit("second")
        until(lambda: world.rows("auditor."))
        (stuck,) = run_json("status", "reason_plan_1")
        assert stuck["cursors"]["percept.1"]["lag"] == 2
        assert "flag: auditor_1: stall: reason_plan_1: rows wait for it" in run("status").stdout

        world.let_go()
        until(lambda: world.rows("auditor.")[-1].record.cleared)
    flags = [(row.record.rule, row.record.cleared) for row in world.rows("auditor.")]
    assert flags == [("stall", False), ("stall", True)]
