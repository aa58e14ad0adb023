"""Approvals and questions on one running topology: bound to their call, holding up one branch."""

import json
import math
import os
import pty
from contextlib import closing

import pytest
from click.testing import CliRunner

from multidraft import InputError
from multidraft.app.questions import NoSuchQuestion, QuestionClosed
from multidraft.cli import cli
from tests.fake_ollama import said
from tests.plans import appending, lines, plan, states, step, sums, tool, write
from tests.tool_user import calling, summing
from tests.world import drafter, until

REPAIR = "round-2-plan.json"


@pytest.fixture(scope="module")
def world(module_world):
    """The tool `append` asks for approval, and `append_freely` does not."""
    module_world.topology(
        drafter("mine:plan"),
        drafter("planner"),
        tool("mine:append"),
        tool("mine:append", name="append_freely", policy="allow", trusted=True),
        tool("mine:give", effect="read", trusted=True),
        "[limits]\nopen_rounds = 1",
    )
    with module_world.open():
        yield module_world


@pytest.fixture
def mind(world, module_ollama):
    """Afterwards, no question or file is left for the next test."""
    with world.open() as mind:
        yield mind
        for question in mind.questions():
            mind.cancel(question.request)
    for name in ("out.txt", "gate.reached", "gate.go", "plan.json", REPAIR):
        (world.path / name).unlink(missing_ok=True)
    module_ollama.play("no plan")


def freely(name, line=None, **more):
    return appending(name, line, tool="append_freely", **more)


def records_of(world, request, topic, kind):
    return [row.record for row in world.rows(topic, kind) if row.request == request]


def test_an_approval_shows_the_resolved_arguments(mind):
    result = mind.run(plan(sums("s", "6 * 7"), appending("a", "is ${s}")))
    (question,) = mind.questions()
    assert result.questions == [question]
    assert question.tool == "append"
    assert question.args == {"line": "is 42"}


def test_an_approval_holds_up_only_its_branch(world, mind):
    result = mind.run(plan(appending("a"), freely("b")))
    assert result.state == "waiting"
    assert lines(world) == ["b"]


def test_an_approved_call_passes_the_gate_again_and_runs(world, mind):
    request = mind.run(plan(appending("a"))).request
    mind.respond(request, "Yes")
    assert mind.result(request).state == "done"
    assert lines(world) == ["a"]
    assert mind.questions() == []
    rulings = records_of(world, request, "tool.", "gate")
    assert [ruling.verdict for ruling in rulings] == ["ask", "allow"]


def test_the_commands_show_a_waiting_question_alike(mind):
    result = mind.run(plan(appending("a")))
    listed = CliRunner().invoke(cli, ["questions", "--json"])
    explained = CliRunner().invoke(cli, ["explain", result.request, "--wait", "--json"])
    assert explained.exit_code == 3
    assert json.loads(listed.stdout) == result.to_dict()["questions"]
    assert json.loads(explained.stdout)["questions"] == result.to_dict()["questions"]


def test_a_reply_that_does_not_fit_leaves_the_question_open(mind):
    (question,) = mind.run(plan(appending("a"))).questions
    with pytest.raises(InputError, match="Give one of: yes, no"):
        mind.respond(question.id, "perhaps")
    assert mind.questions() == [question]


def test_a_reply_must_fit_the_schema_of_its_step(mind):
    result = mind.run(plan(step("x", ask="x?", reply={"type": "integer", "minimum": 1})))
    with pytest.raises(InputError, match="less than the minimum"):
        mind.respond(result.request, 0)


def test_the_first_reply_stands_and_may_be_repeated(mind):
    (question,) = mind.run(plan(appending("a"))).questions
    mind.respond(question.id, "yes")
    mind.result(question.request)
    mind.respond(question.id, True)
    with pytest.raises(QuestionClosed, match='has its reply already, "yes"'):
        mind.respond(question.id, "no")


def test_a_request_with_two_open_questions_names_neither(mind):
    result = mind.run(plan(appending("a"), appending("b")))
    with pytest.raises(NoSuchQuestion, match="is not one question"):
        mind.respond(result.request, "yes")


def test_a_cancel_closes_a_question(world, mind):
    (question,) = mind.run(plan(appending("a"))).questions
    mind.cancel(question.request)
    with pytest.raises(QuestionClosed, match="its request has ended"):
        mind.respond(question.id, "yes")
    assert mind.questions() == []
    assert lines(world) == []


def test_a_waiting_request_leaves_its_round_to_others(mind):
    assert mind.run(plan(step("q", ask="?"))).state == "waiting"
    assert mind.run(plan(sums("other", "1"))).answer == 1


def test_two_branches_can_be_answered_in_reverse_order(world, mind):
    asks = [step(name, ask=f"{name}?", reply={"type": "integer"}) for name in "xy"]
    result = mind.run(plan(*asks, freely("a", "x=${x}"), freely("b", "y=${y}")))
    question_of = {question.step: question.id for question in result.questions}

    mind.respond(question_of["y"], 2)
    assert mind.result(result.request).state == "waiting"
    assert lines(world) == ["y=2"]

    mind.respond(question_of["x"], 1)
    assert mind.result(result.request).state == "done"
    assert lines(world) == ["y=2", "x=1"]


def test_a_refusal_is_final_and_no_drafter_is_asked_for_a_way_around(world, mind):
    write(world, appending("c"), file=REPAIR)
    waiting = mind.run(plan(appending("a"), appending("b")))
    question_of = {question.step: question.id for question in waiting.questions}
    mind.respond(question_of["a"], False)
    mind.respond(question_of["b"], True)
    result = mind.result(waiting.request)
    assert result.state == "failed"
    assert states(result) == [("a", "blocked"), ("b", "done")]
    assert lines(world) == ["b"]
    assert len(records_of(world, result.request, "action.", "opened")) == 1


def test_a_reply_that_is_not_as_expected_is_not_repaired(world, mind):
    write(world, sums("n", "1"), file=REPAIR)
    result = mind.run(plan(step("q", ask="Go?", expect={"const": "go"}), freely("a", after="q")))
    mind.respond(result.request, "stop")
    assert states(mind.result(result.request)) == [("q", "blocked"), ("a", "pending")]


def test_the_reply_to_a_planners_question_reaches_its_next_round(mind, module_ollama):
    module_ollama.script = calling(summing("1+2"))
    (question,) = mind.ask("add the invoices").questions
    assert question.message == "Which numbers is it to be worked out from?"
    mind.respond(question.id, "those of 1 and 2 euros")
    assert mind.result(question.request).answer == 3
    assert "those of 1 and 2 euros" in said(module_ollama.calls[-1])


def test_a_reply_that_races_the_shelving_is_never_missed(mind):
    for number in range(12):
        ticket = mind.submit_plan(plan(step("q", ask="?")))
        while not mind.questions():  # with no pause, to reply before Action has let go of it
            pass
        mind.respond(ticket, str(number))
        assert mind.result(ticket, timeout=20).answer == str(number)
    until(lambda: all(snapshot["state"] == "idle" for snapshot in mind.status()))


@pytest.mark.parametrize(
    ("guarded", "message"),
    [
        pytest.param(freely("a", after="f", ask="Really?"), "was to ask: Really?", id="approval"),
        pytest.param(step("a", after="f", ask="Really?"), "was to ask: Really?", id="question"),
        pytest.param(freely("a", requires={"f": {"const": 2}}), "precondition", id="precondition"),
    ],
)
def test_a_repair_cannot_drop_a_guard(world, mind, guarded, message):
    write(world, sums("f", "1"), freely("a"), file=REPAIR)
    result = mind.run(plan(guarded, sums("f", "1 / 0")))
    assert message in result.questions[-1].message
    assert lines(world) == []


def test_a_repair_cannot_make_a_call_that_awaits_approval_under_another_id(world, mind):
    write(world, freely("other", "a"), file=REPAIR)
    held = step("held", "give", {"value": 1, "gate": "gate"})
    failing = sums("f", "1 / 0", after="held")
    ticket = mind.submit_plan(plan(freely("a", ask="Really?"), held, failing))
    until(mind.questions)
    world.let_go()
    assert "has not approved this very call" in mind.result(ticket).questions[-1].message
    assert lines(world) == []


# At a terminal.


class Terminal:
    """`multidraft run plan.json`, with a terminal for its input and its standard error."""

    def __init__(self, world):
        self._ours, self._theirs = pty.openpty()
        self.process = world.start(
            "multidraft", "run", "plan.json", stdin=self._theirs, stderr=self._theirs
        )
        self.screen = b""

    def wait_for_prompt(self, number):
        while self.screen.count(b"Your reply") < number:
            self.screen += os.read(self._ours, 4096)

    def type(self, line):
        os.write(self._ours, f"{line}\n".encode())

    def output(self):
        output = self.process.stdout.read()
        assert self.process.wait() == 0
        return output

    def close(self):
        os.close(self._ours)
        os.close(self._theirs)


def test_a_terminal_is_shown_the_call_escaped_and_prompted_until_its_reply_fits(world, mind):
    write(world, appending("a", "sly\x1b[2K"))
    with closing(Terminal(world)) as terminal:
        terminal.wait_for_prompt(1)
        terminal.type("eh?")
        terminal.wait_for_prompt(2)
        terminal.type("y")
        assert terminal.output() == "ok\n"
    assert b'line = "sly\\u001b[2K"' in terminal.screen
    assert b"Give one of: yes, no" in terminal.screen


def test_a_prompt_gives_way_to_a_reply_from_elsewhere(world, mind):
    write(world, appending("a"))
    with closing(Terminal(world)) as terminal:
        terminal.wait_for_prompt(1)
        mind.respond(mind.questions()[0].id, "yes")
        assert terminal.output() == "ok\n"


# The client's numbers.


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda mind: mind.submit("q", min_confidence=math.nan), id="min_confidence"),
        pytest.param(lambda mind: mind.ask("q", timeout=math.nan), id="ask"),
        pytest.param(lambda mind: mind.run(plan(sums("s", "1")), timeout=math.nan), id="run"),
        pytest.param(lambda mind: mind.result("any", math.nan), id="result"),
        pytest.param(lambda mind: mind.recall("q", math.nan), id="recall"),
        pytest.param(
            lambda mind: mind.run(plan(sums("s", "${x}"), inputs={"x": 1}), {"x": math.nan}),
            id="inputs",
        ),
    ],
)
def test_nan_is_refused_by_the_python_client(world, mind, call):
    rows_before = len(world.rows("input"))
    with pytest.raises(InputError, match=r"is nan|must be a whole number"):
        call(mind)
    assert len(world.rows("input")) == rows_before
