"""Where a draft stands: its request, its calls so far, and what those leave to be done."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from multidraft.base.values import as_text
from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.paths import role_of
from multidraft.formats.schemas import fields_of
from multidraft.formats.values import Conventions
from multidraft.reason_plan.strategies import wording
from multidraft.reason_plan.strategies.calling import sums
from multidraft.reason_plan.strategies.calling.choosing import FITS_AT_FIRST, FITS_LATER, Odds
from multidraft.reason_plan.strategies.calling.made import UNKNOWN, Call, Offer, offers_for
from multidraft.reason_plan.strategies.calling.manners import MOST_TOLD
from multidraft.reason_plan.strategies.calling.material import PATH, Material, leaves_in
from multidraft.reason_plan.strategies.calling.places import Places
from multidraft.reason_plan.strategies.calling.relevance import (
    IN_DESCRIPTION,
    IN_NAME,
    Vocabulary,
    words_in,
)

_THEN = re.compile(r"\b(?:then|after that|afterwards)\b", re.IGNORECASE)
_OF_ANY_FILE_TOOL = {"file"}
_ACKNOWLEDGEMENT = re.compile(r"ok|done|true|null|", re.IGNORECASE)
_ARITHMETIC = re.compile(
    r"""[0-9]\s*[+*/x^]\s*[0-9] | [0-9]\s-\s[0-9] | % | \bhow\s(?:many|much|long|far|old)\b
    | \b(?:add|sum|total|plus|minus|times|multipl|divid|subtract|percent|hal[fv])
    | \b(?:calculat|work\sout)""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Brief:
    """What a draft is asked to do."""

    request: str  # its own words
    shown: str  # those, with whatever else the model is to see beside them
    orders: str = ""  # the task's, the recipe's and the strategy's
    hint: str = ""  # the part of the orders that may say which tools to use
    wants_a_number: bool = False
    is_unfinished: bool = False  # its calls so far were to do it, and did not
    shown_whole: tuple[str, ...] = ()  # the tools that have nothing to add to `shown`


@dataclass(frozen=True)
class Situation:
    brief: Brief
    conventions: Conventions
    tools: Mapping[str, ToolInfo]
    vocabularies: Mapping[str, Vocabulary]
    made: Sequence[Call]

    @cached_property
    def material(self) -> Material:
        known = [call.result for call in self.made[-MOST_TOLD:] if call.result is not UNKNOWN]
        background = self.brief.shown.replace(self.brief.request, "")
        results = wording.lines(background, *map(wording.shown, known))
        return Material(self.brief.request, self.conventions, results)

    @cached_property
    def _good_calls(self) -> list[Call]:
        return [call for call in self.made if not call.failure]

    @cached_property
    def used_values(self) -> list[object]:
        return list(leaves_in([[call.args, call.for_each] for call in self._good_calls]))

    @property
    def values_that_failed(self) -> list[str]:
        """The texts in the last call, if that went wrong."""
        if not self.made or not self.made[-1].failure:
            return []
        return [value for value in leaves_in(self.made[-1].args) if isinstance(value, str)]

    @cached_property
    def _stages(self) -> list[str]:
        """A request with "then" in it is taken a part at a time, if each names a write."""
        parts = _THEN.split(self.brief.request)
        writers = [self.vocabularies[n] for n, tool in self.tools.items() if tool.effect != "read"]

        def names_a_write(part: str) -> bool:
            words = Material(part, self.conventions).words - _OF_ANY_FILE_TOOL
            return any(writer.overlap(words) >= IN_DESCRIPTION for writer in writers)

        return parts if all(map(names_a_write, parts)) else [self.brief.request]

    @property
    def _writes(self) -> int:
        return sum(call.tool.effect != "read" for call in self._good_calls)

    @cached_property
    def open_words(self) -> set[str]:
        """The request's words that no call so far accounts for."""
        words = self.material.words
        if len(self._stages) > 1:
            stage = self._stages[min(self._writes, len(self._stages) - 1)]
            words = Material(stage, self.conventions).words
        words = words | words_in(self.brief.hint)
        for call in self._good_calls:
            words -= Vocabulary.of(call.tool).weights.keys()
        return words - words_in(" ".join(one for one in self.used_values if isinstance(one, str)))

    @cached_property
    def operands(self) -> list[str]:
        """What a sum may use."""
        tried = [call.args for call in self.made if call.failure]
        text = wording.lines(self.material.text, *map(as_text, leaves_in(tried)))
        numbers = sums.operands_in(PATH.sub(" ", text))
        planned = self.offers({"type": "number"}, planned_only=True)
        return numbers + [offer.reference for offer in planned if not offer.each_of]

    def offers(self, parameter: dict[str, object], planned_only: bool = False) -> list[Offer]:
        """A write's own result is seldom wanted, unless it says where a file went."""
        found = []
        for call in self.made[-MOST_TOLD:]:
            is_of_use = call.tool.effect == "read" or call.tool.returns or not role_of(parameter)
            if is_of_use and not (planned_only and call.has_ended):
                found += offers_for(parameter, call)
        return found

    @property
    def unused_read(self) -> Call | None:
        """The last call, if it only reads. It was made for the sake of whatever comes next."""
        last = self.made[-1] if self.made else None
        return last if last and last.tool.effect == "read" and not last.failure else None

    @cached_property
    def odds(self) -> Odds | None:
        """None if there is no tool to choose."""
        overlaps = {name: self._overlap(name) for name in self.tools}
        for name in self.brief.shown_whole:
            overlaps.pop(name, None)
        if len(overlaps) > 1 and not self.operands and not self._is_arithmetic:
            overlaps.pop(sums.CALCULATOR, None)
        if not overlaps:
            return None
        return Odds.of(overlaps, FITS_LATER if self._good_calls else FITS_AT_FIRST)

    def _overlap(self, name: str) -> float:
        if name != sums.CALCULATOR:
            overlap = self.vocabularies[name].overlap(self.open_words)
            return overlap + (IN_DESCRIPTION if self._has_a_place_for_each_path(name) else 0)
        has_been_used = any(call.tool.name == name for call in self._good_calls)
        if has_been_used or not self._is_arithmetic or len(self.operands) < 2:
            return 0
        if len(self.tools) == 1:
            return FITS_AT_FIRST + IN_NAME
        return IN_NAME if self._good_calls else FITS_AT_FIRST

    @property
    def _is_arithmetic(self) -> bool:
        return self.brief.wants_a_number or bool(_ARITHMETIC.search(self.brief.request))

    def _has_a_place_for_each_path(self, name: str) -> bool:
        """Two places speak for a tool with two paths, whatever the verb."""
        roles = [role_of(part) for part in fields_of(self.tools[name].schema).values()]
        places = Places(self.material, None)
        if self._writes:
            return False
        if self.unused_read and "new file" in roles:  # and so does a name that no read has used
            return bool(set(places.options("new file")).intersection(self.left_over))
        return sum(map(bool, roles)) > 1 and places.has_somewhere_to_go

    @property
    def is_plainly_done(self) -> bool:
        """Whether nothing in the request is left, so that the model need not be asked."""
        if not self.made or self.made[-1].failure or self.odds is None:
            return False
        if 0 < self._writes < len(self._stages):
            return False
        if self.brief.is_unfinished and self.made[-1].has_ended:
            return False
        if list(self.tools) == [sums.CALCULATOR]:  # numbers that are left over do not matter
            return not (self.left_over and _THEN.search(self.brief.request))
        last = self.made[-1]
        if last.has_ended and _has_news(last.result):
            return False
        if len(self.tools) == 1:  # it has been asked for all of that tool's calls
            return True
        if self.left_over or max(self.odds.overlaps.values()) > FITS_LATER:
            return False
        return last.tool.effect != "read" or self._is_asked_for(last)

    def _is_asked_for(self, call: Call) -> bool:
        """Whether the request's words plainly ask for this tool, and not for a step on the way."""
        return Vocabulary.of(call.tool).overlap(self.material.words) > FITS_AT_FIRST

    @property
    def left_over(self) -> list[str]:
        return self.material.left_over(self.used_values)

    def adds_nothing(self, tool: ToolInfo, args: Mapping[str, object]) -> bool:
        """Whether a further call has only values that were used before, and is not named."""
        if not self._good_calls or words_in(tool.name) & self.open_words:
            return False
        return all(value in self.used_values for value in leaves_in(dict(args)))

    def has_work_for_another(self, tool: ToolInfo) -> bool:
        """Whether words that this tool does not account for name another."""
        words = self.open_words - self.vocabularies[tool.name].weights.keys()
        return any(other.overlap(words) >= IN_NAME for other in self.vocabularies.values())

    def read_wanted_before(self, tool: ToolInfo) -> ToolInfo | None:
        """A read that the request names by a word that neither this tool nor another read has."""
        called = {call.tool.name for call in self.made}
        words = self.open_words - self.vocabularies[tool.name].weights.keys()
        reads = [name for name, other in self.tools.items() if other.effect == "read"]
        overlaps = dict.fromkeys(reads, 0.0)
        for word in words:
            having = [name for name in reads if word in self.vocabularies[name].weights]
            if len(having) == 1:
                overlaps[having[0]] += self.vocabularies[having[0]].weights[word]
        if sums.CALCULATOR in overlaps:
            overlaps[sums.CALCULATOR] = min(self._overlap(sums.CALCULATOR), IN_DESCRIPTION)
        wanted = [name for name in reads if name not in called and overlaps[name] >= IN_DESCRIPTION]
        return self.tools[max(wanted, key=lambda name: overlaps[name])] if wanted else None


def _has_news(result: object) -> bool:
    """Whether a further call might follow from it."""
    return not _ACKNOWLEDGEMENT.fullmatch(as_text(result).strip())
