"""The learned score: the chance that each field of an answer is right, and that all of it is.

It is a logistic model over named terms. Each term has a prior weight, which serves until labels
move it, and a value that is higher the better the answer looks. learning/fitting.py fits it.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import exp, log, prod
from typing import Any, NamedTuple

from multidraft.deciding.doubts import Reading, doubts_about, ocr_scores
from multidraft.deciding.evidence import least_share
from multidraft.deciding.track import EARNED_AFTER
from multidraft.formats import records as r
from multidraft.topology import Task
from multidraft.topology.fields import WHOLE

SUREST = 0.9995  # no single voice is believed beyond this
LIKELIEST = 0.99
OCR_STEP = 0.1  # a fall of OCR's score by this much counts as one unit


class Offer(NamedTuple):
    """One draft's answer, as the score sees it."""

    voice: str
    answer: Any
    judged: r.Judged
    sureness: Mapping[str, float] = {}  # the voice's own, by field
    likelihood: Mapping[str, float] = {}  # by field, as a model's token probabilities have it

    @property
    def fields(self) -> dict[str, str]:
        """The key of each field."""
        return self.judged.fields or {WHOLE: self.judged.key or ""}


class Term(NamedTuple):
    name: str
    value: float
    prior: float
    spread: float  # how far from the prior the weight may be expected to lie


class Score(NamedTuple):
    whole: float
    fields: dict[str, float]


@dataclass(frozen=True)
class Evidence:
    """All that speaks for and against one answer."""

    fields: dict[str, list[Term]]
    checks: list[Term]

    def field_chances(self, weights: Mapping[str, float]) -> dict[str, float]:
        return {name: _chance(terms, weights) for name, terms in self.fields.items()}

    def whole_terms(self, weights: Mapping[str, float]) -> list[Term]:
        """Fields tend to be wrong together, so the product of their chances is only a start."""
        product = prod(self.field_chances(weights).values())
        return [
            Term("whole", 1, prior=0, spread=0.7),
            Term("whole by its fields", _log_odds(product, 1 - 1e-9), prior=1, spread=0.2),
            *self.checks,
        ]

    def score(self, weights: Mapping[str, float]) -> Score:
        return Score(_chance(self.whole_terms(weights), weights), self.field_chances(weights))


def evidence_for_each(
    offers: Sequence[Offer], readings: Sequence[Reading], task: Task
) -> dict[str, Evidence]:
    """For each answer that passed the checks, by its key, in the order of the offers."""
    answered = [offer for offer in offers if offer.judged.key is not None]
    found = {}
    for offer in answered:
        key = offer.judged.key or ""
        if key not in found and offer.judged.objection is None:
            found[key] = _evidence(offer, answered, readings, task)
    return found


def confidence_of(score: float, scorer: r.Scorer) -> float | None:
    """The score, but no more than held-out answers that scored no higher can show.

    None while there are too few of them.
    """
    if sum(band.count for band in scorer.bands) < EARNED_AFTER:
        return None
    shown = 0.0
    right = 0
    count = 0
    for band in reversed(scorer.bands):
        if band.least <= score:
            right += band.right
            count += band.count
            shown = max(shown, least_share(right, count))
    return round(min(score, shown), 3) if count else None


def _evidence(
    offer: Offer, offers: Sequence[Offer], readings: Sequence[Reading], task: Task
) -> Evidence:
    fields = {name: list(_votes(name, key, offers)) for name, key in offer.fields.items()}
    rivals = [other.answer for other in offers if other is not offer]
    doubted = [doubt.field for doubt in doubts_about(offer.answer, rivals, readings, task)]
    legibility = ocr_scores(offer.answer, readings, task)
    for name, terms in fields.items():
        if any(_is_within(path, name) for path in doubted):
            terms.append(Term("doubt", -1, prior=1.5, spread=1))
        scores = [score for path, score in legibility.items() if _is_within(path, name)]
        if scores:
            terms.append(Term("ocr", (min(scores) - 1) / OCR_STEP, prior=0.5, spread=0.5))
    abstained = [check.name for check in offer.judged.checks if check.passed is None]
    checks = [Term(f"check {name}", -1, prior=0.3, spread=0.7) for name in abstained]
    return Evidence(fields, checks)


def _is_within(path: str, field: str) -> bool:
    return field == WHOLE or path in ("", field) or path.startswith(f"{field}.")


def _votes(field: str, key: str, offers: Sequence[Offer]) -> Iterator[Term]:
    """The drafts of one voice share its say."""
    yield Term("field", 1, prior=-0.3, spread=1.5)
    yield Term(f"field {field}", 1, prior=0, spread=0.7)
    drafts_of = Counter(offer.voice for offer in offers)
    for offer in offers:
        agrees = offer.fields.get(field) == key
        for term in _support(offer, field) if agrees else _opposition(offer, field):
            yield term._replace(value=term.value / drafts_of[offer.voice])


def _support(offer: Offer, field: str) -> Iterator[Term]:
    voice = offer.voice
    yield Term(f"for {field} {voice}", 1, prior=0, spread=0.5)
    if field not in offer.sureness:
        # Until labels have tried it, such a voice breaks ties and overrules no learned one.
        yield Term(f"for {voice}", 1, prior=0.2, spread=1.2)
        yield from _by_likelihood("for", 1, offer, field)
        return
    yield Term(f"for {voice}", 1, prior=0.3, spread=0.7)
    yield Term(f"sure for {voice}", _log_odds(offer.sureness[field]), prior=0.6, spread=0.3)


def _opposition(offer: Offer, field: str) -> Iterator[Term]:
    voice = offer.voice
    if offer.judged.objection:
        yield Term(f"rejected {voice}", -1, prior=0.2, spread=0.5)
        return
    if field not in offer.sureness:
        yield Term(f"against {voice}", -1, prior=0.1, spread=1)
        yield from _by_likelihood("against", -1, offer, field)
        return
    yield Term(f"against {voice}", -1, prior=0.4, spread=0.7)
    unsureness = 1 - min(offer.sureness[field], SUREST)
    yield Term(f"sure against {voice}", log(unsureness), prior=0.3, spread=0.3)


def _by_likelihood(side: str, sign: int, offer: Offer, field: str) -> Iterator[Term]:
    """Models differ too much in what it is worth, so it has no say until labels give it one."""
    if field in offer.likelihood:
        value = sign * _log_odds(offer.likelihood[field], LIKELIEST)
        yield Term(f"likely {side} {offer.voice}", value, prior=0, spread=0.3)


def _chance(terms: Sequence[Term], weights: Mapping[str, float]) -> float:
    log_odds = sum(term.value * weights.get(term.name, term.prior) for term in terms)
    return 1 / (1 + exp(-max(-30.0, log_odds)))


def _log_odds(chance: float, surest: float = SUREST) -> float:
    chance = min(max(chance, 1 - surest), surest)
    return log(chance / (1 - chance))
