"""Fitting the score to answers that were given without sight of their label. Slow to import."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import expit

from multidraft.deciding.score import Evidence, Offer, Term
from multidraft.formats import records as r

BAND_EDGES = (0.0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)


class Candidate(NamedTuple):
    evidence: Evidence
    right_fields: dict[str, bool]
    is_right: bool


class Trial(NamedTuple):
    """The answers that competed for one example."""

    before_higher_tiers: list[Candidate]  # empty unless a higher tier had a say
    in_the_end: list[Candidate]


class _Observation(NamedTuple):
    terms: Sequence[Term]
    is_right: bool


def candidates(
    evidence: Mapping[str, Evidence], offers: Sequence[Offer], label: Offer
) -> list[Candidate]:
    """`evidence` is by the key of an answer. `label` is the right answer."""
    fields_of = {offer.judged.key: offer.fields for offer in offers}
    found = []
    for key, about in evidence.items():
        right_fields = {name: own == label.fields.get(name) for name, own in fields_of[key].items()}
        found.append(Candidate(about, right_fields, key == label.judged.key))
    return found


def fit_scorer(trials: Sequence[Trial]) -> r.Scorer:
    """The fields' chances are fitted first, and then the whole answer's on top of them."""
    seen = [one for trial in trials for one in (*trial.before_higher_tiers, *trial.in_the_end)]
    of_fields = [
        _Observation(terms, candidate.right_fields[name])
        for candidate in seen
        for name, terms in candidate.evidence.fields.items()
    ]
    weights = _fit(of_fields)
    weights |= _fit([_Observation(one.evidence.whole_terms(weights), one.is_right) for one in seen])
    return r.Scorer(weights, _bands(trials, weights))


def _fit(observations: Sequence[_Observation]) -> dict[str, float]:
    """Logistic regression that is drawn to each term's prior, and not to zero."""
    terms = {term.name: term for observation in observations for term in observation.terms}
    if not terms:
        return {}
    values = _matrix(observations, list(terms))
    outcomes = np.array([observation.is_right for observation in observations], float)
    priors = np.array([term.prior for term in terms.values()], float)
    spreads = np.array([term.spread for term in terms.values()], float)

    def loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        log_odds = values @ weights
        distance = (weights - priors) / spreads
        misfit = np.sum(np.logaddexp(0, log_odds) - outcomes * log_odds)
        gradient = values.T @ (expit(log_odds) - outcomes) + distance / spreads
        return misfit + np.sum(distance**2) / 2, gradient

    # A few labels, picked for being hard, must not make agreement count against an answer.
    bounds = [(0, None) if term.prior > 0 else (None, None) for term in terms.values()]
    fitted = minimize(loss_and_gradient, priors, jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: round(float(weight), 4) for name, weight in zip(terms, fitted, strict=True)}


def _matrix(observations: Sequence[_Observation], names: list[str]) -> csr_matrix:
    column_of = {name: column for column, name in enumerate(names)}
    rows = []
    columns = []
    values = []
    for row, observation in enumerate(observations):
        for term in observation.terms:
            rows.append(row)
            columns.append(column_of[term.name])
            values.append(term.value)
    return csr_matrix((values, (rows, columns)), (len(observations), len(names)), float)


def _bands(trials: Sequence[Trial], weights: Mapping[str, float]) -> tuple[r.ScoreBand, ...]:
    """Each example counts once, by the answer that would have won."""
    outcomes: dict[float, list[bool]] = {edge: [] for edge in BAND_EDGES}
    for trial in trials:
        scored = [(one.evidence.score(weights).whole, one.is_right) for one in trial.in_the_end]
        if scored:
            score, is_right = max(scored, key=lambda pair: pair[0])
            outcomes[BAND_EDGES[bisect_right(BAND_EDGES, score) - 1]].append(is_right)
    return tuple(r.ScoreBand(edge, sum(own), len(own)) for edge, own in outcomes.items() if own)
