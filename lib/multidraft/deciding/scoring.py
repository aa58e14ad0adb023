"""Scoring the answers of a round, and what the score changes in its decision."""

from collections.abc import Mapping

from msgspec.structs import replace

from multidraft.deciding.doubts import readings_of
from multidraft.deciding.score import Offer, Score, confidence_of, evidence_for_each
from multidraft.formats import records as r
from multidraft.story.round import Round
from multidraft.topology import Task

DIGITS = 6  # enough to order a large pile


def scores_in(
    round_: Round, submitted: r.Submitted, task: Task, scorer: r.Scorer
) -> dict[str, Score]:
    """The score of each surviving answer, by its key. A round with a plan in it has none."""
    offers = []
    for seat, draft in round_.seated_drafts():
        if draft.record.form == "plan":
            return {}
        if judged := round_.judged.get(draft.id):
            record = draft.record
            answer = round_.answer(draft)
            offers.append(Offer(seat.voice, answer, judged, record.sureness, record.likelihood))
    readings = list(readings_of(round_, submitted, task))
    evidence = evidence_for_each(offers, readings, task)
    return {key: found.score(scorer.weights) for key, found in evidence.items()}


def with_score(
    decision: r.Decided, scores: Mapping[str, Score], scorer: r.Scorer, min_score: float
) -> r.Decided:
    """Voices that learned from the same examples can share a mistake, so votes are not enough."""
    score = scores[decision.winning_key or ""]
    fields = {name: round(chance, DIGITS) for name, chance in score.fields.items()}
    scored = replace(
        decision,
        score=round(score.whole, DIGITS),
        field_scores=fields,
        confidence=confidence_of(score.whole, scorer),
    )
    if decision.outcome != "agreed" or score.whole >= min_score:
        return scored
    reason = f"{decision.reason}; but its score is {score.whole:.2f}, below {min_score:g}"
    return replace(scored, outcome="unconfirmed", reason=reason)
