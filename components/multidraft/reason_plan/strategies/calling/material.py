"""The values that a call may be filled from: those in the request, and in earlier results."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from multidraft.base.values import folded
from multidraft.formats.document import Document
from multidraft.formats.values import Conventions, Found, Source
from multidraft.reason_plan.strategies.calling.relevance import words_in
from multidraft.reason_plan.strategies.calling.units import converted, has_mixed_units

Number = int | float

QUOTED = re.compile(r"""(?<!\w)(?:"([^"\n]+)"|'([^\n]+?)'|“([^”\n]+)”|`([^`\n]+)`)(?!\w)""")
# A word with a suffix such as ".txt", or with a slash or a star in it.
PATH = re.compile(
    r"""(?<![\w@./*&+-])
        (?: [\w.*&+-]*/[\w./*&+-]*[\w/*] | [\w.&+-]+/ | [\w.*&+-]*[\w*]\.[A-Za-z]\w{1,4} )
        (?![\w@])""",
    re.VERBOSE,
)
_NAME = re.compile(r"(?<=[\w,] )[A-Z][\w-]*(?: [A-Z][\w-]*)*")  # not at a sentence's start
_NUMBER = re.compile(
    r"""(?P<digits> (?:(?<![\w)])-)? (?<![0-9^])
          (?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9]) | [0-9]+ | (?<![\w.])(?=\.[0-9]))
          (?:\.[0-9]+)? (?:e[-+]?[0-9]{1,2}\b)? )
        (?:\ ?(?P<scale>%|(?:percent|per\ cent|k|thousand|million|billion)\b))?""",
    re.VERBOSE | re.IGNORECASE,
)
_JOINS = re.compile(r"[,;&\n]|[.?!] |\b(?:and|or|also|then|both|each|every|all|plus|vs)\b|[^ -~]")
_SCALES = {"k": 1e3, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_COUNTING = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty""".split()  # noqa: SIM905
_RANKING = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_TENS = "thirty forty fifty sixty seventy eighty ninety hundred".split()  # noqa: SIM905
_IN_WORDS: dict[str, Number] = {
    **{word: value for value, word in enumerate(_COUNTING)},
    **{word: value for value, word in enumerate(_RANKING, 1)},
    **{word: 10 * value for value, word in enumerate(_TENS, 3)},
    "half": 0.5,
    "once": 1,
    "twice": 2,
    "dozen": 12,
}
_LARGEST = 2**53
_MINUS = re.compile(r"(?:\b(?:minus|negative) |\u2212)([0-9]{1,15}(?:\.[0-9]+)?)", re.IGNORECASE)
_NUMERAL = "|".join([*_COUNTING, *_TENS, "thousand", "million", "dozen"])
_COMPOUND = re.compile(
    rf"""\b(?:{_NUMERAL})[ -](?:and\ )?(?:{_NUMERAL})\b | \b(?:minus|negative)\ (?:{_NUMERAL})\b
        | \b(?:half|quarters?|thirds)\b | \ba\ (?:third|thousand|million)\b | \bbelow\ zero\b
        | [0-9]/[0-9] | [0-9][\ \u00a0\u202f'][0-9]{{3}}\b | [\u00bc-\u00be]
        | [0-9]\ ?(?:hundred|dozen|trillion|bn|mn|mio)\b | [0-9](?-i:[MB])\b | \b[0-9]+[hm][0-9]""",
    re.VERBOSE | re.IGNORECASE,
)
_NEGATION = re.compile(r"\b(?:no[nt]?|none|\w+n['\u2019]t|without|except|empty)\b", re.IGNORECASE)
RELATIVE_DATE = re.compile(
    r"""\b(?: today | tonight | tomorrow | yesterday | ago
          | (?:mon|tues|wednes|thurs|fri|satur|sun)day
          | (?:next|last|this)\ (?:week|month|year)
          | (?:day|week|fortnight|month|year)s?\ (?:later|earlier|after|before|prior)
          | (?:a|one)\ (?:day|week|fortnight|month|year)\ from
        )\b""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Material:
    request: str
    conventions: Conventions
    results: str = ""  # what the earlier calls gave, as far as the model is shown it

    @cached_property
    def text(self) -> str:
        return f"{self.request}\n{self.results}"

    @cached_property
    def numbers(self) -> list[Number]:
        """Each as it is written, and as it may be meant: 8% is also 0.08."""
        found = [value for match in _NUMBER.finditer(self.text) for value in _readings(match)]
        printed = [one for one in self._source.numbers if not self.text.endswith("^", 0, one.start)]
        found += [number for one in printed for number in _as_numbers(one)]
        words = re.findall(r"[a-z]+", self.text.lower())
        found += [_IN_WORDS[word] for word in words if word in _IN_WORDS]
        found += [-_plain(float(digits)) for digits in _MINUS.findall(self.text)]
        return list(dict.fromkeys(found))

    def numbers_for(self, about: str) -> list[Number]:
        """For an argument with this name and description, in the unit that those name."""
        in_its_unit = converted(self.request, about)
        others = [number for number in self.numbers if number not in in_its_unit]
        return list(dict.fromkeys([*map(_plain, in_its_unit.values()), *others]))

    @property
    def has_numbers_to_work_out(self) -> bool:
        """Such as "twenty-five" or "1/2". To offer their parts would force a wrong value."""
        text = self.request
        for found in self.dates:
            text = text.replace(found.text, " ")
        text = PATH.sub(_unless_a_fraction, text)
        return bool(_COMPOUND.search(text)) or has_mixed_units(text)

    @property
    def has_a_negation(self) -> bool:
        """Then a word of the request may be just what is not wanted."""
        return bool(_NEGATION.search(self.request))

    @property
    def has_relative_dates(self) -> bool:
        return bool(RELATIVE_DATE.search(self.request))

    @property
    def dates(self) -> list[Found]:
        return self._source.dates

    @property
    def days(self) -> list[date]:
        return [day for found in self.dates for day in found.readings if isinstance(day, date)]

    @cached_property
    def quoted(self) -> list[str]:
        """In the request. Quotes around all of it mark nothing."""
        request = self.request.strip()
        return [inside(match) for match in QUOTED.finditer(request) if match[0] != request]

    @cached_property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(PATH.findall(self.request)))

    @cached_property
    def words(self) -> set[str]:
        """Those with which the request says what to do. A value says nothing of that."""
        text = self.request
        for quoted in self.quoted:
            text = text.replace(quoted, " ")
        return words_in(PATH.sub(" file ", text))

    @property
    def may_ask_for_several(self) -> bool:
        """One short clause asks for one call, unless it is about results."""
        return bool(self.results.strip() or _JOINS.search(self.request.strip()))

    def states(self, value: Any) -> bool:
        """Whether the material has this value, in some spelling."""
        if isinstance(value, dict):
            value = list(value.values())
        if isinstance(value, list):
            return bool(value) and all(map(self.states, value))
        if isinstance(value, str):
            return self._states_text(value)
        return not isinstance(value, bool) and value in self.numbers

    def left_over(self, used: list[Any]) -> list[str]:
        """The request's numbers, names, paths and quotes that none of these values has taken up."""
        text = folded(" ".join(value for value in used if isinstance(value, str)))
        named = [*self.quoted, *self.paths]
        rest = self.request
        for value in (*named, *(found.text for found in self.dates)):
            rest = rest.replace(value, ";")
        left = [value for value in (*named, *_NAME.findall(rest)) if len(value) > 1]
        left = [value for value in left if not _is_taken_up(value, text)]
        for match in _NUMBER.finditer(rest):
            if match["digits"] not in text and not set(_readings(match)).intersection(used):
                left.append(match[0])
        return list(dict.fromkeys(left))

    def left_over_like(self, used: list[Any], besides: list[Any]) -> list[str]:
        """Those left over that are of a kind with one that these values have taken up."""
        before = self.left_over(besides)
        left = self.left_over([*besides, *used])
        kinds = {self._kind_of(value) for value in before if value not in left}
        return [value for value in left if self._kind_of(value) in kinds]

    def takes_up(self, args: dict[str, Any], left_over: list[str]) -> bool:
        return not set(left_over).issubset(self.left_over(list(leaves_in(args))))

    def unused_quotes(self, used: list[Any]) -> list[str]:
        return [text for text in self.quoted if text not in used and not PATH.fullmatch(text)]

    def _kind_of(self, value: str) -> str:
        if value in self.paths:
            return "path"
        return "number" if _NUMBER.fullmatch(value) else "name"

    def _states_text(self, value: str) -> bool:
        if not value.strip():
            return False
        if re.search(rf"(?<!\w){re.escape(folded(value))}(?!\w)", folded(self.text)):
            return True
        if any(value in spellings_of(day) for day in self.days):
            return True
        # "fr" for French, and "*.pdf" for PDFs.
        stated = words_in(self.text)
        words = words_in(value)
        return bool(words) and all(any(one.startswith(word) for one in stated) for word in words)

    @cached_property
    def _source(self) -> Source:
        return Source(Document(self.text), self.conventions)


def inside(quoted: re.Match[str]) -> str:
    return next(group for group in quoted.groups() if group)


def spellings_of(day: date) -> dict[str, str]:
    """Each spelling, with the name by which a description would ask for it."""
    return {
        day.isoformat(): "yyyy-mm-dd",
        f"{day:%m/%d/%Y}": "mm/dd/yyyy",
        f"{day:%d/%m/%Y}": "dd/mm/yyyy",
        f"{day:%m-%d-%Y}": "mm-dd-yyyy",
        f"{day:%d-%m-%Y}": "dd-mm-yyyy",
        f"{day:%d.%m.%Y}": "dd.mm.yyyy",
    }


def leaves_in(value: Any) -> Iterator[Any]:
    """Each text, number and truth value, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from leaves_in(item)
    elif value is not None:
        yield value


def _unless_a_fraction(path: re.Match[str]) -> str:
    return path[0] if re.fullmatch(r"[0-9]+/[0-9]+", path[0]) else " "


def _is_taken_up(value: str, text: str) -> bool:
    """A pattern takes up the kind of file that it is for, as `*.pdf` does "PDFs"."""
    words = folded(value).strip("/").split()
    return any(word in text or f"*.{word.removesuffix('s')}" in text for word in words)


def _readings(match: re.Match[str]) -> list[Number]:
    value = float(match["digits"].replace(",", ""))
    readings = [value]
    if scale := match["scale"]:
        readings.append(round(value * _SCALES.get(scale.lower(), 0.01), 12))
    return [_plain(reading) for reading in readings if abs(reading) < _LARGEST]


def _as_numbers(found: Found) -> list[Number]:
    """As the task's locale has it, in which 1,5 may be one and a half."""
    numbers = [float(str(reading)) for reading in found.readings]
    return [_plain(number) for number in numbers if abs(number) < _LARGEST]


def _plain(number: float) -> Number:
    return int(number) if number.is_integer() else number
