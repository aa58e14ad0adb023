"""No effect is repeated blindly, and none is dropped silently, whatever dies and when."""

import itertools
import os
import signal
import time

import pytest

from multidraft.app import operator as questions
from multidraft.app.request_store import RequestStore
from multidraft.formats import records as r
from multidraft.story.result import result_of
from tests.plans import appending, lines, plan, states, step, sums, tool, write
from tests.world import until

# Action imports mine.py, so this runs in it. The file "kill" says at which write it is to die.
SABOTAGE = """
import contextlib, sys
from multidraft.log.sqlite import SqliteLog
real, written = SqliteLog.transaction, []

def die_at(moment):
    order = pathlib.Path("kill")
    if order.exists() and order.read_text() == f"{moment} {written.count(written[-1])}":
        order.unlink()
        os.kill(os.getpid(), signal.SIGKILL)

@contextlib.contextmanager
def transaction(self, sync=False):
    with real(self, sync) as inner:
        yield inner
        marks = inner.marks - {("topology", "declared")}
        if counts := bool(marks) and pathlib.Path("kill").exists():
            written.append(pathlib.Path("kill").read_text())
            die_at("before")
    if counts:
        die_at("after")

if "multidraft.action" in sys.orig_argv:
    SqliteLog.transaction = transaction

def keyed(line: str, file: str, idempotency_key: str):
    if not has_line(idempotency_key, "keys"):
        append(line, file), append(idempotency_key, "keys")
"""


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
    names, unknown = ["read_back", "keyed", "bare"], []
    action = world.start("multidraft.action", 0, 1)
    with RequestStore(world.home) as store:
        for point in itertools.count(1):
            file, request = f"{point}.txt", f"request-{point}"
            steps = [
                step(name, name, {"line": name, "file": file}, after=names[:n])
                for n, name in enumerate(names)
            ]
            world.write("kill", f"{moment} {point}")
            store.submit({request: r.Submitted("a test", "job", plan=plan(*steps))})
            while not (story := store.find(request)).finished:
                if action.poll() is not None:
                    action = world.start("multidraft.action", 0, 1)
                # An operator who goes and looks. A reply ahead of the `waiting` row would save
                # that write, and so shift the later points.
                for question in result_of(story).questions if story.waiting else ():
                    reply = "done" if question.step in lines(world, file) else "retry"
                    unknown += [question.step] * (question.kind == "unknown")
                    asked = story.step_history.questions[question.id]
                    questions.respond(
                        store.log, asked, reply if question.kind == "unknown" else "yes", "test"
                    )
                time.sleep(0.01)
            result = result_of(story)
            assert (result.state, lines(world, file)) == ("done", names), (point, result.error)
            assert [q.record.about for q in story.step_history.questions.values()].count(
                "approval"
            ) == 1
            if _survived(world):
                break
    assert point > 15
    assert unknown == ["bare"]


def _survived(world):
    """Whether the plan had fewer writes than the number at which Action was to die."""
    order = world.path / "kill"
    if order.exists():  # it may be just about to die, after its last write
        world.run("quit")
    return order.exists()


def killed_in_the_tool(world, mind, name="append"):
    ticket = mind.submit_plan(plan(appending("a", tool=name), sums("b", "1", after="a")))
    world.reached("append")
    os.kill(world.pid("action_1"), signal.SIGKILL)
    return mind.result(ticket)


@pytest.mark.parametrize(("use", "runs"), [("append_and_hang", 1), ("hang_and_append", 2)])
def test_case_13_reading_back_settles_the_step(world, use, runs):
    world.topology(tool(f"mine:{use}", name="append", policy="allow", read_back="mine:has_line"))
    with world.open() as mind:
        assert (killed_in_the_tool(world, mind).state, lines(world)) == ("done", ["a"])
    intents = [row.record for row in world.rows("tool.", "intent") if row.record.effect != "read"]
    assert (len(intents), len({each.key for each in intents})) == (runs, 1)


@pytest.mark.parametrize(
    ("reply", "state", "written"),
    [("done", "done", 1), ("retry", "done", 2), ("fail", "failed", 1)],
)
def test_case_13_else_the_operator_does(world, reply, state, written):
    world.topology(tool("mine:append_and_hang", name="append", policy="allow"))
    with world.open() as mind:
        result = killed_in_the_tool(world, mind)
        assert (states(result), lines(world)) == ([("a", "unknown"), ("b", "pending")], ["a"])
        mind.respond(result.questions[0].id, reply)
        assert (mind.result(result.request).state, lines(world)) == (state, ["a"] * written)


def test_a_time_out_is_an_intent_with_no_result(world):
    hang = ["sh", "-c", 'echo "$0" >> out.txt; sleep 99', "{line}"]
    common = {"command": hang, "policy": "allow", "timeout": 0.5}
    world.topology(
        tool(name="bare", **common),
        tool(name="checked", read_back=["grep", "-qx", "-e", "{line}", "out.txt"], **common),
        tool(name="reading", effect="read", **common),
        "[limits]\nretries = 1",
    )
    write(world, *(appending(name, tool=name) for name in ("bare", "checked", "reading")))
    result = world.json("run", "plan.json", code=3)
    assert states(result) == [("bare", "unknown"), ("checked", "done"), ("reading", "failed")]
    assert sorted(lines(world)) == ["bare", "checked", "reading", "reading"]


@pytest.mark.parametrize("frozen", [False, True])
def test_case_14_a_tool_outlasts_the_lease_with_two_actions(world, frozen):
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
        assert (store.log.aside("job")[0].holder != first.holder) is frozen
        world.let_go("append")
        until(lambda: lines(world))
        os.kill(world.pid(first.holder), signal.SIGCONT)
        assert (mind.result(ticket).answer, lines(world)) == ("ok", ["a"])
    assert [row.record.purpose for row in world.rows("tool.", "intent")].count("step") == 1


def test_a_cancel_lets_a_write_finish_on_record_and_starts_nothing_more(world):
    world.topology(tool("mine:hang_and_append", name="append", policy="allow"))
    with world.open() as mind:
        ticket = mind.submit_plan(plan(appending("a"), appending("b", after="a")))
        world.reached("append")
        mind.cancel(ticket)
        assert states(mind.result(ticket)) == [("a", "unknown"), ("b", "pending")]
        world.let_go("append")
        until(lambda: states(mind.explain(ticket)) == [("a", "done"), ("b", "pending")])
    assert lines(world) == ["a"]
