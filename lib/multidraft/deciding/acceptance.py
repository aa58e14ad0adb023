"""The one rule that says whether an answer may go on with nobody having looked (rule 22)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from multidraft.formats import records as r
from multidraft.story.story import Story
from multidraft.topology import Topology

AWAITS_AUDIT = "no audit has yet shown that answers like this keep the error bound"
SPOT_CHECK = "it was drawn for a spot check"


@dataclass(frozen=True)
class AcceptanceRule:
    """The least outcome, and the least confidence, that an answer must have.

    With `max_error` these are not enough: an audit must vouch for the answer too (rule 23).
    """

    outcome: r.Outcome = "agreed"
    confidence: float | None = None
    max_error: float | None = None

    @classmethod
    def of(cls, topology: Topology, submitted: r.Submitted) -> "AcceptanceRule":
        """The topology's rule, but for what the request asked in its place."""
        usual = cls(confidence=topology.decide.min_confidence)
        if topology.accept.max_error is not None:
            usual = cls.bounded(topology.accept.max_error, None, usual.confidence)
        return usual.overridden(submitted.require, submitted.min_confidence)

    @classmethod
    def bounded(
        cls, max_error: float, outcome: r.Outcome | None, confidence: float | None
    ) -> "AcceptanceRule":
        """Under a bound, any outcome will do unless one is asked for: the audit is the evidence."""
        return cls(outcome or "disputed", confidence, max_error)

    def overridden(self, outcome: r.Outcome | None, confidence: float | None) -> "AcceptanceRule":
        """This rule, with each of the two replaced unless it is None."""
        if confidence is None:
            confidence = self.confidence
        return replace(self, outcome=outcome or self.outcome, confidence=confidence)

    def shortfall(self, outcome: r.Outcome | None, confidence: float | None) -> str | None:
        """Why this support is less than the rule asks, or None if it is enough."""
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

    def bar_to_audit(
        self, outcome: r.Outcome | None, confidence: float | None, doubts: Sequence[r.Doubt]
    ) -> str | None:
        """Why a person must see this answer whatever an audit shows, or None."""
        if doubts:
            return f"{doubts[0].field or 'the answer'} is doubtful: {doubts[0].cause}"
        return self.shortfall(outcome, confidence)

    def verdict(
        self, outcome: r.Outcome | None, confidence: float | None, doubts: Sequence[r.Doubt] = ()
    ) -> r.Verdict:
        """The verdict on an answer that has just been decided."""
        if self.max_error is not None:
            return self.withheld(self.bar_to_audit(outcome, confidence, doubts) or AWAITS_AUDIT)
        shortfall = self.shortfall(outcome, confidence)
        return r.Verdict(shortfall is None, shortfall, self.outcome, self.confidence)

    def withheld(self, reason: str) -> r.Verdict:
        return r.Verdict(False, reason, self.outcome, self.confidence, self.max_error)

    def vouched(self, grounds: r.Grounds, audit: str) -> r.Verdict:
        """The verdict on an answer with no `bar_to_audit`, for which that audit speaks."""
        shortfall = SPOT_CHECK if grounds == "spot check" else None
        terms = (self.outcome, self.confidence, self.max_error)
        return r.Verdict(shortfall is None, shortfall, *terms, grounds, audit)


def verdict_of(
    story: Story,
    topology: Topology,
    require: r.Outcome | None = None,
    min_confidence: float | None = None,
) -> r.Verdict:
    """Whether a request's answer is accepted. `topology` is the one that it was decided under.

    `require` and `min_confidence` ask what the verdict would be under another rule. They cannot
    stand in for an audit. A reply that has no verdict on record gets the one that its rule gives.
    """
    on_record = story.verdict
    if on_record and require is None and min_confidence is None:
        return on_record
    rule = AcceptanceRule.of(topology, story.submitted).overridden(require, min_confidence)
    decision = story.decision
    if on_record is None or on_record.max_error is None:
        return rule.verdict(decision.outcome, decision.confidence, decision.doubts)
    rule = replace(rule, outcome=require or on_record.require, max_error=on_record.max_error)
    if shortfall := rule.shortfall(decision.outcome, decision.confidence):
        return rule.withheld(shortfall)
    return msgspec.structs.replace(on_record, require=rule.outcome, min_confidence=rule.confidence)


def may_be_audited(story: Story, topology: Topology) -> bool:
    """Whether an audit could accept a decided request's answer, if its job has or gets a bound."""
    given = story.submitted
    confidence = AcceptanceRule.of(topology, given).confidence
    rule = AcceptanceRule(given.require or "disputed", confidence)
    decision = story.decision
    return rule.bar_to_audit(decision.outcome, decision.confidence, decision.doubts) is None
