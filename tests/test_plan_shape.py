"""Plans as values: reading one, its references and its conditions."""

import pytest

from multidraft import InputError, Plan
from multidraft.formats.plan import conditions, references
from multidraft.tools.calculator import calculate, operand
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
        (plan(sums("a", "1", expect={"tool": "x"})), 'has no "schema". Add it.'),
        (plan(sums("a", "1", requires={"minimum": 1})), '"requires" names no step'),
        (plan(sums("a", "1", requires={"type": "number"})), '"requires" names no step'),
        (plan(sums("a", float("nan"))), "JSON cannot hold"),
    ],
)
def test_what_is_no_plan_is_refused(written, message):
    with pytest.raises(InputError) as raised:
        Plan.from_dict(written)
    assert message in str(raised.value)


def interlinked_plan():
    steps = [
        sums(1, "1"),
        sums("b", "${1} + 1", requires={"c.size": {"minimum": 1}}),
        sums("c", "1", after=1, expect={"const": "${c}"}),
    ]
    return Plan.from_dict(plan(*steps))


def test_a_plan_survives_its_own_dict():
    assert Plan.from_dict(interlinked_plan().to_dict()) == interlinked_plan()


def test_references_and_preconditions_imply_order():
    assert [step.needs for step in interlinked_plan().steps] == [[], ["1", "c"], ["1"]]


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
def test_references_are_filled_in_once_and_keep_their_type_when_alone(written, expected):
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
