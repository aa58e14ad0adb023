"""The commands of one request, as a user runs them."""

import json
import os
import pty
import re
import signal

import pytest

from tests.fake_ollama import said
from tests.world import drafter, until

RESULT = "version request state outcome answer confidence winner drafts usage questions error"
DRAFT = "id round by from state kind answer checks lost_because"


def test_a_request_is_answered_listed_explained_and_logged(world):
    world.topology(drafter("mine:say", value=5), drafter("mine:say"), drafter("arithmetic"))
    world.run("spawn", "--detach")
    asked = world.run("ask", "What is 2 plus 2?")
    assert asked.stdout == "4\n" and asked.stderr.startswith("agreed: 2 voices")
    (listed,) = world.json("list")
    result = world.json("explain", listed["request"][:6])
    assert set(RESULT.split()) <= result.keys() and set(DRAFT.split()) <= result["drafts"][0].keys()
    assert world.json("explain", result["winner"]) == result
    story = world.run("explain", result["request"]).stdout
    assert "candidate.1:1  reason_plan_1 (mine:say)  lost" in story
    assert "candidate.3:1  reason_plan_3 (arithmetic)  agreed" in story
    assert "outweighed, 1.00 against 2.00" in story
    assert "candidate.2:1  reason_plan_2 (mine:say)  won" in story
    assert story.count("percept.1:1 by perception_1: What is 2 plus 2?") == 3
    (row,) = map(json.loads, world.run("log", "candidate.1", "--json").stdout.splitlines())
    assert (row["request"], row["round"], row["cause"]) == (result["request"], 1, "percept.1:1")
    assert "already done" in world.error("cancel", result["request"])
    assert "no request" in world.error("explain", "nonesuch")
    assert 'Did you mean "percept.1"' in world.error("log", "precept.1")
    follower = world.start("multidraft", "log", "input", "--follow")
    assert "2 plus 2" in follower.stdout.readline()
    world.run("ask", "-", input="piped in")
    assert "piped in" in follower.stdout.readline()


def test_on_a_terminal_drafts_show_as_they_arrive_and_stay_text(world):
    world.topology(drafter("mine:say", value="\x1b[2Jquick"), drafter("mine:gated", value="slow"))
    ours, theirs = pty.openpty()
    asking = world.start("multidraft", "ask", "q", stdout=theirs, stderr=theirs)
    os.close(theirs)
    with open(ours, errors="replace") as terminal:
        assert terminal.readline() == "  reason_plan_1 (mine:say): \\x1b[2Jquick\n"
        world.let_go()
        assert terminal.readline() == "  reason_plan_2 (mine:gated): slow\n"
        assert terminal.readline() == "\\x1b[2Jquick\n"
        assert "disputed" in terminal.readline()
    assert asking.wait() == 0


def test_ctrl_c_cancels_the_request_and_leaves_nothing_running(world):
    world.topology(drafter("mine:gated"))
    asking = world.start("multidraft", "ask", "q")
    world.reached()
    asking.send_signal(signal.SIGINT)
    assert asking.wait() == 130
    assert world.json("list")[0]["state"] == "cancelled"
    until(lambda: not world.processes(), timeout=5)


def test_passthrough_takes_raw_then_intent_then_text(world, ollama):
    ollama.script = lambda call: "restated" if "Restate" in said(call) else f"re: {said(call)}"
    world.mine("def shout(request, context): return request.text.upper()")
    readers = (
        f'[[perception]]\nreader = "{name}"' for name in ("verbatim", "intent", "mine:shout")
    )
    world.topology(*readers, drafter("passthrough"))
    result = world.json("ask", "hello")
    assert [(d["prompt"], d["answer"]) for d in result["drafts"]] == [
        (prompt, f"re: {prompt}") for prompt in ("hello", "restated", "HELLO")
    ]


def test_the_flag_and_the_variable_replace_only_the_default_model(world, ollama, monkeypatch):
    ollama.models |= {f"{name}:latest": ["completion"] for name in ("own", "flag", "variable")}
    world.topology('model = "tiny"', drafter("direct"), drafter("direct", model="own"))
    monkeypatch.setenv("MULTIDRAFT_MODEL", "variable")
    for arguments, default in (((), "variable"), (("--model", "flag"), "flag")):
        ollama.calls.clear()
        world.run("ask", "q", *arguments)
        assert {call["model"] for call in ollama.calls} == {default, "own"}


def test_with_no_model_the_default_topology_still_does_sums_and_says_how_to_get_one(world, ollama):
    ollama.stop()
    with world.open():
        asked = world.run("ask", "What is 2 plus 2?")
        assert asked.stdout == "4\n" and "multidraft setup" in asked.stderr
        line = world.error("ask", "Name a colour.", code=1)
    assert f"Ollama does not answer at {ollama.host}" in line and line.count("ollama serve") == 1
    assert [each["state"] for each in world.json("list")] == ["done", "failed"]
    assert ollama.pulls == [] and not (world.path / "cache").exists()


def test_a_missing_model_is_named_and_not_downloaded(world, ollama):
    world.topology(drafter("direct"))
    assert 'no model "nope"' in world.error("ask", "q", "--model", "nope", code=1)
    assert 'no model "nope"' in world.run("doctor", "--model", "nope", code=1).stdout
    assert ollama.pulls == []


def test_init_writes_a_project_that_lints_and_overwrites_nothing(world):
    world.run("init", "project")
    file = world.path / "project" / "multidraft.toml"
    file.write_text(re.sub(r"(?m)^# (\[\[|id =|strategy =|use =)", r"\1", file.read_text()))
    assert world.run("lint", file).stderr == f"ok: {file}\n"
    assert "model tiny" in world.run("doctor", "-t", file).stdout
    result = world.json("ask", "What is 2 plus 2?", "-t", file)
    assert (result["outcome"], result["drafts"][4]["answer"]) == ("agreed", "4")
    assert "already exists" in world.error("init", "project")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", "  "], "the input is empty"),
        (["ask", "x" * 101], "101 bytes, over the limit of 100. Split it"),
        (["ask", "caf\udce9"], "not valid Unicode"),
        (["ask", "--file", "nonesuch.txt"], "cannot read nonesuch.txt"),
        (["ask", "q", "-t", "nonesuch.toml"], "cannot read nonesuch.toml"),
        (["ask", "q", "--home", "mine.py/home"], "Choose a writable folder"),
        (["explain", "abcd"], "there is no log"),
        (["status", "action_1"], "Nothing is running"),
    ],
)
def test_a_wrong_call_gets_one_line_and_leaves_nothing_behind(world, arguments, message):
    world.topology(drafter("mine:say"), "[limits]\ninput_bytes = 100")
    assert message in world.error(*arguments)
    assert not world.home.path.exists()


def test_an_unknown_strategy_or_reader_instance_gets_one_line(world):
    world.topology(drafter("driect"))
    assert 'unknown strategy "driect". Did you mean "direct"?' in world.error("ask", "q")
    until(lambda: not world.processes(), timeout=5)
    world.topology(drafter("mine:say"))
    assert 'no Perception instance "7". Use 1.' in world.error("ask", "q", "--to", "7")


def test_a_bad_ollama_host_is_named(world, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:port")
    world.topology(drafter("direct"))
    assert "which is no address" in world.error("ask", "q", code=1)


def test_a_draft_that_cannot_be_stored_fails_alone(world):
    world.mine("def odd(percept, context): return eval(percept.text)")
    world.topology(drafter("mine:odd"), drafter("mine:say"))
    with world.open() as mind:
        for code in ("{1: 2}", "2**70", "float('nan')", "chr(0xD800)", "object()", "exit(3)"):
            result = mind.ask(code)
            assert (result.answer, result.drafts[0].state) == (4, "failed"), code
        for code, value in (("0", 0), ("False", False), ("''", ""), ("[]", [])):
            assert mind.ask(code).drafts[0].answer == value
        assert mind.ask("None").drafts[0].state == "passed"
