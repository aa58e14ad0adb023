"""Plans as values: reading one, its references and conditions, revising it, and the gate."""

import dataclasses
import itertools

import pytest

from multidraft import InputError, Plan
from multidraft.formats import records as r
from multidraft.formats.plan import conditions, references
from multidraft.log import Row
from multidraft.story.plan_state import PlanState
from multidraft.story.step_history import StepHistory
from multidraft.tools.calculator import calculate, operand
from multidraft.tools.gate import GateInputs, rule
from multidraft.tools.settings import Settings
from multidraft.topology import spec
from tests.plans import plan, step, sums


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ([], "a plan is an object"),
        (plan(), "has no steps"),
        (plan(sums("a", "${b}"), sums("b", "1", after=["a"])), "cycle: a -> b -> a"),
        (plan(sums("a", "${a}")), "cycle: a -> a"),
        (plan(sums("a", "1"), sums("a", "2")), '"a" names two steps'),
        (plan(sums("a b", "1")), "cannot have that id"),
        (plan(step("a")), 'must have "tool", "delegate" or "ask"'),
        (plan(sums("a", "1", afer=["b"])), 'unknown key "afer". Did you mean "after"?'),
        (plan(sums("a", "${oops")), 'step "a": "${oops" is no reference'),
        (plan(sums("a", "1", expect={"minimun": 1})), 'Did you mean "minimum"?'),
        (plan(sums("a", "1", expect={"type": "numbr"})), "is not a JSON Schema"),
        (plan(sums("a", "1", expect={"tool": "x"})), "missing required field schema"),
        (plan(sums("a", "1", requires={"minimum": 1})), '"requires" names no step'),
        (plan(sums("a", "1", requires={"type": "number"})), '"requires" names no step'),
        (plan(sums("a", float("nan"))), "JSON cannot hold"),
    ],
)
def test_what_is_no_plan_is_refused(written, message):
    with pytest.raises(InputError) as raised:
        Plan.from_dict(written)
    assert message in str(raised.value)


def test_a_plan_survives_its_own_dict_and_references_imply_order():
    made = Plan.from_dict(
        plan(
            sums(1, "1"),
            sums("b", "${1} + 1", requires={"c.size": {"minimum": 1}}),
            sums("c", "1", after=1, expect={"const": "${c}"}),
        )
    )
    assert Plan.from_dict(made.to_dict()) == made
    assert [each.needs for each in made.steps] == [[], ["1", "c"], ["1"]]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("${a}", {"n": 2, "l": [5, 6]}),
        ("${a.n}", 2),
        ("n=${a.n}", "n=2"),
        (["${a.l.1}", "${a.l[0]}"], [6, 5]),
        ("$${a} costs $5 {x}", "${a} costs $5 {x}"),
        ("${sly} ${sly}", "${a} ${a}"),
    ],
)
def test_references(written, expected):
    assert references.filled(written, {"a": {"n": 2, "l": [5, 6]}, "sly": "${a}"}) == expected


@pytest.mark.parametrize(
    ("value", "schema", "holds"),
    [
        (5, {"minimum": 3}, True),
        ("5", {"minimum": 3}, False),
        (None, {"properties": {"a": {"const": 1}}}, False),
        (7, {"const": "${n}"}, True),
        ("a.c", {"pattern": "^${dots}$"}, True),
        ("abc", {"pattern": "^${dots}$"}, False),
        ("abc", {"pattern": "${dots}"}, False),
        (7, {"minimum": "${dots}"}, False),
    ],
)
def test_conditions_can_fail(value, schema, holds):
    assert (conditions.unmet(value, schema, {"n": 7, "dots": "a.c"}) is None) is holds


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("10 percent of 550", 55),
        ("10% of (120 + 340 + 90)", 55),
        ("550 * 10 per cent", 55),
        (f"{operand(-3)} ^ 2", 9),
        (f"{operand(-10)}% of 50", -5),
        (f"{operand(1e-7)} * 10000000", 1),
    ],
)
def test_the_calculator_takes_percent_and_any_result(expression, value):
    assert calculate(expression) == value


def surprised():
    """1 and 2 are done, 3 went wrong, 4 waits for it, and x has nothing to do with it."""
    plan_state = PlanState(StepHistory())
    steps = [sums("1", "1"), sums("2", "${1}"), sums("3", "${2}"), sums("4", "${3} + 1")]
    plan_state.lay(Plan.from_dict(plan(*steps, sums("x", "9"), answer="${3}")), "d1", 1, None)
    for n, (name, state) in enumerate([("1", "done"), ("2", "done"), ("3", "failed")]):
        ended = r.StepEnded(r.StepId("d1", name), state, result=n)
        plan_state.step_history.add(Row("action.1", n, 0.0, "q", 1, None, ended, b""))
    return plan_state, r.Observation("d1", "it went wrong", "3", plan_state.affected_by("3"))


def test_a_revision_replaces_only_the_affected_steps():
    plan_state, why = surprised()
    repair = plan(sums("1", "1"), sums("3a", "${2}"), sums("3b", "${3a}"))
    plan_state.lay(Plan.from_dict(repair), "d2", 2, why)
    assert why.affected == ("3", "4")
    assert [(each.step.id, plan_state.state(each), each.scope) for each in plan_state.history] == [
        ("1", "done", "d1"),
        ("2", "done", "d1"),
        ("3", "revised", "d1"),
        ("3a", "pending", "d2"),
        ("3b", "pending", "d2"),
        ("4", "pending", "d2"),
        ("x", "pending", "d1"),
    ]
    assert (plan_state.steps["4"].step.args, plan_state.answer) == (
        {"expression": "${3b} + 1"},
        "${3b}",
    )
    assert [each.step.id for each in plan_state.ready()] == ["3a", "x"]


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


def settings(effect="write", policy="allow", **more):
    return Settings("t", spec.Tool(name="t"), effect, policy, **more)


@pytest.mark.parametrize(
    ("tool", "gate_inputs", "verdict"),
    [
        (settings(), {}, "allow"),
        (settings(), {"read_only": True}, "deny"),
        (settings("read"), {"read_only": True, "outcome": "disputed", "untrusted": "x"}, "allow"),
        (settings(), {"outcome": "disputed"}, "ask"),
        (settings(when_disputed="allow"), {"outcome": "disputed"}, "allow"),
        (settings(), {"untrusted": "a document"}, "ask"),
        (settings(when_untrusted="deny"), {"untrusted": "a document"}, "deny"),
        (settings(), {"repeated": True}, "ask"),
        (settings(idempotent=True), {"repeated": True}, "allow"),
        (settings(min_outcome="agreed"), {}, "allow"),
        (settings(min_outcome="verified"), {}, "ask"),
        (settings(policy="ask", min_outcome="verified"), {}, "deny"),
        (settings(min_confidence=0.9), {}, "ask"),
        (settings(min_confidence=0.9), {"confidence": 0.89}, "ask"),
        (settings(min_confidence=0.9), {"confidence": 0.9}, "allow"),
    ],
)
def test_the_gate(tool, gate_inputs, verdict):
    assert rule(tool, GateInputs(**{"outcome": "agreed", **gate_inputs})).verdict == verdict


def test_no_grounds_loosen_a_policy():
    options = [(0, 1), (None, *r.OUTCOMES), (None, 1.0), (None, "x"), (0, 1), (None, "sure?")]
    lax = dict.fromkeys(("when_disputed", "when_untrusted", "when_repeated"), "allow")
    assert len(options) == len(dataclasses.fields(GateInputs))
    for values in itertools.product(*options):
        assert rule(settings(policy="ask", **lax), GateInputs(*values)).verdict != "allow"
        assert rule(settings(policy="deny", **lax), GateInputs(*values)).verdict == "deny"
