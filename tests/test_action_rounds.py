"""What Action writes next about a round, and which requests it takes on. No process runs."""

import pytest

from multidraft.action.admission import MOST_PLANS, Queue
from multidraft.action.clock import Clock, seconds_on_record
from multidraft.action.moves import OpenRound
from multidraft.action.round_moves import moves_after_round, moves_in_round
from multidraft.deciding.track import TrackRecord
from multidraft.formats import records as r
from multidraft.log import Stage, Ticket
from multidraft.topology import Topology
from tests.stories import ACTION, StoryWriter

TOPOLOGY = Topology(name="job", folder=".")
PLAN = {"steps": [{"id": "a", "tool": "calculator"}]}


def next_records(writer, findings, down=None, seconds_worked=0.0, out_of_time=None):
    moves = moves_in_round(
        writer.story,
        TOPOLOGY,
        TrackRecord(),
        findings=findings,
        down=down or {},
        seconds_worked=seconds_worked,
        out_of_time=out_of_time,
    )
    return [record for record, _ in moves]


def round_of(*voices, **terms):
    writer = StoryWriter(**terms)
    writer.open_round(*voices)
    return writer


def test_findings_are_written_while_another_voice_is_awaited():
    writer = round_of("a", "b")
    findings = {writer.draft("a", 4): r.Judged("four")}
    assert next_records(writer, findings) == [r.Judged("four")]


def test_working_out_the_moves_leaves_the_story_as_it_was():
    writer = round_of("a")
    next_records(writer, {writer.draft("a", 4): r.Judged("four")})
    assert writer.story.round.judged == {}
    assert writer.story.round.decision is None


def test_the_last_findings_bring_the_decision_and_an_accepted_reply():
    writer = round_of("a", "b")
    findings = {writer.draft(voice, 4): r.Judged("four") for voice in ("a", "b")}
    _, _, decision, reply = next_records(writer, findings)
    assert decision.outcome == "agreed"
    assert reply == r.Replied("done", 4, verdict=r.Verdict(accepted=True))


def test_a_reply_records_the_rule_that_its_request_asked_for():
    writer = round_of("a", "b", require="verified")
    findings = {writer.draft(voice, 4): r.Judged("four") for voice in ("a", "b")}
    verdict = next_records(writer, findings)[-1].verdict
    assert verdict == r.Verdict(False, "the outcome is agreed, below verified", "verified")


@pytest.mark.parametrize(
    ("circumstances", "reason"),
    [
        ({"down": {"b": "it is down"}}, "it is down"),
        ({"out_of_time": "the budget is spent"}, "the budget is spent"),
        ({"seconds_worked": 1e6}, f"no answer by the deadline of {TOPOLOGY.decide.deadline:g} s"),
    ],
)
def test_a_voice_that_will_not_answer_is_recorded_as_failed(circumstances, reason):
    writer = round_of("a", "b")
    findings = {writer.draft("a", 4): r.Judged("four")}
    _, decision, reply = next_records(writer, findings, **circumstances)
    (absence,) = decision.absent
    assert (absence.by, absence.state, absence.reason) == ("b", "failed", reason)
    assert reply.answer == 4


def test_a_winning_plan_gets_no_reply_until_it_has_run():
    writer = round_of("a")
    findings = {writer.draft("a", PLAN, form="plan"): r.Judged("writes", pending=True)}
    assert [record.kind for record in next_records(writer, findings)] == ["judged", "decided"]


def test_a_plan_that_was_only_asked_for_is_the_answer():
    writer = round_of("a", plan_only=True)
    judged = r.Judged("writes", resolved=PLAN, pending=True)
    reply = next_records(writer, {writer.draft("a", PLAN, form="plan"): judged})[-1]
    assert reply.answer == PLAN


def test_a_new_request_opens_a_round():
    assert moves_after_round(StoryWriter().story, model_is_back=False) == OpenRound()


def test_a_paused_round_opens_again_only_when_the_model_is_back():
    writer = round_of("a", batch=True)
    writer.write(ACTION, r.Decided("no server", paused=True))
    assert moves_after_round(writer.story, model_is_back=False) is None
    assert moves_after_round(writer.story, model_is_back=True) == OpenRound()


def test_a_void_round_opens_again_on_the_same_observation():
    observation = r.Observation("candidate.a:1", "it failed", step="a")
    writer = StoryWriter()
    writer.open_round("a", observation=observation)
    writer.write(ACTION, r.Decided("the topology changed", void=True))
    assert moves_after_round(writer.story, model_is_back=False) == OpenRound(observation)


def free(request):
    return Ticket(request, None, 0, 0.0, expired=True, stage=Stage.OPEN)


def leased(request, holder, expired=False):
    return Ticket(request, holder, 1, 0.0, expired, Stage.OPEN)


def claimed(queue, held=()):
    return [ticket.request for ticket in queue.to_claim("action_1", held)]


def test_an_ask_keeps_new_batch_rows_waiting_but_not_those_begun():
    batch = [leased("begun", "action_2", expired=True), free("new")]
    assert claimed(Queue(asks=[free("ask")], batch=batch, plans=[])) == ["ask", "begun"]


def test_a_live_lease_is_taken_only_from_a_predecessor_of_the_same_name():
    asks = [leased("theirs", "action_2"), leased("left", "action_1"), leased("held", "action_1")]
    assert claimed(Queue(asks, batch=[], plans=[]), held={"held"}) == ["left"]


def test_no_request_is_opened_while_too_many_plans_are_under_way():
    plans = [leased(f"plan {number}", "action_2") for number in range(MOST_PLANS)]
    assert claimed(Queue(asks=[free("ask")], batch=[], plans=plans)) == []


OPEN_ROUNDS = [leased("older", "action_1"), leased("request", "action_1")]


def test_time_goes_to_the_oldest_round_while_no_call_is_under_way():
    clock = Clock()
    clock.tick(100.0, OPEN_ROUNDS)
    clock.tick(100.5, OPEN_ROUNDS)
    assert (clock.worked("older"), clock.worked("request")) == (0.5, 0.0)


def test_time_goes_to_the_round_whose_model_call_is_under_way():
    clock = Clock()
    clock.see(StoryWriter().write("call.a", r.CallBegan("model", "digest", [], {})))
    clock.tick(100.0, OPEN_ROUNDS)
    clock.tick(100.5, OPEN_ROUNDS)
    assert (clock.worked("older"), clock.worked("request")) == (0.0, 0.5)


def test_an_hour_asleep_counts_as_one_tick():
    clock = Clock()
    clock.tick(100.0, OPEN_ROUNDS)
    clock.tick(3700.0, OPEN_ROUNDS)
    assert clock.worked("older") == 1.0


def test_calls_that_overlap_are_charged_once():
    writer = StoryWriter()  # its rows are a second apart, from 2
    endings = [writer.write("call.a", r.CallEnded(seconds=1.5)) for _ in range(2)]
    assert seconds_on_record(endings) == 2.5
