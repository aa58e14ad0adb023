"""What unseen rows would come to with all that the job has learned by now."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from multidraft.app.bounding.pile import SCORE_OF_OUTCOME, Answer
from multidraft.app.forecasting import LARGE_PILE, Forecaster, Outlook, sample_of
from multidraft.app.request_store import RequestStore
from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.formats import records as r
from multidraft.learning.versions import Versions
from multidraft.topology import Topology

NEAR = 0.8  # a version with this share of the newest one's examples


@dataclass(frozen=True)
class Prospect:
    answer: Answer  # as it is on record
    score: float
    auditable: bool  # else a person must see it, whatever an audit shows
    outlook: Outlook | None = None
    stands_for: int = 1  # so many rows, if it is one of a sample

    @property
    def is_stale(self) -> bool:
        return self.outlook is not None and self.outlook.stale


def prospects_of(
    store: RequestStore, topology: Topology, answers: Sequence[Answer]
) -> list[Prospect]:
    outlooks = {}
    if outdated := _outdated(Versions(store.log, topology), answers):
        outlooks = Forecaster(store, topology).outlooks(outdated)
    return [_prospect(answer, outlooks.get(answer.request)) for answer in answers]


def sampled_prospects(
    store: RequestStore, topology: Topology, answers: Sequence[Answer]
) -> list[Prospect]:
    """As `prospects_of`. Of a large pile of outdated rows, only a sample by lot is there."""
    outdated = set(_outdated(Versions(store.log, topology), answers))
    if len(outdated) <= LARGE_PILE:
        return prospects_of(store, topology, answers)
    outlooks = Forecaster(store, topology).outlooks(sample_of(outdated))
    share = round(len(outdated) / len(outlooks))
    return [
        replace(_prospect(answer, outlooks[answer.request]), stands_for=share)
        if answer.request in outlooks
        else on_record(answer)
        for answer in answers
        if answer.request in outlooks or answer.request not in outdated
    ]


def _outdated(versions: Versions, answers: Sequence[Answer]) -> list[str]:
    """The requests that are worth a forecast.

    In a large pile that takes minutes, and so does drafting it again. A few more examples are not
    worth it: an audit is about the answers on record, whichever version gave them.
    """
    latest = versions.latest()
    if latest is None:
        return []
    newest = latest.record

    def will_do(then: r.Learned | None) -> bool:
        if then is None or then.basis != newest.basis:
            return False
        is_near = NEAR * newest.examples <= then.examples < newest.examples
        return then.name == newest.name or (is_near and len(answers) > LARGE_PILE)

    good = {row for row in {answer.version for answer in answers} if will_do(versions.at(row))}
    return [answer.request for answer in answers if answer.version not in good]


def on_record(answer: Answer) -> Prospect:
    return Prospect(answer, answer.score, bool(answer.auditable))


def _prospect(answer: Answer, outlook: Outlook | None) -> Prospect:
    if outlook is None or not outlook.stale or outlook.decision is None:
        return on_record(answer)
    decision = outlook.decision
    rule = AcceptanceRule(answer.asked_outcome or "disputed", answer.required_confidence)
    bar = rule.bar_to_audit(decision.outcome, decision.confidence, decision.doubts)
    score = SCORE_OF_OUTCOME[decision.outcome] if decision.score is None else decision.score
    return Prospect(answer, score, bar is None, outlook)
