"""Answering prompts, trying plans and running checks, on threads: leases never wait for them."""

from functools import partial
from threading import Event

from msgspec.structs import replace

from multidraft.action.trial import for_checks, rejection, try_plan, with_foresight
from multidraft.base.errors import ModelUnavailable, describe
from multidraft.checks import Judge
from multidraft.deciding.policy import Move
from multidraft.drafting.builder import ContextBuilder
from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.story.story import Round, Story

AT_ONCE = 8  # for one request, so that a check that hangs cannot starve the others


class Judging:
    def __init__(self, services: ProcessServices, judge: Judge) -> None:
        self._services, self._judge = services, judge
        self._jobs: dict[str, dict[str, Job[r.Judged]]] = {}

    def at_once(self, story: Story) -> list[Move]:
        """Judge the answers that no check or schema applies to. That needs no thread."""
        round_, given, moves = story.round, story.submitted, list[Move]()
        if not self._judge.is_bare or given.schema or given.plan_only or round_.observation:
            return moves
        for slot, _ in round_.slots() if round_.has_unjudged else ():
            draft = round_.drafts.get(slot)
            if draft and draft.record.form == "answer" and (name := draft.id) not in round_.judged:
                round_.judged[name] = self._judge.bare(draft.record.value)
                moves.append((round_.judged[name], name))
        return moves

    def has_work(self, request: str) -> bool:
        return bool(self._jobs.get(request))

    def advance(self, story: Story, fence: int) -> list[Move]:
        """Start on the round's new drafts, and return the findings that are ready."""
        round_, services = story.round, self._services
        if not (round_.has_unjudged or services.topology.imagination):
            return []
        jobs = self._jobs.setdefault(story.id, {})
        moves: list[Move] = []
        for slot, seat in round_.slots():
            draft = round_.drafts.get(slot)
            if draft and (first := round_.judged.get(draft.id)) and (name := first.imaginer):
                imagined = round_.imagined.get(draft.id)
                if imagined or not services.peers.alive(name):
                    moves.append((with_foresight(first, imagined, f"{name} is down"), draft.id))
            if draft is None or draft.id in round_.judged:
                continue
            if job := jobs.get(draft.id):
                if job.done.is_set():
                    moves.append((findings(jobs.pop(draft.id)), draft.id))
            elif verdict := services.crashes.verdict(story.id, services.name):
                moves.append((r.Judged(error=verdict), draft.id))
            elif len(jobs) < AT_ONCE and self._has_room(story.id):
                jobs[draft.id] = services.jobs.start(
                    partial(self._work, story, round_, seat, draft, fence)
                )
        return moves

    def forget(self, request: str) -> None:
        for job in self._jobs.pop(request, {}).values():
            job.abandon()

    def _has_room(self, request: str) -> bool:
        """A request that was under way at a death is judged alone, so no other shares its blame."""
        others = {other for other, jobs in self._jobs.items() if jobs and other != request}
        return not (others and (others | {request}) & self._services.crashes.strikes.keys())

    def _work(
        self,
        story: Story,
        round_: Round,
        seat: r.Seat,
        draft: Row[r.Drafted],
        fence: int,
        halt: Event,
    ) -> r.Judged:
        services, slot = self._services, draft.record.slot
        judge = self._judge.for_request(story.submitted)
        request = for_checks(services, story, slot.source)
        if draft.record.form == "plan":
            return try_plan(services, judge, draft, request, fence, halt)
        if story.submitted.plan_only:
            return rejection("a plan was asked for, and this is an answer")
        if round_.observation and round_.observation.step:
            return rejection(
                "only a plan can repair a step. A claim that it is done is no evidence"
            )
        with services.crashes.on(story.id):
            if draft.record.form == "answer":
                return judge.judge(draft.record.value, request, halt)
            context = ContextBuilder(services, story).for_prompt(round_, seat, draft, halt)
            answer = context.answer(draft.record.value)
            return replace(judge.judge(answer, request, halt), resolved=answer)


def findings(job: Job[r.Judged]) -> r.Judged:
    error = job.error or Exception()
    return job.value() or r.Judged(
        error=describe(error), outage=isinstance(error, ModelUnavailable)
    )
