"""The gate: whether one tool call is allowed, refused or put to the operator.

Only the topology's policy allows. Nothing in an input, a draft or a result is read here, so all
that those can do is tighten it.
"""

from dataclasses import dataclass

from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.formats import records as r
from multidraft.tools.settings import Settings

_ORDER: tuple[r.Policy, ...] = ("allow", "ask", "deny")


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


def rule(tool: Settings, gate_inputs: GateInputs) -> Ruling:
    """The strictest of the rules that apply."""
    said = {"allow": "allows it", "ask": "is to ask", "deny": "denies it"}
    rulings = [Ruling(tool.policy, f"the policy for {tool.name} {said[tool.policy]}")]
    if short := _shortfall(tool, gate_inputs):
        rulings.append(Ruling("ask" if tool.policy == "allow" else "deny", short))
    if gate_inputs.confirm:
        rulings.append(Ruling("ask", gate_inputs.confirm))
    if tool.effect != "read":
        if gate_inputs.read_only:
            rulings.append(Ruling("deny", f"the request is read-only, and {tool.name} writes"))
        if gate_inputs.outcome == "disputed":
            rulings.append(Ruling(tool.when_disputed, "the plan is disputed"))
        if gate_inputs.untrusted:
            rulings.append(Ruling(tool.when_untrusted, f"it derives from {gate_inputs.untrusted}"))
        if gate_inputs.repeated and not tool.idempotent:
            rulings.append(Ruling(tool.when_repeated, "the request has made this very call before"))
    verdict = max((each.verdict for each in rulings), key=_ORDER.index)
    reasons = [each.reason for each in rulings if each.verdict == verdict]
    return Ruling(verdict, (", though " if verdict == "allow" else "; ").join(reasons))


def _shortfall(tool: Settings, gate_inputs: GateInputs) -> str | None:
    if not (tool.min_outcome or tool.min_confidence):
        return None
    if gate_inputs.outcome is None:
        return f"{tool.name} may be used only once a plan is decided"
    bar = AcceptanceRule(tool.min_outcome or "disputed", tool.min_confidence)
    short = bar.shortfall(gate_inputs.outcome, gate_inputs.confidence)
    return short and f"for {tool.name}, {short}"
