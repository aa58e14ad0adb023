"""A vote of the examples that are most like the input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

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

NEAREST = 30
POWER = 3  # of a likeness, which is then that example's vote
STRANGER = 0.2  # the likeness of an imagined example, whose value is not known
STEMS_BESIDE_EMBEDDINGS = 0.25


class Neighbours:
    def train(self, fields: Sequence[Field], examples: Sequence[Example]) -> Any | None:
        if len(examples) < FEWEST_EXAMPLES:
            return None
        examples = examples[-MOST_EXAMPLES:]
        cases = [example.case for example in examples]
        rarity = features.STEMS.rarity(cases)
        lines = [features.STEMS.weighted(case, rarity) for case in cases]
        stems = features.as_matrix(lines, features.HASHES).tocsc()
        centre = features.centre_of(cases)
        directions = None if centre is None else features.directions(cases, centre)
        learned = {}
        for field in fields:
            columns, marks = columns_of(field, examples)
            learned[field.name] = {"columns": columns, "marks": marks.astype(bool)}
        return {
            "count": len(cases),
            "rarity": rarity,
            "stems": [stems.data, stems.indices, stems.indptr],
            "centre": centre,
            "directions": None if directions is None else directions.astype(np.float16),
            "fields": learned,
        }

    def load(self, fields: Sequence[Field], learned: Any) -> Fill:
        by_stem = csr_matrix(tuple(learned["stems"]), (features.HASHES, learned["count"]))
        centre = learned["centre"]
        directions = None if centre is None else learned["directions"].astype(np.float32)

        def likeness_to(case: Case) -> Floats:
            stems = features.STEMS.weighted(case, learned["rarity"])
            by_stems: Floats = stems.weights @ by_stem[stems.hashes]
            if directions is None:
                return by_stems
            by_meaning = directions @ features.directions([case], centre)[0]
            return np.asarray(by_meaning + STEMS_BESIDE_EMBEDDINGS * (by_stems - by_meaning))

        def fill(case: Case) -> dict[str, Filled] | None:
            likeness = likeness_to(case)
            nearest = np.argsort(-likeness, kind="stable")[:NEAREST]
            votes = np.maximum(likeness[nearest], 0) ** POWER
            if not votes.any():
                return None
            filled = {}
            for name, model in learned["fields"].items():
                tally = votes @ model["marks"][nearest]
                tally[-1] += STRANGER**POWER
                filled[name] = likeliest(model["columns"], tally / (votes.sum() + STRANGER**POWER))
            return filled

        return fill
