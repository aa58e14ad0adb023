"""Ridge regression on n-grams and embeddings."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import Ridge as Regression

from multidraft.learning.methods.filling import Fill, Filled
from multidraft.learning.methods.protocol import Case, Example
from multidraft.topology.fields import Field

FEWEST = 3
_GRAMS = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), n_features=2**15)


class Ridge:
    def train(self, fields: Sequence[Field], examples: Sequence[Example]) -> Any | None:
        if len(examples) < FEWEST:
            return None
        grams = _GRAMS.transform([example.case.source.text for example in examples])
        learned = {}
        for field in fields:
            given = [json.dumps(field.value_in(example.answer)) for example in examples]
            labels, numbers = np.unique(given, return_inverse=True)
            fitted = Regression(fit_intercept=False).fit(grams, np.eye(len(labels))[numbers])
            weights = fitted.coef_.reshape(len(labels), -1).astype(np.float16)
            learned[field.name] = {"labels": labels.tolist(), "weights": weights}
        return learned

    def load(self, fields: Sequence[Field], learned: Any) -> Fill:
        def fill(case: Case) -> dict[str, Filled]:
            grams = _GRAMS.transform([case.source.text])
            filled = {}
            for name, model in learned.items():
                chances = softmax(8 * model["weights"][:, grams.indices] @ grams.data)
                label = json.loads(model["labels"][chances.argmax()])
                filled[name] = Filled(label, float(chances.max()))
            return filled

        return fill
