"""Answering prompts, trying plans and running checks, on threads: leases never wait for them."""

from functools import partial
from threading import Event

from msgspec.structs import replace

from multidraft.action.round_moves import Findings
from multidraft.action.trial import rejection, try_plan, with_prediction
from multidraft.base.errors import ModelUnavailable, describe
from multidraft.checks import Judge
from multidraft.drafting.builder import ContextBuilder
from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.runtime.jobs import Job
from multidraft.runtime.services import ProcessServices
from multidraft.story.round import Round
from multidraft.story.story import Story

MOST_JOBS = 8  # for one request, so that a check that hangs cannot starve the others


class Judging:
    def __init__(self, services: ProcessServices, judge: Judge) -> None:
        self._services = services
        self._judge = judge
        self._jobs: dict[str, dict[str, Job[r.Judged]]] = {}  # by request, then by draft

    def has_work(self, request: str) -> bool:
        return bool(self._jobs.get(request))

    def forget(self, request: str) -> None:
        for job in self._jobs.pop(request, {}).values():
            job.abandon()

    def advance(self, story: Story, fence: int) -> Findings:
        """Start on the round's new drafts, and return the findings that are ready."""
        round_ = story.round
        findings = {}
        for seat, draft in round_.seated_drafts():
            first = round_.judged.get(draft.id)
            if first is None:
                judged = self._first_findings(story, round_, seat, draft, fence)
            else:
                judged = self._findings_after_imagining(first, round_.imagined.get(draft.id))
            if judged:
                findings[draft.id] = judged
        return findings

    def _first_findings(
        self, story: Story, round_: Round, seat: r.Seat, draft: Row[r.Drafted], fence: int
    ) -> r.Judged | None:
        """None while the draft is being judged, or waits its turn."""
        if reason := _misplaced(story, round_, draft):
            return rejection(reason)
        judge = self._judge
        if draft.record.form == "answer" and judge.is_bare and story.submitted.schema is None:
            return judge.judge(draft.record.value, story.request)  # nothing here can hang
        services = self._services
        jobs = self._jobs.setdefault(story.id, {})
        if job := jobs.get(draft.id):
            return findings_of(jobs.pop(draft.id)) if job.done.is_set() else None
        if verdict := services.crashes.verdict(story.id, services.name):
            return r.Judged(error=verdict)
        if len(jobs) < MOST_JOBS and self._may_work_on(story.id):
            task = partial(self._judge_draft, story, round_, seat, draft, fence)
            jobs[draft.id] = services.jobs.start(task)
        return None

    def _findings_after_imagining(
        self, first: r.Judged, imagined: Row[r.Imagined] | None
    ) -> r.Judged | None:
        """None unless the draft waits for Imagination, and that has answered or is down."""
        if first.imaginer is None:
            return None
        if imagined:
            return with_prediction(first, imagined)
        if self._services.is_alive(first.imaginer):
            return None
        return replace(first, imaginer=None, imagined=f"{first.imaginer} is down")

    def _may_work_on(self, request: str) -> bool:
        """A request that was under way at a death is judged alone, so no other shares its blame."""
        under_way = {other for other, jobs in self._jobs.items() if jobs} | {request}
        return len(under_way) == 1 or under_way.isdisjoint(self._services.crashes.strikes)

    def _judge_draft(
        self,
        story: Story,
        round_: Round,
        seat: r.Seat,
        draft: Row[r.Drafted],
        fence: int,
        halt: Event,
    ) -> r.Judged:
        """Runs on a job's thread. A prompt or a plan is first resolved to an answer (rule 12)."""
        services = self._services
        judge = self._judge.for_request(story.submitted)
        builder = ContextBuilder(services, story)
        request = builder.request_for_checks(draft.record.slot.source)
        if draft.record.form == "plan":
            return try_plan(services, judge, draft, request, fence, halt)
        with services.crashes.on(story.id):
            if draft.record.form == "answer":
                return judge.judge(draft.record.value, request, halt)
            answer = builder.for_prompt(round_, seat, draft, halt).answer(draft.record.value)
            return judge.judge_resolved(answer, request, halt)


def _misplaced(story: Story, round_: Round, draft: Row[r.Drafted]) -> str | None:
    """Why only a plan will do in this round, if the draft is none."""
    if draft.record.form == "plan":
        return None
    if story.submitted.plan_only:
        return "a plan was asked for, and this is an answer"
    if round_.observation and round_.observation.step:
        return "only a plan can repair a step. A claim that it is done is no evidence"
    return None


def findings_of(job: Job[r.Judged]) -> r.Judged:
    """What a finished job found, or how it failed."""
    if judged := job.value():
        return judged
    error = job.error or Exception()
    return r.Judged(error=describe(error), outage=isinstance(error, ModelUnavailable))
