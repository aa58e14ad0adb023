"""Carrying out one request's committed plan: the threads and programs behind `plan_moves`."""

import time
from collections.abc import Callable
from functools import partial

from multidraft.action.gate_inputs import refusals
from multidraft.action.judging import findings_of
from multidraft.action.moves import CheckResult, Move, OpenRound
from multidraft.action.notifier import Notifier
from multidraft.action.plan_moves import PlanMoves, PlanWork, fatal_trouble, lapses
from multidraft.action.step_runner import StepRunner
from multidraft.action.trial import check_result
from multidraft.checks import Judge
from multidraft.drafting.builder import ContextBuilder
from multidraft.formats import records as r
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.story import step_history
from multidraft.story.story import Story


class PlanRun:
    """All that it must not lose is in the story, so a successor takes up just where it stopped.

    `opening` gives the rows that would open a round on an observation.
    """

    def __init__(
        self,
        services: ProcessServices,
        judge: Judge,
        story: Story,
        fence: int,
        opening: Callable[[r.Observation | None], list[Move]],
    ) -> None:
        self._services = services
        self._judge = judge
        self._story = story
        self._opening = opening
        self._plan_state = story.plan_state(before=0)
        self._steps = StepRunner(services, story, fence)
        self._notifier = Notifier(services)
        self._nobody_drafts_for: set[r.Observation] = set()
        self._checking: Job[r.Judged] | None = None
        self._checking_since = 0.0

    @staticmethod
    def require_tools(services: ProcessServices) -> None:
        """Raise InputError if a tool or the operator's hook cannot be used."""
        Notifier.require_program(services.tools.toolbox.topology)

    def close(self) -> None:
        self._steps.halt()
        self._notifier.close()
        if self._checking:
            self._checking.abandon()

    def next_moves(self, out_of_time: str | None) -> list[Move]:
        """`out_of_time` says why the request has no time left. No move means work is under way."""
        if refused := self._take_up_new_plan():
            return refused
        fatal = out_of_time or fatal_trouble(self._plan_state)
        if fatal:
            self._steps.halt()
        self._steps.advance(self._plan_state, start=not fatal)
        if not fatal and (moves := self._attend_to_questions()):
            return moves
        return self._follow_the_plan(fatal)

    def _follow_the_plan(self, fatal: str | None) -> list[Move]:
        work = PlanWork(self._steps.busy, self._notifier.busy, fatal, self._nobody_drafts_for)
        while True:
            match PlanMoves(self._story, self._plan_state, self._services.topology, work).next():
                case CheckResult(draft):
                    return self._check_result(draft)
                case OpenRound(observation):
                    moves = self._opening(observation)
                    if observation is None or _seats_someone(moves):
                        return moves
                    self._nobody_drafts_for.add(observation)
                case moves:
                    return moves

    def _take_up_new_plan(self) -> list[Move]:
        """Lay a newly committed plan over the old. Returns the rows of steps that are refused."""
        story = self._story
        if len(self._plan_state.drafts) >= len(story.committed()):
            return []
        # What the plan's trial wrote may not have reached the story yet.
        story.step_history.extend(self._services.log.about([story.id], step_history.KINDS))
        self._plan_state = story.plan_state()
        moves: list[Move] = []
        for refusal in refusals(story, self._plan_state, self._services.tools.toolbox):
            step = refusal.step
            gated = r.Gated(refusal.tool, "deny", refusal.reason, step)
            ended = r.StepEnded(
                step, "blocked", f"the gate refused it: {refusal.reason}", fatal=True
            )
            moves += [(gated, step.scope), (ended, step.scope)]
        return moves

    def _attend_to_questions(self) -> list[Move]:
        moves = self._notifier.collect() or lapses(self._story, time.time())
        if not moves:
            self._notifier.start(self._story, self._plan_state)
        return moves

    def _check_result(self, draft: str) -> list[Move]:
        """The findings on the finished plan's answer, or nothing while the checks run."""
        story = self._story
        in_trial = story.rounds[story.committed()[-1].round].judged[draft]
        if not in_trial.pending:  # it only read, so its trial ran and checked it whole
            return [(r.Concluded(in_trial), draft)]
        if self._checking is None:
            judge = self._judge.for_request(story.submitted)
            request = ContextBuilder(self._services, story).request_for_checks()
            task = partial(check_result, self._services, judge, self._plan_state, request)
            self._checking = self._services.jobs.start(task)
            self._checking_since = time.monotonic()
        deadline = self._services.topology.decide.deadline
        if self._checking.done.is_set():
            judged = findings_of(self._checking)
        elif time.monotonic() - self._checking_since > deadline:
            self._checking.abandon()
            judged = r.Judged(error=f"the deadline of {deadline:g} s, which its checks overran")
        else:
            return []
        self._checking = None
        return [(r.Concluded(judged), draft)]


def _seats_someone(opening: list[Move]) -> bool:
    return any(isinstance(record, r.Opened) and record.seats for record, _ in opening)
