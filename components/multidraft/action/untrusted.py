"""Whether text that anyone could have written went into a step, which tightens the gate."""

from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.story.plan_state import PlanState
from multidraft.story.plan_step import PlanStep
from multidraft.story.story import Story


def untrusted_origin(story: Story, plan_state: PlanState, target: PlanStep) -> str | None:
    """Names the first such text that is found, if there is any.

    It follows the step's arguments back, through every step whose result went into them.
    """
    to_visit = [target]
    visited = {target.step.id}
    while to_visit:
        plan_step = to_visit.pop()
        is_source = plan_step is not target
        origin = _read_by_author(story, plan_state, plan_step, is_source)
        if origin is None and is_source:
            origin = _own_output(story, plan_step)
        if origin:
            return origin
        for source in plan_step.sources:
            if source in plan_state.steps and source not in visited:
                visited.add(source)
                to_visit.append(plan_state.steps[source])
    return None


def _own_output(story: Story, plan_step: PlanStep) -> str | None:
    for call in story.step_history.at(plan_step.place, r.ToolBegan):
        if call.record.purpose == "step" and not call.record.trusted:
            return f"the output of {call.record.tool} in step {plan_step.step.id}"
    return None


def _read_by_author(
    story: Story, plan_state: PlanState, plan_step: PlanStep, is_source: bool
) -> str | None:
    """A specialist may have been handed anything, so for its steps all that was read counts."""
    gave_a_result = is_source and plan_step.step.delegate
    by_a_specialist = plan_step.parent or plan_step.resumed or gave_a_result
    draft = None if by_a_specialist else story.draft(plan_step.author)
    if draft is None:
        calls = list(story.step_history.calls.values())
        return _tool_output(calls) or _input(story.submitted)
    if story.submitted.plan is not None and draft.record.value is None:
        return story.submitted.via if story.submitted.delivers else None  # the user wrote it
    calls = _calls_seen_by(story, plan_state, draft)
    return _tool_output(calls) or _recalled(draft.record) or _input(story.submitted)


def _calls_seen_by(
    story: Story, plan_state: PlanState, draft: Row[r.Drafted]
) -> list[Row[r.ToolBegan]]:
    """Its drafter's own calls so far and, in a later round, those of the earlier rounds' steps."""
    history = story.step_history
    seen = []
    for call in history.at(None, r.ToolBegan):
        slot = call.record.slot
        if slot and slot.by == draft.record.slot.by and call.round <= draft.round:
            seen.append(call)
    if story.rounds[draft.round].observation:
        earlier_scopes = {step.scope for step in plan_state.history if step.round < draft.round}
        for call in history.calls.values():
            if call.record.place and call.record.place.scope in earlier_scopes:
                seen.append(call)
    return seen


def _tool_output(calls: list[Row[r.ToolBegan]]) -> str | None:
    for call in calls:
        if not call.record.trusted:
            return f"the output of {call.record.tool}"
    return None


def _recalled(draft: r.Drafted) -> str | None:
    for recall in draft.recalled:
        if recall.untrusted:
            return f"what {recall.by} recalled"
    return None


def _input(submitted: r.Submitted) -> str | None:
    if submitted.name:
        return f"the document {submitted.name}"
    if submitted.batch:
        return "a row of a batch"
    return submitted.via
