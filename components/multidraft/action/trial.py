"""Judging a plan: it is vetted, run as far as it only reads, and named by what it comes to."""

from threading import Event

from msgspec.structs import replace

from multidraft.action.gate_inputs import Refusal, allowed_tools, refusals
from multidraft.action.intent import intent_key
from multidraft.action.step_runner import StepRunner
from multidraft.base.errors import InputError
from multidraft.checks import Judge
from multidraft.execution.vetting import vet_steps
from multidraft.formats import records as r
from multidraft.formats.extension_api import Request
from multidraft.formats.plan.references import Unresolved
from multidraft.log import Row
from multidraft.runtime.services import ProcessServices
from multidraft.story.plan_state import PlanState
from multidraft.story.story import WITHOUT_CALLS, Story, stories


def rejection(reason: str) -> r.Judged:
    return r.Judged(checks=(r.Finding("plan", False, reason=reason),))


def try_plan(
    services: ProcessServices,
    judge: Judge,
    draft: Row[r.Drafted],
    request: Request,
    fence: int,
    halt: Event,
) -> r.Judged:
    """A plan that only reads is judged by its answer; any other by its writes (rule 12)."""
    story = stories(services.log, [request.id], WITHOUT_CALLS)[request.id]  # this thread's own
    judged = _tried(services, judge, story, draft, request, fence, halt)
    if judged.objection:
        return judged
    doubts = (step.doubt for step in story.plan_of(draft).steps if step.doubt)
    return replace(judged, doubt=next(doubts, None))


def _tried(
    services: ProcessServices,
    judge: Judge,
    story: Story,
    draft: Row[r.Drafted],
    request: Request,
    fence: int,
    halt: Event,
) -> r.Judged:
    toolbox = services.tools.toolbox
    try:
        plan_state = _vetted(services, story, draft)
    except InputError as error:
        return rejection(str(error))
    if story.submitted.plan_only:
        plan = story.plan_of(draft)
        delivered = replace(plan, objective=plan.objective or plan_state.objective).to_dict()
        return r.Judged(intent_key(plan_state, toolbox), resolved=delivered, pending=True)
    refused = refusals(story, plan_state, toolbox, in_trial=True)
    is_written = draft.record.value is None  # and so has no rival to be tried against
    if not (refused or is_written):
        StepRunner(services, story, fence, trial=draft.id).run(plan_state, halt)
    if plan_state.finished and not plan_state.open:
        return check_result(services, judge, plan_state, request, halt)
    return _unfinished(services, plan_state, draft, refused)


def _vetted(services: ProcessServices, story: Story, draft: Row[r.Drafted]) -> PlanState:
    """The request's plan as it would be if this draft won. Raises InputError for a faulty one."""
    plan = story.plan_of(draft)
    if missing := [name for name, value in plan.inputs.items() if value is None]:
        raise InputError(f'the input "{missing[0]}" has no value. Give it one.')
    plan_state = story.plan_state(before=draft.round)
    plan_state.lay(plan, draft.id, draft.round, story.rounds[draft.round].observation)
    allowed = allowed_tools(story, draft.id, services.topology)
    vet_steps(plan.steps, plan_state.inputs, services.tools.toolbox, allowed)
    return plan_state


def _unfinished(
    services: ProcessServices, plan_state: PlanState, draft: Row[r.Drafted], refused: list[Refusal]
) -> r.Judged:
    """The findings on a plan that has steps left: what stands in its way, or who is to try it."""
    toolbox = services.tools.toolbox
    setbacks = []
    for plan_step, ending in plan_state.troubles():
        if plan_step.draft != draft.id:
            continue
        if ending.outage:
            return r.Judged(error=ending.reason, outage=True)
        setbacks.append(f"step {plan_step.step.id}: {ending.reason}")
    setbacks += [f"the gate would refuse it: {refusal.reason}" for refusal in refused]
    judged = r.Judged(intent_key(plan_state, toolbox), pending=True)
    if setbacks:
        return replace(judged, setback=setbacks[0])
    imaginers = services.topology.imagination
    writes = any(toolbox.writes(plan_step.step.tool) for plan_step in plan_state.unended())
    if imaginers and writes:
        return replace(judged, imaginer=imaginers[draft.offset % len(imaginers)].name)
    return judged


def check_result(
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
        return judge.judge_resolved(answer, request, halt)


def with_prediction(judged: r.Judged, imagined: Row[r.Imagined]) -> r.Judged:
    """The findings on a plan, with what came of it in Imagination's copy of the workspace.

    A check that rejects the copy rejects the plan. A step that fails there may be the copy's
    fault, so that only puts the plan behind the others.
    """
    in_copy = imagined.record.judged or r.Judged()
    failure = imagined.record.failure or in_copy.error
    return replace(
        judged,
        imaginer=None,
        imagined=imagined.id,
        checks=in_copy.checks,
        setback=f"in a copy, {failure}" if failure else None,
    )
