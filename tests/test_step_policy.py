"""One step's moves, made by the real executor on a real log. The tools are scripted."""

import threading
from contextlib import closing

import pytest

from multidraft import Error, Plan
from multidraft.base.activity import Activity
from multidraft.base.home import Home
from multidraft.execution.moves import Settle, Wait
from multidraft.execution.step_policy import StepPolicy
from multidraft.execution.stepping import advance_step
from multidraft.formats import records as r
from multidraft.log import open_log
from multidraft.log.caller import Caller
from multidraft.story.plan_step import PlanStep
from multidraft.story.step_history import StepHistory
from multidraft.tools.executor import NewRow, ToolExecutor
from multidraft.tools.gate import GateInputs
from multidraft.tools.invocation import Unknown
from multidraft.tools.settings import Settings
from multidraft.tools.tool import Prepared, Tool
from multidraft.topology import load, spec
from tests.plans import plan, step

NO_RESULT = Unknown("it timed out")
TAKES_A_PATH = {"properties": {"path": {"type": "string", "format": "path"}}}


class Script:
    """Gives, or raises, its replies in turn, and the last one from then on."""

    def __init__(self, *replies):
        self._replies = replies
        self.keys = []

    @property
    def calls(self):
        return len(self.keys)

    def __call__(self, invocation):
        reply = self._replies[min(self.calls, len(self._replies) - 1)]
        self.keys.append(invocation.key)
        if isinstance(reply, Exception):
            raise reply
        return reply


def scripted(script, *, name="t", effect="write", policy="allow", read_back=None, **settings):
    settings = Settings(name, spec.Tool(name=name), effect, policy, **settings)
    return Tool(settings, "", TAKES_A_PATH, lambda: Prepared(script), read_back)


class StepUnderWay:
    def __init__(self, executor, written, tools, **policy):
        (only,) = Plan.from_dict(plan(written)).steps
        plan_step = PlanStep(only, "draft", "draft", "draft", 1)
        self.executor = executor
        self.history = StepHistory()
        self.caller = Caller("request", 1, "draft", threading.Event(), place=plan_step.place)
        self.policy = StepPolicy(
            plan_step=plan_step,
            values={},
            step_history=self.history,
            gate_inputs=GateInputs(),
            find_tool={tool.name: tool for tool in tools}.__getitem__,
            workspace=executor.toolbox.workspace,
            topology=executor.topology,
            **policy,
        )

    def advance(self):
        """Returns the step's ending, or None if it waits."""
        advance_step(self.policy, self.executor, self.caller)
        ending = self.history.ended.get(self.caller.place)
        return ending.record if ending else None

    def question(self):
        """The one question that it comes to wait on."""
        assert self.advance() is None
        (question,) = self.history.open_questions()
        return question

    def add(self, record, cause):
        (row,) = self.executor.write(self.caller, NewRow(record, cause))
        self.history.add(row)
        return row

    def reply(self, value):
        self.add(r.Responded(value, "test", None), self.question().id)


@pytest.fixture
def root(tmp_path):
    """The workspace. Beside it is the folder `outside`."""
    folder = tmp_path.resolve()
    (folder / "outside").mkdir()
    (folder / "work").mkdir()
    return folder / "work"


@pytest.fixture
def begin(root, store):
    """Makes a step that calls the first of the given tools. A lost call is tried once more."""
    file = root.parent / "multidraft.toml"
    file.write_text('workspace = "work"\n[[tool]]\nname = "calculator"\n[limits]\nretries = 1')
    home = Home(root.parent / "home").create()
    with closing(open_log(home)) as log:
        executor = ToolExecutor("action_1", home, log, load(file), Activity())

        def begin(*tools, args=None, keys=None, **policy):
            written = step("a", tools[0].name if tools else None, args, **(keys or {}))
            return StepUnderWay(executor, written, tools, **policy)

        yield begin


def test_a_failed_call_is_not_tried_again(begin):
    script = Script(Error("no room"))
    ending = begin(scripted(script, idempotent=True)).advance()
    assert (ending.state, ending.reason, script.calls) == ("failed", "t failed: no room", 1)


def test_a_read_with_no_result_is_tried_again_and_then_fails(begin):
    ending = begin(scripted(Script(NO_RESULT), effect="read")).advance()
    assert (ending.state, ending.reason) == ("failed", "t gave no result in 2 tries: it timed out")


def test_an_idempotent_write_with_no_result_runs_again_under_the_same_key(begin):
    script = Script(NO_RESULT, "ok")
    assert begin(scripted(script, idempotent=True)).advance().state == "done"
    first, second = script.keys
    assert first == second


def test_a_lost_write_that_is_read_back_is_not_repeated(begin):
    script = Script(NO_RESULT)
    ending = begin(scripted(script, read_back=Script({"happened": True}))).advance()
    assert (ending.state, ending.lost, script.calls) == ("done", True, 1)


def test_reading_back_can_give_the_lost_result(begin):
    read_back = Script({"happened": True, "result": 7})
    ending = begin(scripted(Script(NO_RESULT), read_back=read_back)).advance()
    assert (ending.result, ending.lost) == (7, False)


def test_a_lost_write_that_left_no_effect_runs_again(begin):
    script = Script(NO_RESULT, "ok")
    read_back = Script({"happened": False}, {"happened": True})
    assert begin(scripted(script, read_back=read_back)).advance().state == "done"
    assert script.calls == 2


def test_the_operator_is_asked_where_reading_back_cannot_tell(begin):
    under_way = begin(scripted(Script(NO_RESULT), read_back=Script({"happened": None})))
    message = under_way.question().record.message
    assert message.startswith("Did t take effect? It timed out, and reading back cannot tell.")


@pytest.mark.parametrize(
    ("reply", "state", "calls"), [("done", "done", 1), ("retry", "done", 2), ("fail", "blocked", 1)]
)
def test_the_operator_settles_a_lost_write(begin, reply, state, calls):
    script = Script(NO_RESULT, "ok")
    under_way = begin(scripted(script))
    under_way.reply(reply)
    assert (under_way.advance().state, script.calls) == (state, calls)


def test_an_intent_with_no_result_is_settled_before_anything_else(begin):
    under_way = begin(scripted(Script("ok"), timeout=5))
    intent = under_way.add(r.ToolBegan("t", "write", "", place=under_way.caller.place), None)
    assert under_way.policy.next_move(0) == Settle(intent, 5)


def test_a_write_whose_executor_may_be_alive_is_never_run_again_unasked(begin):
    script = Script("ok")
    under_way = begin(scripted(script, idempotent=True))
    intent = under_way.add(r.ToolBegan("t", "write", "", place=under_way.caller.place), None)
    under_way.add(r.ToolEnded(error="no result", unknown=True, alive=True), intent.id)
    assert (under_way.question().record.about, script.calls) == ("unknown", 0)


def test_a_tools_claim_of_success_is_no_evidence(begin):
    ending = begin(scripted(Script("ok"), read_back=Script({"happened": False}))).advance()
    assert ending.reason == "t reported success, but reading back shows no effect"


@pytest.mark.parametrize(("reply", "state", "calls"), [("yes", "done", 1), ("no", "blocked", 0)])
def test_only_an_approved_call_is_made(begin, reply, state, calls):
    script = Script("ok")
    under_way = begin(scripted(script, policy="ask"))
    under_way.reply(reply)
    assert (under_way.advance().state, script.calls) == (state, calls)


def test_an_expired_question_blocks_its_step(begin):
    under_way = begin(scripted(Script("ok"), policy="ask"))
    question = under_way.question()
    under_way.add(r.Lapsed(), question.id)
    assert under_way.advance().reason == f"question {question.id} expired with no reply"


def test_a_trial_stops_before_a_write(begin):
    assert begin(scripted(Script("ok")), trial=True).policy.next_move(0) == Wait()


def test_an_unexpected_reply_blocks_the_step_so_that_it_is_not_repaired(begin):
    under_way = begin(keys={"ask": "Go on?", "expect": {"const": "yes"}})
    under_way.reply("no")
    assert under_way.advance().state == "blocked"


def test_an_expectation_looks_again_until_it_holds(begin):
    looks = Script(Error("not yet"), "2!")
    expect = {"tool": "look", "schema": {"const": "${a}!"}, "within": 1}
    tools = [scripted(Script(2)), scripted(looks, name="look", effect="read")]
    assert begin(*tools, keys={"expect": expect}).advance().state == "done"
    assert looks.calls == 2


def test_an_expectation_with_no_time_left_fails_with_what_it_saw(begin):
    expect = {"tool": "look", "schema": {"const": "${a}!"}}
    tools = [scripted(Script(3)), scripted(Script("2!"), name="look", effect="read")]
    ending = begin(*tools, keys={"expect": expect}).advance()
    assert ending.reason == "it is not as expected: look {} then showed $: '3!' was expected"


def test_a_path_through_a_link_to_itself_is_blocked(begin, root):
    (root / "link").symlink_to("../outside")
    (root / "loop").symlink_to("loop")
    script = Script("ok")
    ending = begin(scripted(script), args={"path": "loop/../link/x"}).advance()
    assert ending.reason.startswith('t is blocked: $.path: "loop/../link/x" cannot be followed')
    assert script.calls == 0


def test_a_path_that_becomes_a_link_out_after_its_approval_is_blocked(begin, root):
    script = Script("ok")
    under_way = begin(scripted(script, policy="ask"), args={"path": "x"})
    under_way.reply("yes")
    (root / "x").symlink_to("../outside/x")
    assert under_way.advance().reason == 't is blocked: $.path: "x" leads out of the workspace'
    assert script.calls == 0


def test_a_path_that_becomes_a_link_to_another_file_needs_a_new_approval(begin, root):
    script = Script("ok")
    under_way = begin(scripted(script, policy="ask"), args={"path": "x"})
    under_way.reply("yes")
    (root / "x").symlink_to("ledger.txt")
    assert "has changed since the last reply" in under_way.question().record.message
    assert script.calls == 0


def test_a_path_that_becomes_a_link_between_the_gate_and_the_tool_fails_the_call(begin, root):
    script = Script("ok")
    under_way = begin(scripted(script), args={"path": "x"})
    call = under_way.policy.next_move(0)
    (root / "x").symlink_to("ledger.txt")
    *_, observed = under_way.executor.call(under_way.caller, call)
    assert observed.record.error == '"x" no longer leads where it did when it was allowed'
    assert script.calls == 0


def test_reading_back_follows_no_link_out(begin, root):
    def make_a_link(_):
        (root / "x").symlink_to("../outside/x")

    read_back = Script({"happened": True})
    ending = begin(scripted(make_a_link, read_back=read_back), args={"path": "x"}).advance()
    assert ending.reason.endswith('reading back failed: "x" leads out of the workspace')
    assert read_back.calls == 0
