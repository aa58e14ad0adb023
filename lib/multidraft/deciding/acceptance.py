"""The one rule that says whether an answer may go on with nobody having looked (rule 22)."""

from dataclasses import dataclass

from multidraft.formats import records as r
from multidraft.story.story import Story
from multidraft.topology import Topology


@dataclass(frozen=True)
class AcceptanceRule:
    """The least outcome, and the least confidence, that an answer must have."""

    outcome: r.Outcome = "agreed"
    confidence: float | None = None

    @classmethod
    def of(cls, topology: Topology, submitted: r.Submitted) -> "AcceptanceRule":
        """The topology's rule, but for what the request asked in its place."""
        usual = cls(confidence=topology.decide.min_confidence)
        return usual.overridden(submitted.require, submitted.min_confidence)

    def overridden(self, outcome: r.Outcome | None, confidence: float | None) -> "AcceptanceRule":
        """This rule, with each of the two replaced unless it is None."""
        if confidence is None:
            confidence = self.confidence
        return AcceptanceRule(outcome or self.outcome, confidence)

    def shortfall(self, outcome: r.Outcome | None, confidence: float | None) -> str | None:
        """Why an answer with this support is not accepted, or None if it is."""
        if outcome is None:
            return "there is no answer"
        if r.OUTCOMES.index(outcome) < r.OUTCOMES.index(self.outcome):
            return f"the outcome is {outcome}, below {self.outcome}"
        if not self.confidence:
            return None
        if confidence is None and outcome != "verified":
            return "feedback has not yet earned a confidence for support like this"
        if confidence is not None and confidence < self.confidence:
            return f"the confidence is {confidence:.2f}, below {self.confidence:g}"
        return None

    def verdict(self, outcome: r.Outcome | None, confidence: float | None) -> r.Verdict:
        shortfall = self.shortfall(outcome, confidence)
        return r.Verdict(shortfall is None, shortfall, self.outcome, self.confidence)


def verdict_of(
    story: Story,
    topology: Topology,
    require: r.Outcome | None = None,
    min_confidence: float | None = None,
) -> r.Verdict:
    """Whether a request's answer is accepted. `topology` is the one that it was decided under.

    `require` and `min_confidence` ask what the verdict would be under another rule. A reply that
    has no verdict on record gets the one that its rule gives.
    """
    on_record = story.reply.record.verdict if story.reply else None
    if on_record and require is None and min_confidence is None:
        return on_record
    rule = AcceptanceRule.of(topology, story.submitted).overridden(require, min_confidence)
    return rule.verdict(story.decision.outcome, story.decision.confidence)
