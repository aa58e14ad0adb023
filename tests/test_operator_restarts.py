"""A question is durable: it outlives the processes that asked it, but not its time or its tool."""

import os
import shlex

import pytest

from multidraft.app.questions import QuestionClosed
from tests.plans import appending, lines, plan, step, tool, write

ASKING = tool("mine:append")
FREE = tool("mine:append", name="append_freely", policy="allow")


def test_the_suggested_command_resumes_a_topology_that_stopped_for_the_reply(world):
    world.topology(ASKING)
    os.rename("multidraft.toml", "my job.toml")
    write(world, appending("a"))
    told = world.run("run", "plan.json", "-t", "my job.toml", "--home", "h", code=3).stderr
    assert world.processes() == []
    suggested = told.rpartition("reply: multidraft")[2].replace("VALUE", "yes")
    assert "done: request" in world.run(*shlex.split(suggested)).stderr
    assert lines(world) == ["a"]


def test_a_question_expires(world):
    world.topology(ASKING, "[operator]\nexpires = 0.5")
    with world.open() as mind:
        ticket = mind.submit_plan(plan(appending("a")))
        assert "expired with no reply" in mind.result(ticket, wait_for_operator=True).error
        (question,) = world.rows("action.", "question")
        with pytest.raises(QuestionClosed, match="has expired"):
            mind.respond(question.id, "yes")
        assert mind.questions() == []
    assert lines(world) == []


# Two requests wait while the topology is killed. It comes back with another tool as `append`.


@pytest.fixture(scope="module")
def asked(module_world):
    """The questions that were open at the crash, by their steps."""
    module_world.topology(FREE, tool("mine:pretend", name="append"))
    with module_world.open() as mind:
        mind.run(plan(appending("changed")))
        mind.run(
            plan(
                appending("before", tool="append_freely"),
                step("name", ask="Which name?", after="before"),
                appending("after", "${name}", tool="append_freely"),
            )
        )
        questions = {question.step: question for question in mind.questions()}
        module_world.kill_everything()
    return questions


@pytest.fixture(scope="module")
def mind(module_world, asked):
    module_world.topology(FREE, ASKING)
    with module_world.open() as mind:
        yield mind


def test_an_approval_does_not_carry_over_to_a_changed_tool(module_world, mind, asked):
    first = asked["changed"]
    mind.respond(first.id, "yes")
    (second,) = mind.result(first.request).questions
    assert second.id != first.id
    assert "changed" not in lines(module_world)


def test_a_question_between_two_writes_survives_a_crash_and_nothing_is_repeated(
    module_world, mind, asked
):
    question = asked["name"]
    assert question in mind.questions()
    mind.respond(question.id, "Ada")
    assert mind.result(question.request).state == "done"
    assert lines(module_world) == ["before", "Ada"]
    rows = module_world.rows("action.", "question")
    assert [row.id for row in rows if row.request == question.request] == [question.id]
