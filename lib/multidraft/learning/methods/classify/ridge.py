"""Kernel ridge regression on words, runs of letters and embeddings."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_matrix
from scipy.special import expit, softmax

from multidraft.learning.methods.classify import features
from multidraft.learning.methods.classify.labelling import (
    FEWEST_EXAMPLES,
    MOST_EXAMPLES,
    Floats,
    columns_of,
    likeliest,
)
from multidraft.learning.methods.filling import Fill, Filled
from multidraft.learning.methods.protocol import Case, Example
from multidraft.topology.fields import Field

PENALTY = 0.1
SHARPNESS = 8  # turns the regression's values into chances
TERMS = ((features.LETTERS, 0.6), (features.WORDS, 0.4))  # each with its share of a likeness
WIDTH = len(TERMS) * features.HASHES
TERMS_BESIDE_EMBEDDINGS = 0.3
BLOCK = 500  # lines of the kernel that are worked out at once, which bounds the memory


class Ridge:
    def train(self, fields: Sequence[Field], examples: Sequence[Example]) -> Any | None:
        if len(examples) < FEWEST_EXAMPLES:
            return None
        examples = examples[-MOST_EXAMPLES:]
        cases = [example.case for example in examples]
        rarities = [terms.rarity(cases) for terms, _ in TERMS]
        centre = features.centre_of(cases)
        terms = features.as_matrix([_terms_of(case, rarities, centre) for case in cases], WIDTH)
        directions = None if centre is None else features.directions(cases, centre)
        factor = cho_factor(_kernel(terms, directions), overwrite_a=True, check_finite=False)
        used = np.unique(terms.indices)
        learned = {}
        for field in fields:
            columns, marks = columns_of(field, examples)
            usual = marks.mean(axis=0)
            of_examples = cho_solve(factor, marks - usual, check_finite=False)
            learned[field.name] = {
                "columns": columns,
                "usual": usual if columns["takes_several"] else _evened(usual, len(cases)),
                "of_terms": (terms[:, used].T @ of_examples).astype(np.float16),
                "of_examples": None if directions is None else of_examples,
            }
        return {
            "rarities": rarities,
            "used": used,
            "centre": centre,
            "directions": None if directions is None else directions.astype(np.float16),
            "fields": learned,
        }

    def load(self, fields: Sequence[Field], learned: Any) -> Fill:
        centre = learned["centre"]
        directions = None if centre is None else learned["directions"].astype(np.float32)
        line_of = np.full(WIDTH, -1)
        line_of[learned["used"]] = np.arange(len(learned["used"]))

        def fill(case: Case) -> dict[str, Filled]:
            terms = _terms_of(case, learned["rarities"], centre)
            lines = line_of[terms.hashes]
            is_known = lines >= 0
            likeness = None
            if directions is not None:
                likeness = _likeness(directions @ features.directions([case], centre)[0])
            filled = {}
            for name, model in learned["fields"].items():
                values = terms.weights[is_known] @ model["of_terms"][lines[is_known]]
                if likeness is not None:
                    values += likeness @ model["of_examples"]
                filled[name] = likeliest(model["columns"], _chances(values, model))
            return filled

        return fill


def _terms_of(case: Case, rarities: list[Floats], centre: Floats | None) -> features.Weighted:
    """The product of two of these is the part of their cases' likeness that the terms make."""
    whole = 1.0 if centre is None else TERMS_BESIDE_EMBEDDINGS
    hashes = []
    weights = []
    for number, (terms, share) in enumerate(TERMS):
        own = terms.weighted(case, rarities[number])
        hashes.append(own.hashes + number * features.HASHES)
        weights.append(own.weights * math.sqrt(whole * share))
    return features.Weighted(np.concatenate(hashes), np.concatenate(weights))


def _likeness(cosines: Floats) -> Floats:
    """Near neighbours count far more than distant ones. No coefficient is negative, so the
    kernel can always be factorised."""
    polynomial = cosines * (0.25 + cosines * (0.55 + cosines * 0.2))
    return np.asarray((1 - TERMS_BESIDE_EMBEDDINGS) * polynomial)


def _kernel(terms: csr_matrix, directions: Floats | None) -> Floats:
    count = terms.shape[0]
    kernel = np.empty((count, count), np.float32)
    by_term = terms.T.tocsr()
    for start in range(0, count, BLOCK):
        lines = slice(start, start + BLOCK)
        kernel[lines] = (terms[lines] @ by_term).toarray()
        if directions is not None:
            kernel[lines] += _likeness(directions[lines] @ directions.T)
    kernel[np.diag_indices(count)] += PENALTY
    return kernel


def _evened(shares: Floats, count: int) -> Floats:
    """The values' shares, drawn to equal ones as far as chance could explain their spread."""
    known = shares[:-1]
    even = known.mean()
    chi_square = count * np.square(known - even).sum() / even
    by_chance = 2 * (len(known) - 1)  # twice what is expected
    trust = 1 - by_chance / chi_square if chi_square > by_chance else 0.0
    return np.append(even + trust * (known - even), shares[-1])


def _chances(values: Floats, model: dict[str, Any]) -> Floats:
    values = values + model["usual"]
    if model["columns"]["takes_several"]:
        return np.asarray(expit(SHARPNESS * (values - 0.5)))
    return np.asarray(softmax(SHARPNESS * values))
