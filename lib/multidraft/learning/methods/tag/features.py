"""What the tagger sees of each token. Nothing here knows a language or a kind of document."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from multidraft.formats.values import Kind, Source
from multidraft.learning.methods.tokens import Tokens

PHRASE_WORDS = 8  # from each end of a phrase, which may be a whole page without a mark
_QUOTES = re.compile('["“”„«»「」『』]')
_DASHES = re.compile(r"[‐-―−-]+")  # noqa: RUF001
_PARTS_PHRASES = re.compile(r"[^ \-'&/]| -|- ")


class _Word(NamedTuple):
    folded: str
    shape: str
    own: tuple[str, ...]


_EDGE = _Word("", "", ())


def features_of(source: Source, tokens: Tokens, kinds: Collection[Kind]) -> list[list[str]]:
    """`kinds` are those of the fields: dates and amounts are looked for only if one wants them."""
    words = [_word(tokens.word(index)) for index in range(len(tokens))]
    gaps = [_gap(tokens.gap_before(index)) for index in range(len(tokens) + 1)]
    gaps[0] = "^" + gaps[0]
    gaps[-1] += "$"
    features = list(_of_neighbours(words, gaps))
    _add_phrases(features, words, gaps)
    _add_enclosures(features, gaps)
    _add_lines(features, words, gaps)
    _add_values(features, source, tokens, kinds)
    return features


@functools.lru_cache(maxsize=20_000)
def _word(word: str) -> _Word:
    folded = unicodedata.normalize("NFKC", word).casefold()
    shape = _shape(word)
    own = ["bias", f"w={folded}", f"s={shape}"]
    if word[0].isdigit():
        own.append(f"digits={shape}{folded[:2]}")
    else:
        own += [f"p3={folded[:3]}", f"p5={folded[:5]}", f"e2={folded[-2:]}", f"e3={folded[-3:]}"]
    return _Word(folded, shape, tuple(own))


def _shape(word: str) -> str:
    if word[0].isdigit():
        if word.isdigit():
            return "9" * min(len(word), 7)
        return re.sub(r"\d", "9", re.sub(r"^\d+", "9", word))[-8:]
    if word.isupper():
        return "A" * min(len(word), 4)
    if word[0].isupper():
        return "Aa" if len(word) <= 3 else "Aaaa"
    if word.islower():
        return "a" if len(word) <= 3 else "aaaa"
    return unicodedata.name(word[0], "?").split()[0]  # the script, where it has no capitals


@functools.lru_cache(maxsize=2_000)
def _gap(gap: str) -> str:
    gap = _DASHES.sub("-", _QUOTES.sub('"', unicodedata.normalize("NFKC", gap)))
    gap = gap.replace("’", "'").replace("‘", "'").replace("\0", "")  # noqa: RUF001
    gap = re.sub(r"[^\S\n]+", " ", re.sub(r"\s*\n\s*", "\n", gap))
    return re.sub(r"(.)\1+", r"\1", gap)[:6]


def _of_neighbours(words: list[_Word], gaps: list[str]) -> Iterator[list[str]]:
    padded = [_EDGE, _EDGE, *words, _EDGE, _EDGE]
    padded_gaps = ["", *gaps, ""]
    for index, word in enumerate(words):
        second_before, before, _, after, second_after = padded[index : index + 5]
        far_left, left, right, far_right = padded_gaps[index : index + 4]
        yield [
            *word.own,
            f"<={left}",
            f">={right}",
            f"<s>={left}{word.shape}{right}",
            f"s<s={before.shape}{left}{word.shape}",
            f"s>s={word.shape}{right}{after.shape}",
            f"<s<={far_left}{before.shape}{left}",
            f">s>={right}{after.shape}{far_right}",
            f"w-1={before.folded}",
            f"w+1={after.folded}",
            f"w-2={second_before.folded}",
            f"w+2={second_after.folded}",
            f"s-1={before.shape}",
            f"s+1={after.shape}",
            f"s-2={second_before.shape}",
            f"s+2={second_after.shape}",
            f"tenth={10 * index // len(words)}",
            *(f"<{mark}" for mark in left.replace(" ", "")),
        ]


def _runs(gaps: list[str], parts: re.Pattern[str]) -> list[range]:
    count = len(gaps) - 1
    starts = [index for index in range(count) if index == 0 or parts.search(gaps[index])]
    return [range(start, end) for start, end in pairwise([*starts, count])]


def _add_phrases(features: list[list[str]], words: list[_Word], gaps: list[str]) -> None:
    """A phrase runs from mark to mark. One telling word in it, such as "Ltd", speaks for all."""
    phrases = _runs(gaps, _PARTS_PHRASES)
    outlines = [_outline(words, phrase) for phrase in phrases]
    for number, phrase in enumerate(phrases):
        left = gaps[phrase.start]
        right = gaps[phrase.stop]
        previous = outlines[number - 1] if number else ""
        following = outlines[number + 1] if number + 1 < len(phrases) else ""
        shared = [
            f"phrase={outlines[number]}",
            f"phrase<={left}",
            f"phrase>={right}",
            f"phrase<<={previous}{left}",
            f"phrase>>={right}{following}",
            f"phrase-w={words[phrase.start - 1].folded if number else ''}",
            f"first={words[phrase[0]].folded}",
            f"last={words[phrase[-1]].folded}",
            f"to go={min(len(phrases) - number, 6)}",
        ]
        if following:
            shared.append(f"phrase+s={words[phrase.stop].shape}")
            shared.append(f"phrase+w={words[phrase.stop].folded}")
        inside = sorted({*phrase[:PHRASE_WORDS], *phrase[-PHRASE_WORDS:]})
        shared += dict.fromkeys(f"has={words[index].folded[:5]}" for index in inside)
        for index in phrase:
            features[index] += shared


def _outline(words: list[_Word], phrase: range) -> str:
    """Such as "Aa3": capitals and lower case, in four to seven words."""
    if len(phrase) == 1:
        return words[phrase[0]].shape
    cases = sorted({words[index].shape[0] for index in phrase})
    return "".join(cases) + str(min(len(phrase).bit_length(), 4))


def _add_enclosures(features: list[list[str]], gaps: list[str]) -> None:
    is_quoted = False
    is_bracketed = False
    for own, gap in zip(features, gaps, strict=False):
        for mark in gap:
            if mark == '"':
                is_quoted = not is_quoted
            elif mark in "([)]":
                is_bracketed = mark in "(["
        if is_quoted:
            own.append("quoted")
        if is_bracketed:
            own.append("bracketed")


def _add_lines(features: list[list[str]], words: list[_Word], gaps: list[str]) -> None:
    """In a form, the words earlier on a value's line, or on the line above, say what it is."""
    lines = _runs(gaps, re.compile("\n"))
    if len(lines) < 2:
        return
    names = [
        [words[index].folded for index in line if words[index].folded.isalpha()] or [""]
        for line in lines
    ]
    names = [[""], *names, [""]]
    for number, line in enumerate(lines):
        above, own, below = names[number : number + 3]
        shared = [
            f"line={min(number, 8)}",
            f"line from end={min(len(lines) - number, 4)}",
            f"line first={own[0]}",
            f"line last={own[-1]}",
            f"above first={above[0]}",
            f"above last={above[-1]}",
            f"below first={below[0]}",
        ]
        earlier: list[str] = []
        for index in line:
            features[index] += shared
            features[index] += earlier[-4:]
            if words[index].folded.isalpha():
                earlier.append(f"earlier={words[index].folded}")


def _add_values(
    features: list[list[str]], source: Source, tokens: Tokens, kinds: Collection[Kind]
) -> None:
    for kind in sorted(kinds):
        printed = source.of_kind(kind)
        counts = Counter(found.value for found in printed)
        ranks = {value: rank for rank, value in enumerate(sorted(counts, reverse=True))}
        for found in printed:
            for step, index in enumerate(tokens.within(found.start, found.end)):
                name = f"{kind} goes on" if step else kind
                features[index] += [
                    name,
                    f"{name} rank={min(ranks[found.value], 4)}",
                    f"{name} times={min(counts[found.value], 4)}",
                ]
