"""What Action writes next about a plan that it is carrying out. Pure functions of its story."""

from collections.abc import Set
from dataclasses import dataclass

from multidraft.action.gate_inputs import weakest_decision
from multidraft.action.moves import CheckResult, Move, OpenRound
from multidraft.action.siblings import failed_alike, kin_of
from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.formats import records as r
from multidraft.story.plan_state import PlanState
from multidraft.story.round import Round
from multidraft.story.story import Story
from multidraft.topology import Topology

TROUBLES_NAMED = 3

Next = list[Move] | OpenRound | CheckResult  # an empty list means wait


@dataclass(frozen=True)
class PlanWork:
    """What only the process that carries the plan out can know."""

    steps_running: bool = False
    notifying: bool = False  # the operator's hook is running
    fatal: str | None = None  # why no further step is started
    nobody_drafts_for: Set[r.Observation] = frozenset()


def fatal_trouble(plan_state: PlanState) -> str | None:
    """Why no further step of the plan may start, if a step has ended so."""
    for plan_step, ending in plan_state.troubles():
        if ending.fatal:
            return f"step {plan_step.step.id}: {ending.reason}"
    return None


def lapses(story: Story, now: float) -> list[Move]:
    """For the open questions that have expired. `now` is the time of day."""
    return [
        (r.Lapsed(), question.id)
        for question in story.step_history.open_questions()
        if question.record.expires and question.record.expires <= now
    ]


@dataclass(frozen=True)
class PlanMoves:
    story: Story
    plan_state: PlanState
    topology: Topology
    work: PlanWork

    def next(self) -> Next:
        round_ = self.story.round
        if self.work.fatal:
            if self.work.steps_running or round_.decision is None:
                return []
            return self._failure(self.work.fatal)
        if round_.decision is None or round_.is_suspended:
            return []  # a further round is being drafted
        if repair := self._repair():
            return repair
        if self.work.steps_running or self.work.notifying or any(self.plan_state.ready()):
            return []
        if questions := self.story.step_history.open_questions():
            expiries = [row.record.expires for row in questions if row.record.expires]
            waiting = r.Waiting(tuple(row.id for row in questions), min(expiries, default=None))
            return [(waiting, None)]
        if self.plan_state.troubles():
            return self._failure(self._describe_troubles())
        return self._after_last_step()

    def _repair(self) -> OpenRound | None:
        """A round for the first failed step that has had none (rule 15).

        It waits for the step's siblings to end, since those that fail alike share the round.
        """
        failures = [one for one in self.plan_state.troubles() if one.ending.state == "failed"]
        if not failures or not self._has_rounds_left():
            return None
        attended = self._attended_to()
        failures = [one for one in failures if one.plan_step.place not in attended]
        under_way = set(map(kin_of, self.plan_state.ready())) if failures else set()
        for failure in failures:
            plan_step, ending = failure
            if kin_of(plan_step) in under_way:
                continue
            observation = r.Observation(
                scope=plan_step.scope,
                trigger=ending.reason or "",
                step=plan_step.step.id,
                affected=self.plan_state.affected_by(plan_step.step.id),
                alike=failed_alike(failure, failures, self.plan_state),
            )
            return OpenRound(observation)
        return None

    def _attended_to(self) -> set[r.StepId]:
        """The steps that have had their round. A sibling that a repair left out has not."""
        places = set()
        for observation in self.work.nobody_drafts_for:
            places.update(_places(observation, with_siblings=True))
        for round_ in self.story.decided():
            if round_.observation and not round_.is_suspended:
                places.update(_places(round_.observation, with_siblings=not round_.winner))
        return places

    def _after_last_step(self) -> Next:
        """Every step is done: go on if the plan is open, else check its answer."""
        last_draft = self.plan_state.drafts[-1]
        later_round = self._round_held_on(last_draft, None)
        if later_round and later_round.winner:  # it was an answer, since it added no step
            winner = later_round.winner
            judged = later_round.judged[winner.id]
            return self._success(later_round.answer(winner), judged, winner.id)
        if self.plan_state.open:
            problem = "the plan is open, but nobody went on with it"
            observation = r.Observation(last_draft, "the steps so far are done", surprise=False)
        else:
            concluded = self.story.concluded.get(last_draft)
            if concluded is None:
                return CheckResult(last_draft)
            if concluded.objection is None:
                return self._success(concluded.resolved, concluded, last_draft)
            problem = f"the plan ran, but its result was rejected by {concluded.objection}"
            observation = r.Observation(last_draft, problem)
        if self._may_open(observation):
            return OpenRound(observation)
        return self._failure(problem + self._why_unrepaired(last_draft, None))

    def _may_open(self, observation: r.Observation) -> bool:
        if self._round_held_on(observation.scope, observation.step):
            return False
        return self._has_rounds_left() and observation not in self.work.nobody_drafts_for

    def _round_held_on(self, scope: str, step: str | None) -> Round | None:
        for round_ in self.story.decided():
            observation = round_.observation
            if observation is None or round_.is_suspended:
                continue
            if observation.scope == scope and observation.step == step:
                return round_
        return None

    def _has_rounds_left(self) -> bool:
        held = [round_ for round_ in self.story.decided() if not round_.is_suspended]
        return len(held) < self.topology.budget.rounds

    def _describe_troubles(self) -> str:
        reasons = []
        troubles = self.plan_state.troubles()
        for plan_step, ending in troubles[:TROUBLES_NAMED]:
            reason = f"step {plan_step.step.id}: {ending.reason}"
            if ending.state == "failed":
                reason += self._why_unrepaired(plan_step.scope, plan_step.step.id)
            reasons.append(reason)
        if len(troubles) > TROUBLES_NAMED:
            reasons.append(f"and {len(troubles) - TROUBLES_NAMED} more steps")
        return " | ".join(reasons)

    def _why_unrepaired(self, scope: str, step: str | None) -> str:
        """A remark in brackets, or nothing where no voice had anything to say."""
        round_ = self._round_held_on(scope, step)
        if round_ and round_.decision:
            gave_reasons = any(row.record.reason for row in round_.no_drafts.values())
            if round_.drafts or gave_reasons or round_.decision.absent:
                return f" (repair in round {round_.number}: {round_.decision.reason})"
            return ""
        if self._has_rounds_left():
            return ""
        rounds = self.topology.budget.rounds
        return f" (the request has spent its budget of {rounds} rounds. Raise [budget] rounds)"

    def _success(self, answer: object, judged: r.Judged, cause: str) -> list[Move]:
        conclusion = self._conclusion(judged)
        verdict = self._verdict(conclusion)
        return [(r.Replied("done", answer, conclusion=conclusion, verdict=verdict), cause)]

    def _failure(self, reason: str) -> list[Move]:
        conclusion = r.Conclusion(reason)
        verdict = self._verdict(conclusion)
        reply = r.Replied("failed", error=reason, conclusion=conclusion, verdict=verdict)
        return [(reply, self.plan_state.drafts[-1])]

    def _conclusion(self, judged: r.Judged) -> r.Conclusion:
        """An answer has the support of the weakest decision behind it, unless it is proved."""
        weakest = weakest_decision(self.story)
        was_verified = weakest.outcome == "verified"
        proofs = [finding.name for finding in judged.checks if finding.proves and finding.passed]
        if proofs:
            confidence = weakest.confidence if was_verified else None
            return r.Conclusion(f"the check {proofs[0]} proved it", "verified", confidence)
        if was_verified:
            return r.Conclusion("its plan was proved, but what came of it was not", "unconfirmed")
        reason = weakest.reason
        if self.story.submitted.plan is not None and len(self.plan_state.drafts) == 1:
            reason = "the plan ran, and no check proves its result"
        return r.Conclusion(reason, weakest.outcome, weakest.confidence)

    def _verdict(self, conclusion: r.Conclusion) -> r.Verdict:
        rule = AcceptanceRule.of(self.topology, self.story.submitted)
        return rule.verdict(conclusion.outcome, conclusion.confidence)


def _places(observation: r.Observation, with_siblings: bool) -> list[r.StepId]:
    steps = [observation.step, *observation.alike] if with_siblings else [observation.step]
    return [r.StepId(observation.scope, step) for step in steps if step]
