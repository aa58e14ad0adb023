"""No effect is repeated blindly, and none is dropped silently, whatever dies and when.

test_step_policy.py has each choice that follows a lost result. These tests really lose one.
"""

import itertools
import os
import signal

import pytest

from multidraft.app import questions
from multidraft.app.request_store import RequestStore
from multidraft.formats import records as r
from multidraft.story.result import result_of
from tests.command_line import run
from tests.pipeline import Pipeline, run_once
from tests.plans import appending, lines, plan, states, step, tool
from tests.world import until

# Action imports mine.py, so this runs in it. The file "kill" says at which write it is to die.
SABOTAGE = """
import contextlib, sys
from multidraft.log.sqlite import SqliteLog

real_transaction = SqliteLog.transaction
writes = []  # for each write, the order that was in force
order = pathlib.Path("kill")

def die_at(moment):
    if order.exists() and order.read_text() == f"{moment} {writes.count(writes[-1])}":
        order.unlink()
        os.kill(os.getpid(), signal.SIGKILL)

@contextlib.contextmanager
def transaction(self, sync=False):
    with real_transaction(self, sync) as inner:
        yield inner
        counts = order.exists() and inner.marks - {("topology", "declared")}
        if counts:
            writes.append(order.read_text())
            die_at("before")
    if counts:
        die_at("after")

if "multidraft.action" in sys.orig_argv:
    SqliteLog.transaction = transaction

def keyed(line: str, file: str, idempotency_key: str):
    if not has_line(idempotency_key, "keys"):
        append(line, file)
        append(idempotency_key, "keys")
"""
WRITES = ["read_back", "keyed", "bare"]


class DyingAction:
    """Runs plans of three writes on an Action that is started again whenever it dies."""

    def __init__(self, world, store):
        self._world = world
        self._store = store
        self._process = world.start("multidraft.action", 0, 1)
        self.unknown_steps = []

    def run(self, file):
        steps = [
            step(name, name, {"line": name, "file": file}, after=WRITES[:index])
            for index, name in enumerate(WRITES)
        ]
        request = f"request-{file}"
        self._store.submit({request: r.Submitted("a test", "job", plan=plan(*steps))})
        return until(lambda: self._story_if_finished(request, file), 120)

    def _story_if_finished(self, request, file):
        story = self._store.find(request)
        if story.finished:
            return story
        if self._process.poll() is not None:
            self._process = self._world.start("multidraft.action", 0, 1)
        # A reply ahead of the `waiting` row would save that write, and so shift the later points.
        if story.waiting:
            for question in result_of(story).questions:
                questions.respond(self._store, question.id, self._reply(question, file), "test")
        return None

    def _reply(self, question, file):
        """That of an operator who goes and looks."""
        if question.kind == "approval":
            return "yes"
        self.unknown_steps.append(question.step)
        return "done" if question.step in lines(self._world, file) else "retry"


def outlived_its_order(world):
    """Whether the plan had fewer writes than the number at which Action was to die."""
    order = world.path / "kill"
    if order.exists():  # it may be just about to die, after its last write
        world.run("quit")
    return order.exists()


@pytest.mark.slow
@pytest.mark.timeout(240)
@pytest.mark.parametrize("moment", ["before", "after"])
def test_action_is_killed_at_every_point_between_two_log_writes(world, moment):
    world.mine(SABOTAGE)
    world.topology(
        tool("mine:append", name="read_back", policy="allow", read_back="mine:has_line"),
        tool("mine:keyed", policy="allow", idempotent=True),
        tool("mine:append", name="bare"),
    )
    with RequestStore(world.home.create()) as store:
        action = DyingAction(world, store)
        for point in itertools.count(1):
            world.write("kill", f"{moment} {point}")
            story = action.run(f"{point}.txt")
            result = result_of(story)
            assert (result.state, lines(world, f"{point}.txt")) == ("done", WRITES), result.error
            asked = [row.record.about for row in story.step_history.questions.values()]
            assert asked.count("approval") == 1
            if outlived_its_order(world):
                break
    assert point > 15
    assert action.unknown_steps == ["bare"]


def writes_begun(world):
    return [row.record for row in world.rows("tool.", "intent") if row.record.effect != "read"]


@pytest.mark.parametrize(("use", "tries"), [("append_and_hang", 1), ("hang_and_append", 2)])
def test_a_write_that_action_was_killed_in_takes_effect_once(world, use, tries):
    world.topology(tool(f"mine:{use}", name="append", policy="allow", read_back="mine:has_line"))
    action = world.start("multidraft.action", 0, 1)
    with RequestStore(world.home.create()) as store:
        store.submit({"request": r.Submitted("a test", "job", plan=plan(appending("a")))})
    world.reached("append")
    action.kill()
    action.wait()
    with Pipeline(world) as pipeline:
        assert pipeline.result("request").state == "done"
    assert lines(world) == ["a"]
    keys = [intent.key for intent in writes_begun(world)]
    assert (len(keys), len(set(keys))) == (tries, 1)


def test_a_time_out_is_an_intent_with_no_result(world):
    hang = ["sh", "-c", 'echo "$0" >> out.txt; sleep 99', "{line}"]
    hanging = {"command": hang, "policy": "allow", "timeout": 0.5}
    world.topology(
        tool(name="bare", **hanging),
        tool(name="checked", read_back=["grep", "-qx", "-e", "{line}", "out.txt"], **hanging),
        tool(name="reading", effect="read", **hanging),
        "[limits]\nretries = 1",
    )
    steps = [appending(name, tool=name) for name in ("bare", "checked", "reading")]
    result = run_once(world, plan(*steps))
    assert states(result) == [("bare", "unknown"), ("checked", "done"), ("reading", "failed")]
    assert sorted(lines(world)) == ["bare", "checked", "reading", "reading"]


@pytest.mark.parametrize("frozen", [False, True], ids=["holder renews", "holder is frozen"])
def test_a_write_that_outlasts_the_lease_is_not_repeated_by_another_action(world, frozen):
    world.topology(
        tool("mine:hang_and_append", name="append", policy="allow", read_back="mine:has_line"),
        "[[action]]\n[[action]]\n[limits]\nlease = 1",
    )
    with world.open() as mind, RequestStore(world.home) as store:
        ticket = mind.submit_plan(plan(appending("a")))
        world.reached("append")
        (first,) = store.log.aside("job")
        if frozen:
            with store.log.transaction():  # so that it is not frozen with the write lock
                os.kill(world.pid(first.holder), signal.SIGSTOP)
                world.frozen(first.holder)
        until(lambda: store.log.aside("job")[0].expires > first.expires + 2)
        was_taken_over = store.log.aside("job")[0].holder != first.holder
        assert was_taken_over == frozen
        world.let_go("append")
        until(lambda: lines(world))
        os.kill(world.pid(first.holder), signal.SIGCONT)
        assert (mind.result(ticket).answer, lines(world)) == ("ok", ["a"])
    assert len(writes_begun(world)) == 1


def test_a_cancel_lets_a_write_finish_on_record_and_starts_nothing_more(world):
    world.topology(tool("mine:hang_and_append", name="append", policy="allow"))
    with Pipeline(world) as pipeline:
        request = pipeline.submit_plan(plan(appending("a"), appending("b", after="a")))
        pipeline.run_until((world.path / "append.reached").exists)
        run("cancel", request)
        assert states(pipeline.result(request)) == [("a", "unknown"), ("b", "pending")]
        world.let_go("append")
        settled = [("a", "done"), ("b", "pending")]
        pipeline.run_until(lambda: states(pipeline.explain(request)) == settled)
    assert lines(world) == ["a"]
