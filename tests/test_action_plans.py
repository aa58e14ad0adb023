"""What Action writes next about a plan that it is carrying out. No process runs."""

from multidraft.action.moves import CheckResult, OpenRound
from multidraft.action.plan_moves import PlanMoves, PlanWork, fatal_trouble, lapses
from multidraft.formats import records as r
from multidraft.topology import Topology
from multidraft.topology.spec import Budget
from tests.stories import ACTION, StoryWriter

STEPS = [{"id": "a", "tool": "calculator"}, {"id": "b", "tool": "calculator", "after": ["a"]}]
PROOF = r.Finding("tests", passed=True, proves=True)


class RunningPlan:
    """A plan of two steps that has won its round."""

    def __init__(self, outcome="agreed", **plan_keys):
        self.writer = StoryWriter()
        self.story = self.writer.story
        self.writer.open_round("planner")
        self.draft = self.writer.draft("planner", {"steps": STEPS, **plan_keys}, form="plan")
        self.writer.decide(self.draft, outcome)

    def end(self, step, state="done", **keys):
        self.writer.write(ACTION, r.StepEnded(r.StepId(self.draft, step), state, **keys))

    def finish(self, judged=None):
        self.end("a")
        self.end("b")
        if judged:
            self.writer.write(ACTION, r.Concluded(judged), self.draft)

    def ask(self, step, expires=None):
        asked = r.Asked(
            r.StepId(self.draft, step), "approval", "call", "May I?", {}, expires=expires
        )
        return self.writer.write(ACTION, asked).id

    def next(self, rounds=5, **work):
        topology = Topology(name="job", folder=".", budget=Budget(rounds=rounds))
        return PlanMoves(self.story, self.story.plan_state(), topology, PlanWork(**work)).next()

    def reply(self, **keys):
        ((reply, _),) = self.next(**keys)
        return reply


def test_nothing_is_written_while_a_step_is_ready():
    assert RunningPlan().next() == []


def test_a_finished_plan_has_its_answer_checked():
    plan = RunningPlan()
    plan.finish()
    assert plan.next() == CheckResult(plan.draft)


def test_a_checked_answer_has_the_support_of_its_plan():
    plan = RunningPlan(outcome="agreed")
    plan.finish(r.Judged("key", resolved=4))
    reply = plan.reply()
    assert (reply.answer, reply.conclusion.outcome, reply.verdict.accepted) == (4, "agreed", True)


def test_a_proof_of_the_answer_outranks_a_disputed_plan():
    plan = RunningPlan(outcome="disputed")
    plan.finish(r.Judged("key", checks=(PROOF,), resolved=4))
    assert plan.reply().conclusion == r.Conclusion("the check tests proved it", "verified")


def test_a_proved_plan_whose_result_is_not_proved_is_not_accepted():
    plan = RunningPlan(outcome="verified")
    plan.finish(r.Judged("key", resolved=4))
    reply = plan.reply()
    assert (reply.conclusion.outcome, reply.verdict.accepted) == ("unconfirmed", False)


def test_a_rejected_answer_opens_a_round_on_the_whole_plan():
    plan = RunningPlan()
    plan.finish(r.Judged("key", checks=(r.Finding("tests", False, reason="one fails"),)))
    trigger = "the plan ran, but its result was rejected by tests: one fails"
    assert plan.next() == OpenRound(r.Observation(plan.draft, trigger))


def test_an_open_plan_goes_on_in_another_round():
    plan = RunningPlan(open=True)
    plan.finish()
    observation = r.Observation(plan.draft, "the steps so far are done", surprise=False)
    assert plan.next() == OpenRound(observation)


def test_a_failed_step_opens_a_round_on_all_that_it_affects():
    plan = RunningPlan()
    plan.end("a", "failed", reason="no such file")
    assert plan.next() == OpenRound(r.Observation(plan.draft, "no such file", "a", ("a", "b")))


def test_a_failed_step_with_no_round_left_fails_the_request_and_names_the_budget():
    plan = RunningPlan()
    plan.end("a", "failed", reason="no such file")
    assert plan.reply(rounds=1).error == (
        "step a: no such file (the request has spent its budget of 1 rounds. Raise [budget] rounds)"
    )


def test_a_failed_step_that_nobody_can_repair_fails_the_request():
    plan = RunningPlan()
    plan.end("a", "failed", reason="no such file")
    repair = plan.next().observation
    assert plan.reply(nobody_drafts_for={repair}).error == "step a: no such file"


def test_a_fatal_step_fails_the_request_once_the_running_steps_have_ended():
    plan = RunningPlan()
    plan.end("a", "blocked", reason="the gate refused it", fatal=True)
    fatal = fatal_trouble(plan.story.plan_state())
    assert plan.next(fatal=fatal, steps_running=True) == []
    assert plan.reply(fatal=fatal).error == "step a: the gate refused it"


def test_a_request_waits_for_the_operator_once_the_hook_has_run():
    plan = RunningPlan()
    question = plan.ask("a", expires=50.0)
    assert plan.next(notifying=True) == []
    assert plan.next() == [(r.Waiting((question,), until=50.0), None)]


def test_a_question_lapses_at_its_expiry():
    plan = RunningPlan()
    question = plan.ask("a", expires=50.0)
    assert lapses(plan.story, now=49.0) == []
    assert lapses(plan.story, now=50.0) == [(r.Lapsed(), question)]
