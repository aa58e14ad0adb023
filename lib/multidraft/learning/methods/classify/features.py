"""What the classifiers see of an input: its words, its runs of letters, and its embedding."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np
import regex
from scipy.sparse import csr_matrix, vstack
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from multidraft.learning.methods.classify.labelling import Floats
from multidraft.learning.methods.protocol import Case

HASHES = 2**16
HEAD = 4000  # characters from the start, and
TAIL = 1000  # from the end, whose words count
LETTERS_OF = 500  # characters from the start, whose runs of letters count
STEM = 5  # letters

_NO_SPACES = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_NO_SPACES}]\p{{M}}*|[^\W{_NO_SPACES}]+|[\p{{So}}\p{{Sc}}?]")


class Terms:
    """One way to cut texts into terms. Each case is cut once, however often it is trained on."""

    def __init__(self, hasher: HashingVectorizer) -> None:
        self._hasher = hasher.set_params(
            n_features=HASHES, alternate_sign=False, norm=None, dtype=np.float32
        )
        self._counts: WeakKeyDictionary[Case, csr_matrix] = WeakKeyDictionary()

    def rarity(self, cases: Sequence[Case]) -> Floats:
        """Each term's inverse document frequency."""
        having = np.bincount(self._counted(cases).indices, minlength=HASHES)
        return np.asarray(1 + np.log((1 + len(cases)) / (1 + having)), np.float16)

    def weighted(self, cases: Sequence[Case], rarity: Floats) -> csr_matrix:
        """A line of length 1 for each case."""
        weights = self._counted(cases).copy()
        weights.data = (1 + np.log(weights.data)) * rarity[weights.indices]
        return normalize(weights, copy=False)

    def _counted(self, cases: Sequence[Case]) -> csr_matrix:
        if new := [case for case in cases if case not in self._counts]:
            counts = self._hasher.transform([case.source.text for case in new])
            self._counts.update(zip(new, counts, strict=True))
        return vstack([self._counts[case] for case in cases], format="csr")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _words(text: str) -> list[str]:
    if len(text) > HEAD + TAIL:
        text = f"{text[:HEAD]} {text[-TAIL:]}"
    return _WORD.findall(_folded(text))


def _words_and_pairs(text: str) -> list[str]:
    words = _words(text)
    return [*words, *map(" ".join, pairwise(words))]


def _stems_and_pairs(text: str) -> list[str]:
    stems = [word[:STEM] for word in _words(text)]
    return [*stems, *stems, *map(" ".join, pairwise(stems))]  # a stem counts for more than a pair


def _start(text: str) -> str:
    return _folded(text[:LETTERS_OF])


WORDS = Terms(HashingVectorizer(analyzer=_words_and_pairs))
STEMS = Terms(HashingVectorizer(analyzer=_stems_and_pairs))
LETTERS = Terms(HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), preprocessor=_start))


def centre_of(cases: Sequence[Case]) -> Floats | None:
    """The mean of the embeddings, or None where there are none."""
    if cases[0].vector is None:
        return None
    return np.asarray(_unit_vectors(cases).mean(axis=0))


def directions(cases: Sequence[Case], centre: Floats) -> Floats:
    """How each embedding differs from the usual one, since all of one job's are much alike."""
    return np.asarray(normalize(_unit_vectors(cases) - centre))


def _unit_vectors(cases: Sequence[Case]) -> Floats:
    return np.asarray(normalize(np.array([case.vector for case in cases], np.float32)))
