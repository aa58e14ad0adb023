"""What the classifiers see of an input: its words, its runs of letters, and its embedding."""

import unicodedata
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils import murmurhash3_32

from multidraft.learning.methods.classify.labelling import Floats
from multidraft.learning.methods.protocol import Case

HASHES = 2**16
HEAD = 4000  # characters from the start, and
TAIL = 1000  # from the end, whose words count
LETTERS_OF = 500  # characters from the start, whose runs of letters count
STEM = 5  # letters

_NO_SPACES = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_NO_SPACES}]\p{{M}}*|[^\W{_NO_SPACES}]+|[\p{{So}}\p{{Sc}}?]")


class Weighted(NamedTuple):
    """One case's terms, by their hashes."""

    hashes: NDArray[np.int32]
    weights: Floats


class Terms:
    """One way to cut texts into terms. Each case is cut once, however often it is trained on."""

    def __init__(self, cut: Callable[[str], list[str]]) -> None:
        self._cut = cut
        self._counts: WeakKeyDictionary[Case, Weighted] = WeakKeyDictionary()

    def rarity(self, cases: Sequence[Case]) -> Floats:
        """Each term's inverse document frequency."""
        hashes = np.concatenate([self._counted(case).hashes for case in cases])
        having = np.bincount(hashes, minlength=HASHES)
        return np.asarray(1 + np.log((1 + len(cases)) / (1 + having)), np.float16)

    def weighted(self, case: Case, rarity: Floats) -> Weighted:
        """The weights make a vector of length 1."""
        hashes, counts = self._counted(case)
        return Weighted(hashes, _of_length_1(counts * rarity[hashes]))

    def _counted(self, case: Case) -> Weighted:
        """Not by scikit-learn's vectoriser, which takes five times as long for a single text."""
        if case not in self._counts:
            codes = np.fromiter(map(murmurhash3_32, self._cut(case.source.text)), np.int32)
            hashes, counts = np.unique(codes % HASHES, return_counts=True)
            self._counts[case] = Weighted(hashes, 1 + np.log(counts, dtype=np.float32))
        return self._counts[case]


def as_matrix(lines: Sequence[Weighted], width: int) -> csr_matrix:
    ends = np.cumsum([0, *(len(line.hashes) for line in lines)])
    weights = np.concatenate([line.weights for line in lines])
    hashes = np.concatenate([line.hashes for line in lines])
    return csr_matrix((weights, hashes, ends), (len(lines), width))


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


WORDS = Terms(_words_and_pairs)
STEMS = Terms(_stems_and_pairs)
LETTERS = Terms(
    CountVectorizer(analyzer="char_wb", ngram_range=(3, 5), preprocessor=_start).build_analyzer()
)


def centre_of(cases: Sequence[Case]) -> Floats | None:
    """The mean of the embeddings, or None where there are none."""
    if cases[0].vector is None:
        return None
    return np.asarray(_unit_vectors(cases).mean(axis=0))


def directions(cases: Sequence[Case], centre: Floats) -> Floats:
    """How each embedding differs from the usual one, since all of one job's are much alike."""
    return _of_length_1(_unit_vectors(cases) - centre)


def _unit_vectors(cases: Sequence[Case]) -> Floats:
    return _of_length_1(np.array([case.vector for case in cases], np.float32))


def _of_length_1(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-6))
