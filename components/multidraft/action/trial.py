"""Judging a plan: it is checked, run as far as it only reads, and named by what it comes to."""

from threading import Event

from msgspec.structs import replace

from multidraft.action.gate_inputs import allowed_to, refusals
from multidraft.action.step_runner import StepRunner
from multidraft.base.errors import InputError
from multidraft.checks import Judge
from multidraft.drafting.builder import ContextBuilder
from multidraft.execution.vetting import intent_key, vet_steps
from multidraft.formats import records as r
from multidraft.formats.extension_api import Request
from multidraft.formats.plan.references import Unresolved
from multidraft.log import Row
from multidraft.runtime.services import ProcessServices
from multidraft.story.plan_state import PlanState
from multidraft.story.story import WITHOUT_CALLS, Story, stories


def rejection(reason: str) -> r.Judged:
    return r.Judged(checks=(r.Finding("plan", False, reason=reason),))


def for_checks(services: ProcessServices, story: Story, reader: str | None = None) -> Request:
    return ContextBuilder(services, story).request_for_checks(reader)


def conclude(
    services: ProcessServices, judge: Judge, plan_state: PlanState, request: Request, halt: Event
) -> r.Judged:
    """The checks' findings on a finished plan's answer."""
    if verdict := services.crashes.verdict(request.id, services.name):
        return r.Judged(error=verdict)
    try:
        answer = plan_state.result()
    except Unresolved as error:
        return rejection(f"its answer cannot be made: {error}")
    with services.crashes.on(request.id):
        return replace(judge.judge(answer, request, halt), resolved=answer)


def try_plan(
    services: ProcessServices,
    judge: Judge,
    draft: Row[r.Drafted],
    request: Request,
    fence: int,
    halt: Event,
) -> r.Judged:
    story = stories(services.log, [request.id], WITHOUT_CALLS)[request.id]  # this thread's own
    plan, toolbox = story.plan_of(draft), services.tools.toolbox
    plan_state = story.plan_state(before=draft.round)
    try:
        for name in (name for name, value in plan.inputs.items() if value is None):
            raise InputError(f'the input "{name}" has no value. Give it one.')
        plan_state.lay(plan, draft.id, draft.round, story.rounds[draft.round].observation)
        vet_steps(
            plan.steps, plan_state.inputs, toolbox, allowed_to(story, draft.id, services.topology)
        )
    except InputError as error:
        return rejection(str(error))
    if story.submitted.plan_only:
        delivered = replace(plan, objective=plan.objective or plan_state.objective).to_dict()
        return r.Judged(intent_key(plan_state, toolbox), resolved=delivered, pending=True)
    refused = refusals(story, plan_state, toolbox, trial=True)
    if draft.record.value is not None and not refused:  # a written plan has no rival to be tried by
        StepRunner(services, story, fence, trial=draft.id).run(plan_state, halt)
    if plan_state.finished and not plan_state.open:
        return conclude(services, judge, plan_state, request, halt)
    troubles = [
        (each.step.id, end) for each, end in plan_state.troubles() if each.draft == draft.id
    ]
    for _, ended in troubles:
        if ended.outage:
            return r.Judged(error=ended.reason, outage=True)
    setbacks = [f"step {name}: {ended.reason}" for name, ended in troubles]
    setbacks += [f"the gate would refuse it: {each.reason}" for each in refused]
    writes = any(toolbox.writes(each.step.tool) for each in plan_state.unended())
    imaginers = services.topology.imagination if writes and not setbacks else ()
    return r.Judged(
        intent_key(plan_state, toolbox),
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
