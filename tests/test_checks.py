"""The built-in checks, and what any check may return."""

import sys

import pytest

import multidraft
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
PYTHON = f"use = 'command'\ncommand = ['{sys.executable}', '-c', "


@pytest.fixture
def judge(world):
    def judged(check, answer):
        topology = load(world.topology(TASK, drafter("direct"), f"[[check]]\n{check}"))
        return Judge(topology).judge(answer, multidraft.Request("id", SOURCE))

    return judged


@pytest.mark.parametrize(
    ("check", "good", "bad", "reason"),
    [
        ("use = 'in_source'", {"shop": "ACME LTD"}, {"shop": "Acm"}, 'shop "Acm" is not in'),
        ("use = 'in_source'", {"net": 1200}, {"net": 200}, "not in the source"),
        ("use = 'in_source'", {"net": -7.5}, {"net": 7.5}, "not in the source"),
        ("use = 'in_source'", {"net": 120}, {"net": -120}, "not in the source"),
        ("use = 'in_source'", {"day": "2024-02-03"}, {"day": "2024-03-02"}, "not in the source"),
        ("use = 'in_source'", {"items": ["tax"]}, {"items": ["tax", ""]}, "not in the source"),
        ("use = 'in_source'\nfield = 'tax'", {"tax": 240, "net": 1}, {"tax": 24}, "tax"),
        ("use = 'pattern'\npattern = '[A-Z]+'", {"shop": "AB"}, {"shop": "AB1"}, "does not match"),
        ("use = 'schema'\nschema = {required = ['net']}", {"net": 1}, {}, "required property"),
        (
            "use = 'relation'\nholds = 'sum(items.price) + tax == net'",
            {"items": [{"price": 0.1}, {"price": 0.2}], "tax": "0.3", "net": 0.6},
            {"items": [{"price": 0.1}], "tax": 0.3, "net": 0.41},
            "does not hold",
        ),
        (
            "use = 'relation'\nholds = 'day < \"2024-03-01\"'",
            {"day": "29/02/2024"},
            {"day": "01/03/2024"},
            "does not hold",
        ),
        (
            PYTHON + '\'import sys; sys.exit("saw it" if "$(x)" in input() else 0)\']',
            {"shop": "plain"},
            {"shop": "$(x)"},
            "exited with 1: saw it",
        ),
    ],
)
def test_a_built_in_check_passes_one_answer_and_rejects_another(judge, check, good, bad, reason):
    assert [finding.passed for finding in judge(check, good).checks] == [True, True]
    assert reason in judge(check, bad).objection


def test_an_answer_that_breaks_the_tasks_schema_meets_no_other_check(judge):
    judged = judge("use = 'in_source'", {"net": "lots"})
    assert judged.objection == "schema: $.net: 'lots' is not of type 'number'"


def test_a_relation_abstains_where_a_field_is_missing(judge):
    assert judge("use = 'relation'\nholds = 'tax < net'", {"tax": 1}).checks[1].passed is None


def test_a_command_that_hangs_is_ended_and_rejects(world, judge):
    judged = judge(PYTHON + "'import time; time.sleep(60)']\ntimeout = 0.2", {})
    assert "did not finish within 0.2 s" in judged.objection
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
def test_only_true_passes_a_users_check(world, judge, code, passed):
    world.mine(f"def check(answer, request): return {code}")
    assert judge("use = 'mine:check'\nproves = true", {}).checks[1].passed is passed
