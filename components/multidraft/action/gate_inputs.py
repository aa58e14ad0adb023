"""What a request's story tells the gate about a step: how firm its plan is, and what it read."""

from dataclasses import dataclass

from multidraft.action.untrusted import untrusted_origin
from multidraft.formats import records as r
from multidraft.story.plan_state import PlanState
from multidraft.story.plan_step import PlanStep
from multidraft.story.round import Round
from multidraft.story.story import Story
from multidraft.tools.gate import GateInputs, rule
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import Topology

NO_DECISION = r.Decided("")


@dataclass(frozen=True)
class Refusal:
    step: r.StepId
    tool: str
    reason: str


def weakest_decision(story: Story, up_to_draft: str | None = None) -> r.Decided:
    """Of the decisions that a plan rests on, the one with the least support."""
    decisions = []
    for round_ in story.decided():
        winner = round_.winner
        if round_.decision is None or winner is None:
            continue
        if round_ is story.round or not _only_asks(story, round_):
            decisions.append(round_.decision)
        if winner.id == up_to_draft:
            break
    return min(decisions, key=_support, default=NO_DECISION)


def _support(decision: r.Decided) -> tuple[int, float]:
    return r.OUTCOMES.index(decision.outcome or "disputed"), decision.confidence or 0


def _only_asks(story: Story, round_: Round) -> bool:
    """A decision to ask the operator a question commits the request to nothing."""
    winner = round_.winner
    if winner is None or winner.record.form != "plan":
        return False
    plan = story.plan_of(winner)
    return plan.open and not any(step.tool or step.delegate for step in plan.steps)


def gate_inputs_of(
    story: Story, plan_state: PlanState, plan_step: PlanStep, writes: bool
) -> GateInputs:
    """A step that is on trial has no decision behind it yet."""
    has_won = any(draft.id == plan_step.draft for draft in story.winners())
    decision = weakest_decision(story, plan_step.draft) if has_won else NO_DECISION
    untrusted = untrusted_origin(story, plan_state, plan_step) if writes else None
    return GateInputs(story.submitted.read_only, decision.outcome, decision.confidence, untrusted)


def allowed_tools(story: Story, draft: str, topology: Topology) -> tuple[str, ...] | None:
    """The tools that the draft's recipe holds it to, if it does."""
    seat = story.seat_of(draft)
    recipe = topology.recipe(seat.recipe if seat else None)
    return recipe.tools if recipe else None


def writes_elsewhere(story: Story, plan_step: PlanStep) -> frozenset[str]:
    """The writes that other rounds of the request, or earlier tries of it, have begun."""
    bindings = set(story.submitted.made)
    for scope, written in story.step_history.writes_by_scope.items():
        if scope != plan_step.scope:
            bindings |= written
    return frozenset(bindings)


def unapproved(story: Story, plan_step: PlanStep) -> dict[str, str]:
    """The calls that other steps have asked for and not been granted, each with its step."""
    history = story.step_history
    steps = {}
    for row in history.questions.values():
        question = row.record
        reply = history.replies.get(row.id)
        is_granted = reply is not None and reply.record.value == "yes"
        if question.about == "approval" and question.place != plan_step.place and not is_granted:
            for binding in question.bindings or [question.binding]:
                steps[binding] = question.place.step
    return steps


def refusals(
    story: Story, plan_state: PlanState, toolbox: Toolbox, in_trial: bool = False
) -> list[Refusal]:
    """The steps that the gate is sure to refuse, so that no effect is caused on the way to one.

    In a trial the plan has no support yet, so it is given the best that there could be.
    """
    calls = _calls_to_come(plan_state)
    budget = toolbox.topology.budget.steps
    steps_left = max(0, budget - _steps_spent(story))
    inputs_by_draft: dict[str, GateInputs] = {}
    found = []
    for number, plan_step in enumerate(calls):
        tool = plan_step.step.call_name or ""
        if number == steps_left:
            reason = (
                f"the plan needs {len(calls)} more steps, and the request's budget of "
                f"{budget} steps has {steps_left} left. Raise [budget] steps"
            )
            found.append(Refusal(plan_step.place, tool, reason))
            continue
        if not toolbox.has(tool):
            continue
        if in_trial:
            inputs = GateInputs(story.submitted.read_only, "verified", 1.0)
        elif plan_step.draft in inputs_by_draft:
            inputs = inputs_by_draft[plan_step.draft]
        else:
            inputs = gate_inputs_of(story, plan_state, plan_step, writes=False)
            inputs_by_draft[plan_step.draft] = inputs
        ruling = rule(toolbox.settings(tool), inputs)
        if ruling.verdict == "deny":
            found.append(Refusal(plan_step.place, tool, ruling.reason))
    return found


def steps_left_for_a_set(story: Story, plan_state: PlanState, topology: Topology) -> int:
    """For one step with `for_each`, which has been counted as one call so far."""
    others = len(_calls_to_come(plan_state)) - 1
    return max(0, topology.budget.steps - _steps_spent(story) - others)


def _steps_spent(story: Story) -> int:
    return sum(not call.record.about for call in story.step_history.calls.values())


def _calls_to_come(plan_state: PlanState) -> list[PlanStep]:
    """The steps that call a tool or a specialist, and have not begun."""
    return [
        plan_step
        for plan_step in plan_state.unended()
        if plan_step.step.call_name and not plan_state.has_begun(plan_step)
    ]
