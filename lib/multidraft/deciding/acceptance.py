"""The one rule that says whether an answer may go on unseen (rule 22)."""

from dataclasses import dataclass

from multidraft.formats import records as r
from multidraft.topology import Topology


@dataclass(frozen=True)
class AcceptanceRule:
    """What an answer must reach to be accepted."""

    outcome: r.Outcome = "agreed"
    confidence: float | None = None

    @classmethod
    def of(cls, topology: Topology, submitted: r.Submitted) -> "AcceptanceRule":
        usual = cls(confidence=topology.decide.min_confidence)
        return usual.unless(submitted.require, submitted.min_confidence)

    def unless(self, outcome: r.Outcome | None, confidence: float | None) -> "AcceptanceRule":
        return AcceptanceRule(
            outcome or self.outcome, self.confidence if confidence is None else confidence
        )

    def shortfall(self, outcome: r.Outcome | None, confidence: float | None) -> str | None:
        if outcome is None:
            return "there is no answer"
        if r.OUTCOMES.index(outcome) < r.OUTCOMES.index(self.outcome):
            return f"the outcome is {outcome}, below {self.outcome}"
        if self.confidence and confidence is None and outcome != "verified":
            return "feedback has not yet earned a confidence for support like this"
        if self.confidence and confidence is not None and confidence < self.confidence:
            return f"the confidence is {confidence:.2f}, below {self.confidence:g}"
        return None
