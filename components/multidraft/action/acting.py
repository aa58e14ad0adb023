"""Carrying out a committed plan: its steps, its questions, its further rounds, and its end."""

import json
import time
from collections.abc import Callable
from functools import partial
from threading import Event

from multidraft.action.gate_inputs import refusals, standing
from multidraft.action.judging import findings
from multidraft.action.step_runner import StepRunner
from multidraft.action.trial import conclude, for_checks
from multidraft.base.errors import Error, describe
from multidraft.checks import Judge
from multidraft.deciding.policy import Move
from multidraft.formats import records as r
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.story import step_history as step_history
from multidraft.story.plan_view import Question, question_view
from multidraft.story.story import Round, Story
from multidraft.tools.commands import program
from multidraft.tools.invocation import Invocation, execute

HOOK_SECONDS = 30.0
Reopen = Callable[[r.Observation], list[Move]]


class Acting:
    """All that it knows is in the story, so a successor takes up just where it stopped."""

    def __init__(
        self, services: ProcessServices, judge: Judge, story: Story, fence: int, reopen: Reopen
    ):
        self._services, self._judge, self._story, self._reopen = services, judge, story, reopen
        self._step_runner = StepRunner(services, story, fence)
        self._plan_state = story.plan_state(before=0)
        self._hooks: dict[str, Job[None]] = {}
        self._checking: Job[r.Judged] | None = None
        self._checking_since = 0.0
        self._unseated: set[r.Observation] = set()

    def close(self) -> None:
        self._step_runner.halt()
        for job in filter(None, [self._checking, *self._hooks.values()]):
            job.abandon()

    def moves(self, spent: str | None) -> list[Move]:
        """`spent` says why the request has no time left. No move means that work is under way."""
        story = self._story
        if len(self._plan_state.drafts) < len(story.committed()) and (moves := self._take_up()):
            return moves
        plan_state = self._plan_state
        fatal = spent or next(
            (f"step {p.step.id}: {e.reason}" for p, e in plan_state.troubles() if e.fatal), None
        )
        if fatal:
            self._step_runner.halt()
        self._step_runner.advance(plan_state, start=not fatal)
        deciding = story.round.decision is None or story.round.is_suspended
        if fatal:
            return (
                []
                if self._step_runner.busy or story.round.decision is None
                else self._failure(fatal)
            )
        if moves := self._attend_to_questions():
            return moves
        if deciding:
            return []
        for each, ended in plan_state.troubles():
            if ended.state == "failed" and not self._round_on(each.scope, each.step.id):
                name = each.step.id
                why = r.Observation(
                    each.scope, ended.reason or "", name, plan_state.affected_by(name)
                )
                if moves := self._another_round(why):
                    return moves
        if self._step_runner.busy or self._hooks or next(plan_state.ready(), None):
            return []
        if asked := story.step_history.open_questions():
            ends = [row.record.expires for row in asked if row.record.expires]
            return [(r.Waiting(tuple(row.id for row in asked), min(ends, default=None)), None)]
        if troubles := plan_state.troubles():
            reasons = [
                f"step {each.step.id}: {ended.reason}"
                + self._no_repair(each.scope, each.step.id) * (ended.state == "failed")
                for each, ended in troubles[:3]
            ]
            return self._failure(" | ".join(reasons))
        return self._end()

    def _take_up(self) -> list[Move]:
        """A new decision has come. What its trial wrote may not have reached the story yet."""
        story = self._story
        story.step_history.extend(self._services.log.about([story.id], step_history.KINDS))
        self._plan_state, moves = story.plan_state(), list[Move]()
        for gated in refusals(story, self._plan_state, self._services.tools.toolbox):
            assert gated.place
            reason = f"the gate refused it: {gated.reason}"
            ended = r.StepEnded(gated.place, "blocked", reason, fatal=True)
            moves += [(gated, gated.place.scope), (ended, gated.place.scope)]
        return moves

    def _attend_to_questions(self) -> list[Move]:
        known, moves = self._story.step_history, list[Move]()
        for question, job in list(self._hooks.items()):
            if job.done.is_set():
                del self._hooks[question]
                self._services.error = error = describe(job.error) if job.error else None
                moves.append((r.Notified(error), question))
        for row in [] if moves else known.open_questions():
            if (row.record.expires or float("inf")) <= time.time():
                moves.append((r.Lapsed(), row.id))
            elif self._services.topology.operator.notify and row.id not in {
                *known.notified,
                *self._hooks,
            }:
                view = question_view(self._story, self._plan_state, row)
                self._hooks[row.id] = self._services.jobs.start(partial(self._notify, view))
        return moves

    def _notify(self, question: Question, halt: Event) -> None:
        topology = self._services.topology
        name, *rest = topology.operator.notify or ()
        env = {"MULTIDRAFT_QUESTION": question.id, "MULTIDRAFT_REQUEST": question.request}
        env["MULTIDRAFT_HOME"] = str(self._services.home.path)
        call = Invocation({}, self._services.tools.toolbox.workspace, HOOK_SECONDS, 1000, halt=halt)
        command = [program([name], topology.folder), *rest]
        ended = execute(command, json.dumps(question.to_dict()).encode(), call, env, call.most)
        if ended.code:
            raise Error(f"[operator] notify exited with {ended.code}{ended.last_words}")

    def _round_on(self, scope: str, step: str | None) -> Round | None:
        """The round that was held on this observation, if one was."""
        for each in self._story.decided():
            why = each.observation
            if why and (why.scope, why.step) == (scope, step) and not each.is_suspended:
                return each
        return None

    def _has_rounds_left(self) -> bool:
        held = sum(not each.is_suspended for each in self._story.decided())
        return held < self._services.topology.budget.rounds

    def _another_round(self, why: r.Observation) -> list[Move]:
        if why in self._unseated or not self._has_rounds_left():
            return []
        moves = self._reopen(why)
        if not any(isinstance(record, r.Opened) and record.seats for record, _ in moves):
            self._unseated.add(why)
            return []
        return moves

    def _no_repair(self, scope: str, step: str | None) -> str:
        if (held := self._round_on(scope, step)) and held.decision:
            offered = held.drafts or any(e.record.reason for e in held.no_drafts.values())
            tried = offered or held.decision.absent
            return f" (repair in round {held.number}: {held.decision.reason})" if tried else ""
        if self._has_rounds_left():
            return ""
        rounds = self._services.topology.budget.rounds
        return f" (the request has spent its budget of {rounds} rounds. Raise [budget] rounds)"

    def _end(self) -> list[Move]:
        """Every step is done: go on if the plan is open, else check its answer."""
        story, plan_state, last = self._story, self._plan_state, self._plan_state.drafts[-1]
        if (held := self._round_on(last, None)) and (won := held.winner):
            return self._success(held.answer(won), held.judged[won.id], won.id)
        if plan_state.open:
            why = r.Observation(last, "the steps so far are done", surprise=False)
            problem = "the plan is open, but nobody went on with it"
        elif (judged := story.concluded.get(last)) is None:
            return self._check(last)
        elif judged.objection is None:
            return self._success(judged.resolved, judged, last)
        else:
            problem = f"the plan ran, but its result was rejected by {judged.objection}"
            why = r.Observation(last, problem)
        moves = [] if held else self._another_round(why)
        return moves or self._failure(problem + self._no_repair(last, None))

    def _check(self, last: str) -> list[Move]:
        services, story = self._services, self._story
        tried = story.rounds[story.committed()[-1].round].judged[last]
        if not tried.pending:
            return [(r.Concluded(tried), last)]
        if self._checking is None:
            request = for_checks(services, story)
            self._checking = services.jobs.start(
                partial(
                    conclude,
                    services,
                    self._judge.for_request(story.submitted),
                    self._plan_state,
                    request,
                )
            )
            self._checking_since = time.monotonic()
        job, deadline = self._checking, services.topology.decide.deadline
        if job.done.is_set():
            judged = findings(job)
        elif time.monotonic() - self._checking_since > deadline:
            job.abandon()
            judged = r.Judged(error=f"the deadline of {deadline:g} s, which its checks overran")
        else:
            return []
        self._checking = None
        return [(r.Concluded(judged), last)]

    def _success(self, answer: object, judged: r.Judged, cause: str) -> list[Move]:
        weakest = standing(self._story)
        end = r.Conclusion(weakest.reason, weakest.outcome, weakest.confidence)
        if proof := next(
            (each.name for each in judged.checks if each.proves and each.passed), None
        ):
            same = weakest.outcome == "verified"
            end = r.Conclusion(
                f"the check {proof} proved it", "verified", end.confidence if same else None
            )
        elif weakest.outcome == "verified":
            end = r.Conclusion("its plan was proved, but what came of it was not", "unconfirmed")
        elif self._story.submitted.plan is not None and len(self._plan_state.drafts) == 1:
            end = r.Conclusion(
                "the plan ran, and no check proves its result", end.outcome, end.confidence
            )
        return [(r.Replied("done", answer, conclusion=end), cause)]

    def _failure(self, reason: str) -> list[Move]:
        failed = r.Replied("failed", error=reason, conclusion=r.Conclusion(reason))
        return [(failed, self._plan_state.drafts[-1])]
