"""The gate's rulings (rule 13)."""

import dataclasses
import itertools

import pytest

from multidraft.formats import records as r
from multidraft.tools.gate import GateInputs, rule
from multidraft.tools.settings import Settings
from multidraft.topology import spec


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
def test_the_strictest_rule_holds(tool, gate_inputs, verdict):
    assert rule(tool, GateInputs(**{"outcome": "agreed", **gate_inputs})).verdict == verdict


def test_nothing_about_a_call_loosens_a_policy():
    possible = {
        "read_only": (False, True),
        "outcome": (None, *r.OUTCOMES),
        "confidence": (None, 1.0),
        "untrusted": (None, "a document"),
        "repeated": (False, True),
        "confirm": (None, "sure?"),
    }
    assert list(possible) == [field.name for field in dataclasses.fields(GateInputs)]
    lax = {"when_disputed": "allow", "when_untrusted": "allow", "when_repeated": "allow"}
    for values in itertools.product(*possible.values()):
        assert rule(settings(policy="ask", **lax), GateInputs(*values)).verdict != "allow"
        assert rule(settings(policy="deny", **lax), GateInputs(*values)).verdict == "deny"


@pytest.mark.parametrize(
    ("tool", "outcome", "routine"),
    [
        (settings(), "agreed", True),
        (settings(when_disputed="allow"), "disputed", False),
        (settings(policy="ask"), "agreed", False),
    ],
)
def test_a_ruling_is_routine_only_if_the_policy_allows_and_nothing_else_applies(
    tool, outcome, routine
):
    assert rule(tool, GateInputs(outcome=outcome)).routine is routine
