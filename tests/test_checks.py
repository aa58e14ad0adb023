"""The built-in checks, and what any check may return."""

import json
import sys

import pytest

from multidraft import InputError, Request
from multidraft.checks import Judge
from multidraft.topology import load
from tests.world import drafter

SOURCE = "Acme  Ltd, 3 Feb 2024. Net 1,200.00, tax 240.00. Code AB-120. Refund -7.50."
TASK = """
[task]
day_first = true
[task.schema.properties]
shop = { type = "string" }
day = { type = "string", format = "date" }
net = { type = "number" }
tax = { type = "number" }
items = { type = "array" }
"""


def check(use, **keys):
    lines = [f"{key} = {json.dumps(value)}" for key, value in {"use": use, **keys}.items()]
    return "\n".join(["[[check]]", *lines])


def python_check(code, **keys):
    return check("command", command=[sys.executable, "-c", code], **keys)


def judge_with(world, table):
    return Judge(load(world.topology(TASK, drafter("direct"), table)))


def finding(world, table, answer):
    """What the one check finds, of an answer that fits the task's schema."""
    _of_the_schema, found = judge_with(world, table).judge(answer, Request("id", SOURCE)).checks
    return found


@pytest.mark.parametrize(
    "answer",
    [
        {"shop": "ACME LTD"},
        {"net": 1200},
        {"net": -7.5},
        {"net": 120},
        {"day": "2024-02-03"},
        {"items": ["tax"]},
    ],
)
def test_in_source_passes_a_value_however_it_is_written(world, answer):
    assert finding(world, check("in_source"), answer).passed is True


@pytest.mark.parametrize(
    ("answer", "named"),
    [
        ({"shop": "Acm"}, 'shop "Acm"'),
        ({"net": 200}, 'net "200"'),
        ({"net": 7.5}, 'net "7.5"'),
        ({"net": -120}, 'net "-120"'),
        ({"day": "2024-03-02"}, 'day "2024-03-02"'),
        ({"items": ["tax", ""]}, 'items ""'),
    ],
)
def test_in_source_names_the_value_that_is_not_there(world, answer, named):
    assert finding(world, check("in_source"), answer).reason == f"{named} is not in the source"


@pytest.mark.parametrize(
    ("table", "good", "bad", "reason"),
    [
        pytest.param(
            check("in_source", field="tax"),
            {"tax": 240, "net": 1},
            {"tax": 24},
            'tax "24" is not in the source',
            id="in_source for one field",
        ),
        pytest.param(
            check("pattern", pattern="[A-Z]+"),
            {"shop": "AB"},
            {"shop": "AB1"},
            'shop "AB1" does not match [A-Z]+',
            id="pattern",
        ),
        pytest.param(
            check("schema") + "\nschema.required = ['net']",
            {"net": 1},
            {},
            "$: 'net' is a required property",
            id="schema",
        ),
        pytest.param(
            check("relation", holds="sum(items.price) + tax == net"),
            {"items": [{"price": 0.1}, {"price": 0.2}], "tax": "0.3", "net": 0.6},
            {"items": [], "tax": 4, "net": 4.01},
            'sum(items.price) + tax == net does not hold for {"items": [], "tax": 4, "net": 4.01}',
            id="relation of numbers",
        ),
        pytest.param(
            check("relation", holds="day < '2024-03-01'"),
            {"day": "29/02/2024"},
            {"day": "01/03/2024"},
            """day < '2024-03-01' does not hold for {"day": "01/03/2024"}""",
            id="relation of dates",
        ),
    ],
)
def test_a_built_in_check_passes_one_answer_and_rejects_another(world, table, good, bad, reason):
    assert finding(world, table, good).passed is True
    assert finding(world, table, bad).reason == reason


def test_an_answer_that_breaks_the_tasks_schema_meets_no_other_check(world):
    judge = judge_with(world, check("in_source"))
    (only,) = judge.judge({"net": "lots"}, Request("id", SOURCE)).checks
    assert only.name == "schema"
    assert only.reason == "$.net: 'lots' is not of type 'number'"


def test_a_relation_abstains_where_a_field_is_missing(world):
    assert finding(world, check("relation", holds="tax < net"), {"tax": 1}).passed is None


def test_a_command_reads_the_answer_untouched_by_any_shell(world):
    table = python_check("import sys; sys.exit('saw it' if '$(x)' in input() else 0)")
    assert finding(world, table, {"shop": "plain"}).passed is True
    assert finding(world, table, {"shop": "$(x)"}).reason.endswith(" exited with 1: saw it")


def test_a_command_that_hangs_is_ended_and_rejects(world):
    table = python_check("import time; time.sleep(60)", timeout=0.2)
    assert finding(world, table, {}).reason.endswith(" did not finish within 0.2 s")
    assert world.processes() == []


@pytest.mark.parametrize(
    ("code", "passed"),
    [
        ("True", True),
        ("None", None),
        ("False", False),
        ("multidraft.Reject('no')", False),
        ("'yes'", False),
        ("1 / 0", False),
        ("exit(0)", False),
    ],
)
def test_only_true_passes_a_users_check(world, code, passed):
    world.mine(f"def check(answer, request): return {code}")
    assert finding(world, check("mine:check", proves=True), {}).passed is passed


@pytest.mark.parametrize(
    "table",
    [
        check("pattern", pattern="a", proves=True),
        check("schema", proves=True) + "\nschema.type = 'object'",
        check("mine:is_short", proves=True),
    ],
    ids=["pattern", "schema", "a user's own"],
)
def test_a_check_that_declares_it_cannot_prove_is_not_let_to(world, table):
    world.mine("""
        @multidraft.declare(can_prove=False)
        def is_short(answer, request):
            return len(answer) < 5
    """)
    with pytest.raises(InputError, match="cannot prove"):
        judge_with(world, table)
