"""Real processes with strategies that raise or hang, and with a misbehaving model."""

import time

import pytest

from tests.command_line import run_json
from tests.fake_ollama import Reply, said
from tests.world import drafter, until

pytestmark = pytest.mark.slow


def states(result):
    return [draft.state for draft in result.drafts]


class TestOneAnswersOneRaisesAndOneHangs:
    @pytest.fixture(scope="class")
    @staticmethod
    def mind(module_world):
        module_world.topology(
            drafter("mine:say"),
            drafter("mine:boom"),
            drafter("mine:gated", on="hang"),
            "[decide]\ndeadline = 2",
        )
        with module_world.open() as opened:
            yield opened

    @pytest.fixture
    def hung(self, mind, module_world):
        """The result of a round in which the third drafter still hangs."""
        (module_world.path / "gate.go").unlink(missing_ok=True)
        return mind.ask("hang")

    def test_the_round_is_decided_at_its_deadline(self, hung):
        assert (hung.answer, hung.outcome) == (4, "unconfirmed")
        assert [(draft.state, draft.error) for draft in hung.drafts] == [
            ("drafted", None),
            ("failed", "ValueError: boom"),
            ("failed", "no answer by the deadline of 2 s"),
        ]

    def test_the_hung_drafter_serves_the_next_request(self, mind, hung):
        assert states(mind.ask("next")) == ["drafted", "failed", "drafted"]

    def test_the_hung_draft_is_kept_as_late_and_changes_nothing(self, mind, hung, module_world):
        module_world.let_go()
        until(lambda: states(mind.explain(hung.request))[2] == "late")
        assert mind.explain(hung.request).outcome == "unconfirmed"


def test_empty_replies_cannot_win_a_vote(world, ollama):
    ollama.script = lambda call: "4" if "real" in said(call) else Reply((), done_reason="length")
    world.topology(*(drafter("direct", prompt=prompt) for prompt in ("a", "b", "real")))
    result = run_json("ask", "q")
    assert (result["answer"], result["outcome"]) == ("4", "unconfirmed")
    assert [draft["state"] for draft in result["drafts"]] == ["failed", "failed", "drafted"]


def test_other_drafts_go_on_when_the_model_fails(world, ollama):
    ollama.play(Reply(status=500, error="runner crashed"))
    world.topology(drafter("direct"), drafter("mine:say"))
    result = run_json("ask", "q")
    assert result["answer"] == 4
    assert result["usage"]["model_calls"] == 3
    assert "runner crashed" in result["drafts"][0]["error"]


@pytest.mark.parametrize("strategy", ["direct", "passthrough"])
def test_a_cancel_closes_an_endless_reply_for_good(world, ollama, strategy):
    ollama.script = lambda call: Reply(endless="endless" in said(call))
    world.topology(drafter(strategy))
    with world.open() as mind:
        ticket = mind.submit("endless")
        until(lambda: ollama.calls)
        assert mind.cancel(ticket)
        cancelled_at = time.monotonic()
        hung_up_at = until(lambda: ollama.hang_ups)[0]
        assert hung_up_at - cancelled_at < 1
    with world.open() as mind:
        assert mind.ask("next").answer == "4"
        assert mind.result(ticket).state == "cancelled"
    assert len(ollama.calls) == 2


def test_time_spent_queued_is_not_charged_to_the_deadline(world, ollama):
    def slow_model(call):
        time.sleep(0.7)  # six such calls in turn outlast the deadline
        return "4"

    ollama.script = slow_model
    world.topology(drafter("direct"), "[decide]\ndeadline = 3", "[limits]\nopen_rounds = 6")
    with world.open() as mind:
        tickets = [mind.submit(f"q{number}") for number in range(6)]
        assert [mind.result(ticket).state for ticket in tickets] == ["done"] * 6
