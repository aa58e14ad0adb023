"""Laying a repair over a plan (rule 15)."""

import pytest

from multidraft import InputError, Plan
from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.story.plan_state import PlanState
from multidraft.story.step_history import StepHistory
from tests.plans import plan, sums


def surprised(**keys_of_step_3):
    """1 and 2 are done, 3 went wrong, 4 waits for it, and x has nothing to do with it."""
    steps = [
        sums("1", "1"),
        sums("2", "${1}"),
        sums("3", "${2}", **keys_of_step_3),
        sums("4", "${3} + 1"),
        sums("x", "9"),
    ]
    plan_state = PlanState(StepHistory())
    plan_state.lay(Plan.from_dict(plan(*steps, answer="${3}")), "d1", 1, None)
    for offset, (name, state) in enumerate([("1", "done"), ("2", "done"), ("3", "failed")]):
        ending = r.StepEnded(r.StepId("d1", name), state, result=offset)
        plan_state.step_history.add(Row("action.1", offset, 0.0, "q", 1, None, ending, b""))
    return plan_state, r.Observation("d1", "it went wrong", "3", plan_state.affected_by("3"))


def repaired(**keys_of_step_3):
    """Step 3 is replaced by 3a and 3b. The repair also repeats step 1, as a model's may."""
    plan_state, why = surprised(**keys_of_step_3)
    repair = plan(sums("1", "1"), sums("3a", "${2}"), sums("3b", "${3a}"))
    plan_state.lay(Plan.from_dict(repair), "d2", 2, why)
    return plan_state


def test_a_surprise_affects_its_step_and_those_that_wait_for_it():
    _, why = surprised()
    assert why.affected == ("3", "4")


def test_a_revision_replaces_only_the_affected_steps():
    plan_state = repaired()
    history = [(step.step.id, plan_state.state(step), step.scope) for step in plan_state.history]
    assert history == [
        ("1", "done", "d1"),
        ("2", "done", "d1"),
        ("3", "revised", "d1"),
        ("3a", "pending", "d2"),
        ("3b", "pending", "d2"),
        ("4", "pending", "d2"),
        ("x", "pending", "d1"),
    ]
    assert [plan_step.step.id for plan_step in plan_state.ready()] == ["3a", "x"]


def test_references_to_the_replaced_step_mean_the_repairs_last():
    plan_state = repaired()
    assert plan_state.steps["4"].step.args == {"expression": "${3b} + 1"}
    assert plan_state.answer == "${3b}"


def test_a_repair_that_sheds_a_question_is_guarded():
    plan_state = repaired(ask="Sure?")
    guards = {name: step.guard for name, step in plan_state.steps.items() if step.guard}
    assert guards == dict.fromkeys(["3a", "3b", "4"], "it replaces step 3, which was to ask: Sure?")


@pytest.mark.parametrize(
    ("repair", "message"),
    [
        (plan(sums("2", "5"), sums("3", "1")), 'step "2" is finished or was not affected'),
        (plan(sums("x", "5"), sums("3", "1")), 'step "x" is finished or was not affected'),
        (plan(sums("n", "1"), replaces=["x"]), "not an affected step"),
        (plan(answer="all is well"), "has no new step"),
        (plan(sums("n", "${3}")), 'refers to "3"'),
        (plan(sums("3", "${4}")), "cycle"),
    ],
)
def test_a_revision_that_oversteps_is_refused(repair, message):
    plan_state, why = surprised()
    with pytest.raises(InputError, match=message):
        plan_state.lay(Plan.from_dict(repair), "d2", 2, why)
