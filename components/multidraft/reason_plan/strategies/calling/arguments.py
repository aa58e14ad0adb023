"""The schema that holds one tool's arguments to the values at hand, and tidying what comes back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.paths import role_of
from multidraft.formats.schemas import Schema, fields_of, plain, types_of
from multidraft.reason_plan.strategies import shapes
from multidraft.reason_plan.strategies.calling.made import Offer
from multidraft.reason_plan.strategies.calling.material import (
    Material,
    Number,
    leaves_in,
    spellings_of,
)
from multidraft.reason_plan.strategies.calling.relevance import words_in

MOST_ITEMS = 20
MOST_OPTIONS = 100  # for one argument. With more, it is left open
_RELATIVE_PATH = "^[A-Za-z0-9_.][A-Za-z0-9_./ -]{0,120}$"  # else models invent a /home/user


@dataclass(frozen=True)
class Arguments:
    tool: ToolInfo
    material: Material
    paths: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by argument
    offers: Mapping[str, Sequence[Offer]] = field(default_factory=dict)  # by argument
    from_results: frozenset[str] = frozenset()  # the arguments that can only be an offer

    @cached_property
    def parameters(self) -> dict[str, Schema]:
        return fields_of(shapes.inlined(self.tool.schema))

    @property
    def required(self) -> list[str]:
        return [name for name in self.parameters if name in self.tool.schema.get("required", ())]

    @property
    def wanted(self) -> list[str]:
        """The required arguments, and the optional ones that the request plainly gives.

        A small model leaves out whatever it may.
        """
        given = filter(self._is_plainly_given, self.narrowed)
        return list(dict.fromkeys([*self.required, *given]))

    def _is_plainly_given(self, name: str) -> bool:
        parameter = self.parameters[name]
        is_named = bool(words_in(name)) and words_in(name) <= self.material.words
        if _is_number(parameter):
            return is_named and bool(self.paths)
        if _is_boolean(parameter):
            return is_named
        choices = [choice for choice in _choices(parameter) if isinstance(choice, str)]
        return not self.material.has_a_negation and any(map(self._has_whole, choices))

    def _has_whole(self, choice: str) -> bool:
        """In words that do not only name the tool."""
        words = words_in(choice)
        return words <= self.material.words and bool(words - words_in(self.tool.name))

    @cached_property
    def narrowed(self) -> dict[str, Schema]:
        """An optional argument that the material has no value for is left out."""
        schemas = {}
        for name, parameter in self.parameters.items():
            options = []
            if name not in self.from_results and (own := self._from_material(name, parameter)):
                options.append(own)
            if offers := self.offers.get(name):
                options.append({"enum": list(dict.fromkeys(one.reference for one in offers))})
            if not options and name in self.required:
                options.append(_left_open(parameter))
            if options:
                schemas[name] = options[0] if len(options) == 1 else {"anyOf": options}
        return schemas

    @property
    def lacking(self) -> list[str]:
        """The required numbers that the material cannot give, and the places of a write."""
        lacking = []
        for name in self.required:
            parameter = self.parameters[name]
            if self.offers.get(name):
                continue
            numbers = self.material.numbers_for(about_argument(name, parameter))
            if _is_number(parameter) and not (numbers or self.material.has_numbers_to_work_out):
                lacking.append(name)
            if role_of(parameter) and self.tool.effect != "read" and not self.paths.get(name):
                lacking.append(name)
        return lacking

    def share_made_up(self, args: Mapping[str, Any]) -> float:
        """Of the required arguments, those whose values the material does not have."""
        checkable = [name for name in self.required if not isinstance(args.get(name), bool)]
        made_up = [name for name in checkable if not self._is_given(name, args.get(name))]
        return len(made_up) / len(checkable) if checkable else 0.0

    def sifted(self, written: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Each call once and tidied, in its fullest form, and none that differs only by fancy."""
        calls: list[dict[str, Any]] = []
        for args in map(self.tidied, written):
            if any(_is_part_of(args, call) for call in calls):
                continue
            if calls and self._is_fanciful(args, calls[0]):
                continue
            calls = [call for call in calls if not _is_part_of(call, args)]
            calls.append(args)
        return calls

    def _is_fanciful(self, args: Mapping[str, Any], first: Mapping[str, Any]) -> bool:
        """Whether it has a value of its own making where the first call has one that is given."""
        return any(
            self._is_given(name, first.get(name)) and not self._is_given(name, value)
            for name, value in args.items()
            if not isinstance(value, bool)
        )

    def _is_given(self, name: str, value: Any) -> bool:
        parameter = self.parameters.get(name, {})
        if _is_number(parameter) and type(value) in (int, float):
            numbers = self.material.numbers_for(about_argument(name, parameter))
            return value in numbers or self.material.has_numbers_to_work_out
        offers = [offer.reference for offer in self.offers.get(name, ())]
        has_a_result = isinstance(value, str) and any(offer in value for offer in offers)
        return has_a_result or value in self.paths.get(name, ()) or self.material.states(value)

    def tidied(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Without the optional arguments that nothing states, which a small model makes up."""
        kept = {name: value for name, value in args.items() if name in self.required}
        for name, value in args.items():
            if name not in kept and value is not None and self._is_meant(name, value, kept):
                kept[name] = value
        return {name: kept[name] for name in args if name in kept}

    def _is_meant(self, name: str, value: Any, others: Mapping[str, Any]) -> bool:
        parameter = self.parameters.get(name)
        if parameter is None:  # the tool's schema will refuse it, by name
            return True
        if isinstance(value, bool):
            return self._is_mentioned(name)
        times_used = list(leaves_in(others)).count(value)
        if times_used and self.material.text.lower().count(str(value).lower()) <= times_used:
            return False
        return self._is_given(name, value)

    def _is_mentioned(self, name: str) -> bool:
        """By a word that does not only name the tool. "stats" is in "statistics"."""
        words = words_in(name)
        words = words - words_in(self.tool.name) or words
        return any(one.startswith(word) for word in words for one in self.material.words)

    def _from_material(self, name: str, parameter: Schema) -> Schema | None:
        is_required = name in self.required
        if name in self.paths:
            return {"enum": list(self.paths[name])} if self.paths[name] else None
        if _is_boolean(parameter):
            return {"type": "boolean"} if is_required or self._is_mentioned(name) else None
        if "enum" in parameter:
            stated = list(filter(self.material.states, parameter["enum"]))
            if is_required:
                return {"enum": parameter["enum"]}
            return {"enum": stated} if stated else None
        if _is_number(parameter) and self.material.has_numbers_to_work_out:
            return _left_open(parameter) if is_required or self._is_mentioned(name) else None
        if _is_number(parameter) and is_required and self._has_too_few_numbers:
            return None
        if _is_number(parameter) and not is_required:
            return self._optional_number(name, parameter)
        return self._for_value(about_argument(name, parameter), parameter)

    def _optional_number(self, name: str, parameter: Schema) -> Schema | None:
        """A model takes any number in sight, so it is offered the request's own alone.

        Beside a path, the argument must be named too: a stray one would select a part of a file.
        """
        if self.paths and not self._is_mentioned(name):
            return None
        own = Material(self.material.request, self.material.conventions)
        return _among(own.numbers_for(about_argument(name, parameter)), parameter)

    @cached_property
    def _has_too_few_numbers(self) -> bool:
        """Then some are implied, as "from rest" implies 0."""
        wanted = sum(_is_number(self.parameters[name]) for name in self.required)
        return wanted > 1 and len(self.material.numbers) < wanted

    def _for_value(self, about: str, schema: Schema) -> Schema | None:
        types = types_of(schema) - {"null"}
        if "enum" in schema:
            return {"enum": schema["enum"]}
        if _is_number(schema):
            return _among(self.material.numbers_for(about), schema)
        if types == {"array"} and isinstance(schema.get("items"), dict):
            item = plain(schema["items"], schema)
            items = self._for_value(about, item) or _left_open(item)
            least = 0 if self.material.has_a_negation else 1
            return {"type": "array", "items": items, "minItems": least, "maxItems": MOST_ITEMS}
        if types == {"string"} and (dates := self._dates_for(about, schema)):
            return {"enum": dates}
        if types == {"string"} and "pattern" not in schema:
            return {"minLength": 1} | _left_open(schema)
        return _left_open(schema)

    def _dates_for(self, about: str, schema: Schema) -> list[str]:
        """In the form that the description asks for, and else as ISO 8601."""
        about = about.lower()
        if schema.get("format") != "date" and not re.search(r"(?<![a-z])date\b", about):
            return []
        if re.search(r"(?<![a-z])(date)?time\b|hh:", about) or self.material.has_relative_dates:
            return []
        dates = []
        for day in self.material.days:
            asked_for = [text for text, form in spellings_of(day).items() if form in about]
            dates += asked_for or [day.isoformat()]
        return list(dict.fromkeys(dates))[:MOST_OPTIONS]


def about_argument(name: str, parameter: Schema) -> str:
    return f"{name} {parameter.get('description', '')}"


def _among(numbers: Sequence[Number], schema: Schema) -> Schema | None:
    if "number" not in types_of(schema):
        numbers = [number for number in numbers if isinstance(number, int)]
    has_an_exponent = any("e" in str(number) for number in numbers)  # no model spells it 1e-07
    if len(numbers) > MOST_OPTIONS or has_an_exponent:
        return _left_open(schema)
    return {"enum": list(numbers)} if numbers else None


def _is_part_of(args: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return all(name in other and other[name] == value for name, value in args.items())


def _choices(schema: Schema) -> list[Any]:
    """Those of an enum, or of a list of such."""
    items = schema.get("items")
    return list((items if isinstance(items, dict) else schema).get("enum", ()))


def _is_boolean(schema: Schema) -> bool:
    return types_of(schema) - {"null"} == {"boolean"}


def _is_number(schema: Schema) -> bool:
    types = types_of(schema) - {"null"}
    return bool(types) and types <= {"number", "integer"} and "enum" not in schema


def _left_open(schema: Schema) -> Schema:
    """Without what only costs room in a grammar. A length there makes a rule for each character."""
    if role_of(schema):
        return {"type": "string", "pattern": _RELATIVE_PATH}
    unwanted = ("description", "title", "default", "examples", "maxLength")
    return {key: value for key, value in schema.items() if key not in unwanted} or {"title": "any"}
