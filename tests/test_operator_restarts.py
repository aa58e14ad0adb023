"""A question is durable: it outlives the processes that asked it, but not its time or its tool."""

import os
import shlex

import pytest

from multidraft.app.questions import QuestionClosed
from tests.fake_ollama import said
from tests.plans import appending, lines, plan, step, sums, tool, write
from tests.world import drafter

ASKING = tool("mine:append")


def test_the_suggested_command_resumes_a_topology_that_stopped_for_the_reply(world):
    world.topology(ASKING)
    os.rename("multidraft.toml", "my job.toml")
    write(world, appending("a"))
    told = world.run("run", "plan.json", "-t", "my job.toml", "--home", "h", code=3).stderr
    assert world.processes() == []
    suggested = told.rpartition("reply: multidraft")[2].replace("VALUE", "yes")
    assert "done: request" in world.run(*shlex.split(suggested)).stderr
    assert lines(world) == ["a"]


def test_an_approval_does_not_carry_over_to_a_changed_tool(world):
    world.topology(tool("mine:pretend", name="append"))
    with world.open() as mind:
        (first,) = mind.run(plan(appending("a"))).questions
    world.topology(ASKING)
    with world.open() as mind:
        mind.respond(first.id, "yes")
        (second,) = mind.result(first.request).questions
    assert second.id != first.id
    assert lines(world) == []


def test_a_question_between_two_writes_survives_a_crash_and_nothing_is_repeated(world):
    world.topology(tool("mine:append", policy="allow"))
    steps = [appending("a"), step("q", ask="Which name?", after="a"), appending("b", "${q}")]
    with world.open() as mind:
        (question,) = mind.run(plan(*steps)).questions
        world.kill_everything()
    with world.open() as mind:
        assert mind.questions() == [question]
        mind.respond(question.id, "Ada")
        assert mind.result(question.request).state == "done"
    assert lines(world) == ["a", "Ada"]
    assert len(world.rows("action.", "question")) == 1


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


def test_the_reply_to_a_planners_question_reaches_its_next_round(world, ollama):
    ollama.play({"question": "Which invoices?"}, {"steps": [sums("a", "1 + 2")]})
    world.topology(drafter("planner"))
    with world.open() as mind:
        (question,) = mind.ask("add the invoices").questions
        assert question.message == "Which invoices?"
        mind.respond(question.id, "those of 1 and 2 euros")
        assert mind.result(question.request).answer == 3
    assert "those of 1 and 2 euros" in said(ollama.calls[1])
