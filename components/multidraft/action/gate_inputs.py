"""What a request's story tells the gate about a step: how firm its plan is, and what it read."""

from multidraft.formats import records as r
from multidraft.story.plan_state import PlanState, PlanStep
from multidraft.story.story import Story
from multidraft.tools.gate import GateInputs, rule
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import Topology


def standing(story: Story, upto: str | None = None) -> r.Decided:
    """The weakest of the decisions that a plan rests on. One to ask a question commits nothing."""
    found: list[r.Decided] = []
    for round_ in story.decided():
        won = round_.winner
        plan = story.plan_of(won) if won and won.record.form == "plan" else None
        asks = plan and plan.open and not any(s.tool or s.delegate for s in plan.steps)
        if round_.decision and won and (not asks or round_ is story.round):
            found.append(round_.decision)
        if won and won.id == upto:
            break
    return min(
        found or [r.Decided("")],
        key=lambda each: (r.OUTCOMES.index(each.outcome or "disputed"), each.confidence or 0),
    )


def _document(story: Story) -> str | None:
    given = story.submitted
    if given.name:
        return f"the document {given.name}"
    return "a row of a batch" if given.batch else given.via


def _read_by(story: Story, plan_state: PlanState, author: str | None) -> str | None:
    """The untrusted material that a draft's author had seen; with none named, that anyone has."""
    draft = story.draft(author) if author else None
    if draft and story.submitted.plan is not None and draft.record.value is None:
        return None
    repairing = draft and story.rounds[draft.round].observation
    scopes = {each.scope for each in plan_state.history if draft and each.round < draft.round}
    for call in story.step_history.calls.values():
        intent = call.record
        if draft and intent.slot:
            seen = intent.slot.by == draft.record.slot.by and call.round <= draft.round
        else:
            seen = not draft or bool(repairing and intent.place and intent.place.scope in scopes)
        if seen and not intent.trusted:
            return f"the output of {intent.tool}"
    for each in draft.record.recalled if draft else ():
        if each.untrusted:
            return f"what {each.by} recalled"
    return _document(story)


def untrusted(story: Story, plan_state: PlanState, plan_step: PlanStep) -> str | None:
    """Follows the step's arguments back, through every step whose result went into them."""
    todo, seen = [plan_step], {plan_step.step.id}
    while todo:
        each = todo.pop()
        by_a_specialist = (
            each.parent or each.resumed or (each is not plan_step and each.step.delegate)
        )
        if found := _read_by(story, plan_state, None if by_a_specialist else each.author):
            return found
        for call in () if each is plan_step else story.step_history.at(each.place, r.ToolBegan):
            if call.record.purpose == "step" and not call.record.trusted:
                return f"the output of {call.record.tool} in step {each.step.id}"
        sources = [
            name for name in each.step.sources if name in plan_state.steps and name not in seen
        ]
        seen.update(sources)
        todo += [plan_state.steps[name] for name in sources]
    return None


def gate_inputs_of(
    story: Story, plan_state: PlanState, plan_step: PlanStep, writes: bool
) -> GateInputs:
    decided = any(each.winner and each.winner.id == plan_step.draft for each in story.decided())
    decision = standing(story, plan_step.draft) if decided else r.Decided("")
    return GateInputs(
        story.submitted.read_only,
        decision.outcome,
        decision.confidence,
        untrusted(story, plan_state, plan_step) if writes else None,
    )


def seat_of(story: Story, draft_id: str) -> r.Seat | None:
    draft = story.draft(draft_id)
    return story.rounds[draft.round].seats.get(draft.record.slot.by) if draft else None


def allowed_to(story: Story, draft_id: str, topology: Topology) -> tuple[str, ...] | None:
    """The tools that the draft's recipe holds it to, if it does."""
    seat = seat_of(story, draft_id)
    recipe = topology.recipe(seat.recipe if seat else None)
    return recipe.tools if recipe else None


def writes_elsewhere(story: Story, plan_step: PlanStep) -> frozenset[str]:
    """The writes that other rounds of the request, or earlier tries of it, have begun."""
    calls = (row.record for row in story.step_history.calls.values())
    effects = (each for each in calls if each.effect != "read" and each.place)
    elsewhere = (e.binding for e in effects if e.place and e.place.scope != plan_step.scope)
    return frozenset([*elsewhere, *story.submitted.made])


def unapproved(story: Story, plan_step: PlanStep) -> dict[str, str]:
    """The calls that other steps have asked for and not been granted, each with its step."""
    step_history = story.step_history
    return {
        row.record.binding: row.record.place.step
        for row in step_history.questions.values()
        if row.record.about == "approval"
        and row.record.place != plan_step.place
        and not (
            row.id in step_history.replies and step_history.replies[row.id].record.value == "yes"
        )
    }


def refusals(
    story: Story, plan_state: PlanState, toolbox: Toolbox, trial: bool = False
) -> list[r.Gated]:
    """The steps that the gate is sure to refuse, so that no effect is caused on the way to one."""
    found: list[r.Gated] = []
    fresh = [
        each for each in plan_state.unended() if not story.step_history.at(each.place, r.ToolBegan)
    ]
    calls = [each for each in fresh if each.step.tool or each.step.delegate]
    left = toolbox.topology.budget.steps
    left -= sum(not row.record.about for row in story.step_history.calls.values())
    known: dict[tuple[str, str], GateInputs] = {}
    for number, each in enumerate(calls):
        tool = each.step.tool or f"specialist:{each.step.delegate}"
        if number == max(0, left):
            spent = (
                f"the plan needs {len(calls)} more steps, and the request's budget of "
                f"{toolbox.topology.budget.steps} steps has {number} left. Raise [budget] steps"
            )
            found.append(r.Gated(tool, "deny", spent, each.place))
        elif toolbox.has(tool):
            if (key := (each.draft, tool)) not in known:
                best = GateInputs(story.submitted.read_only, "verified", 1.0)
                known[key] = (
                    best if trial else gate_inputs_of(story, plan_state, each, writes=False)
                )
            if (ruling := rule(toolbox.settings(tool), known[key])).verdict == "deny":
                found.append(r.Gated(tool, "deny", ruling.reason, each.place))
    return found
