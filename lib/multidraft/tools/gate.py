"""The gate: whether one tool call is allowed, refused or put to the operator (rule 13).

Only the topology's policy allows. Nothing in an input, a draft or a result is read here, so all
that those can do is tighten it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.formats import records as r
from multidraft.tools.settings import Settings

_BY_STRICTNESS: tuple[r.Policy, ...] = ("allow", "ask", "deny")
_POLICY_WORDS = {"allow": "allows it", "ask": "is to ask", "deny": "denies it"}


@dataclass(frozen=True)
class GateInputs:
    """What the gate knows of a call, beside its tool. Before a decision there is no outcome."""

    read_only: bool = False
    outcome: r.Outcome | None = None
    confidence: float | None = None
    untrusted: str | None = None  # the material that the call derives from
    repeated: bool = False  # a step that was since revised made this very call
    confirm: str | None = None  # the step's own question


@dataclass(frozen=True)
class Ruling:
    verdict: r.Policy
    reason: str
    routine: bool = False  # the policy allows it, and no other rule has anything to add


def rule(tool: Settings, inputs: GateInputs) -> Ruling:
    """The strictest of the rules that apply, with the reason of each rule that is so strict."""
    rulings = list(_rules_for_any_call(tool, inputs))
    if tool.writes:
        rulings += _rules_for_a_write(tool, inputs)
    verdict = max((ruling.verdict for ruling in rulings), key=_BY_STRICTNESS.index)
    reasons = [ruling.reason for ruling in rulings if ruling.verdict == verdict]
    separator = ", though " if verdict == "allow" else "; "
    routine = verdict == "allow" and len(reasons) == 1
    return Ruling(verdict, separator.join(reasons), routine)


def _rules_for_any_call(tool: Settings, inputs: GateInputs) -> Iterator[Ruling]:
    yield Ruling(tool.policy, f"the policy for {tool.name} {_POLICY_WORDS[tool.policy]}")
    if shortfall := _shortfall(tool, inputs):
        yield Ruling("ask" if tool.policy == "allow" else "deny", shortfall)
    if inputs.confirm:
        yield Ruling("ask", inputs.confirm)


def _rules_for_a_write(tool: Settings, inputs: GateInputs) -> Iterator[Ruling]:
    if inputs.read_only:
        yield Ruling("deny", f"the request is read-only, and {tool.name} writes")
    if inputs.outcome == "disputed":
        yield Ruling(tool.when_disputed, "the plan is disputed")
    if inputs.untrusted:
        yield Ruling(tool.when_untrusted, f"it derives from {inputs.untrusted}")
    if inputs.repeated and not tool.idempotent:
        yield Ruling(tool.when_repeated, "the request has made this very call before")


def _shortfall(tool: Settings, inputs: GateInputs) -> str | None:
    """How the plan's support falls short of what the tool asks for, if it does."""
    if not tool.needs_a_decision:
        return None
    if inputs.outcome is None:
        return f"{tool.name} may be used only once a plan is decided"
    least = AcceptanceRule(tool.min_outcome or "disputed", tool.min_confidence)
    shortfall = least.shortfall(inputs.outcome, inputs.confidence)
    return f"for {tool.name}, {shortfall}" if shortfall else None
