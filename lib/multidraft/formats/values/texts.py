"""Words, names and identifiers: when two are the same, and where a text has one."""

import re
import unicodedata
from array import array
from collections.abc import Callable, Iterator

from multidraft.formats.values.words import with_plain_figures

_AROUND = " \"'`*.,;:!?“”‘’"  # noqa: RUF001
_WITHOUT_SPACES = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af]"


def plain_text(text: str) -> str:
    """In lower case, with single spaces, and without the punctuation around it."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    start = re.search(rf"\.[0-9]|[^{_AROUND}]", folded)  # .5 is not 5
    return folded[start.start() :].rstrip(_AROUND) if start else folded


def is_letter_or_digit(character: str) -> bool:
    return unicodedata.category(character)[0] in "LNM"


def letters_and_digits(text: str) -> str:
    return "".join(filter(is_letter_or_digit, plain_text(text)))


def bare_identifier(text: str) -> str:
    """Case, spaces and the kind of dash do not count. Other marks do: 12-345 is not 123-45."""
    return plain_text(with_plain_figures(text)).replace(" ", "").lstrip("#")


class FoldedText:
    """A text with only the characters that count, each of which knows where it came from."""

    def __init__(self, text: str, counts: Callable[[str], bool]) -> None:
        self._text = text
        self._counts = counts
        self._origins = array("L")
        pieces: list[str] = []
        folded: dict[str, str] = {}
        for offset, character in enumerate(text):
            if character not in folded:
                folded[character] = self._fold(character)
            piece = folded[character]
            if piece == " " and pieces[-1:] == [" "]:
                continue
            pieces.append(piece)
            self._origins.extend([offset] * len(piece))
        self._folded = "".join(pieces)

    def _fold(self, text: str) -> str:
        """Decomposed, since an accent may be a character of its own in one text and not another."""
        letters = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", text).casefold())
        return "".join(filter(self._counts, re.sub(r"\s+", " ", letters)))

    def find(self, wanted: str) -> Iterator[tuple[int, int]]:
        """Where it stands as whole words: 12 is not in 120, nor N/A in "within a"."""
        wanted = self._fold(wanted)
        at = self._folded.find(wanted) if wanted else -1
        while at >= 0:
            start = self._origins[at]
            end = self._origins[at + len(wanted) - 1] + 1
            if (
                self._is_edge(start)
                and self._is_edge(end)
                and self._fold(self._text[start:end]) == wanted
            ):
                yield start, end
            at = self._folded.find(wanted, at + 1)

    def _is_edge(self, offset: int) -> bool:
        pair = self._text[max(0, offset - 1) : offset + 1]
        if offset == 0 or len(pair) < 2 or not all(map(is_letter_or_digit, pair)):
            return True
        is_letter_then_digit = pair[0].isalpha() and pair[1].isdigit()
        is_digit_then_letter = pair[0].isdigit() and pair[1].isalpha()
        if not self._counts(" ") and (is_letter_then_digit or is_digit_then_letter):
            return True
        return re.search(_WITHOUT_SPACES, pair) is not None
