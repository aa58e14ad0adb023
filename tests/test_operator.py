"""Approvals and questions: durable, bound to their call, and holding up only their own branch."""

import json
import os
import pty
import select
import shlex
import sys

import pytest

from multidraft import InputError
from multidraft.app.request_store import RequestStore
from multidraft.cli.following import Prompter
from tests.fake_ollama import said
from tests.plans import GIVE, appending, gate, lines, plan, states, step, sums, tool, write
from tests.world import drafter, until

ALLOWED = tool("mine:append", policy="allow")
ASKING = tool("mine:append")


def test_the_suggested_reply_can_be_typed_as_it_is(world):
    world.topology(ASKING)
    os.rename("multidraft.toml", "my job.toml")
    write(world, appending("a"))
    told = world.run("run", "plan.json", "-t", "my job.toml", "--home", "h", code=3).stderr
    world.run(*shlex.split(told.rpartition("reply: multidraft")[2].replace("VALUE", "yes")))
    assert lines(world) == ["a"]


def test_an_approval_shows_resolved_arguments_and_holds_up_only_its_branch(world):
    world.topology(ASKING, tool("mine:append", name="free", policy="allow"))
    write(world, sums("s", "6 * 7"), appending("a", "is ${s}"), appending("b", tool="free"))
    result = world.json("run", "plan.json", code=3)
    assert (result["state"], lines(world), world.processes()) == ("waiting", ["b"], [])
    (question,) = world.json("questions")
    assert (question["tool"], question["args"]) == ("append", {"line": "is 42"})
    assert "Give one of: yes, no." in world.error("respond", question["id"], "perhaps")
    assert world.json("explain", result["request"], "--wait", code=3)["questions"] == [question]
    assert "done: request" in world.run("respond", question["id"], "Yes").stderr
    assert (lines(world), world.json("questions")) == (["b", "is 42"], [])
    assert [each for each in gate(world) if each[0] == "append"] == [
        ("append", "ask"),
        ("append", "allow"),
    ]
    assert 'has its reply already, "yes"' in world.error("respond", question["id"], "no")


def test_an_approval_does_not_carry_over_to_a_changed_tool(world):
    world.topology(tool("mine:pretend", name="append"))
    write(world, appending("a"))
    result = world.json("run", "plan.json", code=3)
    world.topology(ASKING)
    assert "waiting" in world.run("respond", result["request"], "yes").stderr
    (again,) = world.json("questions")
    assert (again["id"] != result["questions"][0]["id"], lines(world)) == (True, [])


def test_case_15_write_ask_write_across_a_restart(world):
    world.topology(ALLOWED)
    asking = step("q", ask="Which name?", after="a")
    write(world, appending("a"), asking, appending("b", "${q}"))
    world.run("spawn", "--detach")
    result = world.json("run", "plan.json", code=3)
    world.kill_everything()
    world.run("spawn", "--detach")
    assert world.json("questions") == result["questions"]
    world.run("respond", result["questions"][0]["id"], "Ada")
    assert world.json("explain", result["request"], "--wait")["state"] == "done"
    assert (lines(world), len(world.rows("action.", "question"))) == (["a", "Ada"], 1)


def test_case_16_two_branches_are_answered_in_reverse_order(world):
    world.topology(ALLOWED, "[limits]\nopen_rounds = 1")
    asks = [step(name, ask=f"{name}?", reply={"type": "integer", "minimum": 1}) for name in "xy"]
    with world.open() as mind:
        result = mind.run(plan(*asks, appending("a", "x=${x}"), appending("b", "y=${y}")))
        assert mind.run(plan(sums("other", "1"))).answer == 1
        ids = {question.step: question.id for question in mind.questions()}
        with pytest.raises(InputError, match="less than the minimum"):
            mind.respond(ids["y"], 0)
        mind.respond(ids["y"], 2)
        assert (mind.result(result.request).state, lines(world)) == ("waiting", ["y=2"])
        mind.respond(ids["x"], 1)
        assert (mind.result(result.request).state, lines(world)) == ("done", ["y=2", "x=1"])


def test_a_refusal_is_final_and_no_drafter_is_asked_for_a_way_around(world):
    write(world, appending("c"), file="round-2-plan.json")
    world.topology(drafter("mine:plan"), ASKING)
    with world.open() as mind:
        result = mind.run(plan(appending("a"), appending("b")))
        for question in result.questions:
            mind.respond(question.id, question.step == "b")
        result = mind.result(result.request)
    assert (result.state, states(result)) == ("failed", [("a", "blocked"), ("b", "done")])
    assert (lines(world), len(world.rows("action.", "opened"))) == (["b"], 1)


def test_a_question_expires_and_a_cancel_closes_one(world):
    world.topology(ASKING, "[operator]\nexpires = 3")
    with world.open() as mind:
        late, cancelled = (mind.run(plan(appending("a"))) for _ in range(2))
        mind.cancel(cancelled.request)
        with pytest.raises(InputError, match="its request has ended"):
            mind.respond(cancelled.questions[0].id, "yes")
        assert "expired with no reply" in mind.result(late.request, wait_for_operator=True).error
        with pytest.raises(InputError, match="has expired"):
            mind.respond(late.questions[0].id, "yes")
        assert (mind.questions(), lines(world)) == ([], [])


def test_the_hook_is_told_once_and_may_reply(world):
    respond = f'"{sys.executable}" -m multidraft respond "$MULTIDRAFT_QUESTION" yes --no-wait'
    script = f"cat >> told.json; {respond}"
    world.topology(ASKING, f"[operator]\nnotify = {json.dumps(['sh', '-c', script])}")
    write(world, appending("a"))
    assert world.json("run", "plan.json")["state"] == "done"
    assert json.loads((world.path / "told.json").read_text())["args"] == {"line": "a"}


def test_a_hook_that_fails_is_on_record_and_the_question_stays(world):
    world.topology(ASKING, '[operator]\nnotify = ["false"]')
    write(world, appending("a"))
    assert len(world.json("run", "plan.json", code=3)["questions"]) == 1
    assert "exited with 1" in world.rows("action.", "notified")[0].record.error


def test_a_terminal_is_prompted(world):
    world.topology(ASKING)
    write(world, appending("a", "sly\x1b[2K"))
    ours, theirs = pty.openpty()
    process = world.start("multidraft", "run", "plan.json", stdin=theirs, stderr=theirs)
    screen = b""
    for prompts, typed in enumerate([b"eh?\n", b"y\n"], 1):
        while screen.count(b"Your reply") < prompts:
            screen += os.read(ours, 4096)
        os.write(ours, typed)
    assert (process.stdout.read(), process.wait()) == ("ok\n", 0)
    assert b'line = "sly\\u001b[2K"' in screen and b"Give one of: yes, no" in screen
    os.close(ours), os.close(theirs)


def test_an_ambiguous_objective_becomes_a_question(world, ollama):
    ollama.play({"question": "Which invoices?"}, {"steps": [sums("a", "1 + 2")]})
    world.topology(drafter("planner"))
    with world.open() as mind:
        result = mind.ask("add the invoices")
        assert (result.state, result.questions[0].message) == ("waiting", "Which invoices?")
        mind.respond(result.questions[0].id, "those of 1 and 2 euros")
        assert mind.result(result.request).answer == 3
    assert "those of 1 and 2 euros" in said(ollama.calls[1])


def test_a_reply_that_races_the_shelving_is_never_missed(world):
    world.topology(ASKING)
    with world.open() as mind:
        for n in range(12):
            ticket = mind.submit_plan(plan(step("q", ask="?")))
            while not (found := mind.questions()):
                pass
            mind.respond(found[0].id, str(n))
            assert mind.result(ticket, timeout=20).answer == str(n)
        until(lambda: all(each["state"] == "idle" for each in mind.status()))


@pytest.mark.parametrize(
    ("guarded", "repair", "message"),
    [
        (
            appending("a", after="f", ask="Really?"),
            [sums("f", "1"), appending("a")],
            "was to ask: Really?",
        ),
        (
            step("a", ask="Really?", after="f"),
            [sums("f", "1"), appending("a")],
            "was to ask: Really?",
        ),
        (
            appending("a", requires={"f": {"const": 2}}),
            [sums("f", "1"), appending("a")],
            "precondition",
        ),
        (
            appending("a", ask="Really?"),
            [appending("other", "a")],
            "has not approved this very call",
        ),
    ],
)
def test_a_repair_cannot_get_around_a_guard(world, guarded, repair, message):
    write(world, *repair, file="round-2-plan.json")
    world.topology(drafter("mine:plan"), ALLOWED + "trusted = true", GIVE + "trusted = true")
    first = step("first", "give", {"value": 1, "gate": "gate"})
    with world.open() as mind:
        ticket = mind.submit_plan(plan(guarded, first, sums("f", "1 / 0", after="first")))
        until(
            lambda: "f" in str([guarded.get(k) for k in ("after", "requires")]) or mind.questions()
        )
        world.let_go()
        assert message in mind.result(ticket).questions[-1].message
    assert lines(world) == []


def test_a_reply_that_is_not_as_expected_is_not_repaired(world):
    write(world, sums("n", "1"), file="round-2-plan.json")
    world.topology(drafter("mine:plan"), ALLOWED)
    with world.open() as mind:
        result = mind.run(
            plan(step("q", ask="Go?", expect={"const": "go"}), appending("a", after="q"))
        )
        mind.respond(result.request, "stop")
        assert states(mind.result(result.request)) == [("q", "blocked"), ("a", "pending")]


def test_a_prompt_gives_way_to_a_reply_from_elsewhere(world):
    world.topology(ASKING)
    write(world, appending("a"))
    ours, theirs = pty.openpty()
    process = world.start("multidraft", "run", "plan.json", stdin=theirs, stderr=theirs)
    screen = b""
    while b"Your reply" not in screen:
        screen += os.read(ours, 4096)
    world.run("respond", world.json("questions")[0]["id"], "yes")
    assert (process.stdout.read(), process.wait()) == ("ok\n", 0)
    os.close(ours), os.close(theirs)


def test_a_story_stops_waiting_once_its_prompt_was_settled_elsewhere(world, monkeypatch):
    world.topology(ASKING)
    with world.open() as mind, RequestStore(world.home) as store:
        story = store.find(mind.run(plan(appending("a"))).request)
        assert story.waiting
        mind.respond(story.id, "yes")
        monkeypatch.setattr(select, "select", lambda *_: ([], [], []))
        Prompter(store)(story)
        assert not story.waiting
