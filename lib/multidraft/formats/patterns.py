"""Regular expressions that a user or a model wrote, matched under a time limit.

`re` cannot be interrupted, and holds up every thread while it backtracks: `([A-Za-z]+ ?)+` on a
long name would get the process killed as hung. So no such pattern is ever given to `re`.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import regex

from multidraft.base.errors import Error, InputError

Match = regex.Match[str]

SECONDS = 0.5  # of processor time, for one search of a short text
SECONDS_PER_CHARACTER = 2e-6  # on top, so that a sound pattern gets through a long text
LONGEST = 100_000  # parts, with counted repeats written out, which is how `regex` stores them

_PART = regex.compile(
    r"""
      \\[pPN]\{[^}]*\}                              # a character or a class, by name
    | \\.                                           # any other escape
    | \[\^?\]?(?:\\.|[^\]\\])*+\]                   # a set
    | \{(?=[0-9,])(?P<count>[0-9]{0,12})(?:,[0-9]*)?\}  # a counted repeat
    | .
    """,
    regex.VERBOSE | regex.DOTALL,
)


class PatternTimeout(Error):
    """A pattern took too long on a text, so whether it matches is unknown."""


class Pattern:
    """Raises InputError if `source` is no regular expression. A search may raise PatternTimeout.

    `shown` is what messages call the pattern, where the user wrote something other than `source`.
    """

    def __init__(
        self,
        source: str,
        *,
        ignore_case: bool = False,
        multiline: bool = False,
        shown: str | None = None,
    ) -> None:
        self.shown = shown or source
        if _written_out(source) > LONGEST:
            raise InputError(f'"{self.shown}" repeats too often. Lower the counts in its braces.')
        flags = 0
        if ignore_case:
            flags |= regex.IGNORECASE
        if multiline:
            flags |= regex.MULTILINE
        try:
            self._compiled = regex.compile(_with_literal_braces(source), flags)
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            raise InputError(
                f'"{self.shown}" is not a regular expression: {error}. Correct it.'
            ) from None

    def search(self, text: str) -> Match | None:
        with self._time_limit(text) as seconds:
            return self._compiled.search(text, timeout=seconds)

    def fullmatch(self, text: str) -> Match | None:
        with self._time_limit(text) as seconds:
            return self._compiled.fullmatch(text, timeout=seconds)

    def all_matches(self, text: str) -> list[Match]:
        with self._time_limit(text) as seconds:
            return list(self._compiled.finditer(text, timeout=seconds))

    @contextmanager
    def _time_limit(self, text: str) -> Iterator[float]:
        try:
            yield SECONDS + SECONDS_PER_CHARACTER * len(text)
        except (TimeoutError, MemoryError):
            raise PatternTimeout(
                f'the pattern "{self.shown}" took too long on a text of {len(text):,} characters. '
                "Simplify it: avoid a repeat inside a repeat, such as (a+)+."
            ) from None


def _with_literal_braces(source: str) -> str:
    """As for `re`, a brace that starts no count is itself. `regex` takes {d} for a fuzzy match."""
    return _PART.sub(lambda part: r"\{" if part[0] == "{" else part[0], source)


def _written_out(source: str) -> int:
    """About how many parts a pattern has, with `(ab){3}` as `ababab`. Compiling has no limit."""
    groups = [0]  # the parts so far in each group that is open
    last = 0  # the parts in what a count would repeat
    for part in _PART.finditer(source):
        if part[0] == "(":
            groups.append(0)
        elif part[0] == ")" and len(groups) > 1:
            last = groups.pop()
            groups[-1] += last
        elif part["count"]:
            groups[-1] += last * max(int(part["count"]) - 1, 0)
        else:
            last = 1
            groups[-1] += 1
    return sum(groups)
