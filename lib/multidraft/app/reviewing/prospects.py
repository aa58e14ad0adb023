"""What unseen rows would come to with all that the job has learned by now."""

from collections.abc import Sequence
from dataclasses import dataclass

from multidraft.app.bounding.pile import SCORE_OF_OUTCOME, Answer
from multidraft.app.forecasting import Forecaster, Outlook
from multidraft.app.request_store import RequestStore
from multidraft.deciding.acceptance import AcceptanceRule
from multidraft.topology import Topology


@dataclass(frozen=True)
class Prospect:
    answer: Answer  # as it is on record
    score: float
    auditable: bool  # else a person must see it, whatever an audit shows
    outlook: Outlook | None = None

    @property
    def is_stale(self) -> bool:
        return self.outlook is not None and self.outlook.stale


def prospects_of(
    store: RequestStore, topology: Topology, answers: Sequence[Answer]
) -> list[Prospect]:
    outlooks = {}
    if topology.learner and answers:
        outlooks = Forecaster(store, topology).outlooks([answer.request for answer in answers])
    return [_prospect(answer, outlooks.get(answer.request)) for answer in answers]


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
