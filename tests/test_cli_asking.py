"""`ask` against one running topology, whose three drafters say what the input tells them to."""

import os
import pty
import signal

import pytest

from tests.command_line import SCRIPTED, SCRIPTED_DRAFTERS, refusal, run, run_json


@pytest.fixture(scope="module")
def world(module_world):
    module_world.mine(SCRIPTED)
    module_world.topology(*SCRIPTED_DRAFTERS)
    run("spawn", "--detach")
    return module_world


pytestmark = pytest.mark.usefixtures("world")


def test_the_answer_alone_goes_to_standard_output():
    done = run("ask", "5; 4; 4")
    assert done.stdout == "4\n"
    assert done.stderr.startswith("agreed: 2 voices")


def test_an_agreed_answer_is_shown_as_accepted():
    verdict = run("ask", "5; 4; 4").stderr.splitlines()[-1]
    assert verdict == "accepted: the outcome is at least agreed"


def test_an_unconfirmed_answer_is_not_accepted_and_yet_exits_with_0():
    verdict = run("ask", "4; None; None").stderr.splitlines()[-1]
    assert verdict == "not accepted: the outcome is unconfirmed, below agreed"


def test_require_replaces_the_outcome_that_is_accepted():
    verdict = run("ask", "4; None; None", "--require", "unconfirmed").stderr.splitlines()[-1]
    assert verdict == "accepted: the outcome is at least unconfirmed"


def test_an_answer_below_require_is_printed_and_exits_with_3():
    done = run("ask", "4; 4; 4", "--require", "verified", code=3)
    assert done.stdout == "4\n"
    assert done.stderr.splitlines()[1:] == ["not accepted: the outcome is agreed, below verified"]


def test_an_answer_with_no_earned_confidence_exits_with_3_under_min_confidence():
    done = run("ask", "4; 4; 4", "--min-confidence", "0.9", code=3)
    assert "not accepted: feedback has not yet earned a confidence" in done.stderr


def test_with_json_nothing_is_said_beside_the_result():
    assert run("ask", "4; None; None", "--json").stderr == ""


def test_a_voice_with_no_draft_is_shown_to_have_abstained():
    lines = run("ask", "4; 4; None", "--drafts").stderr.splitlines()
    assert "  reason_plan_3 (mine:scripted): abstained" in lines


def test_an_error_that_two_drafters_met_is_said_once_with_both_names():
    lines = run("ask", "1/0; 1/0; 4").stderr.splitlines()
    (warning,) = [line for line in lines if line.startswith("warning: ")]
    assert warning.startswith("warning: reason_plan_1, reason_plan_2: ZeroDivisionError")


def test_a_dash_reads_standard_input_and_records_that(world):
    assert run("ask", "-", input="7; 7; 7\n").stdout == "7\n"
    submitted = world.rows("input", "submitted")[-1].record
    assert (submitted.text, submitted.via) == ("7; 7; 7", "standard input")


def test_no_wait_prints_an_id_that_explain_can_wait_for():
    request = run("ask", "6; 6; 6", "--no-wait").stdout.strip()
    assert run_json("explain", request, "--wait")["answer"] == 6


def test_an_unknown_reader_is_named():
    assert 'no Perception instance "7". Use 1.' in refusal("ask", "q", "--to", "7")


@pytest.mark.parametrize(
    "expression", ["{1: 2}", "2**70", "float('nan')", "chr(0xD800)", "object()", "exit(3)"]
)
def test_a_draft_that_cannot_be_stored_fails_alone(expression):
    result = run_json("ask", f"{expression}; 4; 4")
    assert result["drafts"][0]["state"] == "failed"
    assert result["answer"] == 4


@pytest.mark.parametrize("value", [0, False, "", []], ids=repr)
def test_an_empty_value_is_a_draft(value):
    draft = run_json("ask", f"{value!r}; 4; 4")["drafts"][0]
    assert (draft["state"], draft["answer"]) == ("drafted", value)


def test_on_a_terminal_drafts_show_as_they_arrive_and_stay_text(world):
    script = r"'\x1b[2Jquick'; held('second') or 'slow'; held('third')"
    ours, theirs = pty.openpty()
    asking = world.start("multidraft", "ask", script, stdout=theirs, stderr=theirs)
    os.close(theirs)
    with open(ours, errors="replace") as terminal:
        assert terminal.readline() == "  reason_plan_1 (mine:scripted): \\x1b[2Jquick\n"
        world.let_go("second")
        assert terminal.readline() == "  reason_plan_2 (mine:scripted): slow\n"
        world.let_go("third")
        assert terminal.readline() == "  reason_plan_3 (mine:scripted): abstained\n"
        assert terminal.readline() == "\\x1b[2Jquick\n"
        assert "disputed" in terminal.readline()
        assert asking.wait() == 0


def test_sighup_ends_the_command_and_lets_its_request_go_on(world):
    asking = world.start("multidraft", "ask", "held('hangup') or 8; 8; 8")
    world.reached("hangup")
    asking.send_signal(signal.SIGHUP)
    assert asking.wait() == -signal.SIGHUP

    world.let_go("hangup")
    request = run_json("list")[-1]["request"]
    assert run_json("explain", request, "--wait")["answer"] == 8
