"""Judging a plan: it is checked, run as far as it only reads, and named by what it comes to."""

from dataclasses import replace as with_changes
from threading import Event

from msgspec.structs import replace

from multidraft import records as r
from multidraft.api import Request
from multidraft.checks import Judge
from multidraft.errors import InputError
from multidraft.log import Row
from multidraft.memory.recollection import Recollection
from multidraft.model.door import Caller
from multidraft.plan.course import Course
from multidraft.plan.grounds import allowed_to, refusals
from multidraft.plan.references import Unresolved
from multidraft.plan.stepper import Stepper
from multidraft.plan.vetting import intent_key, vet_steps
from multidraft.runtime.component import Station
from multidraft.story import WITHOUT_CALLS, Story, stories


def rejection(reason: str) -> r.Judged:
    return r.Judged(checks=(r.Finding("plan", False, reason=reason),))


def for_checks(station: Station, story: Story, reader: str | None = None) -> Request:
    workspace = station.tools.toolbox.workspace.root
    request = with_changes(story.request, text=story.source_text(reader), workspace=workspace)
    if not station.topology.representation:
        return request
    caller = Caller(story.id, story.round.number, story.submission.id, Event())
    return with_changes(request, known=Recollection(station, caller).known)


def conclude(
    station: Station, judge: Judge, course: Course, request: Request, halt: Event
) -> r.Judged:
    """The checks' findings on a finished plan's answer."""
    if verdict := station.blame.verdict(request.id, station.name):
        return r.Judged(error=verdict)
    try:
        answer = course.result()
    except Unresolved as error:
        return rejection(f"its answer cannot be made: {error}")
    with station.blame.on(request.id):
        return replace(judge.judge(answer, request, halt), resolved=answer)


def try_plan(
    station: Station, judge: Judge, draft: Row[r.Drafted], request: Request, fence: int, halt: Event
) -> r.Judged:
    story = stories(station.log, [request.id], WITHOUT_CALLS)[request.id]  # this thread's own
    plan, toolbox = story.plan_of(draft), station.tools.toolbox
    course = story.course(before=draft.round)
    try:
        for name in (name for name, value in plan.inputs.items() if value is None):
            raise InputError(f'the input "{name}" has no value. Give it one.')
        course.lay(plan, draft.id, draft.round, story.rounds[draft.round].observation)
        vet_steps(plan.steps, course.inputs, toolbox, allowed_to(story, draft.id, station.topology))
    except InputError as error:
        return rejection(str(error))
    if story.submitted.plan_only:
        delivered = replace(plan, objective=plan.objective or course.objective).to_dict()
        return r.Judged(intent_key(course, toolbox), resolved=delivered, pending=True)
    refused = refusals(story, course, toolbox, trial=True)
    if draft.record.value is not None and not refused:  # a written plan has no rival to be tried by
        Stepper(station, story, fence, trial=draft.id).run(course, halt)
    if course.finished and not course.open:
        return conclude(station, judge, course, request, halt)
    troubles = [(each.step.id, end) for each, end in course.troubles() if each.draft == draft.id]
    for _, ended in troubles:
        if ended.outage:
            return r.Judged(error=ended.reason, outage=True)
    setbacks = [f"step {name}: {ended.reason}" for name, ended in troubles]
    setbacks += [f"the gate would refuse it: {each.reason}" for each in refused]
    writes = any(toolbox.writes(each.step.tool) for each in course.unended())
    imaginers = station.topology.imagination if writes and not setbacks else ()
    return r.Judged(
        intent_key(course, toolbox),
        pending=True,
        setback=next(iter(setbacks), None),
        imaginer=imaginers[draft.offset % len(imaginers)].name if imaginers else None,
    )


def with_foresight(judged: r.Judged, imagined: Row[r.Imagined] | None, absence: str) -> r.Judged:
    """A check that rejects the copy rejects the plan. A step that fails there may be the copy's
    fault, so that only puts the plan behind the others."""
    if imagined is None:
        return replace(judged, imaginer=None, imagined=absence)
    seen, failure = imagined.record.judged or r.Judged(), imagined.record.failure or None
    setback = (failure or seen.error) and f"in a copy, {failure or seen.error}"
    return replace(judged, imaginer=None, imagined=imagined.id, checks=seen.checks, setback=setback)
