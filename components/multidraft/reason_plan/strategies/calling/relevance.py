"""What a request's words say about which tool it needs. No model is asked."""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import snowballstemmer

from multidraft.base.values import as_text, folded
from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.schemas import fields_of, walk
from multidraft.formats.spans import FUNCTION_WORDS

# What a word of the request counts for, by where a tool has it.
IN_NAME = 3
IN_DESCRIPTION = 2
IN_ARGUMENTS = 1

_OF_ANY_REQUEST = frozenset(
    """i me my you your we our us can could would should will please s t if all any some each
    given based specific certain particular get find one up per every""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[^\W\d_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def words_in(text: str) -> set[str]:
    """The stems of the words that carry meaning, those in `snake_case` and `camelCase` too."""
    words = set(_WORD.findall(folded(_CAMEL_HUMP.sub(" ", text))))
    return set(map(_stem, words - FUNCTION_WORDS - _OF_ANY_REQUEST))


@functools.lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    stem: str = snowballstemmer.stemmer("english").stemWord(word)  # one is not safe in threads
    return stem


@dataclass(frozen=True)
class Vocabulary:
    """Each word by which a tool can be told, with what it counts for."""

    weights: Mapping[str, int]

    @classmethod
    def of(cls, tool: ToolInfo) -> "Vocabulary":
        about_arguments = list(fields_of(tool.schema))
        for part in walk(tool.schema):
            about_arguments.append(as_text(part.get("description", "")))
            about_arguments += map(as_text, part.get("enum", ()))
        weights = dict.fromkeys(words_in(" ".join(about_arguments)), IN_ARGUMENTS)
        weights |= dict.fromkeys(words_in(tool.description), IN_DESCRIPTION)
        weights |= dict.fromkeys(words_in(tool.name), IN_NAME)
        return cls(weights)

    def overlap(self, words: Iterable[str]) -> int:
        return sum(self.weights.get(word, 0) for word in words)
