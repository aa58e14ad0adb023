"""The gate: whether one tool call is allowed, refused or put to the operator.

Only the topology's policy allows. Nothing in an input, a draft or a result is read here, so all
that those can do is tighten it.
"""

from dataclasses import dataclass

from multidraft import records as r
from multidraft.deciding.policy import Bar
from multidraft.tools.settings import Settings

_ORDER: tuple[r.Policy, ...] = ("allow", "ask", "deny")


@dataclass(frozen=True)
class Grounds:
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


def rule(tool: Settings, grounds: Grounds) -> Ruling:
    """The strictest of the rules that apply."""
    said = {"allow": "allows it", "ask": "is to ask", "deny": "denies it"}
    rulings = [Ruling(tool.policy, f"the policy for {tool.name} {said[tool.policy]}")]
    if short := _shortfall(tool, grounds):
        rulings.append(Ruling("ask" if tool.policy == "allow" else "deny", short))
    if grounds.confirm:
        rulings.append(Ruling("ask", grounds.confirm))
    if tool.effect != "read":
        if grounds.read_only:
            rulings.append(Ruling("deny", f"the request is read-only, and {tool.name} writes"))
        if grounds.outcome == "disputed":
            rulings.append(Ruling(tool.when_disputed, "the plan is disputed"))
        if grounds.untrusted:
            rulings.append(Ruling(tool.when_untrusted, f"it derives from {grounds.untrusted}"))
        if grounds.repeated and not tool.idempotent:
            rulings.append(Ruling(tool.when_repeated, "the request has made this very call before"))
    verdict = max((each.verdict for each in rulings), key=_ORDER.index)
    reasons = [each.reason for each in rulings if each.verdict == verdict]
    return Ruling(verdict, (", though " if verdict == "allow" else "; ").join(reasons))


def _shortfall(tool: Settings, grounds: Grounds) -> str | None:
    if not (tool.min_outcome or tool.min_confidence):
        return None
    if grounds.outcome is None:
        return f"{tool.name} may be used only once a plan is decided"
    bar = Bar(tool.min_outcome or "disputed", tool.min_confidence)
    short = bar.shortfall(grounds.outcome, grounds.confidence)
    return short and f"for {tool.name}, {short}"
